add_executable(transcribe transcribe.cc)
target_link_libraries(transcribe PRIVATE thaw::thaw)
