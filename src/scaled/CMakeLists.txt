target_sources(numcast PRIVATE
  block_scaled.cc blocks_scalar.cc blocks_vector.cc ggml_blocks.cc scalar_values.cc)
