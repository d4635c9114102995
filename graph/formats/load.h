// Reads a model in any format that TensorFlow exports, told apart by content.
#ifndef THAW_GRAPH_FORMATS_LOAD_H_
#define THAW_GRAPH_FORMATS_LOAD_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace thaw::impl {

// `path` is a GraphDef or MetaGraph file, or a SavedModel: its folder, its saved_model.pb,
// or a folder of numbered versions, of which the newest is read. `tags` pick one graph of a
// SavedModel; without them it is the only one, or else the one tagged "serve".
// Neither function throws.
StatusOr<Model> LoadModel(std::string_view path,
                          const std::optional<std::vector<std::string>>& tags = std::nullopt);

// The contents of one such file.
StatusOr<Model> LoadModelFromBytes(
    std::string bytes, const std::optional<std::vector<std::string>>& tags = std::nullopt);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_LOAD_H_
