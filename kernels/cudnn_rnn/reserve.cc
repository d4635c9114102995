#include "kernels/cudnn_rnn/reserve.h"

#include <bit>

namespace thaw::impl {
namespace {

// One hexadecimal digit in each element, which every float type holds exactly.
constexpr int64_t kFingerprintDigits = 16;

// Covers the sizes, the lengths and a sample of the input. It leaves out the weights, which another
// run may be updating.
uint64_t FingerprintOf(const RnnCall& call) {
  uint64_t hash = 0;
  const auto mix = [&](int64_t value) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    hash = (std::rotl(hash, 29) ^ static_cast<uint64_t>(value)) * kGoldenRatio;
  };
  const RnnLayout& layout = call.layout;
  for (const int64_t size : {layout.layers, layout.directions, layout.inputs, layout.units,
                             layout.projection, layout.size(), static_cast<int64_t>(layout.mode)}) {
    mix(size);
  }
  mix(std::bit_cast<int32_t>(call.dropout));
  for (const int64_t sequence : call.batch.order()) mix(sequence);
  for (int64_t step = 0; step < call.batch.longest(); ++step) mix(call.batch.Running(step));
  constexpr int64_t kSamples = 61;  // A prime, so that they fall in different columns.
  for (int64_t i = 0; i < kSamples && call.input.size() > 0; ++i) {
    mix(std::bit_cast<int64_t>(RealAt(call.input, call.input.size() * i / kSamples)));
  }
  return hash;
}

double DigitOf(uint64_t fingerprint, int64_t place) {
  return static_cast<double>((fingerprint >> (4 * place)) & 0xF);
}

// Calls `take(width)` for each matrix, in the order in which they lie.
LayerRecord TakeRecord(const RnnCall& call, int64_t layer,
                       absl::FunctionRef<Tensor(int64_t width)> take) {
  const RnnLayout& layout = call.layout;
  LayerRecord record;
  for (int64_t direction = 0; direction < layout.directions; ++direction) {
    record.cells[direction] = {
        .gates = take(call.gate_width()),
        .inner = take(layout.mode == RnnMode::kGru || layout.projection > 0 ? layout.units : 0),
        .old_h = take(call.is_training ? layout.hidden() : 0),
        .old_c = take(call.is_training && call.has_c() ? layout.units : 0)};
  }
  const bool is_last = layer == layout.layers - 1;
  record.output = take(is_last ? 0 : call.output_width());
  record.mask = take(is_last || call.dropout == 0 ? 0 : call.output_width());
  return record;
}

int64_t RecordSize(const RnnCall& call, int64_t layer) {
  int64_t columns = 0;
  TakeRecord(call, layer, [&](int64_t width) {
    columns += width;
    return Tensor();
  });
  return call.batch.rows() * columns;
}

// All the records but the last have one size.
int64_t RecordOffset(const RnnCall& call, int64_t layer) {
  return kFingerprintDigits + layer * RecordSize(call, 0);
}

int64_t ReserveSize(const RnnCall& call) {
  return RecordOffset(call, call.layout.layers - 1) + RecordSize(call, call.layout.layers - 1);
}

}  // namespace

Tensor NewReserve(const RnnCall& call) {
  if (!call.is_training) return {call.dtype(), {0}};
  Tensor reserve(call.dtype(), {ReserveSize(call)});
  const uint64_t fingerprint = FingerprintOf(call);
  double digits[kFingerprintDigits];
  for (int64_t i = 0; i < kFingerprintDigits; ++i) digits[i] = DigitOf(fingerprint, i);
  ConvertElements(DType::kDouble, digits, call.dtype(), reserve.data<void>(), kFingerprintDigits);
  return reserve;
}

Status CheckReserve(const RnnCall& call, const Tensor& reserve) {
  THAW_REQUIRE(reserve.size() > 0,
               "'reserve_space' is empty; the forward op fills it only where is_training is true");
  constexpr std::string_view kAdvice =
      "; it must come from a forward op with the same inputs and attributes";
  THAW_REQUIRE(reserve.size() == ReserveSize(call), "'reserve_space' has ",
               Count(reserve.size(), "element"), ", not ", ReserveSize(call), kAdvice);
  const uint64_t fingerprint = FingerprintOf(call);
  for (int64_t i = 0; i < kFingerprintDigits; ++i) {
    THAW_REQUIRE(RealAt(reserve, i) == DigitOf(fingerprint, i),
                 "'reserve_space' belongs to another batch or network", kAdvice);
  }
  return OkStatus();
}

LayerRecord RecordOf(const RnnCall& call, const Tensor& reserve, int64_t layer) {
  int64_t end = RecordOffset(call, layer);
  return TakeRecord(call, layer, [&](int64_t width) {
    if (!call.is_training) return call.NewRows(width);
    Tensor part = reserve.View(end, {call.batch.rows(), width});
    end += part.size();
    return part;
  });
}

}  // namespace thaw::impl
