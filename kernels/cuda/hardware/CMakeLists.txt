find_package(CUDAToolkit REQUIRED)

# CMake 3.25 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

thaw_gpu_module(thaw_cuda)
target_link_libraries(thaw_cuda PRIVATE CUDA::cudart_static)
# cuBLAS and cuDNN are loaded on first use: from here, where the system's search finds none.
target_compile_definitions(thaw_cuda PRIVATE THAW_CUDA_LIBRARY_FOLDER="${CUDAToolkit_LIBRARY_DIR}")
set_target_properties(thaw_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden
                      CUDA_COMPILER_LAUNCHER "${CMAKE_CXX_COMPILER_LAUNCHER}")
# The warnings of the host compiler are the simulator's job, which compiles the same files.
get_target_property(options thaw_cuda COMPILE_OPTIONS)
set_target_properties(thaw_cuda PROPERTIES COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:${options}>")
target_compile_options(thaw_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
set_source_files_properties(../elementwise/fake_quant.cu ../elementwise/spacing.cu
                            PROPERTIES COMPILE_OPTIONS --fmad=false)
