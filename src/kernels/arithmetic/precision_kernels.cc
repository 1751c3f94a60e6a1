#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/arithmetic/precision_kernels.h"

#include "kernels/loop.h"
#include "numcast/scalar/reduce_precision.h"

namespace numcast::simd {
namespace {

// Magnitudes are compared as signed integers, which x86 does best. Only the magnitude of a NaN can
// carry into the sign bit when it is rounded.
template <typename Lane>
void Reduce(const std::byte* in, const std::byte*, const std::byte*, std::byte* out,
            std::size_t count, const void* opaque) {
  const auto& rule = *static_cast<const internal::PrecisionRule*>(opaque);
  const u64 last_place = u64{1} << rule.dropped_bits;
  const Vec<Lane> under_half = Splat<Lane>((last_place - 1) / 2);
  const Vec<Lane> odd_bit = Splat<Lane>(last_place & ~u64{1});
  const Vec<Lane> kept_bits = Splat<Lane>(0 - last_place);
  const Vec<Lane> magnitude_mask = Splat<Lane>(rule.magnitude_mask);
  const Vec<Lane> infinity = Splat<Lane>(rule.infinity);
  const Vec<Lane> nan_bits = Splat<Lane>(rule.keeps_nan ? ~u64{0} : rule.infinity);
  const auto least = AsSigned(Splat<Lane>(rule.least));
  const auto greatest = AsSigned(Splat<Lane>(rule.greatest));
  ForEachStep<sizeof(Lane), sizeof(Lane), kLanes<Lane>>(
      {in, out, count}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const Vec<Lane> codes = Load<Lane>(in, i);
        const Vec<Lane> magnitude = codes & magnitude_mask;
        // The mask is -1 where the last kept bit is odd, which sends the ties of those lanes up.
        const auto is_odd = (codes & odd_bit) != 0;
        const Vec<Lane> rounded = (magnitude + under_half - As<Lane>(is_odd)) & kept_bits;
        const Vec<Lane> flushed = AsSigned(rounded) < least ? Vec<Lane>{} : rounded;
        const Vec<Lane> number = AsSigned(rounded) > greatest ? infinity : flushed;
        Store(AsSigned(magnitude) > AsSigned(infinity) ? codes & nan_bits
                                                       : (codes ^ magnitude) | number,
              out, i);
      });
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const PrecisionKernels& PrecisionKernels::For<simd::kIsa>() {
  static constexpr PrecisionKernels kKernels = {{simd::Reduce<simd::u8>, simd::Reduce<simd::u16>,
                                                 simd::Reduce<simd::u32>, simd::Reduce<simd::u64>}};
  return kKernels;
}

}  // namespace numcast::internal

#endif
