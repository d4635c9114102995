/* A plugin in C. The tests also build it with some of these macros changed. */
#include <thaw/plugin.h>

#ifndef OP
#define OP "Accumulate"
#endif
#ifndef SIGNATURE
#define SIGNATURE OP "(x: int32) -> (sums: int32)"
#endif
#ifndef KERNEL_OP
#define KERNEL_OP OP
#endif
#ifndef DTYPES
#define DTYPES NULL
#endif
#ifndef PRIORITY
#define PRIORITY 0
#endif
#ifndef VERSION
#define VERSION THAW_PLUGIN_ABI_VERSION
#endif
#ifndef HOST_SIZE
#define HOST_SIZE sizeof(ThawHost)
#endif

/* What version 1 of the ABI promises, where pointers have 64 bits. A field may only be added. */
#define PINNED(type, field, offset) \
  typedef char type##_##field[sizeof(void*) != 8 || offsetof(type, field) == (offset) ? 1 : -1]
PINNED(ThawTensor, data, 24);
PINNED(ThawAttr, values, 24);
PINNED(ThawGemm, b, 72);
PINNED(ThawGemm, c_row_stride, 112);
PINNED(ThawOpDef, data, 40);
PINNED(ThawKernelDef, destroy, 72);
PINNED(ThawPlugin, data, 32);
PINNED(ThawHost, input, 72);
PINNED(ThawHost, allocate_output, 136);
PINNED(ThawHost, launch_simulated, 208);

static int Run(ThawContext* context, void* data) {
  const ThawHost* host = context->host;
  ThawTensor x;
  ThawTensor sums;
  int code = host->input(context, 0, &x);
  (void)data;
  if (code != THAW_OK) return code;
  if (x.shape.rank != 1) return host->fail(context, THAW_INVALID_ARGUMENT, "x must be a vector");
  if (x.shape.sizes[0] == 0) return THAW_OUT_OF_RANGE;
  code = host->allocate_output(context, 0, x.shape, &sums);
  if (code != THAW_OK) return code;
  for (int64_t i = 0, sum = 0; i < x.shape.sizes[0]; ++i) {
    sum += ((const int32_t*)x.data)[i];
    ((int32_t*)sums.data)[i] = (int32_t)sum;
  }
  return THAW_OK;
}

static int Register(ThawContext* context, void* data) {
  const ThawOpDef op = {.size = sizeof(op), .signature = SIGNATURE};
  const ThawKernelDef kernel = {
      .size = sizeof(kernel), .op = KERNEL_OP, .dtypes = DTYPES, .priority = PRIORITY, .run = Run};
  (void)data;
  context->host->add_kernel(context, &kernel);
  context->host->add_example(context, OP, "x = [1, 2, 3]");
  return context->host->add_op(context, &op);
}

const ThawPlugin* ThawGetPlugin(void) {
  static const ThawPlugin plugin = {sizeof(ThawPlugin), VERSION, HOST_SIZE, Register, NULL};
  return &plugin;
}
