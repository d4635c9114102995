// The tensors that a checkpoint has, or that a graph wants of one.
#ifndef THAW_RUNTIME_CONVERSION_INVENTORY_H_
#define THAW_RUNTIME_CONVERSION_INVENTORY_H_

#include <map>
#include <string>
#include <vector>

#include "core/io/checkpoint.h"
#include "core/rnn_layout.h"
#include "runtime/conversion/dataflow.h"

namespace thaw::impl {

struct InventoryItem {
  std::string Describe() const { return Cat(dtype, shape); }
  bool Suits(const InventoryItem& other) const {
    return dtype == other.dtype && shape.IsCompatibleWith(other.shape);
  }

  std::string key;
  // The key, unless TensorFlow 2 made that of a path of objects: then the variable's own name.
  std::string name;
  DType dtype = DType::kInvalid;
  PartialShape shape;
  const NodeDef* variable = nullptr;    // Null unless one variable of a known graph is all of it.
  std::vector<std::string> other_keys;  // A saver may store one variable several times.
  // For a tensor that goes with a weight, as an optimiser's do: "w" and "Adam" for "w/Adam".
  std::string owner;
  std::string slot;
};

// The opaque variable of a cuDNN layer. A saver may store its cells instead, so it may be no item.
struct CudnnBuffer {
  RnnLayout layout;
  const NodeDef* variable = nullptr;
};

struct Inventory {
  std::vector<InventoryItem> items;
  std::map<std::string, CudnnBuffer> buffers;  // By name.
};

// What restoring `checkpoint` into the model would read.
Inventory InventoryOfModel(const Model& model, const Dataflow& flow, const Registry& registry,
                           const Checkpoint& checkpoint);
// `writer` is that of the model that wrote it, and empty where that is unknown.
Inventory InventoryOfCheckpoint(const Checkpoint& checkpoint, const Inventory& writer);

// Sets each item's owner and slot.
void FindSlots(Inventory& inventory);
// The state of a Keras layer's dropout, which no other library has or needs.
bool IsRandomSeed(const InventoryItem& item);
// A slot, a count of steps or the like, which a graph for inference is expected to leave unused.
bool IsTrainingState(const InventoryItem& item);

// The scope in which TensorFlow's saver stores one cell of a buffer.
std::string CanonicalScope(std::string_view buffer, const RnnLayout& layout, int64_t cell);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_INVENTORY_H_
