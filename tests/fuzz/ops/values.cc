#include "tests/fuzz/ops/values.h"

#include <limits>

#include "core/convert.h"

namespace thaw::impl::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 13;

double AnyReal(Choices& choices) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  if (choices.OneIn(4)) return static_cast<double>(AnyInteger(choices));
  const double size =
      choices.OneOf({0.0, 0.5, 1.0, 2.5, 1e-7, 1e-30, 1e-44, 1e9, 3e38, 1e308, kInfinity, kNan});
  return choices.OneIn(3) ? -size : size;
}

std::string AnyText(Choices& choices, std::string text) {
  // clang-format off
  const auto word = choices.OneOf<std::string_view>({
      "", " ", "a", "0", "-1", "7", "2147483648", "9223372036854775807", "1e99", ",", ":", "-", "->",
      "...", "ij", "ii", "{}", "%", "\\1", "(a*)*", "\xff", "\xf0\x9f", "é", "=", "NHWC", "NCHW",
      "SAME", "UTF-8", "utf-8", "UTF-16-BE", "BiasAdd", "Relu", "Add", "FusedBatchNorm", "LeakyRelu",
      "ROW_SPLITS", "VALUE_ROWIDS", "FIRST_DIM_SIZE", "4 2 0,2:-", "\xff\xff\xff\x7f"});
  // clang-format on
  const int64_t place = choices.Below(std::ssize(text) + 1);
  switch (text.empty() ? 0 : choices.Below(6)) {
    case 0:
      return std::string(word);
    case 1:
      return text.insert(place, word);
    case 2:
      return text.replace(place, word.size(), word);
    case 3:
      return text.substr(0, place);
    case 4:
      return text.erase(place, 1);
    default:
      return text.replace(place, 1, 1, static_cast<char>(choices.Below(256)));
  }
}

Tensor EmptyOf(DType dtype, const Shape& shape) {
  if (shape.num_elements() > kMostElements) throw StatusError(OutOfRange("too large to fuzz"));
  return Tensor::Zeros(dtype, shape);
}

void SetElement(Tensor& tensor, int64_t index, const Tensor& number) {
  CopyElements(Convert(number, tensor.dtype()), 0, tensor, index, 1);
}

void ChangeElement(Choices& choices, Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) {
    std::string& text = tensor.data<std::string>()[index];
    text = AnyText(choices, text);
  } else if ((kFloats | kComplexes).contains(tensor.dtype())) {
    SetElement(tensor, index, Tensor::Scalar(AnyReal(choices)));
  } else if (kIntegers.contains(tensor.dtype()) && choices.OneIn(4)) {
    SetElement(tensor, index, Tensor::Scalar(IntAt(tensor, index) + choices.OneOf({-1, 1})));
  } else if (kPlain.contains(tensor.dtype())) {
    SetElement(tensor, index, Tensor::Scalar(AnyInteger(choices)));
  }
}

PartialShape AnyPartialShape(Choices& choices) {
  if (choices.OneIn(5)) return {};
  Shape dims = AnyShape(choices);
  for (int64_t& size : dims) {
    if (choices.OneIn(3)) size = choices.OneIn(2) ? kUnknown : HugeSize(choices);
  }
  return dims;
}

// `make` takes the old value, or a blank one.
template <typename T, typename Make>
Attr OneOrList(Choices& choices, const AttrSchema& schema, const Attr* old, T blank, Make make) {
  if (!schema.is_list) return Attr::Of<T>(make(old != nullptr ? old->get<T>() : blank));
  std::vector<T> list;
  if (old != nullptr && !old->is_empty_list()) list = old->list<T>();
  if (list.empty() || choices.OneIn(6)) {
    const int64_t size = std::max(choices.Below(6), schema.minimum.value_or(0));
    list.resize(size, list.empty() ? blank : T(list.back()));
  }
  for (int64_t changes = 1 + choices.Below(2); changes > 0 && !list.empty(); --changes) {
    const int64_t index = choices.Below(std::ssize(list));
    list[index] = make(list[index]);
  }
  return Attr::ListOf(std::move(list));
}

}  // namespace

int64_t AnySize(Choices& choices) {
  return choices.OneOf({0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 33, 64, 65, 300});
}

int64_t HugeSize(Choices& choices) {
  const int bits = choices.OneOf({8, 12, 16, 17, 24, 30, 31, 31, 32, 32, 40, 61, 62, 63, 63});
  return static_cast<int64_t>((uint64_t{1} << bits) - (bits == 63 ? 1 : choices.Below(2)));
}

int64_t AnyInteger(Choices& choices) {
  switch (choices.Below(8)) {
    case 0:
    case 1:
      return choices.Below(5);
    case 2:
      return -1 - choices.Below(4);
    case 3:
    case 4:
      return AnySize(choices);
    case 5:
      return -HugeSize(choices) - choices.Below(2);
    default:
      return HugeSize(choices);
  }
}

Shape AnyShape(Choices& choices) {
  Shape shape = Shape::Filled(choices.OneOf({0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 7, 10}), 1);
  for (int64_t& size : shape) size = choices.OneIn(6) ? AnySize(choices) : 1 + choices.Below(3);
  return shape;
}

Tensor AnyTensor(Choices& choices, DType dtype, const Shape& shape) {
  Tensor tensor = EmptyOf(dtype, shape);
  Choices elements = choices.Branch();
  if (dtype == DType::kString) {
    for (std::string& text : tensor.values<std::string>()) text = AnyText(elements, "a b");
  }
  if (!kPlain.contains(dtype)) return tensor;
  Tensor numbers(DType::kInt32, shape);
  const int least = elements.OneOf({0, 0, 0, 1, 1, -2});
  const int range = elements.OneOf({1, 2, 2, 3, 4, 9});
  for (int32_t& x : numbers.values<int32_t>()) x = least + static_cast<int>(elements.Below(range));
  if (elements.OneIn(2))
    std::ranges::sort(numbers.values<int32_t>());  // As segments and splits are.
  return Convert(numbers, dtype);
}

Tensor Resized(const Tensor& tensor, const Shape& shape) {
  Tensor resized = EmptyOf(tensor.dtype(), shape);
  for (int64_t done = 0; done < resized.size() && tensor.size() > 0; done += tensor.size()) {
    CopyElements(tensor, 0, resized, done, std::min(tensor.size(), resized.size() - done));
  }
  return resized;
}

Tensor Retyped(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (kPlain.contains(tensor.dtype()) && kPlain.contains(dtype)) return Convert(tensor, dtype);
  Choices fixed({});
  return AnyTensor(fixed, dtype, tensor.shape());
}

Tensor WithOtherElements(Choices& choices, const Tensor& tensor) {
  if (tensor.size() == 0) return tensor;
  Tensor changed = tensor.Clone();
  switch (choices.Below(8)) {
    case 0:
      return AnyTensor(choices, tensor.dtype(), tensor.shape());
    case 1:
      ChangeElement(choices, changed, 0);
      return Resized(changed.View(0, {1}), tensor.shape());
    case 2:
      ChangeElement(choices, changed, tensor.size() - 1);
      return changed;
    default:
      ChangeElement(choices, changed, choices.Below(tensor.size()));
      return changed;
  }
}

Attr AnyAttr(Choices& choices, const AttrSchema& schema, const Attr* old) {
  const std::vector<DType> dtypes = (schema.allowed_types - DType::kRef).members();
  switch (schema.kind) {
    case AttrKind::kInt:
      return OneOrList<int64_t>(choices, schema, old, 1, [&](int64_t) {
        if (old == nullptr) return schema.minimum.value_or(1) + choices.Below(2);
        const int64_t number = AnyInteger(choices);
        return schema.minimum && !schema.is_list ? std::max(number, *schema.minimum) : number;
      });
    case AttrKind::kFloat:
      return OneOrList<float>(choices, schema, old, 1, [&](float) {
        return Convert(Tensor::Scalar(AnyReal(choices)), DType::kFloat).scalar<float>();
      });
    case AttrKind::kBool:
      return OneOrList<bool>(choices, schema, old, choices.OneIn(2), [](bool was) { return !was; });
    case AttrKind::kString:
      return OneOrList<std::string>(choices, schema, old, "", [&](const std::string& was) {
        return schema.allowed_strings.empty() ? AnyText(choices, was)
                                              : choices.From(schema.allowed_strings);
      });
    case AttrKind::kType: {
      const bool is_float = schema.allowed_types.contains(DType::kFloat) && choices.OneIn(3);
      const DType dtype = is_float ? DType::kFloat : choices.From(dtypes);
      return OneOrList<DType>(choices, schema, old, dtype, [&](DType) { return dtype; });
    }
    case AttrKind::kShape:
      return OneOrList<PartialShape>(choices, schema, old, {},
                                     [&](const PartialShape&) { return AnyPartialShape(choices); });
    default:
      return Attr::Of(AnyTensor(choices, choices.From(dtypes), AnyShape(choices)));
  }
}

}  // namespace thaw::impl::fuzz
