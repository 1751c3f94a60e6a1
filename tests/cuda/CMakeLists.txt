# The kernels of numcast::cuda, compiled for the CPU. This needs no CUDA toolkit. gpu/ has what does.
option(NUMCAST_SIMULATE_CUDA "Test the CUDA kernels on the CPU, which needs ucontext" OFF)
if(NOT NUMCAST_SIMULATE_CUDA)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/src/cuda/Sources.cmake)
add_library(numcast_simulated_cuda STATIC simulator/memory.cc simulator/threads.cc)
foreach(source IN LISTS NUMCAST_CUDA_SOURCES)
  cmake_path(GET source STEM name)
  file(CONFIGURE OUTPUT ${name}.cc
    CONTENT "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  target_sources(numcast_simulated_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
endforeach()
numcast_enable_warnings(numcast_simulated_cuda)
target_include_directories(numcast_simulated_cuda PUBLIC simulator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(numcast_simulated_cuda PUBLIC numcast::core)
target_compile_options(numcast_simulated_cuda PRIVATE ${test_optimization} -fno-strict-aliasing
  -fsanitize=alignment -fsanitize-undefined-trap-on-error)

numcast_add_test(simulated_cuda array_checks.cc checker.cc conversions_test.cc core_reference.cc
  library_reference.cc limit_checks.cc matrix_checks.cc simulated_test.cc)
target_link_libraries(simulated_cuda_test PRIVATE numcast_simulated_cuda)
