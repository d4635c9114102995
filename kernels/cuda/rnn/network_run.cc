// cuDNN's manual does not say what becomes of the states of a sequence without steps, nor that
// padding is never read. So such a sequence is given one step, all that is not real goes in as
// zeros, and what comes out for it is replaced.
#include "kernels/cuda/rnn/network_run.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/array/copy.h"
#include "kernels/cuda/elementwise/arithmetic.h"

namespace thaw::impl::gpu {
namespace {

Tensor LengthsOnGpu(Gpu& gpu, const std::vector<int32_t>& lengths) {
  if (std::ranges::count(lengths, lengths[0]) < std::ssize(lengths)) {
    return Tensor::Vector(lengths).On(&gpu);
  }
  Tensor same = gpu.Allocate(DType::kInt32, {std::ssize(lengths)});
  Fill(gpu, same, Tensor::Scalar(lengths[0]));
  return same;
}

DnnPurpose PurposeOf(const BatchConfig& batch) {
  return batch.is_training ? DnnPurpose::kTraining : DnnPurpose::kInference;
}

}  // namespace

NetworkRun::NetworkRun(Gpu& gpu, const NetworkConfig& config, BatchConfig batch,
                       absl::FunctionRef<uint64_t()> seed)
    : gpu_(gpu),
      batch_(std::move(batch)),
      dnn_(gpu,
           [this, config] {
             return Cat(Describe(config), batch_.is_training ? ", training" : "", " on a batch of ",
                        batch_.size(), " with ", Count(batch_.steps, "step"));
           }),
      network_(Network::Of(gpu, dnn_, config, seed)),
      shortest_(std::ranges::min(batch_.lengths)),
      lengths_(LengthsOnGpu(gpu, batch_.lengths)) {
  const RnnLayout& layout = config.layout;
  std::vector<int32_t> lengths = batch_.lengths;
  std::ranges::replace(lengths, 0, 1);
  dnn_lengths_ = shortest_ > 0 ? lengths_ : LengthsOnGpu(gpu, lengths);
  x_ = DescribeSequences(layout.inputs, lengths);
  y_ = DescribeSequences(layout.directions * layout.hidden(), lengths);
  h_ = DescribeStates(layout.hidden());
  c_ = DescribeStates(layout.units);
  THAW_DNN(dnn_, GetRNNTempSpaceSizes, dnn_.handle(), network_.descriptor(), PurposeOf(batch_),
           x_.get(), &workspace_bytes_, &reserve_bytes_);
  if (!batch_.is_training) reserve_bytes_ = 0;
}

DnnOwner<DnnSequences> NetworkRun::DescribeSequences(int64_t width,
                                                     const std::vector<int32_t>& lengths) const {
  DnnOwner<DnnSequences> sequences = THAW_DNN_CREATE(dnn_, RNNDataDescriptor);
  double zero = 0;  // In any dtype.
  THAW_DNN(dnn_, SetRNNDataDescriptor, sequences.get(), DnnTypeOf(dtype()),
           batch_.is_time_major ? DnnSequenceLayout::kTimeMajorPadded
                                : DnnSequenceLayout::kBatchMajorPadded,
           batch_.steps, batch_.size(), width, lengths.data(), &zero);
  return sequences;
}

DnnOwner<DnnTensor> NetworkRun::DescribeStates(int64_t width) const {
  return dnn_.DescribeTensor(dtype(), {network_.config().layout.cells(), batch_.size(), width},
                             {batch_.size() * width, width, 1});
}

Tensor NetworkRun::AllocateReserve(DType dtype, int64_t size) const {
  return AllocateFor("reserve space", dnn_, gpu_, dtype, size);
}

Tensor NetworkRun::ForDnn(const Tensor& tensor) const {
  return tensor.has_value() ? AlignedForDnn(Cast(gpu_, tensor, dtype())) : tensor;
}

void NetworkRun::ReplacePadding(bool are_states, const Tensor& input, const Tensor* replacement,
                                Tensor& output) const {
  using enum ReplacePaddingArgs::Rows;
  const int64_t width = input.shape().back();
  gpu_.Launch(ReplacePaddingArgs{
      .order = are_states ? kStates : (batch_.is_time_major ? kTimeMajor : kBatchMajor),
      .rows = input.size() / width,
      .row_bytes = width * static_cast<int64_t>(SizeOf(dtype())),
      .steps = batch_.steps,
      .batch = batch_.size(),
      .lengths = gpu_.In<int32_t>(lengths_),
      .input = gpu_.In(input),
      .replacement = replacement != nullptr ? gpu_.In(*replacement) : nullptr,
      .output = gpu_.Out(output)});
}

SequencesAndStates NetworkRun::Cleaned(const SequencesAndStates& values) const {
  const auto clean = [&](const Tensor& tensor, bool are_states) {
    Tensor cast = ForDnn(tensor);
    if (!cast.has_value() || shortest_ >= (are_states ? 1 : batch_.steps)) return cast;
    Tensor result = cast.is_exclusive() ? cast : gpu_.Allocate(dtype(), cast.shape());
    ReplacePadding(are_states, cast, nullptr, result);
    return result;
  };
  return {clean(values.sequences, false), clean(values.h, true), clean(values.c, true)};
}

void NetworkRun::Finish(const SequencesAndStates& given, SequencesAndStates& results) const {
  if (shortest_ < batch_.steps)
    ReplacePadding(false, results.sequences, nullptr, results.sequences);
  if (shortest_ > 0) return;
  for (const auto& [before, after] :
       {std::pair(&given.h, &results.h), std::pair(&given.c, &results.c)}) {
    if (!before->has_value()) continue;
    const Tensor cast = Cast(gpu_, *before, dtype());
    ReplacePadding(true, *after, &cast, *after);
  }
}

SequencesAndStates NetworkRun::AllocateLike(const SequencesAndStates& like, int64_t width) const {
  return {gpu_.Allocate(dtype(), {like.sequences.dim(0), like.sequences.dim(1), width}),
          gpu_.Allocate(dtype(), like.h.shape()),
          like.c.has_value() ? gpu_.Allocate(dtype(), like.c.shape()) : Tensor()};
}

SequencesAndStates NetworkRun::Forward(const SequencesAndStates& given,
                                       const SequencesAndStates& input, const Tensor& params,
                                       void* reserve) const {
  const RnnLayout& layout = network_.config().layout;
  const Tensor weights = network_.ToWeightSpace(dnn_, Cast(gpu_, params, dtype()));
  SequencesAndStates output = AllocateLike(input, layout.directions * layout.hidden());
  Tensor workspace = AllocateFor("workspace", dnn_, gpu_, DType::kUint8, workspace_bytes_);
  THAW_DNN(dnn_, RNNForward, dnn_.handle(), network_.descriptor(), PurposeOf(batch_),
           gpu_.In<int32_t>(dnn_lengths_), x_.get(), gpu_.In(input.sequences), y_.get(),
           gpu_.Out(output.sequences), h_.get(), gpu_.In(input.h), gpu_.Out(output.h), c_.get(),
           gpu_.In(input.c), gpu_.Out(output.c), weights.bytes(), gpu_.In(weights),
           workspace_bytes_, gpu_.Out(workspace), reserve_bytes_, reserve);
  Finish(given, output);
  return output;
}

NetworkRun::Gradients NetworkRun::Backward(const SequencesAndStates& input, const Tensor& params,
                                           const Tensor& output, const SequencesAndStates& d_output,
                                           void* reserve) const {
  const Tensor weights = network_.ToWeightSpace(dnn_, Cast(gpu_, params, dtype()));
  const Tensor y = ForDnn(output);
  const SequencesAndStates d_y = Cleaned(d_output);
  SequencesAndStates d_x = AllocateLike(input, network_.config().layout.inputs);
  Tensor d_weights = AllocateFor("weight gradients", dnn_, gpu_, dtype(), weights.size());
  Tensor workspace = AllocateFor("workspace", dnn_, gpu_, DType::kUint8, workspace_bytes_);
  const auto* lengths = gpu_.In<int32_t>(dnn_lengths_);
  THAW_DNN(dnn_, RNNBackwardData_v8, dnn_.handle(), network_.descriptor(), lengths, y_.get(),
           gpu_.In(y), gpu_.In(d_y.sequences), x_.get(), gpu_.Out(d_x.sequences), h_.get(),
           gpu_.In(input.h), gpu_.In(d_y.h), gpu_.Out(d_x.h), c_.get(), gpu_.In(input.c),
           gpu_.In(d_y.c), gpu_.Out(d_x.c), weights.bytes(), gpu_.In(weights), workspace_bytes_,
           gpu_.Out(workspace), reserve_bytes_, reserve);
  ZeroElements(d_weights, 0, d_weights.size());  // cuDNN can only add to them.
  THAW_DNN(dnn_, RNNBackwardWeights_v8, dnn_.handle(), network_.descriptor(),
           DnnWeightGradients::kAdd, lengths, x_.get(), gpu_.In(input.sequences), h_.get(),
           gpu_.In(input.h), y_.get(), gpu_.In(y), d_weights.bytes(), gpu_.Out(d_weights),
           workspace_bytes_, gpu_.Out(workspace), reserve_bytes_, reserve);
  Finish(d_output, d_x);
  return {std::move(d_x), network_.FromWeightSpace(dnn_, d_weights)};
}

}  // namespace thaw::impl::gpu
