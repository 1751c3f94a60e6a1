numcast_add_test(tensor tensor_test.cc)
