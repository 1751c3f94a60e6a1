numcast_add_test(cast cast_api_test.cc cast_values_test.cc formats_test.cc rows_test.cc
  stochastic_test.cc)

add_executable(f32_sweep f32_sweep.cc)
numcast_enable_warnings(f32_sweep)
target_link_libraries(f32_sweep PRIVATE numcast_test_support)
