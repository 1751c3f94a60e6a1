target_sources(numcast PRIVATE layout.cc loop_nest.cc staging.cc tensor_cast.cc)
target_link_libraries(numcast PRIVATE absl::inlined_vector)
