#include "runtime/diagnosis/kernel_table.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/io/file_kind.h"
#include "core/io/text_file.h"

namespace thaw::impl {
namespace {

using Json = nlohmann::json;

// A slip in a key would otherwise make a kernel take every dtype, or a partial table a whole one.
Status CheckKeys(const Json& object, const std::vector<std::string_view>& known) {
  THAW_REQUIRE(object.is_object(), "it must be an object with the keys ", Join(known, ", "));
  for (const auto& entry : object.items()) {
    if (std::ranges::count(known, entry.key()) > 0) continue;
    const std::string hint = DidYouMean(entry.key(), known);
    THAW_REQUIRE(hint.empty(), "it has the key '", entry.key(), "'.", hint);
  }
  return OkStatus();
}

StatusOr<std::vector<std::string>> StringsOf(const Json& list, std::string_view what) {
  const auto is_string = [](const Json& item) { return item.is_string(); };
  THAW_REQUIRE(list.is_array() && std::all_of(list.begin(), list.end(), is_string), "'", what,
               "' must be a list of strings");
  return list.get<std::vector<std::string>>();
}

// A misspelt op would otherwise go unjudged, where the table is partial.
Status CheckNames(const KernelDef& kernel, const Registry& builtin) {
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '>'; };
  for (const std::string& name : {kernel.op, kernel.device}) {
    THAW_REQUIRE(!name.empty() && std::ranges::all_of(name, fits), "'", name,
                 "' cannot be the name of an op or a device");
  }
  if (builtin.FindOp(kernel.op) != nullptr) return OkStatus();
  for (const std::string_view op : builtin.OpNames()) {
    THAW_REQUIRE(!absl::EqualsIgnoreCase({op.data(), op.size()}, kernel.op), "the op '", kernel.op,
                 "' is spelt '", op, "'");
  }
  return OkStatus();
}

StatusOr<KernelDef> KernelFromJson(const Json& row, const Registry& builtin) {
  THAW_RETURN_IF_ERROR(CheckKeys(row, {"op", "device", "constraints", "host_memory"}));
  for (const char* key : {"op", "device"}) {
    THAW_REQUIRE(row.contains(key) && row[key].is_string(), "'", key, "' must be a string");
  }
  KernelDef kernel{.op = row["op"].get<std::string>(),
                   .device = absl::AsciiStrToUpper(row["device"].get<std::string>())};
  THAW_RETURN_IF_ERROR(CheckNames(kernel, builtin));
  const Json constraints = row.value("constraints", Json::object());
  THAW_REQUIRE(constraints.is_object(), "'constraints' must map attributes to lists of dtypes");
  for (const auto& entry : constraints.items()) {
    THAW_ASSIGN_OR_RETURN(const auto names, StringsOf(entry.value(), entry.key()));
    DTypeSet allowed;
    for (const std::string& name : names) {
      const std::optional<DType> dtype = ParseTableDType(name);
      THAW_REQUIRE(dtype, "'", name, "' is not a dtype, such as DT_FLOAT");
      allowed = allowed | *dtype;
    }
    kernel.constraints.push_back({entry.key(), allowed});
  }
  THAW_ASSIGN_OR_RETURN(kernel.host_memory,
                        StringsOf(row.value("host_memory", Json::array()), "host_memory"));
  return kernel;
}

// Even a CPU-only TensorFlow registers GPU kernels, for ops such as Identity and Switch.
bool IsOfCpuOnlyBuild(const Registry& kernels) {
  return std::ranges::all_of(std::array{"Const", "MatMul", "Conv2D", "Relu"}, [&](const char* op) {
    return kernels.FindKernel(op, kCpu, {}).kernel != nullptr &&
           kernels.FindKernel(op, kGpu, {}).kernel == nullptr;
  });
}

StatusOr<Json> ParseJson(const std::string& text) {
  THAW_REQUIRE(Trim(text).find_first_of("{[") == 0, "it is not JSON", WhatItIsInstead(text));
  THAW_RETURN_IF_ERROR(CheckBrackets(text).status());
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return InvalidArgument("it is not JSON: ", message.substr(message.find(' ') + 1));
  }
}

}  // namespace

std::optional<DType> ParseTableDType(std::string_view name) {
  if (name.ends_with("_REF")) name.remove_suffix(4);
  if (const std::optional<DType> dtype = ParseDType(name)) return dtype;
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  constexpr std::array kTiny = {"DT_FLOAT8_", "DT_FLOAT4_", "DT_INT4",
                                "DT_UINT4",   "DT_INT2",    "DT_UINT2"};
  return std::ranges::any_of(kTiny, starts) ? std::optional(DType::kInvalid) : std::nullopt;
}

StatusOr<Target> ReadKernelTable(std::string_view bytes, const Registry& builtin) {
  THAW_ASSIGN_OR_RETURN(const std::string text, DecodeTextFile(bytes));
  THAW_ASSIGN_OR_RETURN(const Json table, ParseJson(text));
  THAW_RETURN_IF_ERROR(CheckKeys(table, {"name", "partial", "gpus", "kernels"}));
  THAW_REQUIRE(table.contains("kernels") && table["kernels"].is_array(),
               "a kernel table needs the list 'kernels'");
  const Json name = table.value("name", Json("the kernel table"));
  const Json partial = table.value("partial", Json(false));
  const Json gpus = table.value("gpus", Json());
  THAW_REQUIRE(name.is_string(), "'name' must be a string");
  THAW_REQUIRE(partial.is_boolean(), "'partial' must be true or false");
  THAW_REQUIRE(gpus.is_null() || (gpus.is_number_unsigned() && gpus <= 1024),
               "'gpus' must be a count");

  Target target{.name = name.get<std::string>(), .is_partial = partial.get<bool>()};
  target.is_tensorflow = target.name != "thaw";
  bool has_gpu_kernel = false;
  int number = 0;
  for (const Json& row : table["kernels"]) {
    StatusOr<KernelDef> kernel = KernelFromJson(row, builtin);
    THAW_RETURN_IF_ERROR(WithContext(kernel.status(), Cat("kernel number ", ++number)));
    has_gpu_kernel |= kernel->device == kGpu;
    target.kernels.AddKernel(*std::move(kernel));
  }
  if (!gpus.is_null()) target.gpus = gpus.get<int>();
  if (target.is_partial) return target;
  if (!target.gpus && (!has_gpu_kernel || IsOfCpuOnlyBuild(target.kernels))) target.gpus = 0;
  for (const std::string_view op : builtin.OpNames()) {
    if (target.kernels.KernelsOf(op).empty()) target.left_out.emplace(op);
  }
  return target;
}

}  // namespace thaw::impl
