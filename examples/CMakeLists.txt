find_package(Threads REQUIRED)

# numcast_add_example(name) builds name.cc, which the tests then run.
function(numcast_add_example name)
  add_executable(${name} ${name}.cc)
  numcast_enable_warnings(${name})
  target_link_libraries(${name} PRIVATE numcast::numcast Threads::Threads)
  add_test(NAME example_${name} COMMAND ${name})
endfunction()
