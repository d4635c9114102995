thaw_tests(io thaw_io Snappy::snappy)
target_compile_definitions(io_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/data/formats")
