# nvcc is called directly, as the project's compiler and flags need not be ones that it accepts.
# scripts/check-kernel-code covers --use_fast_math, SYCL and HIP.
find_program(NUMCAST_NVCC nvcc PATHS /usr/local/cuda/bin)
if(NOT NUMCAST_NVCC OR CMAKE_CROSSCOMPILING)
  message(STATUS "numcast: no nvcc for this target; leaving out the CUDA test")
  return()
endif()

set(nvcc ${NUMCAST_NVCC} -std=c++17 -Werror all-warnings
  -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/tests)
set(test_source ${CMAKE_CURRENT_SOURCE_DIR}/gpu_test.cu)
set(cases_source ${PROJECT_SOURCE_DIR}/tests/ops/elementwise/arithmetic/hard_cases.cc)
add_custom_command(OUTPUT cuda_test
  COMMAND ${nvcc} -DNUMCAST_TEST_INTRINSICS -MD -MF cuda_test.d -MT cuda_test -c ${test_source}
  COMMAND ${nvcc} gpu_test.o ${cases_source} -o cuda_test
  DEPENDS ${test_source} ${cases_source} DEPFILE cuda_test.d VERBATIM)
add_custom_target(numcast_cuda_test ALL DEPENDS cuda_test)
add_test(NAME cuda COMMAND ${CMAKE_CURRENT_BINARY_DIR}/cuda_test)
set_tests_properties(cuda PROPERTIES SKIP_RETURN_CODE 77)
