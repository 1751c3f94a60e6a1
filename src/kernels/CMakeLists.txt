numcast_add_kernels(
  arithmetic/arithmetic_kernels.cc
  arithmetic/precision_kernels.cc
  bits/bitwise_kernels.cc
  cast/float_kernels.cc
  cast/general_kernels.cc
  cast/layout_kernels.cc
  loss/loss_kernels.cc
  quantize/decode_kernels.cc
  quantize/encode_kernels.cc
  quantize/scale_kernels.cc
  quantize/ggml/codecs.cc
  reduce/reduction_kernels.cc
  relational/relational_kernels.cc
  tensor/patch_kernels.cc)
numcast_add_kernels(VBMI bits/count_kernels.cc cast/lookup_kernels.cc)
target_sources(numcast PRIVATE quantize/ggml/codecs.cc quantize/ggml/find_codec.cc)
