#include "kernels/cuda/sim/touch_report.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <string_view>

namespace thaw::impl::gpu::sim {
namespace {

// A signal handler can take no lock. Ranges beyond these fault without the explanation.
struct WatchedRange {
  std::atomic<const char*> first;
  std::atomic<size_t> bytes;
};
std::array<WatchedRange, 256> watched_ranges;
struct sigaction earlier_action;

void ReportTouch(int signal, siginfo_t* info, void* context) {
  constexpr std::string_view kText =
      "thaw: the memory of a simulated GPU was touched from outside it. A kernel reads an argument "
      "on the host that is not declared as host memory, or uses another GPU's tensor.\n";
  const char* address = static_cast<const char*>(info->si_addr);
  for (const WatchedRange& range : watched_ranges) {
    const char* first = range.first;
    if (first != nullptr && address >= first && address < first + range.bytes) {
      if (write(STDERR_FILENO, kText.data(), kText.size()) < 0) break;
    }
  }
  // Some runtimes, Java's among them, live on handling this signal.
  if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    sigaction(signal, &earlier_action, nullptr);
    raise(signal);
  }
}

}  // namespace

void WatchRange(const char* first, size_t bytes) {
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action {};
    action.sa_sigaction = ReportTouch;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    return sigaction(SIGSEGV, &action, &earlier_action);
  }();
  for (WatchedRange& range : watched_ranges) {
    const char* none = nullptr;
    if (range.first.compare_exchange_strong(none, first)) {
      range.bytes = bytes;
      return;
    }
  }
}

void UnwatchRange(const char* first) {
  for (WatchedRange& range : watched_ranges) {
    if (range.first == first) range.first = nullptr;
  }
}

}  // namespace thaw::impl::gpu::sim
