target_sources(numcast PRIVATE
  cast/cast.cc
  elementwise/arithmetic.cc
  elementwise/bitwise.cc
  elementwise/check.cc
  elementwise/relational.cc
  elementwise/run.cc
  elementwise/scalar_arithmetic.cc
  quantize/block_scaled.cc
  quantize/blocks_scalar.cc
  quantize/blocks_vector.cc
  quantize/ggml_blocks.cc
  quantize/linear_quantization.cc
  quantize/linear_scalar.cc
  quantize/linear_vector.cc
  quantize/scalar_values.cc
  reduce/folds.cc
  reduce/reduction.cc
  tensor/layout.cc
  tensor/loop_nest.cc
  tensor/gather.cc
  tensor/tensor_cast.cc)
target_link_libraries(numcast PRIVATE absl::inlined_vector)
