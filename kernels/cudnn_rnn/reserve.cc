#include "kernels/cudnn_rnn/reserve.h"

#include <bit>

#include "kernels/cudnn_rnn/reserve_origin.h"

namespace thaw::impl {
namespace {

// Adds a sample of the input. It leaves out the weights, which another run may be updating.
uint64_t FingerprintOf(const RnnCall& call) {
  uint64_t hash = FingerprintOfSizes(call);
  for (int64_t i = 0; i < kFingerprintSamples && call.input.size() > 0; ++i) {
    const double sample = RealAt(call.input, call.input.size() * i / kFingerprintSamples);
    hash = MixInto(hash, std::bit_cast<int64_t>(sample));
  }
  return hash;
}

double DigitOf(uint64_t fingerprint, int64_t place) {
  return static_cast<double>((fingerprint >> (4 * place)) & 0xF);
}

// Calls `take(width)` for each matrix, in the order in which they lie.
LayerRecord TakeRecord(const RnnSetup& call, int64_t layer,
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

int64_t RecordSize(const RnnSetup& call, int64_t layer) {
  int64_t columns = 0;
  TakeRecord(call, layer, [&](int64_t width) {
    columns += width;
    return Tensor();
  });
  return call.batch.rows() * columns;
}

// All the records but the last have one size.
int64_t RecordOffset(const RnnSetup& call, int64_t layer) {
  return kFingerprintDigits + layer * RecordSize(call, 0);
}

}  // namespace

int64_t ReserveSize(const RnnSetup& setup) {
  const int64_t last = setup.layout.layers - 1;
  return RecordOffset(setup, last) + RecordSize(setup, last);
}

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
  THAW_RETURN_IF_ERROR(CheckReserveOrigin(reserve, nullptr, ReserveSize(call)));
  const uint64_t fingerprint = FingerprintOf(call);
  for (int64_t i = 0; i < kFingerprintDigits; ++i) {
    if (RealAt(reserve, i) != DigitOf(fingerprint, i)) return ForeignReserve();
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
