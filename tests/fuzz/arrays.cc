// .npy and .npz files.
#include "core/io/npy.h"
#include "tests/fuzz/parsers/target.h"

namespace thaw::impl {
namespace {

void CheckRoundTrip(const Tensor& tensor) {
  const StatusOr<std::string> bytes = SerializeNpy(tensor);
  DemandNoInternalError(bytes.status());
  if (!bytes.ok()) return;
  const StatusOr<Tensor> again = ParseNpy(*bytes);
  Demand(again.ok() && AreIdentical(*again, tensor), "an array reads as it was written");
}

}  // namespace

void FuzzParser(std::string_view bytes) {
  const StatusOr<Tensor> array = ParseNpy(bytes);
  DemandNoInternalError(array.status());
  if (array.ok()) CheckRoundTrip(*array);

  const StatusOr<NamedTensors> archive = ParseNpz(bytes);
  DemandNoInternalError(archive.status());
  if (!archive.ok()) return;
  for (const auto& [name, member] : *archive) CheckRoundTrip(member);
}

}  // namespace thaw::impl
