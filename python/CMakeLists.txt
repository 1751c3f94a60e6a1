# The Python package. Besides installing it, this puts one that can be imported in this folder of
# the build.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
foreach(question "nanobind.cmake_dir" "numpy.get_include")
  string(REGEX MATCH "^[a-z]+" package ${question})
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import ${package}; print(${question}())"
    OUTPUT_VARIABLE ${package}_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
find_package(nanobind CONFIG REQUIRED PATHS ${nanobind_folder} NO_DEFAULT_PATH)
find_package(Threads REQUIRED)

nanobind_add_module(numcast_python NB_SUPPRESS_WARNINGS NOMINSIZE
  src/arrays.cc src/casts.cc src/dlpack.cc src/elementwise.cc src/errors.cc src/files.cc
  src/formats.cc src/loss.cc src/matrix.cc src/module.cc src/quantization.cc src/threads.cc
  src/types.cc)
numcast_enable_warnings(numcast_python)
numcast_precompile_headers(numcast_python)
target_include_directories(numcast_python SYSTEM PRIVATE ${numpy_folder})
target_link_libraries(numcast_python PRIVATE numcast::checkpoint absl::strings Threads::Threads)
set_target_properties(numcast_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}/numcast>)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # The process may hold another numcast or Abseil.
  target_link_options(numcast_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} numcast/*.py*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/numcast)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file}
    SYMBOLIC COPY_ON_ERROR)
endforeach()

if(SKBUILD)
  install(TARGETS numcast_python LIBRARY DESTINATION numcast)
  install(TARGETS numcast_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
