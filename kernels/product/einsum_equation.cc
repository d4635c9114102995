#include "kernels/product/einsum_equation.h"

#include <algorithm>
#include <map>

namespace thaw::impl {
namespace {

bool HasEllipsis(std::string_view term) { return term.find('.') != std::string_view::npos; }

StatusOr<std::string> ParseTerm(std::string_view text) {
  std::string term(text);
  if (const size_t at = term.find("..."); at != std::string::npos) term.erase(at, 2);
  THAW_REQUIRE(std::ranges::count(term, '.') == (term.size() < text.size() ? 1 : 0), "the term '",
               text, "' has a stray '.', or more than one ellipsis");
  return term;
}

Labels ExpandTerm(std::string_view term, int ellipsis_rank) {
  Labels labels;
  for (const char label : term) {
    if (label != '.') labels.push_back(static_cast<unsigned char>(label));
    for (int i = label == '.' ? ellipsis_rank : 0; i > 0; --i) labels.push_back(-i);
  }
  return labels;
}

// Only the axes of the ellipsis broadcast.
Status MergeLabelSize(int64_t label, int64_t size, std::map<int64_t, int64_t>& sizes) {
  int64_t& known = sizes.try_emplace(label, size).first->second;
  if (known == size || (label < 0 && size == 1)) return OkStatus();
  if (known == kUnknown || (label < 0 && known == 1)) {
    known = size;
    return OkStatus();
  }
  THAW_REQUIRE(size == kUnknown,
               label < 0 ? "an axis of the ellipsis" : Cat("'", static_cast<char>(label), "'"),
               " has both size ", known, " and size ", size);
  return OkStatus();
}

}  // namespace

StatusOr<EinsumEquation> EinsumEquation::Parse(std::string_view equation, int num_inputs) {
  const size_t arrow = equation.find("->");
  THAW_REQUIRE(arrow != std::string_view::npos && arrow == equation.rfind("->"), "the equation '",
               equation, "' must have one '->'");
  EinsumEquation parsed;
  THAW_ASSIGN_OR_RETURN(parsed.output_, ParseTerm(equation.substr(arrow + 2)));
  for (size_t start = 0; start <= arrow;) {
    const size_t end = std::min(arrow, equation.find(',', start));
    THAW_ASSIGN_OR_RETURN(parsed.inputs_.emplace_back(),
                          ParseTerm(equation.substr(start, end - start)));
    start = end + 1;
  }
  THAW_REQUIRE(parsed.inputs_.size() <= 2, "the equation '", equation,
               "' has more than two inputs");
  THAW_REQUIRE(std::ssize(parsed.inputs_) == num_inputs, "the equation '", equation, "' is for ",
               Count(std::ssize(parsed.inputs_), "input"), ", not ", num_inputs);
  return parsed;
}

bool EinsumEquation::has_ellipsis(int input) const { return HasEllipsis(inputs_[input]); }

Shape EinsumEquation::UnknownSizes(int input) const {
  return Shape::Filled(ExpandTerm(inputs_[input], 0).rank(), kUnknown);
}

StatusOr<EinsumAxes> EinsumEquation::Bind(std::span<const Shape> shapes) const {
  EinsumAxes axes;
  std::map<int64_t, int64_t> sizes;
  int ellipsis_rank = 0;
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const int named = UnknownSizes(i).rank();
    const int rest = shapes[i].rank() - named;
    THAW_REQUIRE(has_ellipsis(i) ? rest >= 0 : rest == 0, "input ", i, " must have rank ", named,
                 has_ellipsis(i) ? " or more" : "", ", but has shape ", shapes[i]);
    ellipsis_rank = std::max(ellipsis_rank, rest);
    const Labels& labels = axes.inputs.emplace_back(ExpandTerm(inputs_[i], rest));
    for (int axis = 0; axis < labels.rank(); ++axis) {
      THAW_RETURN_IF_ERROR(MergeLabelSize(labels[axis], shapes[i][axis], sizes));
    }
  }
  THAW_REQUIRE(ellipsis_rank == 0 || HasEllipsis(output_),
               "the inputs have axes in an ellipsis, but the output has no ellipsis");
  axes.output = ExpandTerm(output_, ellipsis_rank);
  for (const int64_t label : axes.output) {
    THAW_REQUIRE(sizes.contains(label), "the output's label '", static_cast<char>(label),
                 "' is in no input");
    axes.output_shape.push_back(sizes[label]);
  }
  return axes;
}

}  // namespace thaw::impl
