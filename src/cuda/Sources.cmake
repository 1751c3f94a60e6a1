# The tests compile these for the CPU too.
set(NUMCAST_CUDA_SOURCES cast.cu checks.cc divide.cu encode_bf16.cu encode_f16.cu encode_f32.cu
  general_quantize.cu hot_casts.cu hot_dequantize.cu hot_quantize.cu largest.cu patch.cu popcount.cu
  quantize.cu)
list(TRANSFORM NUMCAST_CUDA_SOURCES PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
