find_package(hwy REQUIRED)

thaw_component(simd thaw_core hwy::hwy)

# Each instruction set is one more compilation of every loop, so keep those that pay:
# AVX-512, AVX2 and SSSE3 (the baseline) on x86, and NEON on Arm.
target_compile_definitions(thaw_simd PUBLIC
    "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(thaw_simd PUBLIC HWY_WANT_SSSE3=1)
endif()

# GCC must be asked to interleave the long chains of dependent steps in exp and its kin.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(elementwise.cc PROPERTIES
      COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()
