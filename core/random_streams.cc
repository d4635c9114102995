#include "core/random_streams.h"

#include <random>

namespace thaw::impl {

std::shared_ptr<RandomStreams> RandomStreams::Of(SessionState& state) {
  return state.FindOrCreate<RandomStreams>("");
}

std::shared_ptr<RandomStream> RandomStreams::ForNode(const std::string& node, uint64_t seed,
                                                     uint64_t seed2) {
  const std::lock_guard lock(mutex_);
  if (const auto found = streams_.find(node); found != streams_.end()) return found->second;
  if (seed == 0 && seed2 == 0) {
    std::random_device entropy;
    std::uniform_int_distribution<uint64_t> any;
    seed = any(entropy);
    seed2 = any(entropy);
  }
  auto stream = std::make_shared<RandomStream>();
  stream->seed = seed;
  stream->seed2 = seed2;
  return streams_[node] = stream;
}

RandomStreams::Positions RandomStreams::Tell() {
  const std::lock_guard lock(mutex_);
  Positions positions;
  for (const auto& [node, stream] : streams_) {
    positions[node] = {stream->seed, stream->seed2, stream->blocks_taken};
  }
  return positions;
}

void RandomStreams::Seek(const Positions& positions) {
  for (const auto& [node, position] : positions) {
    const auto stream = ForNode(node, position.seed, position.seed2);
    stream->seed = position.seed;
    stream->seed2 = position.seed2;
    stream->blocks_taken = position.blocks_taken;
  }
}

}  // namespace thaw::impl
