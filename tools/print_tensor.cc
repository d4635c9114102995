#include "tools/print_tensor.h"

#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/convert.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

constexpr int64_t kMostInFull = 200;  // Elements.
constexpr int64_t kEdge = 3;          // Elements, or rows, at each end of what is cut short.
constexpr size_t kLongestString = 1000;

std::string PrintedElement(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) {
    const std::string& text = tensor.data<std::string>()[index];
    return Cat(
        "\"", absl::StrReplaceAll(text.substr(0, kLongestString), {{"\\", "\\\\"}, {"\"", "\\\""}}),
        "\"", text.size() > kLongestString ? Cat("... (", text.size(), " bytes)") : "");
  }
  if (dtype == DType::kBool) return Cat(tensor.data<bool>()[index]);
  if (dtype == DType::kUint64) return Cat(tensor.data<uint64_t>()[index]);
  if (kIntegers.contains(dtype)) return Cat(IntAt(tensor, index));
  if (!kComplexes.contains(dtype)) return absl::StrFormat("%.6g", RealAt(tensor, index));
  const Complex128 value = Convert(tensor.View(index, {}), DType::kComplex128).scalar<Complex128>();
  return absl::StrFormat("%.6g%+.6gj", value.real(), value.imag());
}

// Where an axis that is cut short goes on after `index`.
int64_t NextShown(int64_t index, int64_t size, bool is_cut) {
  return is_cut && index + 1 == kEdge && size > 2 * kEdge ? size - kEdge : index + 1;
}

std::string RowText(const Tensor& tensor, int64_t row, bool is_cut) {
  const int64_t width = tensor.shape().back();
  std::vector<std::string> items;
  for (int64_t i = 0, last = -1; i < width; last = i, i = NextShown(i, width, is_cut)) {
    if (i > last + 1) items.emplace_back("...");
    items.push_back(PrintedElement(tensor, row * width + i));
  }
  return Cat("[", Join(items, ", "), "]");
}

Shape IndexOf(int64_t position, const Shape& shape) {
  Shape index = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

// A line for each run of the last axis, after its index on the other axes.
void PrintRows(const Tensor& tensor, bool is_cut) {
  const Shape outer = tensor.shape().Slice(0, tensor.rank() - 1);
  const int64_t count = outer.num_elements();
  std::vector<std::vector<std::string>> rows;
  for (int64_t i = 0, last = -1; i < count; last = i, i = NextShown(i, count, is_cut)) {
    if (i > last + 1) rows.push_back({"..."});
    rows.emplace_back();
    if (count > 1) rows.back().push_back(Join(IndexOf(i, outer), ",") + ":");
    rows.back().push_back(RowText(tensor, i, is_cut));
  }
  PrintTable(rows);
}

void PrintStatistics(const Tensor& tensor) {
  const Tensor wide = Convert(tensor, DType::kDouble);
  const auto* values = wide.data<double>();
  int64_t lowest = -1;
  int64_t highest = -1;
  int64_t nans = 0;
  double sum = 0;
  for (int64_t i = 0; i < wide.size(); ++i) {
    if (std::isnan(values[i])) {
      ++nans;
      continue;
    }
    sum += values[i];
    if (lowest < 0 || values[i] < values[lowest]) lowest = i;
    if (highest < 0 || values[i] > values[highest]) highest = i;
  }
  std::vector<std::string> facts;
  if (nans < wide.size()) {
    facts = {
        Cat("min ", PrintedElement(tensor, lowest)),
        absl::StrFormat("mean %.6g", sum / (wide.size() - nans)),
        Cat("max ", PrintedElement(tensor, highest), " at ", IndexOf(highest, tensor.shape()))};
  }
  if (nans > 0) facts.push_back(Cat(nans, " NaN"));
  PrintLine("  " + Join(facts, ", "));
}

}  // namespace

void PrintTensor(std::string_view name, const Tensor& tensor) {
  PrintLine(Cat(name, "  ", tensor));
  if (tensor.size() == 0) return;
  if (tensor.rank() == 0) return PrintLine("  " + PrintedElement(tensor, 0));
  const bool is_cut = tensor.size() > kMostInFull;
  PrintRows(tensor, is_cut);
  if (is_cut && kReals.contains(tensor.dtype())) PrintStatistics(tensor);
}

}  // namespace thaw::impl
