#include "runtime/conversion/inventory.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_split.h"
#include "runtime/conversion/graph_facts.h"
#include "runtime/conversion/names.h"
#include "runtime/conversion/packing.h"
#include "runtime/restore_saver.h"

namespace thaw::impl {
namespace {

bool IsObjectKey(std::string_view key) { return key.find("/.ATTRIBUTES/") != key.npos; }

bool DescribesObjects(std::string_view key) {
  return key == "_CHECKPOINTABLE_OBJECT_GRAPH" || key.ends_with("/OBJECT_CONFIG_JSON");
}

InventoryItem ItemOfVariable(const NodeDef& node, const std::string& key) {
  InventoryItem item{key, IsObjectKey(key) ? std::string(SharedNameOf(node)) : key};
  if (node.attrs.Has("dtype")) item.dtype = node.attrs.Type("dtype");
  if (node.attrs.Has("shape")) item.shape = node.attrs.GetShape("shape");
  item.variable = &node;
  return item;
}

class ModelInventoryBuilder {
 public:
  explicit ModelInventoryBuilder(const Checkpoint& checkpoint) : checkpoint_(checkpoint) {}

  void AddBinding(const SaverLayout::Binding& binding) {
    InventoryItem item = ItemOfVariable(*binding.variable, binding.key);
    const auto [known, is_new] =
        by_variable_.emplace(SharedNameOf(*binding.variable), items_.size());
    if (!keys_.insert(binding.key).second) return;
    if (const StatusOr<SliceSpec> spec = ParseSliceSpec(binding.slice); !binding.slice.empty()) {
      item.shape = spec.ok() ? spec->whole : PartialShape();
      item.variable = nullptr;
    } else if (!is_new && known->second < items_.size() && IsObjectKey(binding.key)) {
      InventoryItem& first = items_[known->second];
      first.other_keys.push_back(binding.key);
      if (checkpoint_.Find(first.key) == nullptr) std::swap(first.key, first.other_keys.back());
      return;
    }
    items_.push_back(std::move(item));
  }

  // A variable that no saver covers goes by its name, or by that of the whole that it is part of.
  void AddUnbound(const NodeDef& node, bool is_required) {
    if (!by_variable_.emplace(SharedNameOf(node), items_.size()).second) return;
    InventoryItem item = ItemOfVariable(node, node.name);
    const std::string shared(SharedNameOf(node));
    const std::string whole = node.name.substr(0, node.name.rfind("/part_"));
    if (checkpoint_.Find(item.key) == nullptr && checkpoint_.Find(shared) != nullptr) {
      item.key = item.name = shared;
    } else if (checkpoint_.Find(item.key) == nullptr && checkpoint_.Find(whole) != nullptr) {
      item = {whole, whole, item.dtype};
    }
    if (is_required || checkpoint_.Find(item.key) != nullptr) Add(std::move(item));
  }

  void Add(InventoryItem item) {
    if (keys_.insert(item.key).second) items_.push_back(std::move(item));
  }

  std::vector<InventoryItem> Take() { return std::move(items_); }

 private:
  const Checkpoint& checkpoint_;
  std::vector<InventoryItem> items_;
  std::map<std::string_view, size_t> by_variable_;
  std::set<std::string> keys_;
};

// The graph declares neither the size of a buffer nor the shapes that its saver cuts it into.
void FillInCudnnShapes(Inventory& inventory) {
  std::map<std::string, Shape> shapes;
  for (const auto& [name, buffer] : inventory.buffers) {
    const RnnLayout& layout = buffer.layout;
    shapes[name] = {layout.size()};
    for (int64_t cell = 0; HasConvertibleCells(layout) && cell < layout.cells(); ++cell) {
      for (const auto& part : CanonicalPacking(layout.mode).parts(SizeOfCell(layout, cell))) {
        shapes[InScope(CanonicalScope(name, layout, cell), part.name)] = part.shape;
      }
    }
  }
  for (InventoryItem& item : inventory.items) {
    const auto shape = shapes.find(item.slot.empty() ? item.name : item.owner);
    if (shape != shapes.end() && !item.shape.is_complete()) item.shape = shape->second;
  }
}

std::string WithoutNumber(const std::string& word) {
  return word.substr(0, word.find_last_not_of("0123456789") + 1);
}

std::string LastPlainWord(std::string_view name) {
  const PlainName plain = PlainName::OfVariable(name);
  return plain.words.empty() ? "" : plain.words.back();
}

bool IsSlotWord(std::string_view part) {
  static const std::set<std::string> words = absl::StrSplit(
      "adam nadam adamax adamw amsgrad lamb momentum rmsprop adagrad adadelta ftrl m v vhat rms mg "
      "velocity accumulator accumgrad accumvar exponentialmovingaverage",
      ' ');
  return words.contains(WithoutNumber(LastPlainWord(part)));
}

// Optimisers put a scope of their own before the weight's name, and the slot's name before or
// after it: "train/w/Adam", "Adam/w/m", "Adam/m/w".
void FindOwner(InventoryItem& item, const std::set<std::string, std::less<>>& names) {
  const std::string_view name = item.name;
  const std::string_view last = name.substr(name.rfind('/') + 1);
  const std::string_view stem = IsSlotWord(last) ? ScopeOf(name) : name;
  for (size_t start = 0; start < stem.size();
       start = std::min(stem.find('/', start), stem.size()) + 1) {
    const std::string_view owner = stem.substr(start);
    if (owner == name || !names.contains(owner)) continue;
    const std::string_view before = ScopeOf(stem.substr(0, start));
    const std::string_view slot = stem != name ? last : before.substr(before.rfind('/') + 1);
    if (stem == name && !(IsSlotWord(slot) && IsSlotWord(ScopeOf(before)))) continue;
    item.owner = owner;
    item.slot = slot;
    return;
  }
}

}  // namespace

Inventory InventoryOfModel(const Model& model, const Dataflow& flow, const Registry& registry,
                           const Checkpoint& checkpoint) {
  const SaverLayout saver = ReadSaverLayout(model, registry);
  ModelInventoryBuilder builder(checkpoint);
  for (const SaverLayout::Binding& binding : saver.bindings) builder.AddBinding(binding);
  Inventory inventory;
  for (const NodeDef& node : model.graph.nodes) {
    if (!IsVariableNode(node) || !node.defect.ok()) continue;
    if (!saver.does_more) builder.AddUnbound(node, saver.empty());
    if (const auto layout = ReadBufferLayout(flow, registry, node)) {
      inventory.buffers[node.name] = {*layout, &node};
    }
  }
  for (const auto& [key, dtype] : saver.keys) {
    if (saver.does_more && !DescribesObjects(key)) builder.Add({key, key, dtype});
  }
  inventory.items = builder.Take();
  std::ranges::stable_sort(inventory.items, {}, &InventoryItem::name);
  FindSlots(inventory);
  FillInCudnnShapes(inventory);
  return inventory;
}

Inventory InventoryOfCheckpoint(const Checkpoint& checkpoint, const Inventory& writer) {
  std::map<std::string, InventoryItem> known;
  std::set<std::string> copies;
  for (const auto& [name, key] : checkpoint.KeysByVariableName()) known[key].name = name;
  for (const InventoryItem& item : writer.items) {
    if (item.variable != nullptr) known[item.key] = item;
    copies.insert(item.other_keys.begin(), item.other_keys.end());
  }
  Inventory inventory{.buffers = writer.buffers};
  for (const auto& [key, entry] : checkpoint.entries()) {
    if (DescribesObjects(key) || copies.contains(key)) continue;
    const InventoryItem& item = known[key];
    inventory.items.push_back(
        {key, item.name.empty() ? key : item.name, entry.dtype, entry.shape, item.variable});
  }
  std::ranges::stable_sort(inventory.items, {}, &InventoryItem::name);
  return inventory;
}

void FindSlots(Inventory& inventory) {
  std::set<std::string, std::less<>> names;
  for (const auto& [name, buffer] : inventory.buffers) names.insert(name);
  for (const InventoryItem& item : inventory.items) names.insert(item.name);
  for (InventoryItem& item : inventory.items) FindOwner(item, names);
}

bool IsRandomSeed(const InventoryItem& item) { return item.name.ends_with("seed_generator_state"); }

bool IsTrainingState(const InventoryItem& item) {
  static const std::set<std::string> counters = absl::StrSplit(
      "globalstep beta1power beta2power iter iteration iterations learningrate savecounter", ' ');
  // Old Keras numbers its slots: "training/Adam/Variable_1".
  if (item.key.starts_with("training/") && IsSlotWord(ScopeOf(item.key))) return true;
  return !item.slot.empty() || IsRandomSeed(item) ||
         counters.contains(WithoutNumber(LastPlainWord(item.name))) ||
         item.key.starts_with("optimizer/") || item.key.starts_with("thaw_train/") ||
         item.key.starts_with("keras_api/metrics/") ||
         item.key.find("/.OPTIMIZER_SLOT/") != std::string::npos;
}

std::string CanonicalScope(std::string_view buffer, const RnnLayout& layout, int64_t cell) {
  const std::string layer = layout.directions == 1
                                ? Cat("rnn/multi_rnn_cell/cell_", cell)
                                : Cat("stack_bidirectional_rnn/cell_", cell / 2,
                                      "/bidirectional_rnn/", cell % 2 == 0 ? "fw" : "bw");
  const char* kind = layout.mode == RnnMode::kLstm ? "lstm" : "gru";
  return InScope(ScopeOf(buffer), Cat(layer, "/cudnn_compatible_", kind, "_cell"));
}

}  // namespace thaw::impl
