// The registry and the devices as plain Python data, for the package, its tests and its tools.
#include "api/internal/open.h"
#include "core/gradient.h"
#include "python_stub/bindings.h"

namespace thaw::impl {
namespace {

template <typename Range, typename Convert>
nb::list MapToList(const Range& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

template <typename T>
nb::object ElementToPython(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_same_v<T, PartialShape>) {
    return ToPython(value);
  } else {
    return ToPython(Cat(value));
  }
}

template <typename T>
nb::object ValuesToPython(const Attr& attr) {
  if (attr.is_list()) return MapToList(attr.list<T>(), ElementToPython<T>);
  return ElementToPython(attr.get<T>());
}

}  // namespace

nb::object AttrToPython(const Attr& attr) {
  if (attr.is_empty_list()) return nb::list();
  switch (attr.kind()) {
    case AttrKind::kInt:
      return ValuesToPython<int64_t>(attr);
    case AttrKind::kFloat:
      return ValuesToPython<float>(attr);
    case AttrKind::kBool:
      return ValuesToPython<bool>(attr);
    case AttrKind::kString:
      return ValuesToPython<std::string>(attr);
    case AttrKind::kType:
      return ValuesToPython<DType>(attr);
    case AttrKind::kShape:
      return ValuesToPython<PartialShape>(attr);
    default:
      return ToPython(ToString(attr));
  }
}

namespace {

nb::list DTypesToPython(DTypeSet set) { return MapToList(set.members(), ElementToPython<DType>); }

nb::dict ArgSchemaToPython(const ArgSchema& arg) {
  nb::dict entry;
  entry["name"] = ToPython(arg.name);
  entry["dtype"] = ToPython(arg.dtype == DType::kInvalid ? "" : ToString(arg.dtype));
  entry["type_attr"] = ToPython(arg.type_attr);
  entry["count_attr"] = ToPython(arg.count_attr);
  entry["is_ref"] = arg.is_ref;
  return entry;
}

nb::dict AttrSchemaToPython(const AttrSchema& attr) {
  nb::dict entry;
  entry["kind"] = ToPython(ToString(attr.kind));
  entry["is_list"] = attr.is_list;
  if (attr.default_value) entry["default"] = AttrToPython(*attr.default_value);
  if (attr.minimum) entry["minimum"] = *attr.minimum;
  if (attr.kind == AttrKind::kType) entry["allowed"] = DTypesToPython(attr.allowed_types);
  if (!attr.allowed_strings.empty()) {
    entry["allowed"] = MapToList(attr.allowed_strings, ElementToPython<std::string>);
  }
  return entry;
}

nb::dict KernelToPython(const KernelDef* kernel) {
  nb::dict constraints;
  for (const TypeConstraint& constraint : kernel->constraints) {
    constraints[ToPython(constraint.attr)] = DTypesToPython(constraint.allowed);
  }
  nb::dict entry;
  entry["device"] = ToPython(kernel->device);
  entry["constraints"] = constraints;
  return entry;
}

nb::dict OpSchemasToPython(bool with_plugins) {
  const auto registry = Unwrap(with_plugins ? CurrentRegistry() : BuiltinRegistry());
  nb::dict schemas;
  for (std::string_view name : registry->OpNames()) {
    const OpSchema& op = *registry->FindOp(name);
    nb::dict attrs;
    for (const AttrSchema& attr : op.attrs) attrs[ToPython(attr.name)] = AttrSchemaToPython(attr);
    nb::dict entry;
    entry["inputs"] = MapToList(op.inputs, ArgSchemaToPython);
    entry["outputs"] = MapToList(op.outputs, ArgSchemaToPython);
    entry["attrs"] = attrs;
    entry["kernels"] = MapToList(registry->KernelsOf(name), KernelToPython);
    entry["is_stateful"] = op.Is(kStateful);
    entry["handled_by_executor"] = op.Is(kHandledByExecutor);
    entry["has_shape_function"] = op.shape_function != nullptr;
    entry["has_gradient"] = op.gradient != nullptr && op.gradient != NoGradient;
    schemas[ToPython(name)] = entry;
  }
  return schemas;
}

nb::list GpuMemorySizes(nb::handle choice) {
  const std::string gpus(TextOf(choice, "gpus"));
  const auto found = WithoutGil([&] { return ListGpus(gpus); });
  nb::list sizes;
  if (!found.ok()) return sizes;
  for (const GpuSummary& gpu : *found) sizes.append(gpu.total_bytes);
  return sizes;
}

}  // namespace

void BindSchemas(nb::module_& module) {
  module.def("gpu_memory_sizes", GpuMemorySizes, "Of the GPUs that a session would get. Private.");
  module.def("op_schemas", OpSchemasToPython, nb::arg("with_plugins") = false,
             "Every op's schema and kernels, by name. Private.");
}

}  // namespace thaw::impl
