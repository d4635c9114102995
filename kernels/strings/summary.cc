#include "kernels/strings/summary.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/convert.h"

namespace thaw::impl {
namespace {

// With the digits that T always keeps, or, where those lose something, with all that it needs.
template <typename T>
std::string RoundTripText(T value) {
  if (std::isnan(value)) return std::signbit(value) ? "-nan" : "nan";
  std::string text = absl::StrFormat("%.*g", std::numeric_limits<T>::digits10, value);
  double read = 0;
  if (absl::SimpleAtod(text, &read) && static_cast<T>(read) == value) return text;
  return absl::StrFormat("%.*g", std::numeric_limits<T>::max_digits10, value);
}

std::string PrintedElement(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) {
    return Cat('"', absl::Utf8SafeCEscape(tensor.data<std::string>()[index]), '"');
  }
  if (dtype == DType::kDouble) return RoundTripText(RealAt(tensor, index));
  if (kFloats.contains(dtype)) return RoundTripText(static_cast<float>(RealAt(tensor, index)));
  if (dtype == DType::kUint64) return Cat(tensor.data<uint64_t>()[index]);
  if ((kPlain - kComplexes).contains(dtype)) return Cat(IntAt(tensor, index));
  return "?";
}

class ElementPrinter {
 public:
  ElementPrinter(const Tensor& tensor, int64_t edge_items)
      : tensor_(tensor), strides_(tensor.shape().Strides()), edge_items_(edge_items) {}

  void AppendAxis(int axis, int64_t offset, std::string& text) const {
    if (axis == tensor_.rank()) {
      text += PrintedElement(tensor_, offset);
      return;
    }
    const int64_t size = tensor_.dim(axis);
    text += '[';
    for (int64_t i = 0; i < size; ++i) {
      const bool is_gap = i == edge_items_ && i < size - edge_items_;
      if (i > 0 || is_gap) AppendSpacing(axis, text);
      if (is_gap) {
        text += "...";
        i = size - edge_items_ - 1;
      } else {
        AppendAxis(axis + 1, offset + i * strides_[axis], text);
      }
    }
    text += ']';
  }

 private:
  void AppendSpacing(int axis, std::string& text) const {
    const int inner_axes = tensor_.rank() - axis - 1;
    text.append(inner_axes, '\n').append(inner_axes > 0 ? axis + 1 : 1, ' ');
  }

  const Tensor& tensor_;
  Shape strides_;
  int64_t edge_items_;
};

}  // namespace

std::string PrintedElements(const Tensor& tensor, int64_t edge_items) {
  constexpr int kDeepestRecursion = 254;
  if (tensor.rank() > kDeepestRecursion || (tensor.rank() == 0 && edge_items == 0)) return "...";
  std::string text;
  ElementPrinter(tensor, edge_items < 0 ? tensor.size() : std::min(edge_items, tensor.size()))
      .AppendAxis(0, 0, text);
  return text;
}

}  // namespace thaw::impl
