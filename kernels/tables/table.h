// The hash table behind every lookup op.
#ifndef THAW_KERNELS_TABLES_TABLE_H_
#define THAW_KERNELS_TABLES_TABLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "core/tensor.h"

namespace thaw::impl {

// Maps scalar keys to values of one shape. The session's state lock guards it.
class LookupTable final : public Object {
 public:
  struct Type {
    bool operator==(const Type&) const = default;

    DType key = DType::kInvalid;  // A plain type or string.
    DType value = DType::kInvalid;
    Shape value_shape;
    bool is_mutable = false;  // Otherwise it is filled once, by Import.
  };

  LookupTable(std::string name, Type type);
  ~LookupTable() override;

  std::string Describe() const override;
  const Type& type() const { return type_; }
  bool is_initialized() const { return is_initialized_; }
  int64_t size() const;

  // `fallback` is one value, or a value for each key.
  StatusOr<Tensor> Find(const Tensor& keys, const Tensor& fallback) const;
  // The keys and the values.
  StatusOr<std::pair<Tensor, Tensor>> Export() const;

  // Replaces the contents.
  Status Import(const Tensor& keys, const Tensor& values);
  Status Insert(const Tensor& keys, const Tensor& values);
  Status Remove(const Tensor& keys);

  Status CheckTypes(DType key, DType value) const;

 private:
  struct RowIndex;

  Status CheckEntries(const Tensor& keys, const Tensor& values) const;
  Status CheckInitialized() const;
  Status CheckMutable() const;
  Shape ShapeOfValues(Shape key_shape) const;
  void Reserve(int64_t rows);
  Status Store(const Tensor& keys, const Tensor& values);

  std::string name_;
  Type type_;
  int64_t value_size_;
  bool is_initialized_;
  std::unique_ptr<RowIndex> rows_;
  // Flat, with room to grow. The first size() rows are in use.
  Tensor keys_;
  Tensor values_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_TABLES_TABLE_H_
