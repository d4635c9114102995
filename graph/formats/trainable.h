// What a MetaGraph says of its own training.
#ifndef THAW_GRAPH_FORMATS_TRAINABLE_H_
#define THAW_GRAPH_FORMATS_TRAINABLE_H_

#include "graph/model.h"
#include "proto/saved_model.pb.h"

namespace thaw::impl {

// The variable nodes that TensorFlow 1's collection lists.
std::vector<std::string> TrainableInCollection(const proto::CollectionDef& collection);

// The variable nodes of a TensorFlow 2 export, less those that its objects mark as not trainable.
std::vector<std::string> TrainableObjects(const proto::SavedObjectGraph& objects,
                                          const GraphDef& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_TRAINABLE_H_
