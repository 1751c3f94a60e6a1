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
