# Sourced by the scripts beside it. Every report ends its process.
export ASAN_OPTIONS=allocator_may_return_null=1:${ASAN_OPTIONS:-}
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1:${UBSAN_OPTIONS:-}

# Runs .venv's Python with the package of the preset asan.
sanitized_python() {
  local library
  library=$(clang++ --print-runtime-dir)/libclang_rt.asan-$(uname -m).so
  # The sanitizer has to be loaded first, and needs libstdc++ there to see exceptions. Python
  # itself does not free all that it allocates.
  LD_PRELOAD="$library libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0:$ASAN_OPTIONS \
    PYTHONPATH=$PWD/build-asan/python .venv/bin/python "$@"
}
