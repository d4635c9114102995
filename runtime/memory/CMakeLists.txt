find_package(nlohmann_json REQUIRED)

thaw_component(memory thaw_training)
target_link_libraries(thaw_memory PRIVATE nlohmann_json::nlohmann_json)
