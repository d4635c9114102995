# Plugins for the tests here. None shares a compiler flag that matters with thaw.
function(test_plugin name source)
  add_library(${name} MODULE ${source} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
  target_compile_options(${name} PRIVATE -O0)
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17 C_STANDARD 99
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

test_plugin(plain_c_plugin plain_c.c)
test_plugin(sound_plugin sound.cc)
target_compile_definitions(sound_plugin PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
test_plugin(faulty_plugin faulty.cc)
