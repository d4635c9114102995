# thaw_fuzz_target(NAME [SOURCES file...] LIBRARIES library...) builds NAME.cc, which defines
# LLVMFuzzerTestOneInput, as fuzz_NAME. With the preset asan that is a libFuzzer program; in other
# builds it only replays the files that it is given. The files of inputs/NAME/ are a test in both.
function(thaw_fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzz "" "" "SOURCES;LIBRARIES")
  add_executable(fuzz_${name} ${name}.cc ${fuzz_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${fuzz_LIBRARIES})
  if(THAW_SANITIZER STREQUAL "address")
    # -fsanitize=fuzzer would link libstdc++ before the sanitizer, which has to come first.
    target_link_libraries(fuzz_${name} PRIVATE
                          ${sanitizer_folder}/libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a)
  else()
    target_link_libraries(fuzz_${name} PRIVATE thaw_fuzz_replay)
  endif()
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(thaw_fuzz_targets fuzz_${name})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -runs=0 ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
  endif()
endfunction()

add_custom_target(thaw_fuzz_targets)
add_library(thaw_fuzz_replay OBJECT replay.cc)

# parsers/seeds.py writes the inputs that these start from.
add_library(thaw_fuzz_parser OBJECT parsers/target.cc)
target_link_libraries(thaw_fuzz_parser PUBLIC thaw_core)
thaw_fuzz_target(arrays LIBRARIES thaw_fuzz_parser thaw_io)
thaw_fuzz_target(checkpoint LIBRARIES thaw_fuzz_parser thaw_io)
thaw_fuzz_target(example LIBRARIES thaw_fuzz_parser thaw_graph thaw_parsing_ops)
thaw_fuzz_target(image LIBRARIES thaw_fuzz_parser thaw_image_ops)
thaw_fuzz_target(model LIBRARIES thaw_fuzz_parser thaw_formats thaw_proto)
thaw_fuzz_target(pasted_text LIBRARIES thaw_fuzz_parser thaw_conversion thaw_diagnosis)
thaw_fuzz_target(wav LIBRARIES thaw_fuzz_parser thaw_graph thaw_audio_ops)

thaw_fuzz_target(ops LIBRARIES thaw_op_fuzzing)
