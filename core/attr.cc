#include "core/attr.h"

#include <algorithm>
#include <array>

namespace thaw::impl {
namespace {

template <typename T>
constexpr AttrKind KindOf() {
  if (std::is_same_v<T, int64_t>) return AttrKind::kInt;
  if (std::is_same_v<T, float>) return AttrKind::kFloat;
  if (std::is_same_v<T, bool>) return AttrKind::kBool;
  if (std::is_same_v<T, std::string>) return AttrKind::kString;
  if (std::is_same_v<T, DType>) return AttrKind::kType;
  if (std::is_same_v<T, PartialShape>) return AttrKind::kShape;
  if (std::is_same_v<T, Tensor>) return AttrKind::kTensor;
  return AttrKind::kFunction;
}

[[noreturn]] void ThrowWrongKind(const Attr& attr, AttrKind kind, bool list) {
  throw StatusError(InvalidArgument("expected an attribute of ", list ? "a list of " : "one ", kind,
                                    ", but got ", attr));
}

template <typename T>
std::string Print(const Attr& attr) {
  return attr.is_list() ? Cat(attr.list<T>()) : Cat(attr.get<T>());
}

std::string PrintFunctions(const Attr& attr) {
  if (!attr.is_list()) return attr.get<FunctionRef>().name;
  std::vector<std::string> names;
  for (const FunctionRef& function : attr.list<FunctionRef>()) names.push_back(function.name);
  return Cat(names);
}

}  // namespace

std::string_view ToString(AttrKind kind) {
  constexpr std::array<std::string_view, 9> kNames = {
      "int", "float", "bool", "string", "type", "shape", "tensor", "func", "placeholder"};
  return kNames[static_cast<size_t>(kind)];
}

template <typename T>
Attr Attr::Of(T value) {
  return {KindOf<T>(), false, 1, std::make_shared<const T>(std::move(value))};
}

template <typename T>
Attr Attr::ListOf(std::vector<T> values) {
  const auto size = static_cast<int64_t>(values.size());
  return {KindOf<T>(), true, size, std::make_shared<const std::vector<T>>(std::move(values))};
}

Attr Attr::Placeholder(std::string name) {
  Attr attr = Of(std::move(name));
  attr.kind_ = AttrKind::kPlaceholder;
  return attr;
}

template <typename T>
const T& Attr::get() const {
  const AttrKind stored = kind_ == AttrKind::kPlaceholder ? AttrKind::kString : kind_;
  if (is_list_ || stored != KindOf<T>()) ThrowWrongKind(*this, KindOf<T>(), false);
  return *static_cast<const T*>(value_.get());
}

template <typename T>
const std::vector<T>& Attr::list() const {
  static const std::vector<T> kEmpty;
  if (is_empty_list()) return kEmpty;
  if (!is_list_ || kind_ != KindOf<T>()) ThrowWrongKind(*this, KindOf<T>(), true);
  return *static_cast<const std::vector<T>*>(value_.get());
}

#define THAW_INSTANTIATE_ATTR(T)              \
  template Attr Attr::Of(T);                  \
  template Attr Attr::ListOf(std::vector<T>); \
  template const T& Attr::get() const;        \
  template const std::vector<T>& Attr::list() const
THAW_INSTANTIATE_ATTR(int64_t);
THAW_INSTANTIATE_ATTR(float);
THAW_INSTANTIATE_ATTR(bool);
THAW_INSTANTIATE_ATTR(std::string);
THAW_INSTANTIATE_ATTR(DType);
THAW_INSTANTIATE_ATTR(PartialShape);
THAW_INSTANTIATE_ATTR(Tensor);
THAW_INSTANTIATE_ATTR(FunctionRef);
#undef THAW_INSTANTIATE_ATTR

std::string ToString(const Attr& attr) {
  switch (attr.kind()) {
    case AttrKind::kInt:
      return Print<int64_t>(attr);
    case AttrKind::kFloat:
      return Print<float>(attr);
    case AttrKind::kBool:
      return Print<bool>(attr);
    case AttrKind::kString:
      return attr.is_list() ? Print<std::string>(attr) : Cat("'", attr.get<std::string>(), "'");
    case AttrKind::kType:
      return Print<DType>(attr);
    case AttrKind::kShape:
      return Print<PartialShape>(attr);
    case AttrKind::kTensor:
      return Print<Tensor>(attr);
    case AttrKind::kFunction:
      return PrintFunctions(attr);
    case AttrKind::kPlaceholder:
      break;
  }
  return "$" + attr.get<std::string>();
}

const Attr* Attrs::Find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

const Attr& Attrs::Get(std::string_view name) const {
  const Attr* attr = Find(name);
  if (attr == nullptr) throw StatusError(InvalidArgument("attribute '", name, "' is missing"));
  return *attr;
}

void Attrs::Set(std::string_view name, Attr value) {
  for (Entry& entry : entries_) {
    if (entry.first == name) {
      entry.second = std::move(value);
      return;
    }
  }
  entries_.emplace_back(name, std::move(value));
}

void Attrs::Erase(std::string_view name) {
  std::erase_if(entries_, [name](const Entry& entry) { return entry.first == name; });
}

int64_t Attrs::Int(std::string_view name) const { return Get(name).get<int64_t>(); }
float Attrs::Float(std::string_view name) const { return Get(name).get<float>(); }
bool Attrs::Bool(std::string_view name) const { return Get(name).get<bool>(); }
const std::string& Attrs::String(std::string_view name) const {
  return Get(name).get<std::string>();
}
DType Attrs::Type(std::string_view name) const { return Get(name).get<DType>(); }
const PartialShape& Attrs::GetShape(std::string_view name) const {
  return Get(name).get<PartialShape>();
}
const Tensor& Attrs::GetTensor(std::string_view name) const { return Get(name).get<Tensor>(); }
const FunctionRef& Attrs::Function(std::string_view name) const {
  return Get(name).get<FunctionRef>();
}
const std::vector<int64_t>& Attrs::Ints(std::string_view name) const {
  return Get(name).list<int64_t>();
}
const std::vector<float>& Attrs::Floats(std::string_view name) const {
  return Get(name).list<float>();
}
const std::vector<std::string>& Attrs::Strings(std::string_view name) const {
  return Get(name).list<std::string>();
}
const std::vector<DType>& Attrs::Types(std::string_view name) const {
  return Get(name).list<DType>();
}
const std::vector<PartialShape>& Attrs::Shapes(std::string_view name) const {
  return Get(name).list<PartialShape>();
}

}  // namespace thaw::impl
