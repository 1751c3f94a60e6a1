numcast_require_googletest()
find_package(Threads REQUIRED)

add_library(numcast_test_support STATIC support/environment.cc support/oracle.cc)
numcast_enable_warnings(numcast_test_support)
target_include_directories(numcast_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(numcast_test_support PUBLIC
  numcast::numcast absl::strings GTest::gmock GTest::gtest_main Threads::Threads)

# numcast_add_test(name sources...) makes the program name_test, which is one CTest test.
function(numcast_add_test name)
  add_executable(${name}_test ${ARGN})
  numcast_enable_warnings(${name}_test)
  target_link_libraries(${name}_test PRIVATE numcast_test_support)
  if(NUMCAST_GNU_FLAGS)
    # Test code takes far longer to optimize than to run.
    target_compile_options(${name}_test PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()
add_subdirectory(interop)

add_subdirectory(arithmetic)
add_subdirectory(kernel_code)
add_subdirectory(tensor)
add_subdirectory(scalar)
add_subdirectory(cast)
add_subdirectory(bitwise)
add_subdirectory(cli)
add_subdirectory(scaled)
add_subdirectory(fuzz)
add_subdirectory(c_api)
add_subdirectory(robustness)
