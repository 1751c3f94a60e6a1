add_library(numcast_scheme_reference STATIC scheme_reference.cc)
numcast_configure_test_program(numcast_scheme_reference)

numcast_add_test(quantize block_test.cc linear_test.cc)
numcast_add_test(schemes geometry_test.cc importance_test.cc scheme_api_test.cc schemes_test.cc
  short_quotients_test.cc)
target_link_libraries(schemes_test PRIVATE numcast_scheme_reference)
numcast_add_test(ggml ggml/codecs_test.cc ggml/reference.cc)
numcast_add_test(grids ggml/grids_test.cc)
