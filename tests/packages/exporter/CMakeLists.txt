# A runtime that vendors a part of numcast, and exports a static library that links it.
#   -DLOCATION=FOLDER
cmake_minimum_required(VERSION 3.21)
project(runtime LANGUAGES CXX)

set(NUMCAST_INSTALL ON)
set(NUMCAST_BUILD_C_LIBRARY ON)
set(NUMCAST_MODULES cast)
set(NUMCAST_BEST_BACKEND portable)
add_subdirectory(${LOCATION} numcast)

add_library(runtime STATIC ../only_cast.cc)
target_compile_definitions(runtime PRIVATE CALL_CAST)
target_link_libraries(runtime PRIVATE numcast::numcast)
install(TARGETS runtime EXPORT runtime)
install(EXPORT runtime FILE runtimeTargets.cmake DESTINATION lib/cmake/runtime)
install(FILES runtimeConfig.cmake DESTINATION lib/cmake/runtime)
