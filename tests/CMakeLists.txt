numcast_require_googletest()
find_package(Threads REQUIRED)

add_library(numcast_test_support STATIC support/environment.cc support/main.cc support/oracle.cc)
numcast_enable_warnings(numcast_test_support)
target_include_directories(numcast_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(numcast_test_support PUBLIC
  numcast::numcast absl::strings GTest::gmock Threads::Threads)
numcast_precompile_headers(numcast_test_support gmock/gmock.h random)

set(NUMCAST_TEST_OPTIMIZATION -O1 CACHE STRING "For test code, which runs faster than it compiles")
set(test_optimization "")
if(NUMCAST_GNU_FLAGS)
  set(test_optimization $<$<NOT:$<CONFIG:Debug>>:${NUMCAST_TEST_OPTIMIZATION}>)
  # The tests spend their time here.
  set_source_files_properties(support/oracle.cc PROPERTIES
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2> SKIP_PRECOMPILE_HEADERS ON)
endif()
# A precompiled header needs the flags of the files that use it.
target_compile_options(numcast_test_support PRIVATE ${test_optimization})

function(numcast_configure_test_program target)
  numcast_enable_warnings(${target})
  target_link_libraries(${target} PRIVATE numcast_test_support)
  target_compile_options(${target} PRIVATE ${test_optimization})
  if(NUMCAST_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM numcast_test_support)
  endif()
endfunction()

# numcast_add_test(name sources...) makes the program name_test, which is one CTest test.
function(numcast_add_test name)
  add_executable(${name}_test ${ARGN})
  numcast_configure_test_program(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

add_test(NAME rooms COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckRooms.cmake)

add_subdirectory(scalar)
add_subdirectory(kernel_code)
add_subdirectory(cuda)
add_subdirectory(engine)
add_subdirectory(ops/cast)
add_subdirectory(ops/tensor)
add_subdirectory(ops/elementwise)
add_subdirectory(ops/reduce)
add_subdirectory(ops/quantize)
add_subdirectory(ops/loss)
add_subdirectory(sweeps)
add_subdirectory(interop)
add_subdirectory(c_api)
add_subdirectory(checkpoint)
add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(fuzz)
add_subdirectory(robustness)
add_subdirectory(platforms)
add_subdirectory(docs)
