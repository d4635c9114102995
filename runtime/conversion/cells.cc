#include "runtime/conversion/cells.h"

#include <set>

#include "runtime/conversion/names.h"

namespace thaw::impl {
namespace {

std::string PlainPath(std::string_view name) {
  return Join(PlainName::OfVariable(name).words, "/");
}

// The items of one scope, by the plain spelling of the rest of their names.
using ScopeContents = std::map<std::string, const InventoryItem*>;

const InventoryItem* PartIn(const ScopeContents& contents, std::string_view part) {
  const auto found = contents.find(PlainPath(part));
  return found == contents.end() ? nullptr : found->second;
}

// What the size would be, going by the first matrix.
std::optional<CellSize> MeasureCell(const Packing& packing, const ScopeContents& contents) {
  const Packing::Part unit = packing.parts({.inputs = 0, .units = 1})[0];
  const InventoryItem* matrix = PartIn(contents, unit.name);
  if (matrix == nullptr || matrix->shape.rank() != 2 || !kFloats.contains(matrix->dtype)) {
    return std::nullopt;
  }
  CellSize size{.units = matrix->shape.dim(1) / unit.shape[1]};
  if (&packing == &JoinedLstmPacking()) {
    const InventoryItem* projection = PartIn(contents, "projection/kernel");
    size.projection = projection == nullptr ? 0 : projection->shape.dim(1);
    size.has_peepholes = PartIn(contents, "w_f_diag") != nullptr;
  }
  size.inputs = matrix->shape.dim(0) - unit.shape[0] * size.hidden();
  return size.inputs > 0 && size.units > 0 ? std::optional(size) : std::nullopt;
}

class CellFinder {
 public:
  CellFinder(const Inventory& inventory, const Dataflow& flow) : flow_(flow) {
    constexpr int kDeepestPart = 3;  // "candidate/input_projection/kernel"
    for (const InventoryItem& item : inventory.items) {
      if (!item.slot.empty()) {
        slots_[item.owner][item.slot] = &item;
        continue;
      }
      by_name_[item.name] = &item;
      std::string_view scope = item.name;
      for (int depth = 0; depth < kDeepestPart && !scope.empty(); ++depth) {
        scope = ScopeOf(scope);
        scopes_[std::string(scope)].emplace(PlainPath(item.name.substr(scope.size())), &item);
      }
    }
  }

  void AddNamedCells() {
    // Outer scopes come first, so "cell/Linear/Matrix" belongs to "cell".
    for (const auto& [scope, contents] : scopes_) {
      for (const Packing& packing : NamedPackings()) {
        if (const auto size = MeasureCell(packing, contents)) TryCell(scope, packing, *size);
      }
    }
  }

  void AddBufferCells(const std::string& name, const CudnnBuffer& buffer) {
    const RnnLayout& layout = buffer.layout;
    if (!HasConvertibleCells(layout)) return;
    const Packing& packing = BufferPacking(layout.mode);
    std::map<std::string, const InventoryItem*> stored = slots_[name];
    if (by_name_.contains(name)) stored[""] = by_name_[name];
    std::erase_if(stored, [&](const auto& each) {
      return each.second->shape != PartialShape{layout.size()} ||
             !kFloats.contains(each.second->dtype);
    });
    for (int64_t index = 0; index < layout.cells(); ++index) {
      CellStorage storage{
          &packing, SizeOfCell(layout, index), std::string(packing.order), {name}, layout, index};
      RecurrentCell* cell = CellOfBuffer(name, storage, stored.contains("") ? stored[""] : nullptr);
      if (cell == nullptr) continue;
      cell->buffer = storage;
      cell->anchor = name;
      if (layout.mode == RnnMode::kLstm && !cell->facts) cell->facts = LstmFacts{storage.order};
      for (const auto& [slot, item] : stored) {
        if (item->dtype != cell->dtype) continue;
        storage.keys = {item->key};
        // First, as it has both biases.
        cell->storages.emplace_hint(cell->storages.lower_bound(slot), slot, storage);
      }
    }
  }

  std::vector<RecurrentCell> Take() {
    std::vector<RecurrentCell> cells;
    cells.reserve(cells_.size());
    for (auto& [scope, cell] : cells_) cells.push_back(std::move(cell));
    return cells;
  }

 private:
  // The cell that was found under its canonical name, or else a new one if the buffer is stored.
  RecurrentCell* CellOfBuffer(const std::string& name, const CellStorage& storage,
                              const InventoryItem* stored) {
    std::string scope = CanonicalScope(name, storage.layout, storage.index);
    if (const auto found = cells_.find(scope); found != cells_.end()) {
      RecurrentCell& cell = found->second;
      if (!cell.buffer) {
        return cell.size() == storage.size && cell.kind() == storage.packing->kind ? &cell
                                                                                   : nullptr;
      }
      scope = CanonicalScope(name + "/", storage.layout, storage.index);  // A second buffer there.
    }
    if (stored == nullptr || cells_.contains(scope)) return nullptr;
    return &(cells_[scope] = {scope, stored->dtype});
  }

  void TryCell(const std::string& scope, const Packing& packing, const CellSize& size) {
    const ScopeContents& contents = scopes_.at(scope);
    std::vector<const InventoryItem*> parts;
    for (const Packing::Part& part : packing.parts(size)) {
      const InventoryItem* item = parts.emplace_back(PartIn(contents, part.name));
      if (item == nullptr || item->shape != PartialShape(part.shape) ||
          item->dtype != parts[0]->dtype || taken_.contains(item)) {
        return;
      }
    }
    RecurrentCell cell{.scope = scope, .dtype = parts[0]->dtype, .anchor = parts[0]->name};
    const bool is_joined = &packing == &JoinedLstmPacking();
    if (is_joined && (PartIn(contents, "recurrent_kernel") || PartIn(contents, "W_re"))) return;
    if (const NodeDef* matrix = parts[is_joined ? 0 : 1]->variable;
        matrix != nullptr && packing.kind == CellKind::kLstm) {
      cell.facts = ReadLstmFacts(flow_, *matrix);
      cell.is_unconfirmed = !cell.facts;
    }
    // A kernel and a bias alone might be a dense layer.
    if (is_joined && !cell.facts && !IsLstmScope(scope)) return;
    AddStorages({&packing, size, cell.facts ? cell.facts->order : std::string(packing.order)},
                parts, cell);
    taken_.insert(parts.begin(), parts.end());
    cells_.emplace(scope, std::move(cell));
  }

  // For the weights, and for each slot that all of them have.
  void AddStorages(const CellStorage& form, const std::vector<const InventoryItem*>& parts,
                   RecurrentCell& cell) {
    std::map<std::string, std::vector<std::string>> keys;
    for (const InventoryItem* part : parts) {
      keys[""].push_back(part->key);
      for (const auto& [slot, item] : slots_[part->name]) {
        if (item->dtype == part->dtype && item->shape == part->shape)
          keys[slot].push_back(item->key);
      }
    }
    for (const auto& [slot, own] : keys) {
      if (own.size() == parts.size()) cell.storages.emplace(slot, form)->second.keys = own;
    }
  }

  const Dataflow& flow_;
  std::map<std::string, ScopeContents> scopes_;
  std::map<std::string, const InventoryItem*> by_name_;
  std::map<std::string, std::map<std::string, const InventoryItem*>> slots_;  // By owner.
  std::set<const InventoryItem*> taken_;
  std::map<std::string, RecurrentCell> cells_;
};

}  // namespace

std::string RecurrentCell::Describe() const {
  const CellSize& own = size();
  return Cat(weights().packing->name, ", ", dtype, ", ", Count(own.inputs, "input"), ", ",
             Count(own.units, "unit"),
             own.projection > 0 ? Cat(" projected to ", own.projection) : "",
             own.has_peepholes ? ", peepholes" : "");
}

std::vector<RecurrentCell> FindCells(const Inventory& inventory, const Dataflow& flow) {
  CellFinder finder(inventory, flow);
  finder.AddNamedCells();
  for (const auto& [name, buffer] : inventory.buffers) finder.AddBufferCells(name, buffer);
  return finder.Take();
}

}  // namespace thaw::impl
