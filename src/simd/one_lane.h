// The vector layer for the scalar back end: one lane, in standard C++, so that a kernel's loop is a
// plain one that a compiler can vectorize by itself. The other headers of this folder say what each
// name does.
//
// Here a comparison gives a bool and not a mask. So a kernel that is built both ways only selects
// with a comparison, combines it with `&`, `|` and `!`, or passes it to AnyBitSet.
#ifndef NUMCAST_SIMD_ONE_LANE_H_
#define NUMCAST_SIMD_ONE_LANE_H_

#include <cmath>
#include <cstring>

#include "simd/lane_types.h"

#define NUMCAST_INLINE_LAMBDA
#define NUMCAST_OWN_FRAME

#if defined(__clang__)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#endif

namespace numcast::simd {
namespace {

inline constexpr Isa kIsa = Isa::kScalar;
inline constexpr bool kHasFma = false;

template <typename T>
inline constexpr std::size_t kLanes = 1;
template <typename T, std::size_t = 1>
using Vec = T;
template <typename V>
using LaneOf = V;

template <typename T, typename V>
NUMCAST_ALWAYS_INLINE T As(V v) {
  return BitCast<T>(v);
}
template <typename V>
NUMCAST_ALWAYS_INLINE auto AsSigned(V v) {
  return As<Signed<V>>(v);
}
template <typename V>
NUMCAST_ALWAYS_INLINE auto AsUnsigned(V v) {
  return As<Unsigned<V>>(v);
}
template <typename T, typename Value>
NUMCAST_ALWAYS_INLINE T Splat(Value value) {
  return static_cast<T>(value);
}
template <typename V>
NUMCAST_ALWAYS_INLINE V FirstLane(V v) {
  return v;
}

template <typename T, std::size_t = 1>
NUMCAST_ALWAYS_INLINE T Load(const void* base, std::size_t index = 0) {
  T v;
  std::memcpy(&v, static_cast<const char*>(base) + index * sizeof v, sizeof v);
  return v;
}
template <typename V>
NUMCAST_ALWAYS_INLINE void Store(V v, void* base, std::size_t index = 0) {
  std::memcpy(static_cast<char*>(base) + index * sizeof v, &v, sizeof v);
}
template <typename To, typename From>
NUMCAST_ALWAYS_INLINE To LoadWidened(const void* base, std::size_t index = 0) {
  return Load<From>(base, index);  // NOLINT(*-signed-char-misuse): s8 is a number.
}
template <typename From>
NUMCAST_ALWAYS_INLINE s32 LoadQuarter(const void* base, std::size_t index, std::size_t j) {
  return LoadWidened<s32, From>(base, index + j);
}
template <typename To, typename Make>
NUMCAST_ALWAYS_INLINE To Narrow(const Make& make) {
  return static_cast<To>(make(0));
}
template <std::size_t>
NUMCAST_ALWAYS_INLINE void PrefetchAhead(const std::byte* /*at*/, std::size_t /*distance*/) {}

template <typename V>
NUMCAST_ALWAYS_INLINE V MinOfFloats(V a, V b) {
  return Min(a, b);
}
template <typename V>
NUMCAST_ALWAYS_INLINE V MaxOfFloats(V a, V b) {
  return Max(a, b);
}
template <typename V>
NUMCAST_ALWAYS_INLINE bool IsNumber(V v) {
  return v == v;  // NOLINT(misc-redundant-expression): false for NaN.
}
NUMCAST_ALWAYS_INLINE bool AreNumbers(float a, float b) { return IsNumber(a) && IsNumber(b); }
template <typename V>
NUMCAST_ALWAYS_INLINE V Fma(V a, V b, V c) {
  return std::fma(a, b, c);
}

NUMCAST_ALWAYS_INLINE float HiddenOne() { return 1; }

NUMCAST_ALWAYS_INLINE float IntegerToFloat(s32 v) { return static_cast<float>(v); }
NUMCAST_ALWAYS_INLINE s32 TruncateToS32(float v) { return static_cast<s32>(v); }

// These are for magnitudes below 2^22. A larger one gives anything.
inline constexpr float kLastPlaceIsOne = 0x1.8p23f;
NUMCAST_ALWAYS_INLINE float NearestWhole(float v) {
  return (v + kLastPlaceIsOne) - kLastPlaceIsOne;
}
NUMCAST_ALWAYS_INLINE float OffNearestWhole(float v) { return v - NearestWhole(v); }
NUMCAST_ALWAYS_INLINE s32 NearestS32(float v) {
  return AsSigned(As<u32>(v + kLastPlaceIsOne) - As<u32>(kLastPlaceIsOne));
}
NUMCAST_ALWAYS_INLINE s32 RoundToS32AtMost(float v, float max) {
  return NearestS32(IsNumber(v) ? Min(v, max) : 0);
}
NUMCAST_ALWAYS_INLINE s32 RoundClamped(float v, float min, float max) {
  return RoundToS32AtMost(Max(min, v), max);
}

template <typename V>
NUMCAST_ALWAYS_INLINE bool AnyBitSet(V v) {
  return v != V{};
}
template <typename Make>
NUMCAST_ALWAYS_INLINE auto MaxOfEach(const Make& make) {
  return make(0);
}
NUMCAST_ALWAYS_INLINE float SumOfEach(const float* rows) { return *rows; }
NUMCAST_ALWAYS_INLINE void TransposeSquare(float (&)[1]) {}

class SixteenFloats {
 public:
  static constexpr bool kInRegisters = false;

  explicit SixteenFloats(const float* entries) : entries_(entries) {}
  float operator()(s32 index) const { return entries_[index & 15]; }

 private:
  const float* entries_;
};

using Doubles = double;
template <typename Function, typename... Operands>
NUMCAST_ALWAYS_INLINE double Each(const Function& function, Operands... operands) {
  return function(operands...);
}
template <typename Function>
NUMCAST_ALWAYS_INLINE double Fold(const Function& /*combine*/, double v) {
  return v;
}
NUMCAST_ALWAYS_INLINE double Widened(float v) { return v; }
NUMCAST_ALWAYS_INLINE float Narrowed(double v) { return static_cast<float>(v); }
NUMCAST_ALWAYS_INLINE double LoadDoubles(const void* base, std::size_t index) {
  return Load<double>(base, index);
}
NUMCAST_ALWAYS_INLINE void StoreDoubles(double v, void* base, std::size_t index) {
  Store(v, base, index);
}
NUMCAST_ALWAYS_INLINE double LoadS32AsDoubles(const void* base, std::size_t index) {
  return Load<s32>(base, index);
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_ONE_LANE_H_
