#include "runtime/replay.h"

#include <algorithm>
#include <utility>

namespace thaw::impl {

std::shared_ptr<Replayer> Replayer::For(const Plan& plan, std::atomic<int64_t>& replays) {
  std::optional<ReplayInputs> inputs = FindReplayInputs(plan);
  return inputs ? std::make_shared<Replayer>(*std::move(inputs), replays) : nullptr;
}

Status Replayer::Run(Executor& executor, std::span<const Tensor> feeds,
                     std::vector<Tensor>& results) {
  constexpr int kMostWastedRehearsals = 4;
  if (has_given_up_) return executor.Run(feeds, results);
  Series* series = FindSeries(feeds);
  if (series == nullptr) {
    variables_.NoteVersions();
    Status status = executor.Run(feeds, results);
    variables_.NoteWrites();
    return status;
  }
  if (series->crossing_bytes) THAW_RETURN_IF_ERROR(Capture(*series, executor, feeds));
  if (series->recording != nullptr) {
    THAW_ASSIGN_OR_RETURN(const bool is_done, Play(*series, feeds, results));
    if (is_done) return OkStatus();
  }
  const bool rehearses = series->recording == nullptr && !has_given_up_ &&
                         series->wasted_rehearsals < kMostWastedRehearsals;
  return rehearses ? Rehearse(*series, executor, feeds, results) : executor.Run(feeds, results);
}

// Null the first time, and for feeds that cannot be compared cheaply.
Replayer::Series* Replayer::FindSeries(std::span<const Tensor> feeds) {
  constexpr size_t kLargestHostFeed = 1024;
  constexpr size_t kMostSeries = 64;
  std::string key;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (!kPlain.contains(feeds[i].dtype())) return nullptr;
    key += ToString(feeds[i].shape());
    if (inputs_.is_only_uploaded[i]) continue;
    if (feeds[i].bytes() > kLargestHostFeed) return nullptr;
    key.append(feeds[i].data<char>(), feeds[i].bytes());
  }
  const auto [entry, is_new] = series_.try_emplace(std::move(key));
  entry->second.last_use = ++uses_;
  if (series_.size() > kMostSeries) {
    series_.erase(std::ranges::min_element(series_, {},
                                           [](const auto& each) { return each.second.last_use; }));
  }
  return is_new ? nullptr : &entry->second;
}

bool Replayer::IsUploaded(std::span<const Tensor> feeds, size_t index) const {
  return inputs_.is_only_uploaded[index] && feeds[index].size() > 0;
}

Status Replayer::Rehearse(Series& series, Executor& executor, std::span<const Tensor> feeds,
                          std::vector<Tensor>& results) {
  ++series.wasted_rehearsals;  // Until its recording has repaid it.
  std::optional<VariableLocations> before = variables_.PrepareWrites();
  if (!before || !recorder_.BeginRehearsal()) return executor.Run(feeds, results);
  variables_.NoteVersions();
  std::vector<Tensor> uploaded(feeds.begin(), feeds.end());
  std::vector<Tensor> spares;
  const Status upload = Catching([&] {
    // An earlier capture may have lacked the memory for copying the moved variables home.
    for (const Variable* moved : series.moved) spares.push_back(moved->Read()->Clone());
    for (size_t i = 0; i < feeds.size(); ++i) {
      if (IsUploaded(feeds, i)) uploaded[i] = feeds[i].On(inputs_.gpu);
    }
    return OkStatus();
  });
  if (!upload.ok()) uploaded.assign(feeds.begin(), feeds.end());
  Status status = Catching([&] { return executor.Run(uploaded, results); });
  uploaded.clear();
  spares.clear();
  const std::optional<size_t> crossing_bytes = recorder_.EndRehearsal();
  const auto is_object = [](const Tensor& result) { return kHandles.contains(result.dtype()); };
  const std::optional<VariableLocations> after = variables_.Locate();
  if (variables_.NoteWrites() || !status.ok() || !upload.ok() || !after ||
      std::ranges::any_of(results, is_object)) {
    return status;
  }
  if (std::optional<std::vector<Variable*>> moved = FindMoved(*before, *after)) {
    series.crossing_bytes = crossing_bytes;
    series.variables = *std::move(before);
    series.moved = *std::move(moved);
  }
  return OkStatus();
}

// A capture that fails has done no work, so it is no error unless it has lost a variable.
Status Replayer::Capture(Series& series, Executor& executor, std::span<const Tensor> feeds) {
  const size_t crossing_bytes = *std::exchange(series.crossing_bytes, std::nullopt);
  std::optional<VariableLocations> now = variables_.PrepareWrites();
  if (!now || !FindMoved(series.variables, *now)) return OkStatus();
  series.variables = *std::move(now);
  if (!recorder_.BeginCapture(crossing_bytes).ok()) return OkStatus();
  StatusOr<std::shared_ptr<Recording>> recording =
      recorder_.EndCapture(Catching([&] { return QueueRun(series, executor, feeds); }));
  if (variables_.Locate() != series.variables) {
    has_given_up_ = true;
    return Internal("recording the run moved a variable that its rehearsal left in place");
  }
  if (recording.ok()) {
    series.recording = *std::move(recording);
    series.plays = 0;
  } else {
    has_given_up_ = !absl::IsResourceExhausted(recording.status());
  }
  return OkStatus();
}

Status Replayer::QueueRun(Series& series, Executor& executor, std::span<const Tensor> feeds) {
  VariableHomes homes(series.moved);
  std::vector<Tensor> uploaded(feeds.begin(), feeds.end());
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (IsUploaded(feeds, i)) uploaded[i] = recorder_.AddInput(feeds[i]);
  }
  std::vector<Tensor> results;
  THAW_RETURN_IF_ERROR(executor.Queue(uploaded, results));
  series.results.clear();
  series.downloaded.clear();
  for (const Tensor& result : results) {
    if (result.device() == nullptr || result.size() == 0) {
      series.results.push_back(result.OnHost().Clone());
      continue;
    }
    recorder_.AddOutput(result);
    series.downloaded.push_back(series.results.size());
    series.results.push_back(Tensor::Borrow(result.dtype(), result.shape(), nullptr));
  }
  homes.CopyValuesHome();
  return OkStatus();
}

StatusOr<bool> Replayer::Play(Series& series, std::span<const Tensor> feeds,
                              std::vector<Tensor>& results) {
  constexpr int64_t kPlaysThatRepayRecording = 16;
  // Copying on write may move a variable, or take the memory of the recording itself.
  if (variables_.PrepareWrites() != series.variables || series.recording->is_dropped()) {
    series.recording = nullptr;
    return false;
  }
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (IsUploaded(feeds, i)) inputs.push_back(feeds[i]);
  }
  std::vector<Tensor> outputs;
  outputs.reserve(series.downloaded.size());
  for (const size_t i : series.downloaded) {
    outputs.emplace_back(series.results[i].dtype(), series.results[i].shape());
  }
  StatusOr<bool> passed = series.recording->Play(inputs, outputs);
  if (!passed.ok() || !series.recording->is_repeatable()) {
    has_given_up_ = true;
    series.recording = nullptr;
  }
  if (!passed.ok() || !*passed) return passed;

  results = series.results;
  for (size_t i = 0; i < outputs.size(); ++i) results[series.downloaded[i]] = std::move(outputs[i]);
  for (Tensor& result : results) {
    if (!result.is_exclusive()) result = result.Clone();
  }
  if (++series.plays == kPlaysThatRepayRecording) series.wasted_rehearsals = 0;
  ++replays_;
  return true;
}

}  // namespace thaw::impl
