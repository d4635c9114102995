// From the names on a command line, which may be a signature's keys, to a graph's tensors.
#ifndef THAW_TOOLS_TENSOR_NAMES_H_
#define THAW_TOOLS_TENSOR_NAMES_H_

#include <string>
#include <string_view>

#include "graph/model.h"

namespace thaw::impl {

class TensorNames {
 public:
  // `signature` may be null. Where a name is both one of its keys and a node, the key wins
  // only if `keys_first`.
  TensorNames(const Model& model, const Signature* signature, bool keys_first)
      : model_(model), signature_(signature), keys_first_(keys_first) {}

  // Both return "node:port". The session refuses a tensor that does not exist.
  StatusOr<std::string> Input(const std::string& name) const;
  StatusOr<std::string> Output(const std::string& name) const;

 private:
  using Keys = std::map<std::string, SignatureTensor>;
  StatusOr<std::string> Resolve(const std::string& name, const Keys& keys,
                                std::string_view noun) const;

  const Model& model_;
  const Signature* signature_;
  bool keys_first_;
};

}  // namespace thaw::impl

#endif  // THAW_TOOLS_TENSOR_NAMES_H_
