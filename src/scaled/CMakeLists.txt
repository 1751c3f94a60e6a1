target_sources(numcast PRIVATE
  block_scaled.cc blocks_scalar.cc blocks_vector.cc ggml_blocks.cc
  linear_quantization.cc linear_scalar.cc linear_vector.cc scalar_values.cc)
