numcast_add_test(reduce reduction_test.cc)
