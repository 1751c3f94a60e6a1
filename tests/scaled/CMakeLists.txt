numcast_add_test(scaled block_test.cc linear_test.cc)
