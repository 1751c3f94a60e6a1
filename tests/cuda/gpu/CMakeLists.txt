# What needs the CUDA toolkit, and no Abseil: the checks and the benchmark for a real GPU.
find_package(CUDAToolkit REQUIRED)

add_executable(gpu_checks main.cc instructions.cu ../array_checks.cc ../checker.cc
  ../core_reference.cc ../limit_checks.cc ../matrix_checks.cc)
add_executable(gpu_benchmark ${PROJECT_SOURCE_DIR}/benchmarks/gpu.cc)
add_executable(rms_norm_fp8 ${PROJECT_SOURCE_DIR}/examples/cuda/rms_norm_fp8.cu)
foreach(target gpu_checks gpu_benchmark rms_norm_fp8)
  numcast_enable_warnings(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE numcast::cuda)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None)
endforeach()
add_test(NAME gpu COMMAND gpu_checks)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

# check_machine_code.py counts these kernels' instructions.
add_library(gpu_conversions STATIC conversions.cu)
target_link_libraries(gpu_conversions PRIVATE numcast::core)
