// A recurrent network as cuDNN knows it: all that does not depend on the batch.
#ifndef THAW_KERNELS_CUDA_RNN_NETWORK_H_
#define THAW_KERNELS_CUDA_RNN_NETWORK_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/rnn_layout.h"
#include "kernels/cuda/device/dnn.h"

namespace thaw::impl::gpu {

// All that goes into a descriptor, and so the key of their cache.
struct NetworkConfig {
  bool operator==(const NetworkConfig&) const = default;

  RnnLayout layout;
  DType dtype = DType::kFloat;  // Half, float or double.
  float dropout = 0;
  std::string dropout_node;  // Each node has a generator of its own.
};

// "a float32 LSTM of 2 layers of 8 units, with 3 inputs"
std::string Describe(const NetworkConfig& config);

// As Gpu::Allocate, but a lack of memory says what the tensor was for.
Tensor AllocateFor(std::string_view purpose, const Dnn& dnn, Gpu& gpu, DType dtype, int64_t size);

class Network {
 public:
  // This GPU's one network of that kind. Only a new one with dropout asks for a seed.
  static const Network& Of(Gpu& gpu, const Dnn& dnn, const NetworkConfig& config,
                           absl::FunctionRef<uint64_t()> seed);

  Network(Gpu& gpu, const Dnn& dnn, NetworkConfig config, uint64_t seed);

  const NetworkConfig& config() const { return config_; }
  DnnRnn descriptor() const { return descriptor_.get(); }
  int64_t weight_space_size() const { return weight_space_size_; }  // In elements.

  // Between the opaque buffer and cuDNN's weight space. They copy only where the two differ.
  Tensor ToWeightSpace(const Dnn& dnn, const Tensor& params) const;
  Tensor FromWeightSpace(const Dnn& dnn, const Tensor& weights) const;

 private:
  // Elements that lie together in both.
  struct Stretch {
    int64_t in_params;
    int64_t in_weight_space;
    int64_t size;
  };

  void SetUpDropout(const Dnn& dnn, uint64_t seed);
  void LocateWeights(const Dnn& dnn);
  void JoinStretches();
  bool has_same_layout() const;

  Gpu& gpu_;
  NetworkConfig config_;
  Tensor dropout_states_;
  DnnOwner<DnnDropout> dropout_;
  DnnOwner<DnnRnn> descriptor_;
  int64_t weight_space_size_ = 0;
  std::vector<Stretch> stretches_;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RNN_NETWORK_H_
