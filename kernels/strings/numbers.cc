// AsString and StringToNumber.
#include "absl/strings/numbers.h"

#include <algorithm>
#include <cstdio>

#include "kernels/strings/each_string.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

template <typename... Args>
std::string Printed(const std::string& format, Args... args) {
  std::string text(std::string().capacity(), '\0');  // Most numbers then need no allocation.
  const auto print = [&] {
    return std::snprintf(text.data(), text.size() + 1, format.c_str(), args...);
  };
  const size_t length = std::max(print(), 0);
  const bool was_cut = length > text.size();
  text.resize(length);
  if (was_cut) print();
  return text;
}

// The printf format for one real number of `dtype`, taken as a 64-bit one.
StatusOr<std::string> NumberFormat(const Attrs& attrs, DType dtype) {
  constexpr int64_t kMostCharacters = 1 << 16;
  const int64_t width = attrs.Int("width");
  const int64_t precision = attrs.Int("precision");
  const bool scientific = attrs.Bool("scientific");
  const bool shortest = attrs.Bool("shortest");
  const std::string& fill = attrs.String("fill");
  const bool is_float = (kFloats | kComplexes).contains(dtype);
  THAW_REQUIRE(is_float || (precision < 0 && !scientific && !shortest),
               "precision, scientific and shortest do not apply to ", dtype);
  THAW_REQUIRE(!scientific || !shortest, "scientific and shortest exclude each other");
  THAW_REQUIRE(fill.size() <= 1 && fill.find_first_not_of(" +-0#") == std::string::npos,
               "fill must be empty or one of the characters ' +-0#', but is ",
               QuoteForMessage(fill));
  THAW_REQUIRE(std::max(width, precision) <= kMostCharacters, "width ", width, " and precision ",
               precision, " must not exceed ", kMostCharacters);
  std::string format = "%" + fill;
  if (width >= 0) format += Cat(width);
  if (precision >= 0) format += Cat(".", precision);
  if (!is_float) return format + (kUnsigned.contains(dtype) ? "ju" : "jd");
  return format + (scientific ? "e" : shortest ? "g" : "f");
}

class AsStringKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const DType dtype = context.attrs().Type("T");
    THAW_ASSIGN_OR_RETURN(format_, NumberFormat(context.attrs(), dtype));
    if (kComplexes.contains(dtype)) format_ = Cat("(", format_, ",", format_, ")");
    width_ = std::max<int64_t>(context.attrs().Int("width"), 0);
    pads_on_right_ = context.attrs().String("fill") == "-";
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor input = Convert(context.input(0), PrintedType(context.input(0).dtype()));
    auto* texts = context.Allocate(0, input.shape()).data<std::string>();
    for (int64_t i = 0; i < input.size(); ++i) texts[i] = Format(input, i);
    return OkStatus();
  }

 private:
  static DType PrintedType(DType dtype) {
    if (kComplexes.contains(dtype)) return DType::kComplex128;
    return kFloats.contains(dtype) ? DType::kDouble : WidenToInt64(dtype);
  }

  std::string Format(const Tensor& input, int64_t i) const {
    switch (input.dtype()) {
      case DType::kInt64:
        return Printed(format_, intmax_t{input.data<int64_t>()[i]});
      case DType::kDouble:
        return Printed(format_, input.data<double>()[i]);
      case DType::kComplex128:
        return Printed(format_, input.data<Complex128>()[i].real(),
                       input.data<Complex128>()[i].imag());
      case DType::kBool:
        return Cat(input.data<bool>()[i]);
      case DType::kString: {
        const std::string& text = input.data<std::string>()[i];
        const std::string spaces(width_ - std::min(width_, text.size()), ' ');
        return pads_on_right_ ? text + spaces : spaces + text;
      }
      default: {
        const ObjectPtr& object = input.data<ObjectPtr>()[i];
        return Cat("Variant<", object != nullptr ? object->Describe() : "empty", ">");
      }
    }
  }

  std::string format_;
  size_t width_ = 0;
  bool pads_on_right_ = false;
};

template <typename T>
bool ReadNumberText(const std::string& text, T& number) {
  if constexpr (std::is_same_v<T, float>) {
    return absl::SimpleAtof(text, &number);
  } else if constexpr (std::is_same_v<T, double>) {
    return absl::SimpleAtod(text, &number);
  } else {
    return absl::SimpleAtoi(text, &number);
  }
}

Status StringToNumber(KernelContext& context) {
  constexpr DTypeSet kTypes = kWideFloats | kIndices | DType::kUint32 | DType::kUint64;
  return Dispatch<kTypes>(context.output_type(0), [&]<typename T>() {
    return MapStrings<T>(context, [](const std::string& text, T& number) {
      THAW_REQUIRE(ReadNumberText(text, number), "cannot read ", QuoteForMessage(text), " as ",
                   kDTypeOf<T>);
      return OkStatus();
    });
  });
}

}  // namespace

void RegisterStringNumbers(Registry& registry) {
  registry.Op("AsString(input: T) -> (output: string)")
      .Attrs(
          "T: {numbers, bool, variant, string}; precision: int = -1; scientific: bool = false; "
          "shortest: bool = false; width: int = -1; fill: string = ''")
      .Shape(SameAsInput)
      .Kernel<AsStringKernel>();
  registry.Op("StringToNumber(string_tensor: string) -> (output: out_type)")
      .Attrs("out_type: {wide_floats, indices, uint32, uint64} = float")
      .Shape(SameAsInput)
      .Kernel(StringToNumber);
}

}  // namespace thaw::impl
