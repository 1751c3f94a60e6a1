include(${PROJECT_SOURCE_DIR}/cmake/Dlpack.cmake)

numcast_add_test(interop dlpack_test.cc framework_test.cc numpy_test.cc)
target_link_libraries(interop_test PRIVATE dlpack::dlpack)
target_compile_definitions(interop_test PRIVATE
  NUMCAST_INTEROP_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
