numcast_add_test(quantize block_test.cc linear_test.cc)
numcast_add_test(ggml ggml/codecs_test.cc ggml/reference.cc)
