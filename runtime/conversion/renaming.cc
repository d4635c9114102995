#include "runtime/conversion/renaming.h"

#include <algorithm>
#include <set>

#include "runtime/conversion/names.h"

namespace thaw::impl {
namespace {

std::vector<std::string_view> NamesIn(const Inventory& inventory) {
  std::vector<std::string_view> names;
  names.reserve(inventory.items.size());
  for (const InventoryItem& item : inventory.items) names.push_back(item.name);
  for (const auto& [name, buffer] : inventory.buffers) names.push_back(name);
  return names;
}

// The names and scopes that `pattern` stands for. `where` completes "there is none in".
StatusOr<std::set<std::string>> ExpandPattern(const NamePattern& pattern,
                                              const std::vector<std::string_view>& names,
                                              std::string_view where) {
  std::set<std::string> found;
  for (const std::string_view name : names) {
    if (const auto match = pattern.Find(name)) found.insert(pattern.Fill({match->stars}));
  }
  if (!found.empty()) return found;
  return NotFound("a rule names '", pattern.text(), "', but there is no such name or scope in ",
                  where, ".", DidYouMean(pattern.text(), names));
}

}  // namespace

StatusOr<Renaming> Renaming::Make(const ConversionRules& rules, const Inventory& stored,
                                  const Inventory& wanted) {
  const std::vector<std::string_view> sources = NamesIn(stored);
  const std::vector<std::string_view> targets = NamesIn(wanted);
  std::vector<std::string_view> both = sources;
  both.insert(both.end(), targets.begin(), targets.end());
  Renaming renaming;
  for (const NameRule& rule : rules.names) {
    if (rule.kind == NameRule::Kind::kSkip) {
      THAW_RETURN_IF_ERROR(
          ExpandPattern(rule.subject, both, "the graph or the checkpoint").status());
      renaming.skips_.push_back(&rule.subject);
      continue;
    }
    THAW_RETURN_IF_ERROR(ExpandPattern(rule.subject, sources, "the checkpoint").status());
    Move& move = renaming.moves_.emplace_back(Move{&rule, rule.targets});
    if (rule.kind == NameRule::Kind::kRename) continue;
    move.targets.clear();
    for (const NamePattern& pattern : rule.targets) {
      THAW_ASSIGN_OR_RETURN(const auto names, ExpandPattern(pattern, targets, "the graph"));
      for (const std::string& name : names) move.targets.emplace_back(name);
    }
  }
  return renaming;
}

bool Renaming::Skips(std::string_view name) const {
  return std::ranges::any_of(skips_,
                             [&](const auto* skip) { return skip->Find(name).has_value(); });
}

bool Renaming::Moves(std::string_view name) const {
  return std::ranges::any_of(
      moves_, [&](const Move& move) { return move.rule->subject.Find(name).has_value(); });
}

std::vector<OfferedName> Renaming::NamesFor(std::string_view name) const {
  std::vector<OfferedName> names;
  bool is_renamed = false;
  for (const Move& move : moves_) {
    const bool renames = move.rule->kind == NameRule::Kind::kRename;
    const std::optional<NamePattern::Match> match = move.rule->subject.Find(name);
    if (!match || (renames && is_renamed)) continue;
    is_renamed |= renames;
    for (const NamePattern& target : move.targets) {
      std::string offered = target.Fill(*match);
      if (std::ranges::count(names, offered, &OfferedName::name) > 0) continue;
      names.push_back({std::move(offered), true});
    }
  }
  if (!is_renamed && std::ranges::count(names, name, &OfferedName::name) == 0) {
    names.push_back({std::string(name)});
  }
  return names;
}

std::vector<OfferedName> Renaming::ScopesFor(const RecurrentCell& cell) const {
  if (Moves(cell.scope) || !Moves(cell.anchor)) return NamesFor(cell.scope);
  std::vector<OfferedName> scopes = NamesFor(cell.anchor);
  for (OfferedName& scope : scopes) {
    if (cell.buffer) {
      scope.name = CanonicalScope(scope.name, cell.buffer->layout, cell.buffer->index);
      continue;
    }
    const auto depth = std::ranges::count(cell.anchor.substr(cell.scope.size() + 1), '/');
    for (int level = 0; level <= depth; ++level) scope.name = std::string(ScopeOf(scope.name));
  }
  return scopes;
}

}  // namespace thaw::impl
