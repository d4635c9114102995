// The serialised messages that callers pass and get. Only messages.cc pays for protobuf's headers.
// Each function throws StatusError.
#ifndef THAW_API_TENSORFLOW_MESSAGES_H_
#define THAW_API_TENSORFLOW_MESSAGES_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl::tf {

// The GraphDef version of the TensorFlow whose interface this is.
inline constexpr int kProducer = 2129;

// What thaw heeds of a ConfigProto.
struct Config {
  int threads = 0;
  bool allows_soft_placement = false;
  std::optional<int> most_gpus;
  std::string visible_gpus;
  double memory_fraction = 0;
  std::optional<double> timeout;  // In seconds.
};

Config DecodeConfig(std::string_view bytes);
// Of a RunOptions, in seconds.
std::optional<double> DecodeRunTimeout(std::string_view bytes);
Attr DecodeAttr(std::string_view bytes);
PartialShape DecodeShape(std::string_view bytes);
Tensor DecodeTensor(std::string_view bytes);
FunctionDef DecodeFunction(std::string_view bytes);
GraphDef DecodeGraph(std::string_view bytes);
// A default in an op's definition: "DT_FLOAT", "[1, 2]" or "{ dim { size: 3 } }".
Attr DecodeAttrText(const AttrSchema& schema, std::string_view text);

std::string EncodeAttr(const Attr& attr);
std::string EncodeShape(const PartialShape& shape);
std::string EncodeNode(const NodeDef& node);
std::string EncodeFunction(const FunctionDef& function);
std::string EncodeFunctionRef(const FunctionRef& function);
std::string EncodeGraph(const GraphDef& graph);
std::string EncodeVersions(int producer);
std::string EncodeOp(const OpSchema& op);
std::string EncodeOpList(const Registry& registry, std::span<const std::string_view> ops);
std::string EncodeKernelList(const Registry& registry, std::span<const std::string_view> ops);

// The MetaGraphDef that `model` was loaded from.
std::string ReadMetaGraph(const Model& model);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_MESSAGES_H_
