// From columns of features to the dense, sparse and ragged outputs of the parsing ops.
#ifndef THAW_KERNELS_PARSING_FEATURE_OUTPUTS_H_
#define THAW_KERNELS_PARSING_FEATURE_OUTPUTS_H_

#include <string_view>

#include "core/op.h"
#include "kernels/parsing/example_batch.h"

namespace thaw::impl {

// The ops differ mostly in which groups of features they have, and in where they keep the
// keys. Each group's arguments and attributes have the same names after its prefix.
struct FeatureGroup {
  std::string_view prefix;
  bool is_list = false;
};

inline constexpr FeatureGroup kExampleFeatures{""};
inline constexpr FeatureGroup kContextFeatures{"context_"};
inline constexpr FeatureGroup kFeatureLists{"feature_list_", true};

// The dtypes that a feature can have, in the notation of attributes.
inline constexpr std::string_view kFeatureTypes = "list({float, int64, string}) >= 0";

// Sets all the outputs of the group.
Status SetFeatureOutputs(KernelContext& context, const ExampleBatch& batch, FeatureGroup group);

// The same for a shape function. `batch` is the shape of the serialized records.
Status SetFeatureShapes(ShapeContext& context, const PartialShape& batch, FeatureGroup group);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PARSING_FEATURE_OUTPUTS_H_
