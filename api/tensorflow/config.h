// From a ConfigProto and the environment to what a session runs on.
#ifndef THAW_API_TENSORFLOW_CONFIG_H_
#define THAW_API_TENSORFLOW_CONFIG_H_

#include <string>

#include "api/tensorflow/boundary.h"
#include "api/tensorflow/messages.h"
#include "runtime/session.h"

struct TF_SessionOptions {
  thaw::impl::tf::Config config;
  std::string target;
};

namespace thaw::impl::tf {

inline constexpr std::string_view kHostName = "/job:localhost/replica:0/task:0/device:CPU:0";

// For single ops. An absent or empty name leaves the choice to thaw.
void RequireHost(const char* device);

// A graph may open the paths in THAW_ALLOWED_PATHS.
SessionOptions ToSessionOptions(const Config& config);
// Tells how to allow a path, where that is what `error` is about.
Status WithPathHint(Status error);

// `gpus` is as in SessionOptions.
TF_DeviceList* NewDeviceList(const std::string& gpus);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_CONFIG_H_
