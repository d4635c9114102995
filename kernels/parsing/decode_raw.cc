// DecodeRaw and DecodePaddedRaw, which read the bytes of strings as numbers.
#include <algorithm>
#include <bit>

#include "core/op.h"
#include "kernels/parsing/ops.h"

namespace thaw::impl {
namespace {

// Each string, cut or padded with zeros to `row_bytes`, gives the last axis of the output.
Status DecodeRows(KernelContext& context, int64_t row_bytes) {
  const Tensor& input = context.input(0);
  const DType dtype = context.output_type(0);
  const auto width = static_cast<int64_t>(SizeOf(dtype));
  THAW_REQUIRE(row_bytes % width == 0, "cannot read ", Count(row_bytes, "byte"), " as ", dtype,
               ", which has ", width);
  Shape shape = input.shape();
  shape.push_back(row_bytes / width);
  Tensor& output = context.SetOutput(0, Tensor::Zeros(dtype, std::move(shape)));
  const std::span bytes(output.data<char>(), output.bytes());
  for (int64_t row = 0; row < input.size(); ++row) {
    input.data<std::string>()[row].copy(bytes.data() + row * row_bytes, row_bytes);
  }
  if (dtype == DType::kBool) {
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  }
  if (context.attrs().Bool("little_endian") != (std::endian::native == std::endian::little)) {
    const int64_t number_bytes = kComplexes.contains(dtype) ? width / 2 : width;
    for (auto at = bytes.begin(); at != bytes.end(); at += number_bytes) {
      std::reverse(at, at + number_bytes);
    }
  }
  return OkStatus();
}

Status DecodeRawShape(ShapeContext& context) {
  const int64_t bytes = context.num_inputs() > 1 ? context.SizeFromInput(1) : kUnknown;
  const auto width = static_cast<int64_t>(SizeOf(context.attrs().Type("out_type")));
  context.Set(0, ConcatShapes(context.input(0), {bytes == kUnknown ? kUnknown : bytes / width}));
  return OkStatus();
}

Status DecodeRaw(KernelContext& context) {
  const auto texts = context.input(0).values<std::string>();
  for (size_t i = 1; i < texts.size(); ++i) {
    THAW_REQUIRE(texts[i].size() == texts[0].size(),
                 "all strings must have one length, but string ", i, " has ",
                 Count(std::ssize(texts[i]), "byte"), " and the first ", texts[0].size());
  }
  return DecodeRows(context, texts.empty() ? 0 : std::ssize(texts[0]));
}

Status DecodePaddedRaw(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t length, IntScalar(context.input(1), "fixed_length"));
  THAW_REQUIRE(length > 0, "fixed_length is ", length, ", but must be positive");
  return DecodeRows(context, length);
}

}  // namespace

void RegisterDecodeRaw(Registry& registry) {
  registry.Op("DecodeRaw(bytes: string) -> (output: out_type)")
      .Attrs(
          "out_type: {floats, signed, uint8, uint16, complexes, bool}; little_endian: bool = true")
      .Shape(DecodeRawShape)
      .Kernel(DecodeRaw);
  registry.Op("DecodePaddedRaw(input_bytes: string, fixed_length: int32) -> (output: out_type)")
      .Attrs("out_type: {floats, signed, uint8, uint16}; little_endian: bool = true")
      .Shape(DecodeRawShape)
      .Kernel(DecodePaddedRaw);
}

}  // namespace thaw::impl
