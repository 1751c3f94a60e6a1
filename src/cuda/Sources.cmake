# The tests compile these for the CPU too.
set(NUMCAST_CUDA_SOURCES cast.cu checks.cc divide.cu general_quantize.cu hot_dequantize.cu
  hot_quantize.cu largest.cu popcount.cu quantize.cc)
list(TRANSFORM NUMCAST_CUDA_SOURCES PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
