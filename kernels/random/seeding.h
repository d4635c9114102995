// The three ways in which a random op finds its stream.
#ifndef THAW_KERNELS_RANDOM_SEEDING_H_
#define THAW_KERNELS_RANDOM_SEEDING_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/kernel.h"
#include "kernels/random/philox.h"

namespace thaw::impl {

struct RandomStream;

enum class Seeding {
  kNode,           // Attributes seed a stream that goes on from run to run.
  kSeedInput,      // The input `seed` starts it afresh.
  kKeyAndCounter,  // The inputs `key`, `counter` and `alg` are a place in it.
};

inline constexpr std::string_view kNodeSeedAttrs = "seed: int = 0; seed2: int = 0";

class RandomKernel : public Kernel {
 public:
  explicit RandomKernel(Seeding seeding) : seeding_(seeding) {}

  Status Prepare(PrepareContext& context) override;

 protected:
  // Where this run's numbers start. A node's next run starts `blocks` further on.
  StatusOr<Philox> TakeStream(const KernelContext& context, uint64_t blocks) const;

 private:
  Seeding seeding_;
  int first_input_ = 0;
  std::shared_ptr<RandomStream> node_stream_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_RANDOM_SEEDING_H_
