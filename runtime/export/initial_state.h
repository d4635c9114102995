// Gives an exported graph one op that fills its tables and sets the variables that it keeps.
#ifndef THAW_RUNTIME_EXPORT_INITIAL_STATE_H_
#define THAW_RUNTIME_EXPORT_INITIAL_STATE_H_

#include "runtime/export/export.h"
#include "runtime/export/freeze.h"

namespace thaw::impl {

// The contents come from `session` and go in as constants, so the graph needs no vocabulary file.
// `model` is the session's, and gains the nodes that read its tables.
Status AddInitializer(GraphDef& graph, const VariablesByNode& variables, const KeptVariables& kept,
                      SharedModel& model, Session& session, ExportResult& result);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_INITIAL_STATE_H_
