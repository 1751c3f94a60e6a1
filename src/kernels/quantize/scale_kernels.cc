#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_LANES)

#include "kernels/quantize/scale_kernels.h"

#include <utility>

#include "kernels/quantize/lane_searchers.h"
#include "kernels/quantize/scale_choosers.h"
#include "kernels/quantize/tile_extents.h"
#include "kernels/quantize/tile_searchers.h"

namespace numcast::simd {
namespace {

bool PrepareOne(const std::byte* scale, s32 zero_point, const ElementParameters& element,
                Factors& factors) {
  const Vec<float> scales = Splat<float>(FirstLane(Load<float, 1>(scale)));
  const Vec<s32> zero_points = Splat<s32>(zero_point);
  return Prepare(reinterpret_cast<const std::byte*>(&scales),
                 reinterpret_cast<const std::byte*>(&zero_points), 1, element, factors);
}

u32 MaxFinite(const std::byte* in, std::size_t count) {
  Vec<s32> max{};
  for (std::size_t i = 0; i < count; i += kFloatLanes) {
    const Vec<s32> magnitude = As<s32>(Abs(Load<float>(in, i)));
    max = Max(max, magnitude < s32{F32::kInfinity} ? magnitude : Vec<s32>{});
  }
  return static_cast<u32>(FirstLane(MaxOfFirst(&max, 1)));
}

template <ValueLanes kValues, ExtentKind kExtent>
constexpr void AddScans(internal::ScaleKernels& kernels) {
  if constexpr (kIsWide<kValues>) {
    kernels.scan[kExtent][kValues] = ScanWide<kExtent, kValues>;
  } else {
    kernels.scan[kExtent][kValues] = Scan<kExtent, kValues>;
  }
  kernels.scan_columns[kExtent][kValues] = ScanColumns<kExtent, kValues>;
}

template <ElementKind kKind>
constexpr internal::SearchKernels kSearch = {SearchShortTiles<kKind>, SearchColumns<kKind>,
                                             SearchTile<kKind>};

template <std::size_t... kValues>
constexpr internal::ScaleKernels ListKernels(std::index_sequence<kValues...>) {
  using internal::kPowerOfTwo;
  using internal::kSymmetric;
  using internal::kWithZeroPoint;
  internal::ScaleKernels kernels = {
      {},
      {},
      {{Choose<kPowerOfTwo, false>, Choose<kSymmetric, false>, Choose<kWithZeroPoint, false>,
        Choose<internal::kWithOffset, false>},
       {Choose<kPowerOfTwo, true>, Choose<kSymmetric, true>, Choose<kWithZeroPoint, true>}},
      {kSearch<internal::kIntegers>, kSearch<internal::kFloats>, kSearch<internal::kCodebook>},
      Prepare,
      PrepareOne,
      MaxFinite};
  (AddScans<ValueLanes{kValues}, kMagnitude>(kernels), ...);
  (AddScans<ValueLanes{kValues}, kRange>(kernels), ...);
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const ScaleKernels& ScaleKernels::For<simd::kIsa>() {
  static constexpr ScaleKernels kKernels =
      simd::ListKernels(std::make_index_sequence<kValueLanes>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
