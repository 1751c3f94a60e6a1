#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/relational/relational_kernels.h"

#include "kernels/loop.h"
#include "simd/bits.h"
#include "simd/convert.h"

namespace numcast::simd {
namespace {

using internal::CompareParameters;
using internal::Relation;
using internal::RelationalKernels;

// test(i) gives the mask of the vector that starts at element i. `in` is prefetched.
template <typename Lane, typename Test>
NUMCAST_ALWAYS_INLINE void WriteTruths(const Test& test, internal::Truth truth, const std::byte* in,
                                       std::byte* out, std::size_t count) {
  const Vec<u8> yes = Splat<u8>(truth.yes);
  const Vec<u8> no = Splat<u8>(truth.no);
  ForEachStep<sizeof(Lane), 1, kLanes<u8>>(
      {in, out, count}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        if constexpr (sizeof(Lane) == 1) {
          Store(test(i) ? yes : no, out, i);
        } else {
          const Vec<u8> mask = NarrowSmall([&](std::size_t vector) NUMCAST_INLINE_LAMBDA {
            return test(i + vector * kLanes<Lane>);
          });
          Store((mask & (yes ^ no)) ^ no, out, i);
        }
      });
}

template <typename Lane>
class RangeTest {
 public:
  // Both sides are offset by half the lane's range, since x86 compares signed lanes best.
  NUMCAST_ALWAYS_INLINE explicit RangeTest(const internal::CodeRange& range)
      : mask_(Splat<Lane>(range.mask)),
        offset_(Splat<Lane>(kHalf - range.first)),
        last_(Splat<Lane>(kHalf + range.span)) {}

  NUMCAST_ALWAYS_INLINE auto Excludes(Vec<Lane> codes) const {
    return AsSigned((codes & mask_) + offset_) > AsSigned(last_);
  }

 private:
  static constexpr u64 kHalf = u64{1} << (kWidth<Lane> - 1);

  Vec<Lane> mask_, offset_, last_;
};

template <Relation kRelation, typename V>
NUMCAST_ALWAYS_INLINE auto Holds(V a, V b) {
  if constexpr (kRelation == internal::kLess) return a < b;
  if constexpr (kRelation == internal::kEqual) return a == b;
  if constexpr (kRelation == internal::kLessEqual) return a <= b;
  if constexpr (kRelation == internal::kLessGreater) return (a < b) | (a > b);
  if constexpr (kRelation == internal::kOrdered) return IsNumber(a) & IsNumber(b);
}

enum class Kind { kInteger, kNarrowInteger, kFloat };

// The float unit compares f32 and f64. Other values become signed integers of the same order.
template <typename Lane, Kind kKind, Relation kRelation>
void Compare(const std::byte* first, const std::byte* second, const std::byte*, std::byte* out,
             std::size_t count, const void* opaque) {
  constexpr bool kFloats = kKind == Kind::kFloat;
  const auto& parameters = *static_cast<const CompareParameters*>(opaque);
  const std::byte* a = parameters.swaps ? second : first;
  const std::byte* b = parameters.swaps ? first : second;
  const Vec<Lane> mask = Splat<Lane>(kKind == Kind::kInteger ? ~u64{0} : parameters.mask);
  const Vec<Lane> sign = Splat<Lane>(parameters.sign_bit);
  const Vec<u8> ceiling = Splat<u8>(parameters.ceiling);
  constexpr u64 kTopBit = u64{1} << (kWidth<Lane> - 1);
  const Vec<Lane> flip =
      Splat<Lane>(kFloats && parameters.sign_bit != 0 ? 0 : parameters.sign_bit ^ kTopBit);
  const RangeTest<Lane> nans(parameters.nans);
  const auto rank = [&](Vec<Lane> codes) NUMCAST_INLINE_LAMBDA {
    Vec<Lane> bits = codes & mask;
    if constexpr (kKind == Kind::kNarrowInteger) bits = Min(bits, ceiling);
    if constexpr (kFloats) return AsSigned((codes & sign) == 0 ? bits ^ flip : -bits);
    return AsSigned(kRelation == internal::kEqual ? bits : bits ^ flip);
  };
  const auto test = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    if constexpr (kFloats && sizeof(Lane) >= 4) {
      using Float = std::conditional_t<sizeof(Lane) == 4, float, double>;
      return Holds<kRelation>(Load<Float>(a, i), Load<Float>(b, i));
    } else {
      const Vec<Lane> x = Load<Lane>(a, i);
      const Vec<Lane> y = Load<Lane>(b, i);
      const auto holds = Holds<kRelation>(rank(x), rank(y));
      if constexpr (kFloats) return holds & nans.Excludes(x) & nans.Excludes(y);
      return holds;
    }
  };
  WriteTruths<Lane>(test, parameters.truth, first, out, count);
}

template <typename Lane>
void Classify(const std::byte* in, const std::byte*, const std::byte*, std::byte* out,
              std::size_t count, const void* opaque) {
  const auto& parameters = *static_cast<const internal::ClassParameters*>(opaque);
  const RangeTest<Lane> range(parameters.range);
  WriteTruths<Lane>([&](std::size_t i)
                        NUMCAST_INLINE_LAMBDA { return range.Excludes(Load<Lane>(in, i)); },
                    {parameters.truth.no, parameters.truth.yes}, in, out, count);
}

template <typename Lane, typename Condition>
void Select(const std::byte* if_false, const std::byte* if_true, const std::byte* conditions,
            std::byte* out, std::size_t count, const void* opaque) {
  const auto& parameters = *static_cast<const internal::SelectParameters*>(opaque);
  const Vec<Lane> true_bits = Splat<Lane>(parameters.true_bits);
  const Vec<u8> mask = Splat<u8>(parameters.bytes.mask);
  const Vec<u8> ceiling = Splat<u8>(parameters.bytes.ceiling);
  for (std::size_t i = 0; i < count; i += kLanes<Lane>) {
    const Vec<Lane> no = Load<Lane>(if_false, i);
    const Vec<Lane> yes = Load<Lane>(if_true, i);
    Vec<Lane> chosen = (LoadWidened<Lane, Condition>(conditions, i) & true_bits) == 0 ? no : yes;
    if constexpr (sizeof(Lane) == 1) chosen = Min(chosen & mask, ceiling);
    Store(chosen, out, i);
  }
}

template <typename Lane, Relation... kRelations>
constexpr void AddWidth(RelationalKernels& kernels) {
  constexpr int kIndex = internal::Log2Width(sizeof(Lane));
  kernels.integers[kIndex][internal::kLess] = Compare<Lane, Kind::kInteger, internal::kLess>;
  kernels.integers[kIndex][internal::kEqual] = Compare<Lane, Kind::kInteger, internal::kEqual>;
  ((kernels.floats[kIndex][kRelations] = Compare<Lane, Kind::kFloat, kRelations>), ...);
  kernels.classify[kIndex] = Classify<Lane>;
  kernels.select[kIndex][0] = Select<Lane, u8>;
  kernels.select[kIndex][1] = Select<Lane, Lane>;
}

template <typename... Lanes>
constexpr RelationalKernels MakeKernels() {
  RelationalKernels kernels{};
  (AddWidth<Lanes, internal::kLess, internal::kEqual, internal::kLessEqual, internal::kLessGreater,
            internal::kOrdered>(kernels),
   ...);
  kernels.narrow_integers[internal::kLess] = Compare<u8, Kind::kNarrowInteger, internal::kLess>;
  kernels.narrow_integers[internal::kEqual] = Compare<u8, Kind::kNarrowInteger, internal::kEqual>;
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const RelationalKernels& RelationalKernels::For<simd::kIsa>() {
  static constexpr RelationalKernels kKernels =
      simd::MakeKernels<simd::u8, simd::u16, simd::u32, simd::u64>();
  return kKernels;
}

}  // namespace numcast::internal

#endif
