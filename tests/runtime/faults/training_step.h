// A small model with a step of training, for tests that need no Python.
#ifndef THAW_TESTS_RUNTIME_FAULTS_TRAINING_STEP_H_
#define THAW_TESTS_RUNTIME_FAULTS_TRAINING_STEP_H_

#include <memory>
#include <vector>

#include "runtime/session.h"

namespace thaw::impl {

// `loss` is half the sum of squares of h, after `turns` times h = tanh(h @ w + b) from h = x.
// The op `step` trains w, a resource variable, and b, a reference variable, and counts itself.
// The op `count` only counts.
std::shared_ptr<SharedModel> MakeTrainingModel();

// With its variables set.
std::unique_ptr<Session> OpenTrainingSession(std::shared_ptr<const SharedModel> model,
                                             SessionOptions options = {.threads = 1});

// These take the feeds of StepFeeds, and fetch the loss.
Request StepRequest();
Request LossRequest();
std::vector<Tensor> StepFeeds(int32_t turns = 2, int64_t rows = 2);

// The values of w, of b and of the count of steps.
std::vector<std::vector<float>> ReadWeights(Session& session);

}  // namespace thaw::impl

#endif  // THAW_TESTS_RUNTIME_FAULTS_TRAINING_STEP_H_
