numcast_add_test(c_api boundary_test.cc formats_test.cc functions_test.cc)
target_compile_definitions(c_api_test PRIVATE
  NUMCAST_C_HEADER="${PROJECT_SOURCE_DIR}/include/numcast/c_api.h")
