// The attributes of a node, free of any file format.
#ifndef THAW_CORE_ATTR_H_
#define THAW_CORE_ATTR_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

struct FunctionRef;

enum class AttrKind : uint8_t {
  kInt,
  kFloat,
  kBool,
  kString,
  kType,
  kShape,
  kTensor,
  kFunction,
  // In a function's body: stands for the function's own attribute of that name.
  kPlaceholder,
};

std::string_view ToString(AttrKind kind);

// One value or a list of them. Immutable, and cheap to copy.
class Attr {
 public:
  // T is int64_t, float, bool, std::string, DType, PartialShape, Tensor or FunctionRef.
  template <typename T>
  static Attr Of(T value);
  template <typename T>
  static Attr ListOf(std::vector<T> values);
  static Attr Int(int64_t value) { return Of(value); }
  static Attr String(std::string_view value) { return Of(std::string(value)); }
  static Attr Placeholder(std::string name);  // `get<std::string>()` gives the name.

  AttrKind kind() const { return kind_; }
  bool is_list() const { return is_list_; }
  // Files do not record the kind of an empty list, so one matches every kind.
  bool is_empty_list() const { return is_list_ && size_ == 0; }
  int64_t size() const { return size_; }

  // Both throw StatusError for a value of another kind.
  template <typename T>
  const T& get() const;
  template <typename T>
  const std::vector<T>& list() const;

 private:
  Attr(AttrKind kind, bool is_list, int64_t size, std::shared_ptr<const void> value)
      : value_(std::move(value)), size_(size), kind_(kind), is_list_(is_list) {}

  std::shared_ptr<const void> value_;
  int64_t size_;
  AttrKind kind_;
  bool is_list_;
};

std::string ToString(const Attr& attr);

// A kernel sees only attributes that were checked against its op's schema, with
// defaults filled in, so the getters return values. They throw StatusError for a
// name that is absent.
class Attrs {
 public:
  using Entry = std::pair<std::string, Attr>;

  Attrs() = default;
  Attrs(std::initializer_list<Entry> entries) : entries_(entries) {}

  const Attr* Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  const Attr& Get(std::string_view name) const;
  void Set(std::string_view name, Attr value);
  void Erase(std::string_view name);

  int64_t Int(std::string_view name) const;
  float Float(std::string_view name) const;
  bool Bool(std::string_view name) const;
  const std::string& String(std::string_view name) const;
  DType Type(std::string_view name) const;
  const PartialShape& GetShape(std::string_view name) const;
  const Tensor& GetTensor(std::string_view name) const;
  const FunctionRef& Function(std::string_view name) const;
  const std::vector<int64_t>& Ints(std::string_view name) const;
  const std::vector<float>& Floats(std::string_view name) const;
  const std::vector<std::string>& Strings(std::string_view name) const;
  const std::vector<DType>& Types(std::string_view name) const;
  const std::vector<PartialShape>& Shapes(std::string_view name) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;  // Nodes have a handful, so a search beats a map.
};

// Names a function of the graph's library, with values for its attributes.
struct FunctionRef {
  std::string name;
  Attrs attrs;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_ATTR_H_
