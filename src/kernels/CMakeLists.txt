numcast_add_kernels(cast/float_kernels.cc cast/general_kernels.cc cast/layout_kernels.cc)
numcast_add_kernels(cast/format_kernels.cc)
numcast_add_kernels(VBMI cast/lookup_kernels.cc)
target_sources(numcast PRIVATE cast/plain_kernels.cc)
if(NUMCAST_HAS_elementwise)
  numcast_add_kernels(
    arithmetic/arithmetic_kernels.cc
    arithmetic/precision_kernels.cc
    bits/bitwise_kernels.cc
    reduce/reduction_kernels.cc
    relational/relational_kernels.cc)
  numcast_add_kernels(VBMI bits/count_kernels.cc)
endif()
if(NUMCAST_HAS_loss)
  numcast_add_kernels(loss/loss_kernels.cc)
endif()
if(NUMCAST_HAS_quantize)
  # These are also built with one lane, for the scalar back end.
  set(lane_kernels
    quantize/decode_kernels.cc
    quantize/encode_kernels.cc
    quantize/scale_kernels.cc
    quantize/ggml/codecs.cc)
  numcast_add_kernels(${lane_kernels})
  target_sources(numcast PRIVATE ${lane_kernels} quantize/ggml/reference_codecs.cc
    quantize/ggml/grids/neighbours.cc
    quantize/ggml/grids/search.cc
    quantize/ggml/grids/unpack.cc)
endif()
if(NUMCAST_HAS_tensor OR NUMCAST_HAS_quantize)
  numcast_add_kernels(tensor/patch_kernels.cc)
endif()
