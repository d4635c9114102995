#include "runtime/conversion/cell_pairs.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "runtime/conversion/names.h"

namespace thaw::impl {
namespace {

struct NamedCell {
  const RecurrentCell* cell;
  std::string scope;
  PlainName name;
  bool is_by_rule = false;
};

// The two forms of GRU count as alike, so that their pair gets a refusal that explains itself.
bool AreAlike(const RecurrentCell& a, const RecurrentCell& b) {
  return (a.kind() == CellKind::kLstm) == (b.kind() == CellKind::kLstm) &&
         a.size().inputs == b.size().inputs && a.size().units == b.size().units;
}

bool AreOpposed(const PlainName& a, const PlainName& b) {
  return a.direction != b.direction && a.direction != TimeDirection::kUnstated &&
         b.direction != TimeDirection::kUnstated;
}

int CellScore(const NamedCell& target, const NamedCell& source) {
  const int likeness = Likeness(target.name, source.name, 1);
  const bool are_alike = AreAlike(*target.cell, *source.cell);
  const bool is_exact = target.scope == source.scope;
  if (likeness == kSameName && (are_alike || is_exact || source.is_by_rule)) {
    return kSameName + (source.is_by_rule ? 2 : 0) + (is_exact ? 1 : 0);
  }
  return are_alike ? likeness : 0;
}

// Cells whose names differ only in their numbers, and each of which takes the output of the one
// before. Most stacks have one cell.
struct CellStack {
  TimeDirection direction;
  std::vector<int> cells;
};

bool FeedsNext(const NamedCell& cell, const NamedCell& next) {
  const int64_t width = cell.cell->size().hidden();
  const bool may_join = cell.name.direction != TimeDirection::kUnstated;
  return next.cell->size().inputs == width || (may_join && next.cell->size().inputs == 2 * width);
}

using NumbersByWord = std::vector<std::vector<int64_t>>;

// Keras gives its first layer no number, so "bi/lstm_3" comes before "bi_1/lstm_4".
NumbersByWord LayerNumbers(const PlainName& name) {
  NumbersByWord numbers(name.words.size());
  std::ranges::transform(name.words, numbers.begin(), NumbersIn);
  return numbers;
}

std::vector<CellStack> StacksOf(const std::vector<NamedCell>& cells) {
  std::map<std::string, std::map<std::pair<NumbersByWord, int>, int>> families;
  for (int i = 0; i < cells.size(); ++i) {
    std::string family = Join(cells[i].name.words, "/");
    std::erase_if(family, absl::ascii_isdigit);
    families[family][{LayerNumbers(cells[i].name), i}] = i;
  }
  std::vector<CellStack> stacks;
  for (const auto& [family, members] : families) {
    int last = -1;
    for (const auto& [numbers, i] : members) {
      if (last < 0 || !FeedsNext(cells[last], cells[i]))
        stacks.push_back({cells[i].name.direction});
      stacks.back().cells.push_back(last = i);
    }
  }
  return stacks;
}

class CellPairer {
 public:
  CellPairer(const std::vector<RecurrentCell>& targets, const std::vector<RecurrentCell>& sources,
             const Renaming& renaming) {
    for (const RecurrentCell& cell : targets) {
      targets_.push_back({&cell, cell.scope, PlainName::OfCell(cell.scope)});
      pairs_.push_back({&cell});
    }
    for (const RecurrentCell& cell : sources) {
      for (const OfferedName& scope : renaming.ScopesFor(cell)) {
        sources_.push_back({&cell, scope.name, PlainName::OfCell(scope.name), scope.is_by_rule});
      }
    }
  }

  void PairByName() {
    const std::vector<Pairing> pairings = PairByScore(
        targets_.size(), sources_.size(),
        [&](int target, int source) { return CellScore(targets_[target], sources_[source]); });
    for (int target = 0; target < targets_.size(); ++target) {
      if (!pairings[target].is_paired) continue;
      const int source = pairings[target].best[0];
      Pair(target, source, !OnlyAddsScopes(targets_[target].name, sources_[source].name));
    }
  }

  // Whatever their names, two stacks are one where each side has no other of those sizes.
  void PairLoneStacks() {
    const std::vector<CellStack> targets = StacksOf(targets_);
    const std::vector<CellStack> sources = StacksOf(sources_);
    const std::vector<Pairing> pairings =
        PairByScore(targets.size(), sources.size(), [&](int target, int source) -> int {
          return targets[target].direction == sources[source].direction &&
                 std::ranges::equal(
                     targets[target].cells, sources[source].cells,
                     [&](int a, int b) { return AreAlike(*targets_[a].cell, *sources_[b].cell); });
        });
    for (int i = 0; i < targets.size(); ++i) {
      if (!pairings[i].is_paired) continue;
      const std::vector<int>& ours = targets[i].cells;
      const std::vector<int>& theirs = sources[pairings[i].best[0]].cells;
      const bool is_free = std::ranges::equal(ours, theirs, [&](int a, int b) {
        return pairs_[a].source == nullptr ? !taken_.contains(b)
                                           : pairs_[a].source == sources_[b].cell;
      });
      for (size_t layer = 0; is_free && layer < ours.size(); ++layer) {
        if (pairs_[ours[layer]].source == nullptr) Pair(ours[layer], theirs[layer], true);
      }
    }
  }

  std::vector<CellPair> Finish() {
    for (int target = 0; target < targets_.size(); ++target) {
      CellPair& pair = pairs_[target];
      for (int source = 0; pair.source == nullptr && source < sources_.size(); ++source) {
        const NamedCell& other = sources_[source];
        if (!taken_.contains(source) && AreAlike(*pair.target, *other.cell) &&
            !AreOpposed(targets_[target].name, other.name)) {
          pair.candidates.push_back(other.cell);
        }
      }
    }
    return std::move(pairs_);
  }

 private:
  void Pair(int target, int source, bool is_assumed) {
    pairs_[target].source = sources_[source].cell;
    pairs_[target].is_assumed = is_assumed;
    taken_.insert(source);
  }

  std::vector<NamedCell> targets_;
  std::vector<NamedCell> sources_;
  std::vector<CellPair> pairs_;
  std::set<int> taken_;
};

}  // namespace

std::vector<CellPair> PairCells(const std::vector<RecurrentCell>& targets,
                                const std::vector<RecurrentCell>& sources,
                                const Renaming& renaming) {
  CellPairer pairer(targets, sources, renaming);
  pairer.PairByName();
  pairer.PairLoneStacks();
  return pairer.Finish();
}

}  // namespace thaw::impl
