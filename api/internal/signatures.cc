#include "api/internal/signatures.h"

#include <algorithm>
#include <vector>

namespace thaw::impl {
namespace {

// "there is no input 'a'; there are: b, c. Did you mean 'b'?"
template <typename Map>
std::string NoSuchKey(std::string_view noun, std::string_view key, const Map& known) {
  std::vector<std::string_view> keys;
  keys.reserve(known.size());
  for (const auto& entry : known) keys.push_back(entry.first);
  return Cat("there is no ", noun, " '", key, "'; there are",
             keys.empty() ? " none" : ": " + Join(keys, ", "), ".", DidYouMean(key, keys));
}

}  // namespace

StatusOr<const Signature*> FindSignature(const Model& model, std::string_view key) {
  const auto found = model.signatures.find(std::string(key));
  if (found == model.signatures.end()) {
    return NotFound(NoSuchKey("signature", key, model.signatures));
  }
  return &found->second;
}

StatusOr<const SignatureTensor*> FindSignatureTensor(
    const std::map<std::string, SignatureTensor>& tensors, const std::string& key,
    std::string_view noun) {
  const auto found = tensors.find(key);
  THAW_REQUIRE(found != tensors.end(), NoSuchKey(noun, key, tensors));
  return &found->second;
}

std::string DefaultSignatureKey(const Model& model) {
  if (model.signatures.size() == 1) return model.signatures.begin()->first;
  return model.signatures.contains("serving_default") ? "serving_default" : "";
}

StatusOr<const Signature*> SignatureToExport(const Model& model, std::string_view key,
                                             bool has_fetches) {
  if (!key.empty()) return FindSignature(model, key);
  if (has_fetches) return nullptr;
  const std::string chosen = DefaultSignatureKey(model);
  if (!chosen.empty()) return FindSignature(model, chosen);
  std::vector<std::string_view> keys;
  keys.reserve(model.signatures.size());
  for (const auto& [name, signature] : model.signatures) keys.push_back(name);
  return InvalidArgument("name a tensor to fetch",
                         keys.empty() ? "" : Cat(", or a signature: ", Join(keys, ", ")));
}

StatusOr<Request> SignatureRequest(const Signature& signature,
                                   std::span<const std::string> input_keys) {
  Request request;
  for (const std::string& key : input_keys) {
    THAW_ASSIGN_OR_RETURN(const auto* input, FindSignatureTensor(signature.inputs, key, "input"));
    request.feeds.push_back(input->tensor);
  }
  for (const auto& [key, output] : signature.outputs) request.fetches.push_back(output.tensor);
  return request;
}

Status NoteMissingInputs(const Status& status, const Signature& signature, const Request& request) {
  if (status.ok()) return status;
  std::vector<std::string_view> missing;
  for (const auto& [key, input] : signature.inputs) {
    if (std::count(request.feeds.begin(), request.feeds.end(), input.tensor) == 0)
      missing.push_back(key);
  }
  if (missing.empty()) return status;
  return {status.code(), Cat(MessageOf(status), "\nInputs of the signature that were not given: ",
                             Join(missing, ", "))};
}

}  // namespace thaw::impl
