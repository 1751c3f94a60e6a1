numcast_add_test(interop framework_test.cc numpy_test.cc)
target_compile_definitions(interop_test PRIVATE
  NUMCAST_INTEROP_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
