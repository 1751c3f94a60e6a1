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
  library_reference.cc limit_checks.cc matrix_checks.cc simulated_test.cc tiles_test.cc)
target_link_libraries(simulated_cuda_test PRIVATE numcast_simulated_cuda)
set_source_files_properties(tiles_test.cc PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)

file(CONFIGURE OUTPUT rms_norm_fp8.cc CONTENT
  "#include \"${PROJECT_SOURCE_DIR}/examples/cuda/rms_norm_fp8.cu\"  // NOLINT(bugprone-suspicious-include)\n")
add_executable(simulated_rms_norm_fp8 ${CMAKE_CURRENT_BINARY_DIR}/rms_norm_fp8.cc)
numcast_enable_warnings(simulated_rms_norm_fp8)
target_compile_options(simulated_rms_norm_fp8 PRIVATE ${test_optimization} -fno-strict-aliasing)
target_link_libraries(simulated_rms_norm_fp8 PRIVATE numcast_simulated_cuda)
add_test(NAME example_rms_norm_fp8 COMMAND simulated_rms_norm_fp8)
