#include "core/op_schema.h"

#include <algorithm>
#include <array>

namespace thaw::impl {
namespace {

// Attributes that some version of TensorFlow wrote, and that only choose an implementation.
constexpr std::array<std::string_view, 9> kHarmlessAttrs = {
    "use_cudnn_on_gpu", "use_cudnn",  "grad_a",          "grad_b",           "grad_x",
    "grad_y",           "debug_name", "allowed_devices", "experimental_type"};

constexpr int64_t kMostTensorsInArg = 1 << 24;

Status CheckChoices(const AttrSchema& schema, const Attr& attr) {
  if (schema.kind == AttrKind::kType) {
    for (DType dtype : attr.is_list() ? attr.list<DType>() : std::vector{attr.get<DType>()}) {
      THAW_REQUIRE(dtype != DType::kInvalid, "is a dtype that thaw does not have");
      THAW_REQUIRE(schema.allowed_types.contains(dtype), "is ", dtype, ", but the op allows only ",
                   schema.allowed_types);
    }
  }
  if (!schema.allowed_strings.empty() && !attr.is_list()) {
    const auto& allowed = schema.allowed_strings;
    THAW_REQUIRE(std::count(allowed.begin(), allowed.end(), attr.get<std::string>()) > 0, "is ",
                 attr, ", but must be one of '", Join(allowed, "', '"), "'");
  }
  return OkStatus();
}

Status CheckAttr(const AttrSchema& schema, const Attr& attr) {
  THAW_REQUIRE(
      attr.is_list() == schema.is_list && (attr.kind() == schema.kind || attr.is_empty_list()),
      "must be ", schema.is_list ? "a list of " : "one ", schema.kind, ", but is ", attr);
  if (schema.minimum && attr.is_list()) {
    THAW_REQUIRE(attr.size() >= *schema.minimum, "is ", attr, ", but needs at least ",
                 Count(*schema.minimum, "item"));
  } else if (schema.minimum) {
    THAW_REQUIRE(attr.get<int64_t>() >= *schema.minimum, "is ", attr, ", but must be at least ",
                 *schema.minimum);
  }
  return CheckChoices(schema, attr);
}

Status CheckNoUnknownAttr(const OpSchema& op, const Attrs& attrs) {
  for (const auto& [name, value] : attrs) {
    if (name.starts_with('_') || op.FindAttr(name) != nullptr) continue;
    if (std::count(kHarmlessAttrs.begin(), kHarmlessAttrs.end(), name) > 0) continue;
    return InvalidArgument("attribute '", name, "' (", value, ") is not one that thaw knows for ",
                           op.name,
                           ", and ignoring it could change the result. Export with "
                           "default attributes stripped, or remove it if it is harmless.");
  }
  return OkStatus();
}

ArgRange FindRange(const std::vector<ArgSchema>& args, const OpCall& call, std::string_view name) {
  int first = 0;
  for (const ArgSchema& arg : args) {
    const int count = ArgCount(arg, call.attrs);
    if (arg.name == name) return {first, count};
    first += count;
  }
  throw StatusError(InvalidArgument(call.op->name, " has no argument named '", name, "'"));
}

const ArgSchema& FindArg(const std::vector<ArgSchema>& args, const OpCall& call, int index) {
  for (const ArgSchema& arg : args) {
    index -= ArgCount(arg, call.attrs);
    if (index < 0) return arg;
  }
  throw StatusError(Internal(call.op->name, " has too few arguments"));
}

}  // namespace

const AttrSchema* OpSchema::FindAttr(std::string_view attr_name) const {
  for (const AttrSchema& attr : attrs) {
    if (attr.name == attr_name) return &attr;
  }
  return nullptr;
}

ArgRange OpCall::input_range(std::string_view arg) const {
  return FindRange(op->inputs, *this, arg);
}

ArgRange OpCall::output_range(std::string_view arg) const {
  return FindRange(op->outputs, *this, arg);
}

const ArgSchema& OpCall::input_arg(int index) const { return FindArg(op->inputs, *this, index); }

const ArgSchema& OpCall::output_arg(int index) const { return FindArg(op->outputs, *this, index); }

int ArgCount(const ArgSchema& arg, const Attrs& attrs) {
  if (!arg.count_attr.empty()) return static_cast<int>(attrs.Int(arg.count_attr));
  return arg.type_attr.empty() ? 1 : static_cast<int>(attrs.Get(arg.type_attr).size());
}

StatusOr<std::vector<DType>> ArgTypes(const std::vector<ArgSchema>& args, const Attrs& attrs) {
  return Catching([&]() -> StatusOr<std::vector<DType>> {
    std::vector<DType> types;
    for (const ArgSchema& arg : args) {
      const Attr* type = arg.type_attr.empty() ? nullptr : &attrs.Get(arg.type_attr);
      if (type != nullptr && type->is_list()) {
        types.insert(types.end(), type->list<DType>().begin(), type->list<DType>().end());
        continue;
      }
      const int64_t count = arg.count_attr.empty() ? 1 : attrs.Int(arg.count_attr);
      THAW_REQUIRE(count >= 0 && count <= kMostTensorsInArg, "attribute '", arg.count_attr, "' is ",
                   count, ", which cannot be a number of tensors");
      types.insert(types.end(), count, type != nullptr ? type->get<DType>() : arg.dtype);
    }
    return types;
  });
}

StatusOr<OpCall> BindCall(const OpSchema& op, std::string name, Attrs attrs) {
  THAW_RETURN_IF_ERROR(CheckNoUnknownAttr(op, attrs));
  for (const AttrSchema& schema : op.attrs) {
    const Attr* attr = attrs.Find(schema.name);
    if (attr == nullptr) {
      THAW_REQUIRE(schema.default_value, "attribute '", schema.name, "' is missing");
      attrs.Set(schema.name, *schema.default_value);
    } else if (const Status status = CheckAttr(schema, *attr); !status.ok()) {
      return InvalidArgument("attribute '", schema.name, "' ", MessageOf(status));
    }
  }
  OpCall call{.op = &op, .name = std::move(name), .attrs = std::move(attrs)};
  THAW_ASSIGN_OR_RETURN(call.input_types, ArgTypes(op.inputs, call.attrs));
  THAW_ASSIGN_OR_RETURN(call.output_types, ArgTypes(op.outputs, call.attrs));
  return call;
}

}  // namespace thaw::impl
