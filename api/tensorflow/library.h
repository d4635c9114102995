// Passes what ops.h and kernels.h register on to api/internal/extensions.h.
#ifndef THAW_API_TENSORFLOW_LIBRARY_H_
#define THAW_API_TENSORFLOW_LIBRARY_H_

#include <string>

#include "api/internal/extensions.h"

namespace thaw::impl::tf {

// Something that was registered with the same `identity` is not registered again: TensorFlow
// does not call TF_InitKernel for TF_LoadLibrary, so a plugin may well call it too.
void RegisterOp(ExtensionOp op, const std::string& identity);
// A kernel may come before its op, as static initialisers run in any order.
void RegisterKernel(KernelDef kernel, const std::string& identity);
// Fails the loading of the current library, which may itself ignore the status.
void NoteMistake(const Status& mistake);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_LIBRARY_H_
