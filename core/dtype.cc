#include "core/dtype.h"

#include <array>
#include <memory>

#include "absl/strings/ascii.h"
#include "core/text.h"

namespace thaw::impl {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
  std::string_view file_name = name;  // In TensorFlow's enum, lower-cased and without "DT_".
};

constexpr size_t kHandleSize = sizeof(std::shared_ptr<void>);

// By enum number.
constexpr std::array<DTypeFacts, 25> kFacts = {{
    {"invalid", 0},
    {"float32", 4, "float"},
    {"float64", 8, "double"},
    {"int32", 4},
    {"uint8", 1},
    {"int16", 2},
    {"int8", 1},
    {"string", sizeof(std::string)},
    {"complex64", 8},
    {"int64", 8},
    {"bool", 1},
    {"qint8", 1},
    {"quint8", 1},
    {"qint32", 4},
    {"bfloat16", 2},
    {"qint16", 2},
    {"quint16", 2},
    {"uint16", 2},
    {"complex128", 16},
    {"float16", 2, "half"},
    {"resource", kHandleSize},
    {"variant", kHandleSize},
    {"uint32", 4},
    {"uint64", 8},
    {"reference", kHandleSize},
}};

const DTypeFacts& FactsOf(DType dtype) { return kFacts[static_cast<size_t>(dtype)]; }

}  // namespace

DType DTypeFromNumber(int number) {
  constexpr int kRefOffset = 100;
  if (number > kRefOffset) number -= kRefOffset;
  const bool known = number > 0 && number < static_cast<int>(DType::kRef);
  return known ? static_cast<DType>(number) : DType::kInvalid;
}

std::string_view ToString(DType dtype) { return FactsOf(dtype).name; }

std::string EnumName(DType dtype) {
  return absl::AsciiStrToUpper(Cat("dt_", FactsOf(dtype).file_name));
}

std::optional<DType> ParseDType(std::string_view name) {
  const bool is_enum = name.starts_with("DT_");
  for (int number = 1; number < static_cast<int>(DType::kRef); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (is_enum ? name == EnumName(dtype)
                : name == FactsOf(dtype).name || name == FactsOf(dtype).file_name) {
      return dtype;
    }
  }
  return std::nullopt;
}

size_t SizeOf(DType dtype) { return FactsOf(dtype).size; }

std::vector<DType> DTypeSet::members() const {
  std::vector<DType> members;
  for (size_t number = 0; number < kFacts.size(); ++number) {
    if (contains(static_cast<DType>(number))) members.push_back(static_cast<DType>(number));
  }
  return members;
}

std::string ToString(DTypeSet set) { return Cat("{", Join(set.members(), ", "), "}"); }

DType StorageType(DType dtype) {
  switch (dtype) {
    case DType::kQint8:
      return DType::kInt8;
    case DType::kQuint8:
      return DType::kUint8;
    case DType::kQint16:
      return DType::kInt16;
    case DType::kQuint16:
      return DType::kUint16;
    case DType::kQint32:
      return DType::kInt32;
    default:
      return dtype;
  }
}

}  // namespace thaw::impl
