add_library(numcast)
add_library(numcast::numcast ALIAS numcast)
numcast_configure_library_part(numcast)
numcast_precompile_headers(numcast)
target_link_libraries(numcast PUBLIC absl::inlined_vector absl::span absl::status absl::statusor PRIVATE absl::strings)
set_target_properties(numcast PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} DEFINE_SYMBOL "")
if(BUILD_SHARED_LIBS AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_link_options(numcast PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

foreach(isa IN LISTS NUMCAST_ISAS)
  numcast_add_isa_objects(numcast ${isa})
endforeach()

add_subdirectory(platform)
add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(ops)
add_subdirectory(interop)
add_subdirectory(c_api)

if(NUMCAST_BUILD_CHECKPOINT OR (PROJECT_IS_TOP_LEVEL AND NUMCAST_BUILD_CLI))
  add_subdirectory(checkpoint)
endif()
if(PROJECT_IS_TOP_LEVEL AND NUMCAST_BUILD_CLI)
  add_subdirectory(cli)
endif()
