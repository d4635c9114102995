#include "core/io/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/bytes.h"
#include "core/convert.h"
#include "core/io/byte_reader.h"
#include "core/io/file.h"
#include "core/io/file_kind.h"
#include "core/limits.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyType {
  std::string_view code;
  DType dtype;
};

constexpr NpyType kNpyTypes[] = {
    {"b1", DType::kBool},      {"i1", DType::kInt8},        {"i2", DType::kInt16},
    {"i4", DType::kInt32},     {"i8", DType::kInt64},       {"u1", DType::kUint8},
    {"u2", DType::kUint16},    {"u4", DType::kUint32},      {"u8", DType::kUint64},
    {"f2", DType::kHalf},      {"f4", DType::kFloat},       {"f8", DType::kDouble},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128},
};

struct NpyHeader {
  DType dtype = DType::kInvalid;
  Shape shape;
  size_t item_bytes = 0;
  size_t word_bytes = 0;  // The unit that byte order applies to.
  bool is_big_endian = false;
  bool is_fortran_order = false;
};

// What follows `'key':` in the Python dictionary that is the header.
std::string_view HeaderValue(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : Trim(header.substr(colon + 1));
}

// Negative where `text` is anything but a size.
int64_t ParseNpySize(std::string_view text) {
  if (text.ends_with('L')) text.remove_suffix(1);  // Python 2.
  int64_t size = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, size).ptr == end ? size : -1;
}

StatusOr<Shape> ParseNpyShape(std::string_view text) {
  constexpr int kHighestRank = 254;  // As in TensorFlow.
  const size_t close = text.find(')');
  THAW_REQUIRE(text.starts_with('(') && close != std::string_view::npos, "the header has no shape");
  Shape shape;
  for (std::string_view rest = Trim(text.substr(1, close - 1)); !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    THAW_REQUIRE(shape.rank() < kHighestRank, "the header's shape has too many axes");
    shape.push_back(ParseNpySize(Trim(item)));
    THAW_REQUIRE(shape.back() >= 0, "the header's shape is not a list of sizes");
    rest = Trim(rest.substr(std::min(item.size() + 1, rest.size())));
  }
  return shape;
}

// `text` starts with something like '<f4'.
Status ParseNpyType(std::string_view text, NpyHeader& header) {
  if (text.starts_with('[')) return Unimplemented("an array with named fields cannot be read");
  const size_t close = text.find_first_of("'\"", 1);
  THAW_REQUIRE(close != std::string_view::npos && close > 2, "the header has no dtype");
  header.is_big_endian = text[1] == '>';
  const std::string_view code = text.substr(2, close - 2);
  THAW_REQUIRE(code[0] != 'O',
               "the array holds pickled Python objects, which are never loaded; save strings "
               "with `array.astype(bytes)`");
  if (code[0] == 'S' || code[0] == 'U') {
    const int64_t length = ParseNpySize(code.substr(1));
    THAW_REQUIRE(length >= 0 && length <= INT32_MAX, "the header's strings have no length");
    header.dtype = DType::kString;
    header.word_bytes = code[0] == 'U' ? sizeof(char32_t) : 1;
    header.item_bytes = length * header.word_bytes;
    return OkStatus();
  }
  const auto* type = std::ranges::find(kNpyTypes, code, &NpyType::code);
  if (type == std::end(kNpyTypes)) return Unimplemented("NumPy's '", code, "' is not a dtype here");
  header.dtype = type->dtype;
  header.item_bytes = SizeOf(type->dtype);
  header.word_bytes = header.item_bytes / (kComplexes.contains(type->dtype) ? 2 : 1);
  return OkStatus();
}

StatusOr<NpyHeader> ParseNpyHeader(ByteReader& reader) {
  THAW_REQUIRE(!reader.at_end(), "the file is empty");
  THAW_REQUIRE(!reader.rest().starts_with("PK"), "this is an .npz archive, not one .npy array");
  THAW_REQUIRE(reader.rest().starts_with(kNpyMagic), "this is not an .npy file",
               WhatItIsInstead(reader.rest()));
  reader.Bytes(kNpyMagic.size());
  const int version = reader.Fixed<uint16_t>() & 0xff;
  if (version > 3) return Unimplemented(".npy version ", version, " cannot be read");
  const std::string_view text =
      reader.Bytes(version == 1 ? reader.Fixed<uint16_t>() : reader.Fixed<uint32_t>());
  if (!reader.ok()) return DataLoss("the file is truncated");
  NpyHeader header;
  THAW_RETURN_IF_ERROR(ParseNpyType(HeaderValue(text, "descr"), header));
  THAW_ASSIGN_OR_RETURN(header.shape, ParseNpyShape(HeaderValue(text, "shape")));
  header.is_fortran_order = HeaderValue(text, "fortran_order").starts_with("True");
  return header;
}

std::string SwapBytes(std::string_view data, size_t word_bytes) {
  std::string swapped(data);
  for (auto word = swapped.begin(); word != swapped.end(); word += word_bytes) {
    std::reverse(word, word + word_bytes);
  }
  return swapped;
}

std::string Utf32ToUtf8(std::string_view words) {
  std::string text;
  for (ByteReader reader(words); !reader.at_end();) {
    const auto point = reader.Fixed<uint32_t>();
    const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr uint32_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
    text += static_cast<char>(kLeads[trailing] | point >> 6 * trailing);
    for (int i = trailing - 1; i >= 0; --i) {
      text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
    }
  }
  return text;
}

// In the file's order, from little-endian `data` of the right size.
Tensor DecodeNpyElements(const NpyHeader& header, std::string_view data) {
  Tensor tensor(header.dtype, header.shape);
  if (header.dtype == DType::kString) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const std::string_view item = data.substr(i * header.item_bytes, header.item_bytes);
      std::string& text = tensor.data<std::string>()[i];
      text = header.word_bytes == 1 ? std::string(item) : Utf32ToUtf8(item);
      text.erase(text.find_last_not_of('\0') + 1);
    }
  } else if (header.dtype == DType::kBool) {
    ConvertElements(DType::kUint8, data.data(), DType::kBool, tensor.data<void>(), tensor.size());
  } else {
    std::ranges::copy(data, tensor.data<char>());
  }
  return tensor;
}

Tensor FromFortranOrder(const Tensor& stored) {
  Tensor tensor(stored.dtype(), stored.shape());
  const Shape strides = stored.shape().Strides();
  Shape index = Shape::Filled(stored.rank(), 0);
  int64_t offset = 0;
  for (int64_t i = 0; i < stored.size(); ++i) {
    CopyElements(stored, i, tensor, offset, 1);
    for (int axis = 0; axis < stored.rank(); ++axis) {
      offset += strides[axis];
      if (++index[axis] < stored.dim(axis)) break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return tensor;
}

StatusOr<Tensor> DecodeNpy(std::string_view bytes) {
  ByteReader reader(bytes);
  THAW_ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(reader));
  const uint64_t count = header.shape.num_elements();
  // Strings of no length take no room, so the size of the whole file has to bound them.
  if (count > (header.item_bytes > 0 ? reader.rest().size() / header.item_bytes : bytes.size())) {
    return DataLoss("the file is truncated: ", Count(reader.rest().size(), "byte"), " cannot hold ",
                    header.dtype, header.shape);
  }
  std::string_view data = reader.Bytes(count * header.item_bytes);
  std::string swapped;
  if (header.is_big_endian) data = swapped = SwapBytes(data, header.word_bytes);
  const Tensor tensor = DecodeNpyElements(header, data);
  return header.is_fortran_order ? FromFortranOrder(tensor) : tensor;
}

std::string EncodeNpyHeader(std::string_view type, const Shape& shape) {
  std::string text = Cat("{'descr': '", type, "', 'fortran_order': False, 'shape': (",
                         Join(shape, ", "), shape.rank() == 1 ? "," : "", "), }");
  // The magic, the version, the length and a newline make up the rest of a multiple of 64.
  text.append(-(kNpyMagic.size() + 4 + text.size() + 1) % 64, ' ') += '\n';
  return Cat(kNpyMagic, '\1', '\0', static_cast<char>(text.size()),
             static_cast<char>(text.size() >> 8), text);
}

StatusOr<std::string> EncodeNpyStrings(const Tensor& tensor) {
  size_t width = 1;
  for (const std::string& text : tensor.values<std::string>()) width = std::max(width, text.size());
  const int64_t padded = Shape{tensor.size(), static_cast<int64_t>(width)}.num_elements();
  for (const Limit limit : {Limit::kTensorSize, Limit::kMemory}) {
    if (padded <= ValueOf(limit)) continue;
    return OverLimit(limit, Cat("padded to the longest, the strings of ", tensor, " take ",
                                FormatBytes(padded)));
  }
  std::string bytes = EncodeNpyHeader(Cat("|S", width), tensor.shape());
  for (const std::string& text : tensor.values<std::string>()) {
    bytes.append(text).append(width - text.size(), '\0');
  }
  return bytes;
}

StatusOr<std::string> EncodeNpy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return EncodeNpyStrings(tensor);
  if (tensor.dtype() == DType::kBfloat16) return EncodeNpy(Convert(tensor, DType::kFloat));
  const auto* type = std::ranges::find(kNpyTypes, StorageType(tensor.dtype()), &NpyType::dtype);
  THAW_REQUIRE(type != std::end(kNpyTypes), "an .npy file cannot hold ", tensor);
  const char order = SizeOf(tensor.dtype()) == 1 ? '|' : '<';
  std::string bytes = EncodeNpyHeader(Cat(order, type->code), tensor.shape());
  bytes.append(tensor.data<char>(), tensor.bytes());
  return bytes;
}

}  // namespace

StatusOr<Tensor> ParseNpy(std::string_view bytes) {
  return Catching([&] { return DecodeNpy(bytes); });
}

StatusOr<Tensor> ReadNpy(std::string_view path) {
  return ParseFile(path, [](const FileBytes& file) { return DecodeNpy(file.view()); });
}

StatusOr<std::string> SerializeNpy(const Tensor& tensor) {
  return Catching([&] { return EncodeNpy(tensor); });
}

Status WriteNpy(std::string_view path, const Tensor& tensor) {
  THAW_ASSIGN_OR_RETURN(const std::string bytes, SerializeNpy(tensor));
  return WriteFileAtomically(path, bytes);
}

}  // namespace thaw::impl
