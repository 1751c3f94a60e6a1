add_library(numcast)
add_library(numcast::numcast ALIAS numcast)
numcast_configure_library_part(numcast)
target_link_libraries(numcast PUBLIC absl::span absl::status absl::statusor PRIVATE absl::strings)
set_target_properties(numcast PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

foreach(isa IN LISTS NUMCAST_ISAS)
  numcast_add_isa_objects(numcast ${isa})
endforeach()

add_subdirectory(common)
add_subdirectory(kernels)
add_subdirectory(cast)
add_subdirectory(elementwise)
add_subdirectory(bitwise)
add_subdirectory(interop)
add_subdirectory(tensor)
add_subdirectory(arithmetic)

if(PROJECT_IS_TOP_LEVEL AND NUMCAST_BUILD_CLI)
  add_subdirectory(cli)
endif()
add_subdirectory(scaled)
