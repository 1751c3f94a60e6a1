numcast_add_test(quantize block_test.cc linear_test.cc)
