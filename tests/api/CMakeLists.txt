thaw_tests(api thaw::thaw)
# The oldest standard that the public header promises.
set_target_properties(api_test PROPERTIES CXX_STANDARD 17)
target_compile_definitions(api_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/data/formats")
