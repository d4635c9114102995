#include "kernels/random/seeding.h"

#include "core/op.h"
#include "core/random_streams.h"
#include "kernels/random/ops.h"

namespace thaw::impl {
namespace {

// Values of the input `alg`.
constexpr int32_t kPhiloxAlgorithm = 1;
constexpr int32_t kAnyAlgorithm = 3;

// Seeds are often small and alike, so one block scrambles them first.
StatusOr<Philox> StreamFromSeed(const Tensor& seed) {
  constexpr uint64_t kScramblingKey = JoinWords(0x3EC8F720, 0x02461E29);
  THAW_REQUIRE(seed.shape() == Shape{2}, "seed must have shape [2], but has shape ", seed.shape());
  const PhiloxBlock mixed = Philox{.key = kScramblingKey,
                                   .counter_low = static_cast<uint64_t>(IntAt(seed, 0)),
                                   .counter_high = static_cast<uint64_t>(IntAt(seed, 1))}
                                .BlockAt(0);
  return Philox{.key = JoinWords(mixed[0], mixed[1]),
                .counter_high = JoinWords(mixed[2], mixed[3])};
}

StatusOr<Philox> StreamFromKey(const Tensor& key, const Tensor& counter, const Tensor& alg) {
  THAW_ASSIGN_OR_RETURN(const int64_t algorithm, IntScalar(alg, "alg"));
  THAW_REQUIRE(algorithm == kPhiloxAlgorithm || algorithm == kAnyAlgorithm, "alg is ", algorithm,
               ", but only Philox (1, or 3 for any) runs outside XLA");
  THAW_REQUIRE(key.shape() == Shape{1} && counter.rank() == 1 && counter.size() >= 2,
               "key and counter must have shapes [1] and [2], but have ", key.shape(), " and ",
               counter.shape());
  return Philox{*key.data<uint64_t>(), counter.data<uint64_t>()[0], counter.data<uint64_t>()[1]};
}

Status GetKeyAndCounter(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Philox stream, StreamFromSeed(context.input(0)));
  context.SetOutput(0, Tensor::Vector<uint64_t>({stream.key}));
  context.SetOutput(1, Tensor::Vector<uint64_t>({stream.counter_low, stream.counter_high}));
  if (context.num_outputs() > 2) context.SetOutput(2, Tensor::Scalar(kPhiloxAlgorithm));
  return OkStatus();
}

Status KeyAndCounterShapes(ShapeContext& context) {
  context.Set(0, {1});
  context.Set(1, {2});
  if (context.num_outputs() > 2) context.Set(2, PartialShape::Scalar());
  return OkStatus();
}

Status GetAlgorithm(KernelContext& context) {
  context.SetOutput(0, Tensor::Scalar(kPhiloxAlgorithm));
  return OkStatus();
}

}  // namespace

Status RandomKernel::Prepare(PrepareContext& context) {
  const OpCall& call = context.call();
  if (seeding_ == Seeding::kNode) {
    node_stream_ = RandomStreams::Of(context.state())
                       ->ForNode(call.name, call.attrs.Int("seed"), call.attrs.Int("seed2"));
  } else {
    first_input_ = call.input_range(seeding_ == Seeding::kSeedInput ? "seed" : "key").first;
  }
  return OkStatus();
}

StatusOr<Philox> RandomKernel::TakeStream(const KernelContext& context, uint64_t blocks) const {
  if (seeding_ == Seeding::kNode) {
    const Philox start{.key = node_stream_->seed, .counter_high = node_stream_->seed2};
    return start.Advanced(node_stream_->blocks_taken.fetch_add(blocks));
  }
  const Tensor& first = context.input(first_input_);
  if (seeding_ == Seeding::kSeedInput) return StreamFromSeed(first);
  return StreamFromKey(first, context.input(first_input_ + 1), context.input(first_input_ + 2));
}

void RegisterRandomKeyOps(Registry& registry) {
  for (const char* signature :
       {"StatelessRandomGetKeyCounter(seed: Tseed) -> (key: uint64, counter: uint64)",
        "StatelessRandomGetKeyCounterAlg(seed: Tseed)"
        " -> (key: uint64, counter: uint64, alg: int32)"}) {
    registry.Op(signature)
        .Attrs("Tseed: indices = int64")
        .Shape(KeyAndCounterShapes)
        .Kernel(GetKeyAndCounter);
  }
  registry.Op("StatelessRandomGetAlg() -> (alg: int32)").Shape(ScalarShapes).Kernel(GetAlgorithm);
}

}  // namespace thaw::impl
