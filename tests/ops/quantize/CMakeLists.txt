numcast_add_test(quantize block_test.cc linear_test.cc)
numcast_add_test(schemes scheme_api_test.cc scheme_reference.cc schemes_test.cc)
numcast_add_test(ggml ggml/codecs_test.cc ggml/reference.cc)
