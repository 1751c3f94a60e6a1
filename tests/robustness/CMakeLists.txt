numcast_add_test(robustness guard_test.cc large_test.cc properties_test.cc)
if(UNIX)
  target_sources(robustness_test PRIVATE stack_test.cc)
  # It caps the address space, of which other tests would have used much.
  numcast_add_test(limits limits_test.cc)
endif()
# A program of its own, so that nothing has used the library before.
numcast_add_test(first_use first_use_test.cc)
