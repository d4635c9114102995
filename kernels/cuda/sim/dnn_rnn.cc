// The stand-ins for the calls that describe a recurrent network.
// THAW_SIM_SHUFFLE_WEIGHTS=1 gives its weight space another order than the opaque buffer's.
#include "kernels/cuda/sim/dnn_rnn.h"

#include <algorithm>
#include <cstdlib>

namespace thaw::impl::gpu::sim {
namespace {

constexpr size_t kDropoutStateBytes = 1024;

void CreateDropoutDescriptor(DnnDropout* dropout) {
  CreateDescriptor(&DnnApi::CreateDropoutDescriptor, dropout);
}
void DestroyDropoutDescriptor(DnnDropout dropout) {
  DestroyDescriptor(&DnnApi::DestroyDropoutDescriptor, dropout);
}
void CreateRNNDescriptor(DnnRnn* rnn) { CreateDescriptor(&DnnApi::CreateRNNDescriptor, rnn); }
void DestroyRNNDescriptor(DnnRnn rnn) { DestroyDescriptor(&DnnApi::DestroyRNNDescriptor, rnn); }
void CreateRNNDataDescriptor(DnnSequences* sequences) {
  CreateDescriptor(&DnnApi::CreateRNNDataDescriptor, sequences);
}
void DestroyRNNDataDescriptor(DnnSequences sequences) {
  DestroyDescriptor(&DnnApi::DestroyRNNDataDescriptor, sequences);
}

void DropoutGetStatesSize(DnnHandle /*handle*/, size_t* bytes) { *bytes = kDropoutStateBytes; }

void SetDropoutDescriptor(DnnDropout dropout, DnnHandle handle, float rate, void* states,
                          size_t bytes, DnnSeed seed) {
  Require(rate >= 0 && rate < 1, "the rate of dropout must be from 0 to below 1");
  Require(rate == 0 || bytes >= kDropoutStateBytes, "the states of dropout are too small");
  RequireOnDevice(handle, states, bytes, "states");
  auto* state = static_cast<uint64_t*>(states);
  if (bytes > 0) StreamOf(handle).Enqueue([=] { *state = seed; });
  *dropout = {true, rate, state, dropout->real};
}

// NOLINTNEXTLINE(readability-identifier-naming)
void SetRNNDescriptor_v8(DnnRnn rnn, DnnRnnAlgorithm algorithm, DnnCell cell, DnnBiases biases,
                         DnnDirections directions, DnnRnnInput input, DnnType type, DnnType compute,
                         DnnMath math, int32_t inputs, int32_t units, int32_t hidden,
                         int32_t layers, DnnDropout dropout, uint32_t flags) {
  Require(std::min({inputs, units, hidden, layers}) > 0, "sizes must be positive");
  Require(hidden == units || (hidden < units && cell == DnnCell::kLstm),
          "only an LSTM has a projection, which must be narrower than its units",
          DnnStatus::kNotSupported);
  Require(input == DnnRnnInput::kLinear || inputs == units,
          "a skipped input must be as wide as the units");
  Require(compute == (type == DnnType::kDouble ? type : DnnType::kFloat),
          "the precision of the math does not suit the data", DnnStatus::kNotSupported);
  Require(type != DnnType::kFloat || math == DnnMath::kFma, "this math could use TF32");
  Require(dropout != nullptr && dropout->is_set, "the dropout descriptor is not set");
  Mirror(&DnnApi::SetRNNDescriptor_v8, rnn, algorithm, cell, biases, directions, input, type,
         compute, math, inputs, units, hidden, layers, dropout->real, flags);
  const HostNetwork network = {cell,
                               layers,
                               directions == DnnDirections::kTwo ? 2 : 1,
                               inputs,
                               units,
                               hidden,
                               input == DnnRnnInput::kSkip};
  *rnn = {network, type, compute, dropout, (flags & kDnnPaddedIo) != 0, rnn->real};
  rnn->network.LayOutWeights(std::getenv("THAW_SIM_SHUFFLE_WEIGHTS") != nullptr);
}

void SetRNNDataDescriptor(DnnSequences sequences, DnnType type, DnnSequenceLayout layout, int steps,
                          int batch, int width, const int* lengths, void* padding) {
  Require(std::min({steps, batch, width}) > 0, "sizes must be positive");
  Require(steps <= kDnnMostSteps, "there are too many steps", DnnStatus::kNotSupported);
  const auto [shortest, longest] = std::minmax_element(lengths, lengths + batch);
  Require(*shortest >= 0 && *longest <= steps, "a length is not from 0 to the number of steps");
  Require(*shortest > 0, "the manual leaves open the states of a sequence without steps",
          DnnStatus::kNotSupported);
  Mirror(&DnnApi::SetRNNDataDescriptor, sequences, type, layout, steps, batch, width, lengths,
         padding);
  *sequences = {type, layout, steps, width, {lengths, lengths + batch}, sequences->real};
}

void GetTensorNdDescriptor(DnnTensor tensor, int most, DnnType* type, int* rank, int* sizes,
                           int* strides) {
  *type = tensor->type;
  *rank = static_cast<int>(tensor->sizes.size());
  std::copy_n(tensor->sizes.begin(), std::min(most, *rank), sizes);
  std::copy_n(tensor->strides.begin(), std::min(most, *rank), strides);
}

void GetRNNWeightSpaceSize(DnnHandle /*handle*/, DnnRnn rnn, size_t* bytes) {
  Require(rnn->network.layers > 0, "the RNN descriptor is not set");
  *bytes = rnn->weight_bytes();
}

void GetRNNWeightParams(DnnHandle handle, DnnRnn rnn, int32_t cell, size_t bytes,
                        const void* weights, int32_t index, DnnTensor matrix_shape, void** matrix,
                        DnnTensor bias_shape, void** bias) {
  Require(cell >= 0 && cell < rnn->network.cells(), "there is no such pseudo-layer");
  Require(index >= 0 && index < rnn->network.parts_per_cell(), "there is no such linear layer");
  Require(bytes >= rnn->weight_bytes(), "the weight space is too small");
  RequireOnDevice(handle, weights, bytes, "weightSpace");
  const RnnPart& part = rnn->network.part(cell, index);
  const auto locate = [&](int64_t offset, int columns, DnnTensor shape) -> void* {
    *shape = {.type = rnn->type, .real = shape->real};
    if (offset < 0) return nullptr;
    const int rows = static_cast<int>(part.rows);
    shape->sizes = {1, rows, columns};
    shape->strides = {rows * columns, columns, 1};
    return static_cast<char*>(const_cast<void*>(weights)) + offset * BytesOf(rnn->type);
  };
  *matrix = locate(part.matrix, static_cast<int>(part.columns), matrix_shape);
  *bias = locate(part.bias, 1, bias_shape);
}

}  // namespace

void InstallRnnCalls(DnnApi& api) { THAW_DNN_RNN_CALLS(THAW_STAND_IN) }

}  // namespace thaw::impl::gpu::sim
