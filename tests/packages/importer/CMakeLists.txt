# Uses what ../exporter has installed: its static library, or with -DONLY_C=ON just numcast::c.
cmake_minimum_required(VERSION 3.21)
project(importer LANGUAGES C)
enable_testing()

if(ONLY_C)
  set(CMAKE_DISABLE_FIND_PACKAGE_absl ON)
  find_package(numcast CONFIG REQUIRED COMPONENTS c)
  add_executable(program ../only_c.c)
  target_link_libraries(program PRIVATE numcast::c)
else()
  enable_language(CXX)
  find_package(runtime CONFIG REQUIRED)
  file(TOUCH ${PROJECT_BINARY_DIR}/empty.cc) # The runtime has the main function.
  add_executable(program ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(program PRIVATE runtime)
endif()
add_test(NAME program COMMAND program)
