// A MetaGraph: a graph with its signatures, its saver and what starts it.
#ifndef THAW_GRAPH_FORMATS_META_GRAPH_H_
#define THAW_GRAPH_FORMATS_META_GRAPH_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/formats/attr_reader.h"
#include "graph/model.h"
#include "proto/saved_model.pb.h"

namespace thaw::impl {

// Fills in all but the format, the folder and what only a SavedModel has.
StatusOr<Model> ImportMetaGraph(const proto::MetaGraphDef& message, AttrReader& reader);

// The graph that `tags` pick, with its init ops. The paths of its assets are relative to the
// model's folder.
StatusOr<Model> ImportSavedModel(const proto::SavedModel& message,
                                 const std::optional<std::vector<std::string>>& tags,
                                 AttrReader& reader);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_META_GRAPH_H_
