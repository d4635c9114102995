thaw_component(formats thaw_graph thaw_io)
target_link_libraries(thaw_formats PRIVATE thaw_proto)
