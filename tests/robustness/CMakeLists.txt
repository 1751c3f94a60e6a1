numcast_add_test(robustness guard_test.cc large_test.cc properties_test.cc)
if(UNIX)
  # They cap the address space, and give a thread its stack.
  target_sources(robustness_test PRIVATE limits_test.cc stack_test.cc)
endif()
# A program of its own, so that nothing has used the library before.
numcast_add_test(first_use first_use_test.cc)
