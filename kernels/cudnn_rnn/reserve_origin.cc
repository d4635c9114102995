#include "kernels/cudnn_rnn/reserve_origin.h"

#include <bit>
#include <cmath>

namespace thaw::impl {
namespace {

constexpr std::string_view kReserveAdvice =
    "; it must come from a forward op with the same inputs and attributes";

}  // namespace

uint64_t MixInto(uint64_t fingerprint, int64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return (std::rotl(fingerprint, 29) ^ static_cast<uint64_t>(value)) * kGoldenRatio;
}

uint64_t FingerprintOfSizes(const RnnSetup& setup) {
  uint64_t hash = 0;
  const RnnLayout& layout = setup.layout;
  for (const int64_t size : {layout.layers, layout.directions, layout.inputs, layout.units,
                             layout.projection, layout.size(), static_cast<int64_t>(layout.mode)}) {
    hash = MixInto(hash, size);
  }
  hash = MixInto(hash, std::bit_cast<int32_t>(setup.dropout));
  for (const int64_t sequence : setup.batch.order()) hash = MixInto(hash, sequence);
  for (int64_t step = 0; step < setup.batch.longest(); ++step) {
    hash = MixInto(hash, setup.batch.Running(step));
  }
  return hash;
}

Status CheckReserveOrigin(const Tensor& reserve, const Device* gpu, int64_t size) {
  THAW_REQUIRE(reserve.size() > 0,
               "'reserve_space' is empty; the forward op fills it only where is_training is true");
  const double mark = RealAt(reserve.View(0, {}).OnHost());
  const std::string maker =
      mark < 0 && mark == std::floor(mark) ? Cat(kGpu, ":", -1 - mark) : "the CPU";
  const std::string reader = gpu != nullptr ? ToString(gpu->name()) : "the CPU";
  THAW_REQUIRE(maker == reader, "'reserve_space' was not made on ", reader, " but on ", maker,
               ", and only that device can read it; run both ops on one device");
  THAW_REQUIRE(reserve.size() == size, "'reserve_space' has ", Count(reserve.size(), "element"),
               ", not ", size, kReserveAdvice);
  return OkStatus();
}

Status ForeignReserve() {
  return InvalidArgument("'reserve_space' belongs to another batch or network", kReserveAdvice);
}

}  // namespace thaw::impl
