// Works out the schema of an unknown op from the way in which a model uses it.
#ifndef THAW_TOOLS_PLUGIN_SCHEMA_H_
#define THAW_TOOLS_PLUGIN_SCHEMA_H_

#include <string>

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl {

// In the notation of core/signature.h.
struct GuessedSchema {
  std::string signature;
  std::string attrs;
  std::string node;  // The one that it was read from.
};

StatusOr<GuessedSchema> GuessSchema(const Model& model, const Registry& registry,
                                    const std::string& op);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_SCHEMA_H_
