// ops.h: defines an op. TensorFlow's notation is near to that of core/signature.h.
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "api/tensorflow/attrs.h"
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/library.h"
#include "api/tensorflow/messages.h"
#include "api/tensorflow/shape_function.h"
#include "core/signature.h"

struct TF_OpDefinitionBuilder {
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> attrs;
  bool is_stateful = false;
  CShapeFunction shape_function = nullptr;
};

namespace {

// "x: Ref(T)" becomes "x: ref T".
std::string TranslateArgs(const std::vector<std::string>& specs) {
  return Cat("(", absl::StrReplaceAll(Join(specs, ", "), {{"Ref(", "ref "}, {")", ""}}), ")");
}

void AddAttrSpec(const std::string& spec, OpSchema& op) {
  size_t equals = spec.find('=');
  if (equals != std::string::npos && equals > 0 && spec[equals - 1] == '>')
    equals = spec.find('=', equals + 1);
  const size_t colon = std::min(spec.find(':'), equals);
  Require(colon != std::string::npos, "the attribute '", spec, "' is not of the form 'name: kind'");
  const std::string kind =
      absl::StrReplaceAll(spec.substr(colon, equals - colon), {{"realnumbertype", "reals"},
                                                               {"numbertype", "numbers"},
                                                               {"quantizedtype", "quantized"},
                                                               {"\"", "'"},
                                                               {"list (", "list("}});
  ThrowIfFailed(ParseAttrs(spec.substr(0, colon) + kind, op));
  if (equals != std::string::npos)
    op.attrs.back().default_value = DecodeAttrText(op.attrs.back(), spec.substr(equals + 1));
}

ExtensionOp Define(const TF_OpDefinitionBuilder& builder) {
  ExtensionOp op;
  ThrowIfFailed(ParseSignature(
      Cat(builder.name, TranslateArgs(builder.inputs), " -> ", TranslateArgs(builder.outputs)),
      op.schema));
  for (const std::string& spec : builder.attrs) AddAttrSpec(spec, op.schema);
  if (builder.is_stateful) op.schema.traits = kSideEffect;
  if (const CShapeFunction function = builder.shape_function) {
    op.shape = [function](ShapeContext& context) { return CallShapeFunction(function, context); };
  }
  return op;
}

}  // namespace

TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* op_name) {
  return new TF_OpDefinitionBuilder{op_name ? op_name : ""};
}
void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder) { delete builder; }

void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder* builder, const char* spec) {
  if (builder) builder->inputs.emplace_back(spec ? spec : "");
}

void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder* builder, const char* spec) {
  if (builder) builder->outputs.emplace_back(spec ? spec : "");
}

void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder* builder, const char* spec) {
  if (builder) builder->attrs.emplace_back(spec ? spec : "");
}

void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder* builder, bool is_stateful) {
  if (builder) builder->is_stateful = is_stateful;
}

void TF_OpDefinitionBuilderSetShapeInferenceFunction(
    TF_OpDefinitionBuilder* builder,
    void (*function)(TF_ShapeInferenceContext* context, TF_Status* status)) {
  if (builder) builder->shape_function = function;
}

// These only permit rewrites that thaw does not make, or warn.
void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder* /*builder*/, bool /*value*/) {}
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder* /*builder*/, bool /*value*/) {}
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder* /*builder*/,
                                                       bool /*value*/) {}
void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder* /*builder*/, int /*version*/,
                                      const char* /*explanation*/) {}

void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status) {
  const std::unique_ptr<TF_OpDefinitionBuilder> owned(builder);
  Report(status, [&] {
    Deref(builder, "the builder");
    StatusOr<ExtensionOp> op =
        Catching([&]() -> StatusOr<ExtensionOp> { return Define(*builder); });
    const Status defined = WithContext(op.status(), Cat("op ", builder->name));
    NoteMistake(defined);
    ThrowIfFailed(defined);
    RegisterOp(*std::move(op), Cat(builder->name, builder->inputs, builder->outputs, builder->attrs,
                                   reinterpret_cast<uintptr_t>(builder->shape_function)));
  });
}
