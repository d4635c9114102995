cmake_minimum_required(VERSION 3.18)
project(native_lstm2 LANGUAGES CXX)

find_package(thaw REQUIRED)
thaw_add_plugin(native_lstm2 SOURCES ops.cc cpu.cc GPU_SOURCES gpu.cu)
# With these the compiler turns the gates into vector code. None of them changes a result.
set_source_files_properties(cpu.cc PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math")
