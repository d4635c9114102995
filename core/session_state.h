// What the kernels of one session share, across all its plans and runs.
#ifndef THAW_CORE_SESSION_STATE_H_
#define THAW_CORE_SESSION_STATE_H_

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/file_access.h"
#include "core/tensor.h"

namespace thaw::impl {

class SessionState {
 public:
  // The one T of that name, built from `args` on first use: a variable or a table
  // by its shared name, a random op's generator by its node's name.
  template <typename T, typename... Args>
  std::shared_ptr<T> FindOrCreate(std::string_view name, const Args&... args) {
    return std::static_pointer_cast<T>(FindOrCreateAny(
        Cat(typeid(T).name(), "/", name), [&] { return std::make_shared<T>(args...); }));
  }

  // The result of `make`, computed once for each constant and `tag`, so that nodes
  // and plans that use the same weights share one packed copy.
  std::shared_ptr<const void> Derive(const Tensor& constant, std::string_view tag,
                                     absl::FunctionRef<std::shared_ptr<const void>()> make);
  // Lets go of the constants that nobody can ask about again.
  void ForgetUnusedConstants();

  // See kReadsState and kWritesState.
  std::shared_mutex& state_mutex() { return state_mutex_; }
  FileAccess& files() { return files_; }

 private:
  struct Derived {
    Tensor source;  // Held, so that no other tensor can take its address.
    std::weak_ptr<const void> value;
  };

  std::shared_ptr<void> FindOrCreateAny(const std::string& key,
                                        absl::FunctionRef<std::shared_ptr<void>()> make);

  std::mutex objects_mutex_;
  std::map<std::string, std::shared_ptr<void>> objects_;
  std::mutex derived_mutex_;
  std::map<std::string, Derived> derived_;
  std::shared_mutex state_mutex_;
  FileAccess files_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_SESSION_STATE_H_
