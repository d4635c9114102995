// One batch's way through a network, on cuDNN.
#ifndef THAW_KERNELS_CUDA_RNN_NETWORK_RUN_H_
#define THAW_KERNELS_CUDA_RNN_NETWORK_RUN_H_

#include <cstdint>
#include <vector>

#include "kernels/cuda/rnn/network.h"
#include "kernels/cuda/rnn/sequences_args.h"

namespace thaw::impl::gpu {

struct BatchConfig {
  int64_t size() const { return std::ssize(lengths); }

  int64_t steps = 0;             // From 1 to kDnnMostSteps.
  std::vector<int32_t> lengths;  // At least one. Each is from 0 to `steps`.
  bool is_time_major = true;
  bool is_training = false;
};

// Padded sequences with the states of all the cells, or their gradients.
struct SequencesAndStates {
  Tensor sequences;
  Tensor h;
  Tensor c;  // Has no value except in an LSTM.
};

// Tensors may be of any float type: they are cast to the network's, in which the results are.
// Nothing that padding holds reaches a result. Everything here throws StatusError.
class NetworkRun {
 public:
  // `seed` is as for Network::Of.
  NetworkRun(Gpu& gpu, const NetworkConfig& config, BatchConfig batch,
             absl::FunctionRef<uint64_t()> seed);
  NetworkRun(const NetworkRun&) = delete;

  size_t reserve_bytes() const { return reserve_bytes_; }
  Tensor AllocateReserve(DType dtype, int64_t size) const;

  // What Forward and Backward take for inputs and for gradients of outputs.
  SequencesAndStates Cleaned(const SequencesAndStates& values) const;

  // `given` is what `input` was before it was Cleaned. `reserve` is null unless this is training.
  SequencesAndStates Forward(const SequencesAndStates& given, const SequencesAndStates& input,
                             const Tensor& params, void* reserve) const;

  struct Gradients {
    SequencesAndStates input;
    Tensor params;
  };
  // Overwrites the reserve space.
  Gradients Backward(const SequencesAndStates& input, const Tensor& params, const Tensor& output,
                     const SequencesAndStates& d_output, void* reserve) const;

 private:
  DType dtype() const { return network_.config().dtype; }
  Tensor ForDnn(const Tensor& tensor) const;
  DnnOwner<DnnSequences> DescribeSequences(int64_t width,
                                           const std::vector<int32_t>& lengths) const;
  DnnOwner<DnnTensor> DescribeStates(int64_t width) const;
  SequencesAndStates AllocateLike(const SequencesAndStates& like, int64_t width) const;
  void ReplacePadding(bool are_states, const Tensor& input, const Tensor* replacement,
                      Tensor& output) const;
  // Zeroes the padding, and gives each sequence without steps the states that were `given`.
  void Finish(const SequencesAndStates& given, SequencesAndStates& results) const;

  Gpu& gpu_;
  BatchConfig batch_;
  Dnn dnn_;
  const Network& network_;
  int32_t shortest_;
  Tensor lengths_;
  Tensor dnn_lengths_;
  DnnOwner<DnnSequences> x_;
  DnnOwner<DnnSequences> y_;
  DnnOwner<DnnTensor> h_;
  DnnOwner<DnnTensor> c_;
  size_t workspace_bytes_ = 0;
  size_t reserve_bytes_ = 0;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_NETWORK_RUN_H_
