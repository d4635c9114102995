add_subdirectory(internal)
