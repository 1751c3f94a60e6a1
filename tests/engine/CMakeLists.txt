numcast_add_test(route_cache route_cache_test.cc)

# A shared numcast would stay loaded, since the test itself uses it.
if(NOT BUILD_SHARED_LIBS AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NOT CMAKE_CROSSCOMPILING)
  add_library(numcast_plugin MODULE plugin.cc)
  numcast_enable_warnings(numcast_plugin)
  target_link_libraries(numcast_plugin PRIVATE numcast::numcast)
  # An exported inline variable would keep the loader from unloading it.
  target_link_options(numcast_plugin PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(numcast_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
  add_dependencies(route_cache_test numcast_plugin)
  set_source_files_properties(route_cache_test.cc PROPERTIES
    COMPILE_DEFINITIONS NUMCAST_PLUGIN="$<TARGET_FILE:numcast_plugin>")
  target_link_libraries(route_cache_test PRIVATE ${CMAKE_DL_LIBS})
endif()
