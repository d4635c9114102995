#include "kernels/simd/gemm.h"
