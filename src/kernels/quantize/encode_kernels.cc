#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_LANES)

#include "kernels/quantize/encode_kernels.h"

#include <utility>

#include "kernels/quantize/general_encoders.h"
#include "kernels/quantize/stepwise_encoders.h"
#if defined(NUMCAST_SIMD)
#include "kernels/quantize/fp4_thresholds.h"
#include "kernels/quantize/fused_encoders.h"
#include "kernels/quantize/mx_encoders.h"
#include "kernels/quantize/short_quotient_encoders.h"
#endif

namespace numcast::simd {
namespace {

#if defined(NUMCAST_SIMD)

template <ValueLanes kValues, std::size_t... kRow>
constexpr void ListEncoders(internal::EncodeKernels& kernels, std::index_sequence<kRow...>) {
  using internal::kFusedFloats;
  kernels.integers[kValues][0][0] = EncodeIntegers<kValues, false>;
  kernels.integers[kValues][0][1] = EncodeIntegers<kValues, true>;
  kernels.integers[kValues][1][0] = EncodeIntegersByReciprocal<kValues, false>;
  kernels.integers[kValues][1][1] = EncodeIntegersByReciprocal<kValues, true>;
  ((kernels.floats[kValues][kRow][0] =
        EncodeFloats<kValues, kFusedFloats[kRow].bits, kFusedFloats[kRow].mantissa_bits, false>,
    kernels.floats[kValues][kRow][1] =
        EncodeFloats<kValues, kFusedFloats[kRow].bits, kFusedFloats[kRow].mantissa_bits, true>),
   ...);
  kernels.integer_columns[kValues][0] = EncodeIntegers<kValues, false, true>;
  kernels.integer_columns[kValues][1] = EncodeIntegersByReciprocal<kValues, false, true>;
  ((kernels.float_columns[kValues][kRow] =
        EncodeFloats<kValues, kFusedFloats[kRow].bits, kFusedFloats[kRow].mantissa_bits, true,
                     true>),
   ...);
  kernels.integer_tile[kValues][0] = QuantizeIntegerTile<kValues, false>;
  kernels.integer_tile[kValues][1] = QuantizeIntegerTile<kValues, true>;
  kernels.codebook[kValues] = EncodeCodebook<kValues>;
  kernels.scan_mx[kValues] = ScanMx<kValues>;
  if constexpr (kValues != kF32Values && kHasFma) {
    kernels.short_quotients[kValues][internal::kIntegers] = EncodeShortIntegers<kValues>;
    kernels.short_quotients[kValues][internal::kFloats] = EncodeShortFloats<kValues>;
  }
}

template <std::size_t... kRow>
constexpr void ListFusedKernels(internal::EncodeKernels& kernels, std::index_sequence<kRow...>) {
  using internal::kMxFloats;
  constexpr auto kFusedRows = std::make_index_sequence<std::size(internal::kFusedFloats)>();
  ListEncoders<kF32Values>(kernels, kFusedRows);
  ListEncoders<kBF16Values>(kernels, kFusedRows);
  ListEncoders<kF16Values>(kernels, kFusedRows);
  ((kernels
        .encode_mx[kRow] = {EncodeMx<kMxFloats[kRow].bits, kMxFloats[kRow].mantissa_bits, false>,
                            EncodeMx<kMxFloats[kRow].bits, kMxFloats[kRow].mantissa_bits, true>}),
   ...);
  kernels.scan_mx[kF64Values] = ScanMx<kF64Values>;
  kernels.scan_mx[kS32Values] = ScanMx<kS32Values>;
  if constexpr (kHasByteTables) kernels.fp4_from_bf16 = EncodeFp4FromBF16;
}

#endif

template <std::size_t... kValues>
constexpr internal::EncodeKernels ListKernels(std::index_sequence<kValues...>) {
  using internal::kFloats;
  using internal::kIntegers;
  internal::EncodeKernels kernels = {};
  kernels.batch = kLanes<u8> < internal::kLeastSpan ? internal::kLeastSpan : kLanes<u8>;
#if defined(NUMCAST_SIMD)
  ListFusedKernels(kernels, std::make_index_sequence<std::size(internal::kMxFloats)>());
#endif
  ((kernels.divide[kValues] = Divide<ValueLanes{kValues}>), ...);
  kernels.round[kIntegers][kToNearest] = RoundQuotients<kIntegers, kToNearest>;
  kernels.round[kIntegers][kByRule] = RoundQuotients<kIntegers, kByRule>;
  kernels.round[kIntegers][kRandom] = RoundQuotients<kIntegers, kRandom>;
  kernels.round[kFloats][kToNearest] = RoundQuotients<kFloats, kToNearest>;
  kernels.round[kFloats][kByRule] = RoundQuotients<kFloats, kByRule>;
  kernels.round[kFloats][kRandom] = RoundQuotients<kFloats, kRandom>;
  kernels.round[internal::kCodebook][kToNearest] = FindCodebookEntries;
  kernels.quotients_in_f32 = Quotients<float>;
  kernels.quotients_in_f64 = Quotients<double>;
  kernels.finish_integers = FinishIntegers;
  kernels.round_and_finish = RoundAndFinish;
  kernels.divide_and_finish = DivideAndFinish;
  kernels.find_entries = FindAllEntries;
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const EncodeKernels& EncodeKernels::For<simd::kIsa>() {
  static constexpr EncodeKernels kKernels =
      simd::ListKernels(std::make_index_sequence<kValueLanes>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
