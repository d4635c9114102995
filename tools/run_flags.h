// The flags that say what to run, for `thaw run` and `thaw profile`.
#ifndef THAW_TOOLS_RUN_FLAGS_H_
#define THAW_TOOLS_RUN_FLAGS_H_

#include <memory>
#include <string>
#include <vector>

#include "tools/conversion_flags.h"
#include "tools/model_flags.h"
#include "tools/tensor_names.h"
#include "tools/watch_flags.h"

namespace thaw::impl {

// A compiled request, in a session whose variables are set.
struct ReadyRun {
  // Adds to a run's error that the initialisers failed, where that may be the cause.
  Status Explain(const Status& ran) const;

  std::unique_ptr<Session> session;
  Request request;
  std::shared_ptr<Callable> callable;
  std::vector<Tensor> feeds;
  std::vector<std::string> labels;  // For each fetch: its name as typed.
  Status initialized;
};

class RunFlags {
 public:
  void AddTo(std::vector<Flag>& flags);
  // Adds --shape. An input of a known shape then gets random values too, unless it is fed.
  void AllowRandomFeeds(std::vector<Flag>& flags);
  Status Check() const { return restore_.Check(); }
  StatusOr<ReadyRun> Prepare(const WatchFlags& watch = {}) const;
  // `thaw run` with the flags that choose the model and the session.
  std::string Command() const { return SpellCommand("run", model_, session_); }

 private:
  struct Job;

  StatusOr<Job> ReadJob(const Model& model, const Registry& registry) const;
  Status AddFeeds(const TensorNames& names, Job& job) const;
  Status Initialize(Session& session, const Request& request) const;

  ModelFlags model_;
  SessionFlags session_;
  RestoreFlags restore_;
  std::vector<std::string> feeds_;
  std::vector<std::string> archives_;
  std::vector<std::string> shapes_;
  std::vector<std::string> fetches_;
  std::vector<std::string> targets_;
  std::string signature_key_;
  bool makes_up_feeds_ = false;
};

}  // namespace thaw::impl

#endif  // THAW_TOOLS_RUN_FLAGS_H_
