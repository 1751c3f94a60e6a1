target_sources(numcast PRIVATE cast/cast.cc cast/format_cast.cc)
if(NUMCAST_HAS_elementwise)
  target_sources(numcast PRIVATE
    elementwise/arithmetic.cc
    elementwise/bitwise.cc
    elementwise/check.cc
    elementwise/reduce_precision.cc
    elementwise/relational.cc
    elementwise/run.cc
    elementwise/scalar_arithmetic.cc
    reduce/folds.cc
    reduce/reduction.cc)
endif()
if(NUMCAST_HAS_loss)
  target_sources(numcast PRIVATE
    loss/loss.cc
    loss/measure.cc
    loss/quantized_sides.cc
    loss/screen.cc
    loss/squares.cc
    loss/target_range.cc)
endif()
if(NUMCAST_HAS_quantize)
  target_sources(numcast PRIVATE
    quantize/call.cc
    quantize/codec_path.cc
    quantize/decode.cc
    quantize/decoder.cc
    quantize/encode.cc
    quantize/encoder.cc
    quantize/find_scales.cc
    quantize/formats.cc
    quantize/fused_path.cc
    quantize/general_path.cc
    quantize/ggml_blocks.cc
    quantize/linear_quantization.cc
    quantize/plan.cc
    quantize/quantize.cc
    quantize/readers.cc
    quantize/scalar_path.cc
    quantize/scheme_checks.cc
    quantize/staging.cc
    quantize/statistics.cc
    quantize/store_scales.cc
    quantize/weighted_codec_path.cc)
endif()
if(NUMCAST_HAS_tensor)
  target_sources(numcast PRIVATE
    tensor/gather.cc
    tensor/layout.cc
    tensor/loop_nest.cc
    tensor/special_casts.cc
    tensor/strided_cast.cc
    tensor/tensor_cast.cc)
endif()
