#include "runtime/memory/guess_sizes.h"

#include <algorithm>

namespace thaw::impl {
namespace {

constexpr std::string_view kUpperBound = "took the most that it can be";

// The first open axis gets `size`, and any other 1.
Shape WithOpenAxis(Shape shape, int64_t size) {
  for (int64_t& each : shape) {
    if (each == kUnknown) each = std::exchange(size, 1);
  }
  return shape;
}

// The first rows % parts parts have one more.
Shape EvenPartition(const Shape& data, const Shape& partitions, int64_t parts, int part) {
  const int64_t rows = partitions.num_elements();
  Shape shape = data.Slice(std::min(partitions.rank(), data.rank()));
  shape.Insert(0, rows / parts + (part < rows % parts ? 1 : 0));
  return shape;
}

}  // namespace

GuessedShape GuessShape(const OpCall& call, std::span<const Shape> inputs, int output,
                        const PartialShape& knows) {
  const std::string& op = call.op->name;
  if (op == "Where") return {{inputs[0].num_elements(), inputs[0].rank()}, kUpperBound};
  if (op == "DynamicPartition") {
    return {EvenPartition(inputs[0], inputs[1], std::ssize(call.output_types), output),
            "took equal parts"};
  }
  if (op.ends_with("DynamicStitch") && knows.has_rank()) {
    int64_t rows = 0;
    for (const Shape& indices : inputs.first(inputs.size() / 2)) rows += indices.num_elements();
    return {WithOpenAxis(knows.dims(), rows), "took one row for each index"};
  }

  constexpr std::string_view kLikeInput = "took that of the largest input";
  const auto largest = std::ranges::max_element(inputs, {}, &Shape::num_elements);
  const Shape like = largest != inputs.end() ? *largest : Shape();
  if (!knows.has_rank()) return {like, kLikeInput};
  const int64_t rest = std::max<int64_t>(WithOpenAxis(knows.dims(), 1).num_elements(), 1);
  return {WithOpenAxis(knows.dims(), std::max<int64_t>(like.num_elements() / rest, 1)),
          op.starts_with("Unique") ? kUpperBound : kLikeInput};
}

}  // namespace thaw::impl
