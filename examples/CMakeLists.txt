find_package(Threads REQUIRED)

# numcast_add_example(name) builds name.cc, which the tests then run.
function(numcast_add_example name)
  add_executable(${name} ${name}.cc)
  numcast_enable_warnings(${name})
  target_link_libraries(${name} PRIVATE numcast::numcast Threads::Threads)
  add_test(NAME example_${name} COMMAND ${name})
endfunction()

# This also shows that c_api.h is plain C99.
enable_language(C)
add_executable(c_api c_api.c)
numcast_enable_warnings(c_api)
set_target_properties(c_api PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
if(NUMCAST_GNU_FLAGS)
  target_compile_options(c_api PRIVATE -pedantic-errors -Wstrict-prototypes)
endif()
target_link_libraries(c_api PRIVATE numcast::numcast)
add_test(NAME example_c_api COMMAND c_api)
set_tests_properties(example_c_api PROPERTIES
  PASS_REGULAR_EXPRESSION "BFLOAT16: 1 -2.5 3.14062 12\nmxfp4: a1 73, scale 2.1\n")

include(CastNumpy.cmake)
numcast_add_example(thread_pool)
