// Batch norm and local response normalisation.
#include <cmath>

#include "kernels/cuda/array/divisor.h"
#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/nn/family.h"
#include "kernels/cuda/nn/normalization_args.h"

namespace thaw::impl::gpu {
namespace {

struct Channels : ChannelData {
  constexpr int64_t per_channel() const { return outer * inner; }
  THAW_DEVICE float Entry(const void* vector, int64_t channel) const {
    return Load<float>(vector, vector_type, channel);
  }

  // What is taken from x before it is summed. Forward, any element of the channel will do: it
  // keeps one pass exact where the mean is far larger than the spread.
  THAW_DEVICE float Pivot(int64_t channel) const {
    if (dy != nullptr) return Entry(mean, channel);
    const float first = outer > 0 ? Load<float>(x, dtype, channel * inner) : 0;
    return std::isfinite(first) ? first : 0;
  }

  // Every thread of the block gets those of the block's channel.
  THAW_DEVICE ChannelSums AddSlabs(const Block& block) const {
    const auto add = [](ChannelSums a, ChannelSums b) {
      return ChannelSums{a.first + b.first, a.second + b.second};
    };
    ChannelSums own = {};
    for (int64_t slab = block.thread(); slab < slabs; slab += block.threads()) {
      own = add(own, sums[block.index() * slabs + slab]);
    }
    return BlockReduce(block, own, add);
  }
  Grid BlockForEachChannel() const { return {channels, slabs > 4 * kWarpSize ? 256 : kWarpSize}; }

  Divisor by_channels{channels};
  Divisor by_inner{inner};
};

// With d = x - pivot, sums d and d * d, or else dy and dy * d. A slab takes every `slabs`th
// element of its channel, and neighbouring threads read neighbouring elements in both layouts.
struct SumSlab : Channels {
  THAW_DEVICE void operator()(int64_t i) const {
    const int64_t channel = inner == 1 ? i % channels : i / slabs;
    const int64_t slab = inner == 1 ? i / channels : i % slabs;
    const double pivot = Pivot(channel);
    ChannelSums own = {};
#pragma unroll 2
    for (int64_t j = slab; j < per_channel(); j += slabs) {
      const int64_t block = by_inner.Into(j);
      const int64_t at = (block * (channels - 1) + channel) * inner + j;
      const double distance = Load<float>(x, dtype, at) - pivot;
      const double term = dy != nullptr ? Load<float>(dy, dtype, at) : distance;
      own.first += term;
      own.second += term * distance;
    }
    sums[channel * slabs + slab] = own;
  }
};

struct NormalizeElement : Channels {
  THAW_DEVICE void operator()(int64_t i) const {
    int64_t run = by_inner.Into(i);
    const ChannelTerms own = terms[by_channels.Peel(run)];
    if (dy == nullptr) {
      return Store(result, dtype, i,
                   (Load<float>(x, dtype, i) - own.centre) * own.factor + own.shift);
    }
    auto gradient = Load<float>(dy, dtype, i);
    if (is_training) {
      gradient = gradient - own.shift - (Load<float>(x, dtype, i) - own.centre) * own.slope;
    }
    Store(result, dtype, i, own.factor * gradient);
  }
};

struct FindForwardTerms : Channels {
  THAW_DEVICE void SetTerms(int64_t channel, float centre, float spread) const {
    terms[channel] = {centre, Entry(scale, channel) / sqrtf(spread + epsilon),
                      Entry(args.offset, channel)};
  }

  THAW_DEVICE void Blend(void* to, const void* old, int64_t channel, float batch) const {
    const float kept = args.new_share == 1 ? 0 : (1 - args.new_share) * Entry(old, channel);
    Store(to, vector_type, channel, kept + args.new_share * batch);
  }

  THAW_DEVICE void operator()(int64_t channel) const {
    SetTerms(channel, Entry(mean, channel), Entry(variance, channel));
  }

  THAW_DEVICE void operator()(const Block& block) const {
    const ChannelSums total = AddSlabs(block);
    if (block.thread() != 0) return;
    const int64_t channel = block.index();
    const auto count = static_cast<double>(per_channel());
    const double drift = total.first / count;
    const double excess = total.second / count - drift * drift;
    const auto centre = static_cast<float>(Pivot(channel) + drift);
    const auto spread = static_cast<float>(excess < 0 ? 0 : excess);
    SetTerms(channel, centre, spread);
    Store(args.batch_mean, vector_type, channel, centre);
    Store(args.batch_variance, vector_type, channel, spread);
    Blend(args.running_mean, mean, channel, centre);
    // The running variance estimates the population's, so it takes Bessel's correction.
    Blend(args.running_variance, variance, channel, spread * (count > 1 ? count / (count - 1) : 1));
  }

  BatchNormArgs args;
};

void NormalizeBatch(const BatchNormArgs& args, Queue& queue) {
  const Channels data = {args.data};
  if (data.is_training) {
    queue.ForEach(data.channels * data.slabs, SumSlab{data});
    queue.ForBlocks(data.BlockForEachChannel(), FindForwardTerms{data, args});
  } else {
    queue.ForEach(data.channels, FindForwardTerms{data, args});
  }
  queue.ForEach(data.channels * data.per_channel(), NormalizeElement{data});
}

struct FindBackwardTerms : Channels {
  THAW_DEVICE void operator()(const Block& block) const {
    const ChannelSums total = AddSlabs(block);
    if (block.thread() != 0) return;
    const int64_t channel = block.index();
    const auto count = static_cast<double>(per_channel());
    const double spread = Entry(variance, channel) + epsilon;
    scale_gradient[channel] = count == 0 ? 0 : total.second / sqrt(spread);
    offset_gradient[channel] = total.first;
    terms[channel] = {Entry(mean, channel),
                      static_cast<float>(Entry(scale, channel) / sqrt(spread)),
                      static_cast<float>(total.first / count),
                      static_cast<float>(total.second / (count * spread))};
  }

  float* scale_gradient;
  float* offset_gradient;
};

void NormalizeBatchBackward(const BatchNormGradientArgs& args, Queue& queue) {
  const Channels data = {args.data};
  queue.ForEach(data.channels * data.slabs, SumSlab{data});
  queue.ForBlocks(data.BlockForEachChannel(),
                  FindBackwardTerms{data, args.scale_gradient, args.offset_gradient});
  queue.ForEach(data.channels * data.per_channel(), NormalizeElement{data});
}

struct FinishMoment : BatchMomentsArgs {
  THAW_DEVICE void operator()(int64_t c) const {
    batch_variance[c] = running_variance[c] * (count - 1.0) / count;
    if (new_share == 1) return;  // The old ones may be empty.
    running_mean[c] = (1 - new_share) * old_mean[c] + new_share * running_mean[c];
    running_variance[c] = (1 - new_share) * old_variance[c] + new_share * running_variance[c];
  }
};

void FinishMoments(const BatchMomentsArgs& args, Queue& queue) {
  queue.ForEach(args.channels, FinishMoment{args});
}

struct InvertDeviation : InverseDeviationArgs {
  THAW_DEVICE void operator()(int64_t c) const { result[c] = 1 / sqrtf(variance[c] + epsilon); }
};

void InvertDeviations(const InverseDeviationArgs& args, Queue& queue) {
  queue.ForEach(args.channels, InvertDeviation{args});
}

struct LocalResponseElement : LocalResponseArgs {
  template <typename Term>
  THAW_DEVICE float SumNearby(int64_t i, Term term) const {
    const int64_t before = i % channels;
    const int64_t after = channels - 1 - before;
    float sum = 0;
#pragma unroll 1
    for (int64_t j = i - (before < radius ? before : radius);
         j <= i + (after < radius ? after : radius); ++j) {
      sum += term(j);
    }
    return sum;
  }

  THAW_DEVICE void operator()(int64_t i) const {
    const float norm = bias + alpha * SumNearby(i, [&](int64_t j) {
                                const auto value = Load<float>(x, dtype, j);
                                return value * value;
                              });
    if (fills_scratch) {
      scratch[i] = Load<float>(dy, dtype, i) * Load<float>(y, dtype, i) / norm;
      return;
    }
    const auto own = Load<float>(x, dtype, i);
    const float power = powf(norm, beta);
    if (dy == nullptr) return Store(result, dtype, i, own / power);
    const float through_norms = SumNearby(i, [&](int64_t j) { return scratch[j]; });
    Store(result, dtype, i,
          Load<float>(dy, dtype, i) / power - 2 * alpha * beta * own * through_norms);
  }

  bool fills_scratch;
};

void NormalizeLocally(const LocalResponseArgs& args, Queue& queue) {
  if (args.dy != nullptr) queue.ForEach(args.count, LocalResponseElement{args, true});
  queue.ForEach(args.count, LocalResponseElement{args, false});
}

}  // namespace

void AddNormalizationRoutines(RoutineTable& table) {
  table.Add(NormalizeBatch);
  table.Add(NormalizeBatchBackward);
  table.Add(FinishMoments);
  table.Add(InvertDeviations);
  table.Add(NormalizeLocally);
}

}  // namespace thaw::impl::gpu
