#include "api/access.h"
#include "api/internal/open.h"
#include "graph/formats/load.h"

namespace thaw {
namespace {

std::map<std::string, TensorInfo> DescribeTensors(
    const std::map<std::string, impl::SignatureTensor>& tensors) {
  std::map<std::string, TensorInfo> infos;
  for (const auto& [key, tensor] : tensors) {
    TensorInfo& info = infos[key] = {tensor.tensor, impl::PublicType(tensor.dtype)};
    const impl::Shape& dims = tensor.shape.dims();
    if (tensor.shape.has_rank()) info.shape.emplace(dims.begin(), dims.end());
  }
  return infos;
}

}  // namespace

Graph Graph::Load(const std::string& path, const std::optional<std::vector<std::string>>& tags) {
  return impl::ApiAccess::Wrap(impl::ValueOrThrow(impl::LoadModel(path, tags)));
}

Graph Graph::FromBytes(std::string bytes, const std::optional<std::vector<std::string>>& tags) {
  return impl::ApiAccess::Wrap(
      impl::ValueOrThrow(impl::LoadModelFromBytes(std::move(bytes), tags)));
}

std::map<std::string, Signature> Graph::signatures() const {
  std::map<std::string, Signature> signatures;
  for (const auto& [key, signature] : impl_->model->first().signatures) {
    signatures[key] = {DescribeTensors(signature.inputs), DescribeTensors(signature.outputs)};
  }
  return signatures;
}

std::vector<std::optional<std::string>> Graph::Gradients(const std::vector<std::string>& ys,
                                                         const std::vector<std::string>& xs) {
  std::vector<std::optional<std::string>> gradients;
  for (std::string& name : impl::ValueOrThrow(impl::AddDenseGradients(*impl_->model, ys, xs))) {
    gradients.push_back(name.empty() ? std::nullopt : std::optional(std::move(name)));
  }
  return gradients;
}

}  // namespace thaw
