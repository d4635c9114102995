// The table of the host's functions, and those that tell a plugin about its node.
#include "api/internal/plugin_call.h"

#include <algorithm>

namespace thaw::impl {
namespace {

StatusCode CodeFromPlugin(int code) {
  const bool is_error = code > 0 && code <= static_cast<int>(StatusCode::kUnauthenticated);
  return is_error ? static_cast<StatusCode>(code) : StatusCode::kUnknown;
}

int FailCall(ThawContext* context, int code, const char* message) {
  auto& call = *static_cast<PluginCall*>(context);
  const Status error(CodeFromPlugin(code), message != nullptr ? message : "");
  // The other codes speak of the model or its inputs; this one of the plugin.
  return call.Report(code == THAW_INTERNAL ? WithContext(error, Cat(call.who(), " failed"))
                                           : error);
}

ThawShape ViewShape(const PartialShape& shape) { return {shape.rank(), shape.dims().begin()}; }

template <typename T, typename View>
const void* ViewAttrValues(PluginCall& call, const Attr& attr, const View& view) {
  std::vector<decltype(view(std::declval<const T&>()))> values;
  if (attr.is_list()) {
    for (const T& value : attr.list<T>()) values.push_back(view(value));
  } else {
    values.push_back(view(attr.get<T>()));
  }
  return call.Keep(std::move(values)).data();
}

void GetAttr(PluginCall& call, const char* name, ThawAttr* result) {
  const OpSchema& op = *call.node().op;
  const AttrSchema* schema = name != nullptr ? op.FindAttr(name) : nullptr;
  Demand(call, schema != nullptr, "asked for the attribute '", name != nullptr ? name : "",
         "', which ", op.name, " lacks");
  const Attr& attr = call.node().attrs.Get(name);
  const auto give = [&](int32_t kind, const void* values) {
    *result = {schema->name.c_str(), kind, attr.is_list(), attr.is_list() ? attr.size() : 1,
               values};
  };
  const auto as_int = [](auto value) { return static_cast<int64_t>(value); };
  const auto as_is = [](float value) { return value; };
  const auto as_text = [](const std::string& text) { return ThawString{text.data(), text.size()}; };
  const auto as_view = [&](const Tensor& tensor) { return call.View(tensor); };
  switch (schema->kind) {
    case AttrKind::kInt:
      return give(THAW_ATTR_INT, ViewAttrValues<int64_t>(call, attr, as_int));
    case AttrKind::kFloat:
      return give(THAW_ATTR_FLOAT, ViewAttrValues<float>(call, attr, as_is));
    case AttrKind::kBool:
      return give(THAW_ATTR_BOOL, ViewAttrValues<bool>(call, attr, as_int));
    case AttrKind::kString:
      return give(THAW_ATTR_STRING, ViewAttrValues<std::string>(call, attr, as_text));
    case AttrKind::kType:
      return give(THAW_ATTR_TYPE, ViewAttrValues<DType>(call, attr, as_int));
    case AttrKind::kShape:
      return give(THAW_ATTR_SHAPE, ViewAttrValues<PartialShape>(call, attr, ViewShape));
    case AttrKind::kTensor:
      return give(THAW_ATTR_TENSOR, ViewAttrValues<Tensor>(call, attr, as_view));
    default:
      Demand(call, false, "asked for the attribute '", name, "', but cannot read a function");
  }
}

void CountTensors(PluginCall& call, int* inputs, int* outputs) {
  *inputs = static_cast<int>(call.node().input_types.size());
  *outputs = static_cast<int>(call.node().output_types.size());
}

void GetInputName(PluginCall& call, int index, const char** name) {
  DemandIndex(call, index, std::ssize(call.node().input_types), "input");
  *name = call.node().input_arg(index).name.c_str();
}

void GetInput(PluginCall& call, int index, ThawTensor* result) {
  Demand(call, call.gradient == nullptr,
         "asked for an input's elements; a gradient has only terms");
  DemandIndex(call, index, std::ssize(call.node().input_types), "input");
  const Tensor* known = call.run != nullptr       ? &call.run->input(index)
                        : call.prepare != nullptr ? call.prepare->constant(index)
                                                  : call.shapes->value(index);
  if (known != nullptr) {
    *result = call.View(*known);
    return;
  }
  *result = {static_cast<int32_t>(call.node().input_types[index]), 0,
             call.shapes != nullptr ? ViewShape(call.shapes->input(index)) : ThawShape{-1, nullptr},
             nullptr};
}

void SetOutputShape(PluginCall& call, int output, ThawShape shape) {
  ShapeContext& shapes = During(call, call.shapes, "set_shape", "a shape function");
  DemandIndex(call, output, shapes.num_outputs(), "output");
  shapes.Set(output, PartialShapeFromPlugin(call, shape));
}

const ThawHost& HostTable() {
  static const ThawHost kHost = [] {
    ThawHost host{.size = sizeof(ThawHost), .fail = FailCall};
    host.attr = HostFunction<GetAttr>::Call;
    host.count_tensors = HostFunction<CountTensors>::Call;
    host.input_name = HostFunction<GetInputName>::Call;
    host.input = HostFunction<GetInput>::Call;
    host.set_shape = HostFunction<SetOutputShape>::Call;
    ProvideRegistration(host);
    ProvideGradients(host);
    ProvideKernelServices(host);
    return host;
  }();
  return kHost;
}

}  // namespace

PluginCall::PluginCall(std::string_view who) : ThawContext{&HostTable()}, who_(who) {}

int PluginCall::Report(const Status& status) {
  const std::lock_guard lock(mutex_);
  error_.Update(status);
  code_ = error_.raw_code();
  return status.raw_code();
}

Status PluginCall::Finish(int code) {
  if (code_ != THAW_OK) return error_;
  if (code == THAW_OK) return OkStatus();
  return {CodeFromPlugin(code), Cat(who_, " returned the code ", code, " and gave no reason")};
}

const OpCall& PluginCall::node() const {
  if (run != nullptr) return run->call();
  if (shapes != nullptr) return shapes->call();
  if (prepare != nullptr) return prepare->call();
  return During(*this, gradient, "for a node", "the functions of an op").call();
}

Device& PluginCall::device() const {
  if (run != nullptr) return run->device();
  return During(*this, prepare, "for a device", "a kernel").device();
}

ThawTensor PluginCall::View(const Tensor& tensor) {
  Demand(*this, !kHandles.contains(tensor.dtype()),
         "asked for a handle of a variable, a table or a list, which a plugin cannot use");
  // Null stands for elements that are not known, so even an empty tensor has an address.
  static std::max_align_t nothing;
  const void* data = tensor.size() > 0 ? tensor.data<void>() : &nothing;
  if (tensor.dtype() == DType::kString && tensor.size() > 0) {
    std::vector<ThawString> views;
    views.reserve(tensor.size());
    for (const std::string& text : tensor.values<std::string>()) {
      views.push_back({text.data(), text.size()});
    }
    data = Keep(std::move(views)).data();
  }
  return {static_cast<int32_t>(tensor.dtype()),
          tensor.device() != nullptr,
          {tensor.rank(), tensor.shape().begin()},
          const_cast<void*>(data)};
}

void DemandIndex(const PluginCall& call, int64_t index, int64_t count, const char* noun) {
  if (index >= 0 && index < count) return;
  Demand(call, false, "asked for ", noun, " ", index, " of ", Count(count, noun));
}

DType DTypeFromPlugin(const PluginCall& call, int64_t number) {
  const bool exists = number > 0 && number <= THAW_UINT64;
  Demand(call, exists, "gave the number ", number, " for a dtype");
  return static_cast<DType>(number);
}

PartialShape PartialShapeFromPlugin(const PluginCall& call, const ThawShape& shape) {
  constexpr int64_t kLargestRank = 254;
  if (shape.rank < 0) return {};
  Demand(call, shape.rank <= kLargestRank && (shape.rank == 0 || shape.sizes != nullptr),
         "gave a malformed shape of rank ", shape.rank);
  Shape sizes(std::span(shape.sizes, shape.rank));
  for (int64_t& size : sizes) size = std::max(size, kUnknown);
  return sizes;
}

Shape ShapeFromPlugin(const PluginCall& call, const ThawShape& shape) {
  const PartialShape given = PartialShapeFromPlugin(call, shape);
  Demand(call, given.is_complete(), "asked for a tensor of the incomplete shape ", given);
  return given.dims();
}

}  // namespace thaw::impl
