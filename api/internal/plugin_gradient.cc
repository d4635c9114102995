// The host's functions for a plugin's gradient.
#include "api/internal/plugin_call.h"

namespace thaw::impl {
namespace {

GradientContext& Gradient(PluginCall& call, const char* function) {
  return During(call, call.gradient, function, "a gradient");
}

ThawTerm Publish(PluginCall& call, Term term) {
  call.terms.push_back(term);
  return static_cast<ThawTerm>(call.terms.size()) - 1;
}

Term TermOf(const PluginCall& call, ThawTerm id) {
  DemandIndex(call, id, std::ssize(call.terms), "term");
  return call.terms[id];
}

Tensor CopyFromPlugin(const PluginCall& call, const ThawTensor& given) {
  const DType dtype = DTypeFromPlugin(call, given.dtype);
  Shape shape = ShapeFromPlugin(call, given.shape);
  Demand(call, !kHandles.contains(dtype) && (given.data != nullptr || shape.num_elements() == 0),
         "gave a constant without elements");
  if (dtype != DType::kString) return Tensor::Borrow(dtype, std::move(shape), given.data).Clone();
  Tensor strings(dtype, std::move(shape));
  const auto* view = static_cast<const ThawString*>(given.data);
  for (std::string& text : strings.values<std::string>()) {
    text.assign(view->data, view->size);
    ++view;
  }
  return strings;
}

template <typename Given, typename Read>
Attr ReadAttrValues(const ThawAttr& attr, const Read& read) {
  const auto* given = static_cast<const Given*>(attr.values);
  if (attr.is_list == 0) return Attr::Of(read(*given));
  std::vector<decltype(read(*given))> values;
  for (int64_t i = 0; i < attr.count; ++i) values.push_back(read(given[i]));
  return Attr::ListOf(std::move(values));
}

Attr AttrFromPlugin(const PluginCall& call, const ThawAttr& attr) {
  Demand(call, attr.values != nullptr || (attr.is_list != 0 && attr.count == 0),
         "gave no value for the attribute '", attr.name, "'");
  switch (attr.kind) {
    case THAW_ATTR_INT:
      return ReadAttrValues<int64_t>(attr, [](int64_t value) { return value; });
    case THAW_ATTR_FLOAT:
      return ReadAttrValues<float>(attr, [](float value) { return value; });
    case THAW_ATTR_BOOL:
      return ReadAttrValues<int64_t>(attr, [](int64_t value) { return value != 0; });
    case THAW_ATTR_STRING:
      return ReadAttrValues<ThawString>(
          attr, [](const ThawString& text) { return std::string(text.data, text.size); });
    case THAW_ATTR_TYPE:
      return ReadAttrValues<int64_t>(attr, [&](int64_t n) { return DTypeFromPlugin(call, n); });
    case THAW_ATTR_SHAPE:
      return ReadAttrValues<ThawShape>(
          attr, [&](const ThawShape& shape) { return PartialShapeFromPlugin(call, shape); });
    default:
      Demand(call, attr.kind == THAW_ATTR_TENSOR, "gave '", attr.name, "' the kind ", attr.kind);
      return ReadAttrValues<ThawTensor>(
          attr, [&](const ThawTensor& tensor) { return CopyFromPlugin(call, tensor); });
  }
}

void FindTerm(PluginCall& call, int role, int index, ThawTerm* term) {
  GradientContext& node = Gradient(call, "term");
  Demand(call, role >= THAW_TERM_INPUT && role <= THAW_TERM_OUTPUT_GRADIENT,
         "asked for a term with the role ", role);
  if (role == THAW_TERM_INPUT) {
    DemandIndex(call, index, node.num_inputs(), "input");
    *term = Publish(call, node.input(index));
  } else {
    DemandIndex(call, index, node.num_outputs(), "output");
    *term = Publish(call, role == THAW_TERM_OUTPUT ? node.output(index) : node.gradient(index));
  }
}

void GetTermType(PluginCall& call, ThawTerm term, int32_t* dtype) {
  *dtype = static_cast<int32_t>(TermOf(call, term).dtype());
}

void AddConstant(PluginCall& call, const ThawTensor* value, ThawTerm* term) {
  *term = Publish(call, Gradient(call, "constant").Constant(CopyFromPlugin(call, *value)));
}

void CallOp(PluginCall& call, const char* op, const ThawTerm* inputs, int num_inputs,
            const ThawAttr* attrs, int num_attrs, const ThawTerm** outputs, int* num_outputs) {
  GradientContext& node = Gradient(call, "call_op");
  Demand(call, op != nullptr && num_inputs >= 0, "made a malformed call of an op");
  std::vector<Term> terms(num_inputs);
  for (int i = 0; i < num_inputs; ++i) terms[i] = TermOf(call, inputs[i]);
  Attrs given;
  for (int i = 0; i < num_attrs; ++i) {
    Demand(call, attrs[i].name != nullptr, "gave an attribute no name");
    given.Set(attrs[i].name, AttrFromPlugin(call, attrs[i]));
  }
  std::vector<ThawTerm>& results = call.Keep(std::vector<ThawTerm>());
  for (const Term& result : node.Ops(op, std::move(terms), std::move(given))) {
    results.push_back(Publish(call, result));
  }
  *outputs = results.data();
  *num_outputs = static_cast<int>(results.size());
}

void AddSumLike(PluginCall& call, ThawTerm term, ThawTerm like, ThawTerm* sum) {
  *sum = Publish(call, Gradient(call, "sum_like").SumLike(TermOf(call, term), TermOf(call, like)));
}

void SetGradient(PluginCall& call, int input, ThawTerm gradient) {
  GradientContext& node = Gradient(call, "set_gradient");
  DemandIndex(call, input, node.num_inputs(), "input");
  node.Set(input, TermOf(call, gradient));
}

}  // namespace

void ProvideGradients(ThawHost& host) {
  host.term = HostFunction<FindTerm>::Call;
  host.term_dtype = HostFunction<GetTermType>::Call;
  host.constant = HostFunction<AddConstant>::Call;
  host.call_op = HostFunction<CallOp>::Call;
  host.sum_like = HostFunction<AddSumLike>::Call;
  host.set_gradient = HostFunction<SetGradient>::Call;
}

}  // namespace thaw::impl
