#include "kernels/tables/table.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/convert.h"

namespace thaw::impl {
namespace {

// Keys of every dtype are hashed as bytes, so one map serves them all.
absl::string_view ElementBytes(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return tensor.data<std::string>()[index];
  const size_t width = SizeOf(tensor.dtype());
  return {tensor.data<char>() + index * width, width};
}

std::string KeyText(const Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::kString) return Cat("'", ElementBytes(keys, index), "'");
  return kIntegers.contains(keys.dtype()) ? Cat(IntAt(keys, index)) : Cat(RealAt(keys, index));
}

Tensor Resized(const Tensor& tensor, int64_t used, int64_t size) {
  Tensor result(tensor.dtype(), {size});
  CopyElements(tensor, 0, result, 0, used);
  return result;
}

}  // namespace

struct LookupTable::RowIndex : absl::flat_hash_map<std::string, int64_t> {};

LookupTable::LookupTable(std::string name, Type type)
    : name_(std::move(name)),
      type_(std::move(type)),
      value_size_(type_.value_shape.num_elements()),
      is_initialized_(type_.is_mutable),
      rows_(std::make_unique<RowIndex>()),
      keys_(type_.key, {0}),
      values_(type_.value, {0}) {}

LookupTable::~LookupTable() = default;

std::string LookupTable::Describe() const { return Cat("the lookup table '", name_, "'"); }

int64_t LookupTable::size() const { return std::ssize(*rows_); }

Status LookupTable::CheckTypes(DType key, DType value) const {
  THAW_REQUIRE(key == type_.key && value == type_.value, Describe(), " maps ", type_.key, " to ",
               type_.value, ", not ", key, " to ", value);
  return OkStatus();
}

Status LookupTable::CheckEntries(const Tensor& keys, const Tensor& values) const {
  THAW_RETURN_IF_ERROR(CheckTypes(keys.dtype(), values.dtype()));
  const Shape wanted = ShapeOfValues(keys.shape());
  THAW_REQUIRE(values.shape() == wanted, "keys of shape ", keys.shape(), " need values of shape ",
               wanted, ", not ", values.shape());
  return OkStatus();
}

Status LookupTable::CheckInitialized() const {
  if (is_initialized_) return OkStatus();
  return FailedPrecondition(Describe(), " has no entries yet: run its initializer");
}

Status LookupTable::CheckMutable() const {
  if (type_.is_mutable) return OkStatus();
  return Unimplemented(Describe(), " is not mutable");
}

Shape LookupTable::ShapeOfValues(Shape key_shape) const {
  key_shape.Append(type_.value_shape);
  return key_shape;
}

StatusOr<Tensor> LookupTable::Find(const Tensor& keys, const Tensor& fallback) const {
  THAW_RETURN_IF_ERROR(CheckTypes(keys.dtype(), fallback.dtype()));
  const Shape shape = ShapeOfValues(keys.shape());
  const bool is_shared = fallback.shape() == type_.value_shape;
  THAW_REQUIRE(is_shared || fallback.shape() == shape, "default_value must have shape ",
               type_.value_shape, " or ", shape, ", but has shape ", fallback.shape());
  THAW_RETURN_IF_ERROR(CheckInitialized());
  Tensor result(type_.value, shape);
  for (int64_t i = 0; i < keys.size(); ++i) {
    const int64_t place = i * value_size_;
    if (const auto found = rows_->find(ElementBytes(keys, i)); found != rows_->end()) {
      CopyElements(values_, found->second * value_size_, result, place, value_size_);
    } else {
      CopyElements(fallback, is_shared ? 0 : place, result, place, value_size_);
    }
  }
  return result;
}

StatusOr<std::pair<Tensor, Tensor>> LookupTable::Export() const {
  THAW_RETURN_IF_ERROR(CheckInitialized());
  return std::pair(keys_.View(0, {size()}).Clone(),
                   values_.View(0, ShapeOfValues({size()})).Clone());
}

void LookupTable::Reserve(int64_t rows) {
  if (rows <= keys_.size()) return;
  rows = std::max(rows, 2 * size());
  values_ = Resized(values_, size() * value_size_, rows * value_size_);
  keys_ = Resized(keys_, size(), rows);
  rows_->reserve(rows);
}

Status LookupTable::Store(const Tensor& keys, const Tensor& values) {
  Reserve(size() + keys.size());
  for (int64_t i = 0; i < keys.size(); ++i) {
    const auto [entry, is_new] = rows_->try_emplace(ElementBytes(keys, i), size());
    const int64_t row = entry->second;
    if (!is_new && !type_.is_mutable && ElementBytes(values_, row) != ElementBytes(values, i)) {
      rows_->clear();
      return FailedPrecondition(Describe(), " is given two values for the key ", KeyText(keys, i));
    }
    CopyElements(keys, i, keys_, row, 1);
    CopyElements(values, i * value_size_, values_, row * value_size_, value_size_);
  }
  is_initialized_ = true;
  return OkStatus();
}

Status LookupTable::Import(const Tensor& keys, const Tensor& values) {
  THAW_RETURN_IF_ERROR(CheckEntries(keys, values));
  THAW_REQUIRE(type_.is_mutable || keys.size() > 0, Describe(), " is given no entries");
  if (is_initialized_ && !type_.is_mutable) {
    // Running an initializer twice is harmless. TensorFlow, too, compares only the sizes.
    if (keys.size() == size()) return OkStatus();
    return FailedPrecondition(Describe(), " already has ", size(), " entries, not ", keys.size());
  }
  rows_->clear();
  return Store(keys, values);
}

Status LookupTable::Insert(const Tensor& keys, const Tensor& values) {
  THAW_RETURN_IF_ERROR(CheckEntries(keys, values));
  THAW_RETURN_IF_ERROR(CheckMutable());
  return Store(keys, values);
}

Status LookupTable::Remove(const Tensor& keys) {
  THAW_RETURN_IF_ERROR(CheckTypes(keys.dtype(), type_.value));
  THAW_RETURN_IF_ERROR(CheckMutable());
  for (int64_t i = 0; i < keys.size(); ++i) {
    const auto found = rows_->find(ElementBytes(keys, i));
    if (found == rows_->end()) continue;
    const int64_t row = found->second;
    rows_->erase(found);
    const int64_t last = size();  // It moves into the gap.
    if (row == last) continue;
    CopyElements(keys_, last, keys_, row, 1);
    CopyElements(values_, last * value_size_, values_, row * value_size_, value_size_);
    (*rows_)[ElementBytes(keys_, row)] = row;
  }
  return OkStatus();
}

}  // namespace thaw::impl
