numcast_require_benchmark()

# numcast_add_benchmark(name sources...) makes the Google Benchmark program name_benchmark.
function(numcast_add_benchmark name)
  add_executable(${name}_benchmark ${ARGN})
  numcast_enable_warnings(${name}_benchmark)
  target_link_libraries(${name}_benchmark PRIVATE numcast::numcast benchmark::benchmark)
endfunction()

# What the Python comparisons load with ctypes, to run numcast and its peers in one process.
add_library(numcast_bridge MODULE bridge/cast_bridge.cc)
numcast_enable_warnings(numcast_bridge)
target_link_libraries(numcast_bridge PRIVATE numcast::numcast)

include(${PROJECT_SOURCE_DIR}/cmake/Dlpack.cmake)
target_sources(numcast_bridge PRIVATE bridge/dlpack_bridge.cc bridge/interop_bridge.cc)
target_link_libraries(numcast_bridge PRIVATE dlpack::dlpack)

target_sources(numcast_bridge PRIVATE bridge/move_bridge.cc)
target_include_directories(numcast_bridge PRIVATE . ${PROJECT_SOURCE_DIR}/src)
foreach(isa IN LISTS NUMCAST_ISAS)
  if(NOT isa STREQUAL "avx512vbmi")
    numcast_add_isa_objects(numcast_bridge ${isa})
    target_sources(numcast_bridge_${isa} PRIVATE move_kernels.cc)
  endif()
endforeach()

numcast_add_benchmark(cast cast_benchmark.cc)
numcast_add_benchmark(arithmetic arithmetic_benchmark.cc)
target_sources(numcast_bridge PRIVATE bridge/bitwise_bridge.cc)
target_sources(numcast_bridge PRIVATE bridge/scaled_bridge.cc)
