#include "tools/feed_value.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "core/io/file.h"
#include "core/io/npy.h"
#include "core/io/text_file.h"

namespace thaw::impl {
namespace {

using Leaves = std::vector<const nlohmann::json*>;

template <typename T>
Tensor TensorOfLeaves(const Leaves& leaves, Shape shape) {
  Tensor tensor(kDTypeOf<T>, std::move(shape));
  std::transform(leaves.begin(), leaves.end(), tensor.data<T>(),
                 [](const nlohmann::json* leaf) { return leaf->get<T>(); });
  return tensor;
}

StatusOr<Tensor> TensorOfJson(const nlohmann::json& json) {
  Shape shape;
  Leaves leaves = {&json};
  while (!leaves.empty() && leaves.front()->is_array()) {
    shape.push_back(leaves.front()->size());
    Leaves inner;
    for (const nlohmann::json* list : leaves) {
      THAW_REQUIRE(list->is_array() && list->size() == shape.back(), "its lists differ in length");
      for (const nlohmann::json& item : *list) inner.push_back(&item);
    }
    leaves = std::move(inner);
  }
  const auto all = [&](auto test) {
    return std::all_of(leaves.begin(), leaves.end(), std::mem_fn(test));
  };
  if (all(&nlohmann::json::is_string)) return TensorOfLeaves<std::string>(leaves, shape);
  if (all(&nlohmann::json::is_boolean)) return TensorOfLeaves<bool>(leaves, shape);
  if (all(&nlohmann::json::is_number_unsigned)) return TensorOfLeaves<uint64_t>(leaves, shape);
  const bool fits_int64 = std::all_of(leaves.begin(), leaves.end(), [](const nlohmann::json* leaf) {
    return leaf->is_number_integer() && (!leaf->is_number_unsigned() || leaf->get<int64_t>() >= 0);
  });
  if (fits_int64) return TensorOfLeaves<int64_t>(leaves, shape);
  THAW_REQUIRE(all(&nlohmann::json::is_number), "its elements are not all of one kind");
  return TensorOfLeaves<double>(leaves, shape);
}

StatusOr<Tensor> ReadLiteral(std::string_view text, DType dtype) {
  if (text.starts_with('@')) {
    THAW_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(text.substr(1)));
    return Tensor::Scalar(std::string(file.view()));
  }
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (dtype == DType::kString && !json.is_array() && !json.is_string()) {
    return Tensor::Scalar(std::string(text));
  }
  if (json.is_array()) THAW_RETURN_IF_ERROR(CheckBrackets(text).status());
  if (!json.is_discarded()) return TensorOfJson(json);
  double number = 0;  // JSON lacks nan, inf and .5.
  if (absl::SimpleAtod(std::string(text), &number)) return Tensor::Scalar(number);
  THAW_REQUIRE(!text.ends_with(".npz"), "give an .npz file to --feeds");
  return InvalidArgument("'", text,
                         "' is neither a FILE.npy, a number nor a list such as [[1,2],[3,4]]");
}

}  // namespace

Status CheckFeedFlag(std::string_view flag) {
  const size_t equals = flag.find('=');
  THAW_REQUIRE(equals != 0 && equals != std::string_view::npos, "expected NAME=VALUE, not '", flag,
               "'");
  return OkStatus();
}

StatusOr<Tensor> ReadFeedValue(std::string_view text, DType dtype, const PartialShape& shape) {
  if (text.ends_with(".npy") && !text.starts_with('@')) return ReadNpy(text);
  THAW_ASSIGN_OR_RETURN(Tensor value, ReadLiteral(text, dtype));
  const Shape batch_of_one = Shape::Filled(std::max(shape.rank(), 0), 1);
  if (value.rank() == 0 && shape.IsCompatibleWith(batch_of_one))
    return value.Reshaped(batch_of_one);
  return value;
}

}  // namespace thaw::impl
