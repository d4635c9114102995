#include "tools/random_feeds.h"

#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/convert.h"
#include "graph/extract.h"
#include "graph/node_index.h"
#include "graph/shape_inference.h"

namespace thaw::impl {

StatusOr<NamedShape> ParseNamedShape(std::string_view flag) {
  const size_t equals = flag.find('=');
  THAW_REQUIRE(equals != 0 && equals != std::string_view::npos, "expected NAME=D0,D1, not '", flag,
               "'");
  NamedShape named(flag.substr(0, equals), Shape());
  const std::string sizes(flag.substr(equals + 1));
  if (sizes.empty()) return named;
  for (const auto word : absl::StrSplit(sizes, ',')) {
    int64_t size = 0;
    THAW_REQUIRE(absl::SimpleAtoi(word, &size) && size >= 0, "'", word, "' in '", flag,
                 "' is not a size");
    named.second.push_back(size);
  }
  return named;
}

StatusOr<Tensor> RandomFeed(DType dtype, const Shape& shape) {
  THAW_REQUIRE(kPlain.contains(dtype), "a ", dtype, " cannot be made up; give --feed");
  Tensor values(DType::kFloat, shape);
  std::minstd_rand engine;  // NOLINT(cert-msc*): the same input each time is the point.
  std::uniform_real_distribution<float> uniform;
  const bool is_whole = !(kFloats | kComplexes).contains(dtype);
  for (float& value : values.values<float>())
    value = is_whole ? std::round(uniform(engine)) : uniform(engine);
  return Convert(values, dtype);
}

std::vector<NamedShape> UnfedInputsOfKnownShape(const Model& model, const Registry& registry,
                                                const Request& request) {
  const StatusOr<Graph> graph =
      Extract(model.graph, NodeIndex(model.graph.nodes), registry, request);
  if (!graph.ok()) return {};  // Compiling the request will say why.
  std::vector<std::string> names;
  for (const Node* node : graph->nodes()) {
    const bool is_input = node->source_op == "Placeholder" || node->source_op == "PlaceholderV2";
    if (is_input && !node->Is("_Feed") && node->site == nullptr)
      names.push_back(Cat(node->name(), ":0"));
  }
  const std::vector<TensorType> types = InferTypes(model.graph, registry, names);
  std::vector<NamedShape> inputs;
  for (size_t i = 0; i < names.size(); ++i) {
    if (kPlain.contains(types[i].dtype) && types[i].shape.is_complete())
      inputs.emplace_back(names[i], types[i].shape.dims());
  }
  return inputs;
}

}  // namespace thaw::impl
