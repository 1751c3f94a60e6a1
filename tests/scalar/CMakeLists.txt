numcast_add_test(scalar scalar_test.cc)
target_link_libraries(scalar_test PRIVATE absl::hash)
