// What a kernel that was written against kernels.h is given.
#ifndef THAW_API_TENSORFLOW_KERNEL_H_
#define THAW_API_TENSORFLOW_KERNEL_H_

#include <optional>
#include <vector>

#include "api/tensorflow/attrs.h"
#include "core/kernel.h"
#include "tensorflow/c/kernels.h"

struct TF_OpKernelConstruction {
  const thaw::impl::OpCall& call;
  thaw::impl::Status failure;
};

struct TF_OpKernelContext {
  thaw::impl::KernelContext& kernel;
  // In C's form until the kernel returns, as it may still be writing strings.
  std::vector<std::optional<TF_Tensor>> outputs;
  // A kernel may delete an input's TF_Tensor and go on reading its elements.
  std::vector<TF_Tensor> copied_inputs;
  thaw::impl::Status failure;
};

#endif  // THAW_API_TENSORFLOW_KERNEL_H_
