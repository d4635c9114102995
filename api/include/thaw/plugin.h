/* The C interface of thaw's plugins. There is nothing to link: a plugin defines ThawGetPlugin, and
 * calls thaw through the table that each context carries. thaw/custom_op.h wraps it for C++.
 *
 * A plugin that was built for this ABI version works with every later thaw that has it. Structs
 * that begin with `size` may grow at their end, where zero keeps the old meaning; set it to their
 * sizeof. The other structs never change. */
#ifndef THAW_PLUGIN_H_
#define THAW_PLUGIN_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define THAW_PLUGIN_ABI_VERSION 1

/* Some of the canonical status codes. The others may be used as well. */
enum {
  THAW_OK = 0,
  THAW_INVALID_ARGUMENT = 3,
  THAW_NOT_FOUND = 5,
  THAW_RESOURCE_EXHAUSTED = 8,
  THAW_FAILED_PRECONDITION = 9,
  THAW_OUT_OF_RANGE = 11,
  THAW_UNIMPLEMENTED = 12,
  THAW_INTERNAL = 13
};

/* Element types, with TensorFlow's numbers. */
enum {
  THAW_FLOAT32 = 1,
  THAW_FLOAT64 = 2,
  THAW_INT32 = 3,
  THAW_UINT8 = 4,
  THAW_INT16 = 5,
  THAW_INT8 = 6,
  THAW_STRING = 7,
  THAW_COMPLEX64 = 8,
  THAW_INT64 = 9,
  THAW_BOOL = 10,
  THAW_BFLOAT16 = 14,
  THAW_UINT16 = 17,
  THAW_COMPLEX128 = 18,
  THAW_FLOAT16 = 19,
  THAW_UINT32 = 22,
  THAW_UINT64 = 23
};

typedef struct ThawString {
  const char* data; /* Need not end in a zero. */
  size_t size;
} ThawString;

/* Before the graph runs, the rank or any size may be -1, for unknown. */
typedef struct ThawShape {
  int64_t rank;
  const int64_t* sizes;
} ThawShape;

/* Dense and row-major. The elements of an input must not be written, and those of a THAW_STRING
 * input are ThawString. `data` is null where they are not known yet. */
typedef struct ThawTensor {
  int32_t dtype;
  int32_t is_on_gpu; /* Then only code that runs on the GPU may touch the elements. */
  ThawShape shape;
  void* data;
} ThawTensor;

/* The kinds of attribute, each with the type of its values. */
enum {
  THAW_ATTR_INT = 1,    /* int64_t */
  THAW_ATTR_FLOAT = 2,  /* float */
  THAW_ATTR_BOOL = 3,   /* int64_t */
  THAW_ATTR_STRING = 4, /* ThawString */
  THAW_ATTR_TYPE = 5,   /* int64_t */
  THAW_ATTR_SHAPE = 6,  /* ThawShape */
  THAW_ATTR_TENSOR = 7  /* ThawTensor */
};

typedef struct ThawAttr {
  const char* name;
  int32_t kind;
  int32_t is_list;
  int64_t count; /* 1 unless it is a list. */
  const void* values;
} ThawAttr;

/* Row-major, in the memory of the kernel's device. */
typedef struct ThawMatrix {
  const void* data;
  int64_t row_stride; /* In elements, as it is stored. */
  int32_t transpose;
  const void* packed; /* Null, or what `pack` made of it. */
} ThawMatrix;

/* c[m, n] = a[m, k] b[k, n], with the sizes after any transposition. c overlaps neither. */
typedef struct ThawGemm {
  size_t size;
  int32_t dtype;      /* THAW_FLOAT32, THAW_FLOAT64, THAW_COMPLEX64 or THAW_COMPLEX128. */
  int32_t accumulate; /* Adds the product to c. */
  int64_t m, k, n;
  ThawMatrix a, b;
  void* c;
  int64_t c_row_stride;
} ThawGemm;

/* A tensor of the graph that is being differentiated. */
typedef int32_t ThawTerm;
enum { THAW_TERM_INPUT = 1, THAW_TERM_OUTPUT = 2, THAW_TERM_OUTPUT_GRADIENT = 3 };

enum { THAW_COPY_WITHIN_DEVICE = 1, THAW_COPY_TO_HOST = 2, THAW_COPY_FROM_HOST = 3 };

typedef struct ThawHost ThawHost;

/* One call from thaw to the plugin. It, and all that comes from it, lasts until that call returns.
 * Do not keep `host` in a global: one process may hold two copies of thaw. */
typedef struct ThawContext {
  const ThawHost* host;
} ThawContext;

/* Returns THAW_OK, or the code of the host's call that failed. */
typedef int (*ThawFunction)(ThawContext* context, void* data);

enum {
  THAW_OP_STATEFUL = 1,   /* Equal inputs may give different results. */
  THAW_OP_SIDE_EFFECT = 2 /* It runs even where nothing uses its results. */
};

/* thaw copies the texts of a definition. `data` must last as long as the process. */
typedef struct ThawOpDef {
  size_t size;
  const char* signature; /* "Scale(x: T) -> (y: T)" */
  const char* attrs;     /* "T: {float32, float64}; factor: float = 2", or null. */
  uint32_t flags;
  ThawFunction shape; /* Optional. It also runs before each run of a kernel. */
  void* data;
} ThawOpDef;

enum { THAW_DEVICE_CPU = 0, THAW_DEVICE_CUDA = 1, THAW_DEVICE_SIMULATED_GPU = 2 };

/* The work that the kernel queues depends only on its attributes, its inputs' shapes and addresses
 * and the values that it takes on the host, and it never waits for the GPU. It may then be
 * captured into a CUDA graph, and is not called for the runs that replay it. */
enum { THAW_KERNEL_REPLAYABLE = 1 };

typedef struct ThawKernelDef {
  size_t size;
  const char* op;
  int32_t device;
  int32_t priority;        /* thaw's own kernels have 0, and the highest wins. */
  const char* dtypes;      /* "T: {float32, int32}", or null for all that the op allows. */
  const char* host_memory; /* On a GPU, the arguments that stay on the host: "start step". */
  uint32_t flags;
  void* data;
  /* Optional. Runs once for each node of a plan, and sets `*state`, which starts as `data`. */
  int (*prepare)(ThawContext* context, void* data, void** state);
  ThawFunction run;             /* Gets the state. Several threads may call it at once. */
  void (*destroy)(void* state); /* Optional. Follows each `prepare` that returned THAW_OK. */
} ThawKernelDef;

/* Each function that returns an int returns THAW_OK or a status code. The first failure is kept,
 * and becomes the error of the whole call, so it is enough to return the code. */
struct ThawHost {
  size_t size;

  /* Anywhere, from any thread. Returns `code`. */
  int (*fail)(ThawContext*, int code, const char* message);

  /* While the plugin registers, in any order. */
  int (*add_op)(ThawContext*, const ThawOpDef* op);
  int (*add_kernel)(ThawContext*, const ThawKernelDef* kernel);
  int (*add_gradient)(ThawContext*, const char* op, ThawFunction gradient, void* data);
  /* Inputs and attributes for `thaw plugin check`: "x = random(2, 3); axis = 1". */
  int (*add_example)(ThawContext*, const char* op, const char* example);

  /* In every function of an op. A list argument counts as several tensors. */
  int (*attr)(ThawContext*, const char* name, ThawAttr* attr);
  int (*count_tensors)(ThawContext*, int* inputs, int* outputs);
  int (*input_name)(ThawContext*, int index, const char** name);
  /* Not in a gradient. In `prepare`, only a constant has a shape and elements, on the host. */
  int (*input)(ThawContext*, int index, ThawTensor* input);

  /* In a shape function. An output starts as unknown. */
  int (*set_shape)(ThawContext*, int output, ThawShape shape);

  /* In a gradient. The gradient of an output that nothing uses is zeros. */
  int (*term)(ThawContext*, int role, int index, ThawTerm* term);
  int (*term_dtype)(ThawContext*, ThawTerm term, int32_t* dtype);
  int (*constant)(ThawContext*, const ThawTensor* value, ThawTerm* term);
  /* Adds an op to the graph. Attributes for the types and the number of inputs are inferred. */
  int (*call_op)(ThawContext*, const char* op, const ThawTerm* inputs, int num_inputs,
                 const ThawAttr* attrs, int num_attrs, const ThawTerm** outputs, int* num_outputs);
  /* Sums over the axes along which `like` was broadcast to the shape of `term`. */
  int (*sum_like)(ThawContext*, ThawTerm term, ThawTerm like, ThawTerm* sum);
  int (*set_gradient)(ThawContext*, int input, ThawTerm gradient);

  /* In `run`. Every output must be allocated, and its numbers start uninitialised. */
  int (*allocate_output)(ThawContext*, int index, ThawShape shape, ThawTensor* output);
  int (*set_string)(ThawContext*, int output, int64_t element, ThawString value);
  /* On the kernel's device, aligned for any element. It lasts for the work that this run queues. */
  int (*allocate_scratch)(ThawContext*, size_t bytes, void** memory);
  /* Only THAW_COPY_TO_HOST waits for a GPU. */
  int (*copy)(ThawContext*, int direction, void* to, const void* from, size_t bytes);
  int (*zero)(ThawContext*, void* memory, size_t bytes);
  int (*gemm)(ThawContext*, const ThawGemm* product);

  /* In `prepare` and `run`. Calls `body` on ranges that cover [0, count), on the session's
   * threads. `cost` is roughly the cycles for one item. */
  int (*parallel_for)(ThawContext*, int64_t count, double cost,
                      void (*body)(void* data, int64_t begin, int64_t end), void* data);
  /* Where that speeds up several products, copies the right-hand side b[k, n] into the order in
   * which they read it, and sets `b->packed`. From `prepare` of a CPU kernel, the copy lasts as
   * long as the kernel. */
  int (*pack)(ThawContext*, int32_t dtype, int64_t k, int64_t n, ThawMatrix* b);

  /* In `run` of a CUDA kernel: the cudaStream_t for all of its work. Its GPU is the current one. */
  int (*stream)(ThawContext*, void** stream);
  /* In `run` of a kernel for the simulated GPU: queues a call of `body` with a copy of `args`. */
  int (*launch_simulated)(ThawContext*, void (*body)(const void* args), const void* args,
                          size_t args_bytes);
};

typedef struct ThawPlugin {
  size_t size;
  uint32_t abi_version;
  size_t host_size; /* Of the ThawHost that the plugin needs. An older thaw refuses it. */
  ThawFunction register_all;
  void* data;
} ThawPlugin;

#define THAW_PLUGIN_INIT(register_all) \
  { sizeof(ThawPlugin), THAW_PLUGIN_ABI_VERSION, sizeof(ThawHost), register_all, NULL }

/* What a plugin exports. */
__attribute__((visibility("default"))) const ThawPlugin* ThawGetPlugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* THAW_PLUGIN_H_ */
