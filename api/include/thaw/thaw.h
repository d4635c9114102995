// Runs TensorFlow graphs without TensorFlow. Needs C++17; link with -lthaw.
//
//   thaw::Session session(thaw::Graph::Load("model.pb"));
//   const thaw::Tensor x({1, 2}, std::vector<float>{0.5, 1.5});
//   const std::vector<float> y = session.Run({"y:0"}, {{"x:0", x}})[0].ToVector<float>();
//
// Every refusal is a thaw::Error. An object that was moved from may only be assigned or destroyed.
#ifndef THAW_THAW_H_
#define THAW_THAW_H_

#include <algorithm>
#include <chrono>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define THAW_EXPORT __attribute__((visibility("default")))

struct ThawPlugin;  // See thaw/plugin.h.

namespace thaw {

THAW_EXPORT const char* Version();  // "0.1.0"

// The canonical status codes, with their usual numbers.
enum class ErrorCode : int {
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

class THAW_EXPORT Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

// With TensorFlow's numbers. A graph's bfloat16 tensors are fed and fetched as kFloat32,
// and its quantized ones as their integers.
enum class DType : int {
  kOther = 0,  // In a signature: a handle, or a type that thaw lacks.
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kUint16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kUint32 = 22,
  kUint64 = 23,
};

template <typename T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool kSigned = std::is_signed_v<T>;
    static_assert(sizeof(T) <= 8, "no tensor has elements of this type");
    if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUint8;
    if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUint16;
    if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUint32;
    return kSigned ? DType::kInt64 : DType::kUint64;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kFloat64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::kComplex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::kComplex128;
  } else {
    static_assert(std::is_same_v<T, std::string>, "no tensor has elements of this type");
    return DType::kString;
  }
}

using Shape = std::vector<int64_t>;

namespace impl {
struct ApiAccess;
}  // namespace impl

// A dense, row-major array that cannot be changed. Copies share their elements.
class THAW_EXPORT Tensor {
 public:
  // Takes over `values`, which must fill `shape`. A scalar has the shape {}.
  template <typename T>
  Tensor(const Shape& shape, std::vector<T> values) {
    if constexpr (std::is_same_v<T, bool>) {  // std::vector packs these into bits.
      const std::shared_ptr<bool[]> owner(new bool[values.size()]);
      std::copy(values.begin(), values.end(), owner.get());
      *this = Borrow(DType::kBool, shape, owner.get(), values.size(), owner);
    } else {
      const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
      *this = Borrow(DTypeOf<T>(), shape, owner->data(), owner->size(), owner);
    }
  }

  // Views `count` elements that stay the caller's; strings are copied. They must last as long
  // as this tensor and its copies, which hold `owner` if there is one. A session never writes
  // to them, and never looks at them once a run has returned.
  static Tensor Borrow(DType dtype, const Shape& shape, const void* elements, size_t count,
                       std::shared_ptr<const void> owner = nullptr);

  DType dtype() const;
  Shape shape() const;
  size_t size() const;  // In elements.

  // Both throw unless T is the type of the elements.
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(data(DTypeOf<T>()));
  }
  template <typename T>
  std::vector<T> ToVector() const {
    return std::vector<T>(data<T>(), data<T>() + size());
  }
  // Throws unless `expected` is the dtype. This is the way to kFloat16 elements.
  const void* data(DType expected) const;

 private:
  friend struct impl::ApiAccess;
  struct Impl;
  Tensor() = default;

  std::shared_ptr<const Impl> impl_;
};

// An input or output of a signature.
struct TensorInfo {
  std::string name;
  DType dtype = DType::kOther;
  std::optional<Shape> shape;  // None where the rank is unknown; -1 is an unknown size.
};

struct Signature {
  std::map<std::string, TensorInfo> inputs;
  std::map<std::string, TensorInfo> outputs;
};

// A loaded model. Copies share it, and so may any number of sessions.
class THAW_EXPORT Graph {
 public:
  // Reads a GraphDef, MetaGraph or SavedModel. `tags` pick one graph of a SavedModel.
  static Graph Load(const std::string& path,
                    const std::optional<std::vector<std::string>>& tags = std::nullopt);
  static Graph FromBytes(std::string bytes,
                         const std::optional<std::vector<std::string>>& tags = std::nullopt);

  std::map<std::string, Signature> signatures() const;

  // Adds the gradient of the sum of `ys` with respect to each of `xs`, which are tensors or
  // variables. Returns the name of a tensor for each, or nothing where no gradient flows.
  // Sessions that are already open can fetch them.
  std::vector<std::optional<std::string>> Gradients(const std::vector<std::string>& ys,
                                                    const std::vector<std::string>& xs);

 private:
  friend struct impl::ApiAccess;
  struct Impl;
  Graph() = default;

  std::shared_ptr<const Impl> impl_;
};

// Adds the ops and kernels of a shared library to this process, also for sessions that are open.
// Loading a file again does nothing.
THAW_EXPORT void LoadPlugin(const std::string& path);
// Likewise for a plugin that is part of the program: RegisterPlugin("my ops", ThawGetPlugin()).
THAW_EXPORT void RegisterPlugin(const std::string& name, const ThawPlugin* plugin);

// Set through methods, so that a later library can have more options and the same ABI.
class THAW_EXPORT SessionOptions {
 public:
  SessionOptions();

  SessionOptions& set_threads(int threads);           // 0, the default: one for each core.
  SessionOptions& set_gpus(const std::string& gpus);  // "auto", "none", "cuda" or "sim:N".
  SessionOptions& set_strict_placement(bool strict);  // Pins in the graph are otherwise hints.
  SessionOptions& set_optimize(bool optimize);        // On by default.
  // A run that takes longer ends with kDeadlineExceeded. By default there is no limit.
  SessionOptions& set_timeout(std::chrono::duration<double> timeout);
  // A run in which NaN or infinity reaches a fetch or a variable is undone, and throws an Error
  // that names the node that made it. Slow.
  SessionOptions& set_check_numerics(bool check);
  // Lets the graph read and write a file, or all below a folder. It may always read its own folder.
  SessionOptions& AllowPath(const std::string& path);

 private:
  friend struct impl::ApiAccess;
  struct Impl;
  Impl& Edit();

  std::shared_ptr<const Impl> impl_;
};

using Feeds = std::map<std::string, Tensor>;

// Runs a graph and holds its variables. Several threads may call one session at once.
class THAW_EXPORT Session {
 public:
  // A SavedModel restores and initialises itself.
  explicit Session(const Graph& graph, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Returns a tensor for each of `fetches` ("node:1", or "node" for its first output), and
  // runs the nodes of `targets` for their effects. A feed of another dtype is converted,
  // unless an integer would not fit or a float would be truncated.
  std::vector<Tensor> Run(const std::vector<std::string>& fetches, const Feeds& feeds = {},
                          const std::vector<std::string>& targets = {});
  // Inputs and outputs go by the signature's own keys.
  std::map<std::string, Tensor> RunSignature(const std::string& key, const Feeds& inputs = {});
  // Makes the runs that are in progress end soon, with kCancelled; later ones are not affected.
  // For another thread, or a signal handler.
  void Cancel() noexcept;

  // Sets the variables from a checkpoint: its prefix, one of its files or its folder.
  void Restore(const std::string& checkpoint);
  // Converts the checkpoint for this graph on the way, as `thaw checkpoint convert` does. Each
  // of `rules`, which may be none, has one or more lines. Returns what was assumed or left unused.
  std::vector<std::string> Restore(const std::string& checkpoint,
                                   const std::vector<std::string>& rules);
  // From the contents of a checkpoint's files: the .index and then the .data shards in order, or
  // the shards of a V1 checkpoint.
  void RestoreFromBytes(std::vector<std::string> files);
  // Writes the variables to a checkpoint, and names it as the latest of its folder.
  void Save(const std::string& prefix);
  // Runs the graph's initialisers for the variables that have no value, and for tables.
  void Initialize();

  // The device of each node of the runs so far: "CPU:0", "GPU:1".
  std::map<std::string, std::string> Placement() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace thaw

#endif  // THAW_THAW_H_
