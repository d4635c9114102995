thaw_component(graph thaw_core)
file(GLOB placement_sources CONFIGURE_DEPENDS placement/*.cc)
target_sources(thaw_graph PRIVATE ${placement_sources})
