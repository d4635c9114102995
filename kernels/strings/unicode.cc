// UnicodeDecode and UnicodeEncode.
#include <vector>

#include "kernels/ragged/ragged_tensor.h"
#include "kernels/strings/each_string.h"
#include "kernels/strings/encodings.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

// What both directions read from their attributes.
class UnicodeKernel : public Kernel {
 protected:
  Status ReadAttrs(const Attrs& attrs, std::string_view encoding_attr) {
    THAW_ASSIGN_OR_RETURN(encoding, FindTextEncoding(attrs.String(encoding_attr)));
    is_strict = attrs.String("errors") == "strict";
    drops_errors = attrs.String("errors") == "ignore";
    const int64_t stated = attrs.Int("replacement_char");
    THAW_REQUIRE(IsUnicodeScalar(stated), "replacement_char ", stated, " is not a code point");
    replacement = static_cast<int32_t>(stated);
    return OkStatus();
  }

  TextEncoding encoding;
  bool is_strict = false;
  bool drops_errors = false;
  int32_t replacement = kReplacementCharacter;
};

Status UnicodeDecodeShape(ShapeContext& context) {
  THAW_RETURN_IF_ERROR(RaggedVectorShapes(context));
  if (context.input(0).is_complete()) context.Set(0, {context.input(0).dims().num_elements() + 1});
  return OkStatus();
}

class UnicodeDecodeKernel final : public UnicodeKernel {
 public:
  Status Prepare(PrepareContext& context) override {
    if (context.attrs().Bool("replace_control_characters")) first_kept_ = ' ';
    return ReadAttrs(context.attrs(), "input_encoding");
  }

  Status Run(KernelContext& context) const override {
    const bool wants_offsets = context.num_outputs() == 3;
    RowSplits splits{0};
    std::vector<int32_t> code_points;
    std::vector<int64_t> offsets;
    for (const std::string& text : context.input(0).values<std::string>()) {
      for (CodePointReader reader(text, encoding); !reader.done();) {
        const size_t offset = reader.position();
        const int32_t code_point = reader.Next();
        THAW_REQUIRE(code_point != kMalformedCharacter || !is_strict, QuoteForMessage(text),
                     " is malformed at byte ", offset);
        if (code_point < first_kept_ && drops_errors) continue;
        code_points.push_back(code_point < first_kept_ ? replacement : code_point);
        if (wants_offsets) offsets.push_back(offset);
      }
      splits.push_back(std::ssize(code_points));
    }
    THAW_ASSIGN_OR_RETURN(Tensor row_splits, RowSplitsToTensor(splits, context.output_type(0)));
    context.SetOutput(0, std::move(row_splits));
    context.SetOutput(1, Tensor::Vector(code_points));
    if (wants_offsets) context.SetOutput(2, Tensor::Vector(offsets));
    return OkStatus();
  }

 private:
  int32_t first_kept_ = 0;
};

// The 66 code points that Unicode reserves never to be characters.
bool IsNoncharacter(int32_t code_point) {
  return (code_point >= 0xfdd0 && code_point <= 0xfdef) || (code_point & 0xfffe) == 0xfffe;
}

Status UnicodeEncodeShape(ShapeContext& context) {
  context.Set(0, {std::max(context.input(1).dim(0) - 1, kUnknown)});
  return OkStatus();
}

class UnicodeEncodeKernel final : public UnicodeKernel {
 public:
  Status Prepare(PrepareContext& context) override {
    return ReadAttrs(context.attrs(), "output_encoding");
  }

  Status Run(KernelContext& context) const override {
    THAW_REQUIRE(context.input(0).rank() == 1, "input_values must be a vector, but has shape ",
                 context.input(0).shape());
    const auto code_points = context.input(0).values<int32_t>();
    THAW_ASSIGN_OR_RETURN(const RowSplits splits,
                          ReadRowSplits(context.input(1), std::ssize(code_points)));
    const int64_t rows = std::ssize(splits) - 1;
    auto* texts = context.Allocate(0, {rows}).data<std::string>();
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
        THAW_RETURN_IF_ERROR(Append(code_points[i], texts[row]));
      }
    }
    return OkStatus();
  }

 private:
  Status Append(int32_t code_point, std::string& text) const {
    const bool is_scalar = IsUnicodeScalar(code_point);
    if (!is_scalar || IsNoncharacter(code_point)) {
      THAW_REQUIRE(!is_strict, code_point, " is not a Unicode character");
      if (!drops_errors) code_point = replacement;
      // "ignore" drops only what cannot be written, as in TensorFlow.
      if (drops_errors && !is_scalar) return OkStatus();
    }
    AppendCodePoint(code_point, encoding.kind, text);
    return OkStatus();
  }
};

}  // namespace

void RegisterUnicode(Registry& registry) {
  constexpr std::string_view kSharedAttrs =
      "errors: {'strict', 'replace', 'ignore'} = 'replace'; replacement_char: int = 65533; "
      "Tsplits: indices = int64";
  for (const char* signature :
       {"UnicodeDecode(input: string) -> (row_splits: Tsplits, char_values: int32)",
        "UnicodeDecodeWithOffsets(input: string) -> "
        "(row_splits: Tsplits, char_values: int32, char_to_byte_starts: int64)"}) {
    registry.Op(signature)
        .Attrs("input_encoding: string; replace_control_characters: bool = false")
        .Attrs(kSharedAttrs)
        .Shape(UnicodeDecodeShape)
        .Kernel<UnicodeDecodeKernel>();
  }
  registry.Op("UnicodeEncode(input_values: int32, input_splits: Tsplits) -> (output: string)")
      .Attrs("output_encoding: {'UTF-8', 'UTF-16-BE', 'UTF-32-BE'}")
      .Attrs(kSharedAttrs)
      .Shape(UnicodeEncodeShape)
      .Kernel<UnicodeEncodeKernel>();
}

}  // namespace thaw::impl
