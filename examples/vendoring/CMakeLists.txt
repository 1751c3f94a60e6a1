# A project that carries a copy of numcast. From the repository's root:
#
#   cmake -S examples/vendoring -B build-vendoring && cmake --build build-vendoring --parallel
#   build-vendoring/to_fp8
cmake_minimum_required(VERSION 3.21)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(my_runtime LANGUAGES CXX)

# In your project: add_subdirectory(third_party/numcast)
add_subdirectory(../.. numcast)

add_executable(to_fp8 to_fp8.cc)
target_link_libraries(to_fp8 PRIVATE numcast::numcast)
