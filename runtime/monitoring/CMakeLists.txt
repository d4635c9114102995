find_package(nlohmann_json REQUIRED)

thaw_component(monitoring thaw_runtime)
target_link_libraries(thaw_monitoring PRIVATE absl::cord absl::str_format nlohmann_json::nlohmann_json)
