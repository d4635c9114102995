// Finds a model's signatures, and their tensors, by the keys that callers type.
#ifndef THAW_API_INTERNAL_SIGNATURES_H_
#define THAW_API_INTERNAL_SIGNATURES_H_

#include <span>
#include <string>
#include <string_view>

#include "graph/model.h"
#include "graph/request.h"

namespace thaw::impl {

// The error lists the keys that exist.
StatusOr<const Signature*> FindSignature(const Model& model, std::string_view key);

// Likewise among a signature's inputs or outputs; `noun` says which.
StatusOr<const SignatureTensor*> FindSignatureTensor(
    const std::map<std::string, SignatureTensor>& tensors, const std::string& key,
    std::string_view noun);

// "serving_default", or else the only key; otherwise empty.
std::string DefaultSignatureKey(const Model& model);

// The signature that an export keeps. With no `key` that is the default one, unless the caller
// has named fetches: then it is null.
StatusOr<const Signature*> SignatureToExport(const Model& model, std::string_view key,
                                             bool has_fetches);

// Feeds the inputs with these keys, in this order, and fetches every output in the order of
// their keys. Inputs may be left out, as the graph may have defaults for them.
StatusOr<Request> SignatureRequest(const Signature& signature,
                                   std::span<const std::string> input_keys);

// Adds to the error of a run which inputs of `signature` it was not given, if any.
Status NoteMissingInputs(const Status& status, const Signature& signature, const Request& request);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_SIGNATURES_H_
