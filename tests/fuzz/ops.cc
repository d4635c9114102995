// Runs ops with arbitrary shapes, dtypes, attributes and indices. Each must answer or refuse.
//
// An input chooses a valid graph from the folder THAW_FUZZ_SEEDS, which ops/write_seeds.py fills,
// or else no graph; then a way to run it; then changes to it. THAW_FUZZ_SHOW=1 prints each program
// before it runs, and then what came of it.
#include <sys/time.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "api/internal/extensions.h"
#include "core/memory_guard.h"
#include "graph/formats/load.h"
#include "tests/fuzz/ops/derived_seeds.h"
#include "tests/fuzz/ops/editor.h"
#include "tests/fuzz/ops/trial.h"

namespace thaw::impl::fuzz {
namespace {

constexpr int kMostEdits = 10;
constexpr int kMostSeconds = 10;  // Of the processor's time, so that a busy machine is no hang.

[[noreturn]] void Fail(std::string_view why) {
  std::printf("FAULT: %.*s\n", static_cast<int>(why.size()), why.data());
  std::fflush(stdout);
  std::abort();
}

void GuardAgainstHang(int seconds) {
  const itimerval timer = {.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

class OpFuzzer {
 public:
  OpFuzzer() : registry_(*BuiltinRegistry()), ops_(OpsToFuzz(*registry_)) {
    // These keep honest work short.
    setenv("THAW_MAX_TENSOR_SIZE", "256KiB", /*replace=*/0);
    setenv("THAW_MAX_MEMORY", "1GiB", /*replace=*/0);
    ThrowIfFailed(ApplyLimitSettings());
    unsetenv("THAW_CHECK_SHAPES");  // Each trial decides for itself.
    std::signal(SIGPROF, [](int) { Fail("it hangs"); });
    if (const char* folder = std::getenv("THAW_FUZZ_SEEDS")) ReadSeeds(folder);
  }

  void Run(Choices choices) const {
    Program program = seeds_.empty() || choices.OneIn(6) ? Program() : choices.From(seeds_);
    const Way way = ChooseWay(choices.Branch());
    for (int edits = 0; edits < kMostEdits && choices.has_more(); ++edits) {
      Edit(program, choices, ops_);
    }
    const bool shows = std::getenv("THAW_FUZZ_SHOW") != nullptr;
    if (shows) Show(program, way);
    GuardAgainstHang(kMostSeconds);
    const Status status = Try(program, way);
    GuardAgainstHang(0);
    if (absl::IsInternal(status)) Fail(Cat(MessageOf(status), "\n", Describe(program)));
    if (shows) std::printf("=> %s\n\n", status.ToString().c_str());
  }

 private:
  void ReadSeeds(const std::filesystem::path& folder) {
    files_ = folder / "files";
    const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
    for (const auto& path : paths) {
      if (path == files_) continue;
      const StatusOr<Model> model = LoadModel(path.string());
      StatusOr<Program> seed = model.ok() ? ProgramOf(model->graph, *registry_) : model.status();
      if (!seed.ok()) Fail(Cat(path.string(), ": ", MessageOf(seed.status())));
      seeds_.push_back(*std::move(seed));
    }
    std::ranges::move(DeriveSeeds(seeds_), std::back_inserter(seeds_));
  }

  Way ChooseWay(Choices choices) const {
    Way way{.in_session = choices.OneIn(4), .threads = choices.OneIn(8) ? 3 : 1, .folder = files_};
    const auto some = static_cast<uint32_t>(choices.Below(1 << 16) << 16 | choices.Below(1 << 16));
    way.constants = choices.OneOf({0U, ~0U, ~1U, some});
    if (way.in_session) {
      way.optimize = choices.OneIn(2);
      way.with_gradients = choices.OneIn(2);
      way.on_gpu = choices.OneIn(4);
    }
    return way;
  }

  static void Show(const Program& program, const Way& way) {
    const std::string text =
        Cat(Describe(program), "session: ", way.in_session, ", optimize: ", way.optimize,
            ", gradients: ", way.with_gradients, ", gpu: ", way.on_gpu, ", threads: ", way.threads,
            ", constants: ", way.constants);
    std::puts(text.c_str());
    std::fflush(stdout);
  }

  std::shared_ptr<const Registry> registry_;
  std::vector<const OpSchema*> ops_;
  std::vector<Program> seeds_;
  std::filesystem::path files_;
};

}  // namespace
}  // namespace thaw::impl::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const thaw::impl::fuzz::OpFuzzer kFuzzer;
  kFuzzer.Run(thaw::impl::fuzz::Choices({data, size}));
  return 0;
}

// The byte is kUnwrittenByte.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "malloc_fill_byte=190:max_malloc_fill_size=1000000";
}
