# The compiler's settings for the presets asan and tsan. docs/reliability.md says how to use them.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "THAW_SANITIZER needs clang; the presets asan and tsan choose it")
endif()

if(THAW_SANITIZER STREQUAL "address")
  # With libFuzzer's counters, one build serves both the tests and fuzzing. The checks that are
  # taken out find little that AddressSanitizer does not, and would double the code to compile.
  set(sanitizer_options -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
      -fno-sanitize=function,null,object-size,pointer-overflow,vptr)
  add_compile_options(-fno-sanitize-coverage=stack-depth,indirect-calls)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)  # Checks each index of a span or a vector.
elseif(THAW_SANITIZER STREQUAL "thread")
  set(sanitizer_options -fsanitize=thread)
else()
  message(FATAL_ERROR "THAW_SANITIZER is '${THAW_SANITIZER}'; it can be address or thread")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG -gline-tables-only -fno-omit-frame-pointer")
add_compile_options(${sanitizer_options} -fdebug-compilation-dir=.
                    "SHELL:-mllvm -fast-isel")  # The quicker of the code generators.

add_link_options(-fuse-ld=lld)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-runtime-dir
                OUTPUT_VARIABLE sanitizer_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
if(THAW_SANITIZER STREQUAL "address")
  # Python is not built with the sanitizer, so it has to preload it as a shared library.
  add_link_options(${sanitizer_options} -shared-libsan LINKER:-rpath,${sanitizer_folder})
else()
  # Clang 14's shared ThreadSanitizer crashes as it starts, so each program holds the static one and
  # lends it to the libraries. -fsanitize=thread would add a `new` that clashes with faults_test's.
  set(library ${sanitizer_folder}/libclang_rt.tsan-${CMAKE_SYSTEM_PROCESSOR}.a)
  string(APPEND CMAKE_EXE_LINKER_FLAGS
         " -Wl,--whole-archive,${library},--no-whole-archive,--dynamic-list=${library}.syms")
  foreach(language C CXX)
    string(APPEND CMAKE_${language}_STANDARD_LIBRARIES " -lm -Wl,-z,undefs")
  endforeach()
endif()
