add_subdirectory(arithmetic)
numcast_add_test(elementwise elementwise_test.cc)
numcast_add_test(reduce_precision reduce_precision_test.cc)

# scripts/check-opencl installs what this one needs.
find_package(OpenCL QUIET)
if(OpenCL_FOUND AND NOT CMAKE_CROSSCOMPILING)
  numcast_add_test(opencl opencl_test.cc)
  target_link_libraries(opencl_test PRIVATE OpenCL::OpenCL)
  set_tests_properties(opencl PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
else()
  message(STATUS "numcast: no OpenCL for this target; leaving out the comparison with it")
endif()
