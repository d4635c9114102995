// Compile-time proof that thaw's spelling of a library's interface is the library's.
#ifndef THAW_KERNELS_CUDA_HARDWARE_ABI_H_
#define THAW_KERNELS_CUDA_HARDWARE_ABI_H_

#include <type_traits>

namespace thaw::impl::gpu {

// The library's type for one of thaw's.
template <typename T>
struct Theirs {
  using Type = T;
};
template <typename T>
using TheirType = typename Theirs<T>::Type;
template <typename T>
struct Theirs<T*> {
  using Type = TheirType<T>*;
};
template <typename T>
struct Theirs<const T> {
  using Type = const TheirType<T>;
};
template <typename Result, typename... Params>
struct Theirs<Result(Params...)> {
  using Type = TheirType<Result>(TheirType<Params>...);
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define THAW_SAME_HANDLE(ours, theirs)          \
  template <>                                   \
  struct Theirs<std::remove_pointer_t<ours>> {  \
    using Type = std::remove_pointer_t<theirs>; \
  }
// For an enum or a struct.
#define THAW_SAME_TYPE(ours, theirs) \
  THAW_SAME_HANDLE(ours*, theirs*);  \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs))
#define THAW_SAME_VALUE(ours, theirs) \
  static_assert(static_cast<TheirType<decltype(ours)>>(ours) == theirs)
// The cast picks among overloads, and does not compile where none fits.
#define THAW_SAME_FUNCTION(ours, theirs) \
  static_assert(std::is_pointer_v<decltype(static_cast<TheirType<decltype(ours)>>(&theirs))>)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_HARDWARE_ABI_H_
