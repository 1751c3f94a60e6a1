numcast_add_test(robustness
  guard_test.cc large_test.cc limits_test.cc properties_test.cc stack_test.cc)
# A program of its own, so that nothing has used the library before.
numcast_add_test(first_use first_use_test.cc)
