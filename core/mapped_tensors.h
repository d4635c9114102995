// Large weights that stay in their model's file until a plan packs or copies them. That saves
// holding them twice, and a pass over memory before the first result.
//
// A file does not align them, and it may be changed. So no plan keeps one, and only code that
// copies or packs may read one, after CheckStillMapped.
#ifndef THAW_CORE_MAPPED_TENSORS_H_
#define THAW_CORE_MAPPED_TENSORS_H_

#include <memory>
#include <string>
#include <string_view>

#include "core/tensor.h"
#include "core/thread_pool.h"

namespace thaw::impl {

// Maps an open file, and keeps a descriptor of its own. Null where it cannot be mapped.
// The result owns the mapping, and points to its start.
std::shared_ptr<const char> MapFile(int descriptor, std::string path, size_t bytes);

// Lets the system reclaim the pages of a part of such a mapping. Reading it brings them back.
void DropPages(std::string_view part);

bool IsMapped(const Tensor& tensor);
// Throws StatusError where the tensor's file has been written to since it was mapped.
// Deleting the file, or renaming another over it, changes nothing.
void CheckStillMapped(const Tensor& tensor);
// Says that a tensor has been read. It ignores one that is not mapped.
void DropPages(const Tensor& tensor);
// A checked copy in ordinary memory, or else `tensor` itself.
Tensor Unmapped(const Tensor& tensor, ThreadPool* pool = nullptr);

}  // namespace thaw::impl

#endif  // THAW_CORE_MAPPED_TENSORS_H_
