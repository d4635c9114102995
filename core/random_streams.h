// How far each random node of a session has got, so that a later session can go on from there.
#ifndef THAW_CORE_RANDOM_STREAMS_H_
#define THAW_CORE_RANDOM_STREAMS_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/session_state.h"

namespace thaw::impl {

// The numbers of one node, in all of a session's plans.
struct RandomStream {
  uint64_t seed = 0;
  uint64_t seed2 = 0;
  std::atomic<uint64_t> blocks_taken = 0;
};

class RandomStreams {
 public:
  struct Position {
    uint64_t seed = 0;
    uint64_t seed2 = 0;
    uint64_t blocks_taken = 0;
  };
  using Positions = std::map<std::string, Position>;  // By node.

  static std::shared_ptr<RandomStreams> Of(SessionState& state);

  // The seeds count only on first use. Two zeros ask for numbers that differ in every session.
  std::shared_ptr<RandomStream> ForNode(const std::string& node, uint64_t seed, uint64_t seed2);

  Positions Tell();
  // Takes nodes that have not been compiled yet too. No run may be in progress.
  void Seek(const Positions& positions);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<RandomStream>> streams_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_RANDOM_STREAMS_H_
