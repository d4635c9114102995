// Tells the formats of models apart by their first fields.
#ifndef THAW_GRAPH_FORMATS_SNIFF_H_
#define THAW_GRAPH_FORMATS_SNIFF_H_

#include <string_view>

#include "core/status.h"

namespace thaw::impl {

struct ModelFormat {
  enum class Message { kGraphDef, kMetaGraph, kSavedModel };

  Message message = Message::kGraphDef;
  bool is_text = false;
};

std::string ToString(ModelFormat format);

// An error says what the bytes are instead of a model, where that can be told.
StatusOr<ModelFormat> SniffModelFormat(std::string_view bytes);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FORMATS_SNIFF_H_
