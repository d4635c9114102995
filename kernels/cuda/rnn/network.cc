#include "kernels/cuda/rnn/network.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <utility>

namespace thaw::impl::gpu {
namespace {

// Only the sizes of the weights tell its entries apart, so there are few.
struct NetworkCache {
  explicit NetworkCache(Gpu& /*gpu*/) {}
  std::list<Network> networks;
};

struct CellKind {
  DnnCell cell;
  std::string_view name;
};

CellKind KindOfCell(RnnMode mode) {
  if (mode == RnnMode::kLstm) return {DnnCell::kLstm, "LSTM"};
  if (mode == RnnMode::kGru) return {DnnCell::kGru, "GRU"};
  if (mode == RnnMode::kTanh) return {DnnCell::kTanh, "tanh RNN"};
  return {DnnCell::kRelu, "ReLU RNN"};
}

int64_t ElementsDescribedBy(const Dnn& dnn, DnnTensor tensor) {
  constexpr int kMostAxes = 8;
  DnnType type = DnnType::kFloat;
  int rank = 0;
  int sizes[kMostAxes] = {};
  int strides[kMostAxes] = {};
  THAW_DNN(dnn, GetTensorNdDescriptor, tensor, kMostAxes, &type, &rank, sizes, strides);
  int64_t elements = 1;
  for (int axis = 0; axis < std::min(rank, kMostAxes); ++axis) elements *= sizes[axis];
  return elements;
}

}  // namespace

std::string Describe(const NetworkConfig& config) {
  const RnnLayout& layout = config.layout;
  return Cat("a ", config.dtype, layout.directions == 2 ? " bidirectional " : " ",
             KindOfCell(layout.mode).name, " of ", Count(layout.layers, "layer"), " of ",
             Count(layout.units, "unit"),
             layout.projection > 0 ? Cat(" projected to ", layout.projection) : "", ", with ",
             Count(layout.inputs, "input"), layout.skips_input ? " (skip_input)" : "",
             config.dropout > 0 ? Cat(" and dropout ", config.dropout) : "");
}

Tensor AllocateFor(std::string_view purpose, const Dnn& dnn, Gpu& gpu, DType dtype, int64_t size) {
  try {
    return gpu.Allocate(dtype, {size});
  } catch (const StatusError& error) {
    throw StatusError(
        WithContext(error.status(), Cat("cuDNN's ", purpose, " for ", dnn.Describe())));
  }
}

const Network& Network::Of(Gpu& gpu, const Dnn& dnn, const NetworkConfig& config,
                           absl::FunctionRef<uint64_t()> seed) {
  std::list<Network>& networks = gpu.Companion<NetworkCache>().networks;
  const auto found = std::ranges::find(networks, config, &Network::config);
  if (found != networks.end()) return *found;
  return networks.emplace_back(gpu, dnn, config, config.dropout > 0 ? seed() : 0);
}

Network::Network(Gpu& gpu, const Dnn& dnn, NetworkConfig config, uint64_t seed)
    : gpu_(gpu),
      config_(std::move(config)),
      dropout_(THAW_DNN_CREATE(dnn, DropoutDescriptor)),
      descriptor_(THAW_DNN_CREATE(dnn, RNNDescriptor)) {
  SetUpDropout(dnn, seed);
  const RnnLayout& layout = config_.layout;
  // Padded input and output are allowed even for full batches, so that one descriptor serves all.
  THAW_DNN(dnn, SetRNNDescriptor_v8, descriptor(), DnnRnnAlgorithm::kStandard,
           KindOfCell(layout.mode).cell, DnnBiases::kBoth,
           layout.directions == 2 ? DnnDirections::kTwo : DnnDirections::kOne,
           layout.skips_input ? DnnRnnInput::kSkip : DnnRnnInput::kLinear, DnnTypeOf(config_.dtype),
           config_.dtype == DType::kDouble ? DnnType::kDouble : DnnType::kFloat,
           DnnMathOf(config_.dtype), layout.inputs, layout.units, layout.hidden(), layout.layers,
           dropout_.get(), kDnnPaddedIo);
  LocateWeights(dnn);
  JoinStretches();
  // TensorFlow saves cuDNN's own layout, so the check on hardware must learn of any difference.
  if (!has_same_layout() && std::getenv("THAW_CHECK_RNN_LAYOUT") != nullptr) {
    std::string text =
        Cat("cuDNN lays out ", weight_space_size_, " weights otherwise, for ", dnn.Describe());
    for (const Stretch& each : stretches_) {
      text += Cat("\n  ", each.size, " from ", each.in_params, " are at ", each.in_weight_space);
    }
    throw StatusError(Internal(text));
  }
}

void Network::SetUpDropout(const Dnn& dnn, uint64_t seed) {
  size_t bytes = 0;
  void* states = nullptr;
  if (config_.dropout > 0) {
    THAW_DNN(dnn, DropoutGetStatesSize, dnn.handle(), &bytes);
    dropout_states_ = AllocateFor("dropout states", dnn, gpu_, DType::kUint8, bytes);
    states = gpu_.Out(dropout_states_);
  }
  THAW_DNN(dnn, SetDropoutDescriptor, dropout_.get(), dnn.handle(), config_.dropout, states, bytes,
           seed);
}

// cuDNN numbers the parts of a cell in canonical order: each W, each R, and then the projection.
void Network::LocateWeights(const Dnn& dnn) {
  const RnnLayout& layout = config_.layout;
  const auto element_bytes = static_cast<int64_t>(SizeOf(config_.dtype));
  size_t bytes = 0;
  THAW_DNN(dnn, GetRNNWeightSpaceSize, dnn.handle(), descriptor(), &bytes);
  weight_space_size_ = (static_cast<int64_t>(bytes) + element_bytes - 1) / element_bytes;
  const Tensor space = AllocateFor("weight space", dnn, gpu_, config_.dtype, weight_space_size_);
  const char* base = gpu_.In<char>(space);

  const auto note = [&](const RnnBlock& block, DnnTensor shape, const void* address) {
    if (block.size() == 0) return;
    const int64_t offset =
        address == nullptr ? -1 : (static_cast<const char*>(address) - base) / element_bytes;
    if (offset < 0 || offset + block.size() > weight_space_size_ ||
        ElementsDescribedBy(dnn, shape) != block.size()) {
      throw StatusError(Internal("cudnnGetRNNWeightParams has no place for the ", block.rows, " x ",
                                 block.columns, " weights at element ", block.offset,
                                 " of 'params', for ", dnn.Describe()));
    }
    stretches_.push_back({block.offset, offset, block.size()});
  };
  const std::vector<RnnBlock> matrices = layout.CanonicalMatrices();
  const std::vector<RnnBlock> biases = layout.CanonicalBiases();
  const DnnOwner<DnnTensor> matrix_shape = THAW_DNN_CREATE(dnn, TensorDescriptor);
  const DnnOwner<DnnTensor> bias_shape = THAW_DNN_CREATE(dnn, TensorDescriptor);
  const int64_t parts = layout.matrix_count() / layout.cells();
  const int64_t biased_parts = 2 * layout.gates();
  for (int64_t cell = 0; cell < layout.cells(); ++cell) {
    for (int64_t part = 0; part < parts; ++part) {
      void* matrix = nullptr;
      void* bias = nullptr;
      THAW_DNN(dnn, GetRNNWeightParams, dnn.handle(), descriptor(), cell, bytes, base, part,
               matrix_shape.get(), &matrix, bias_shape.get(), &bias);
      note(matrices[cell * parts + part], matrix_shape.get(), matrix);
      if (part < biased_parts) note(biases[cell * biased_parts + part], bias_shape.get(), bias);
    }
  }
}

void Network::JoinStretches() {
  std::ranges::sort(stretches_, {}, &Stretch::in_params);
  std::vector<Stretch> joined;
  for (const Stretch& next : stretches_) {
    if (!joined.empty() &&
        joined.back().in_weight_space + joined.back().size == next.in_weight_space) {
      joined.back().size += next.size;
    } else {
      joined.push_back(next);
    }
  }
  stretches_ = std::move(joined);
}

bool Network::has_same_layout() const {
  return stretches_.size() == 1 && stretches_[0].size == weight_space_size_;
}

Tensor Network::ToWeightSpace(const Dnn& dnn, const Tensor& params) const {
  if (has_same_layout()) return AlignedForDnn(params);
  Tensor weights = AllocateFor("weight space", dnn, gpu_, config_.dtype, weight_space_size_);
  ZeroElements(weights, 0, weights.size());
  for (const Stretch& stretch : stretches_) {
    CopyElements(params, stretch.in_params, weights, stretch.in_weight_space, stretch.size);
  }
  return weights;
}

Tensor Network::FromWeightSpace(const Dnn& dnn, const Tensor& weights) const {
  if (has_same_layout()) return weights;
  Tensor params =
      AllocateFor("weights in their saved order", dnn, gpu_, config_.dtype, config_.layout.size());
  for (const Stretch& stretch : stretches_) {
    CopyElements(weights, stretch.in_weight_space, params, stretch.in_params, stretch.size);
  }
  return params;
}

}  // namespace thaw::impl::gpu
