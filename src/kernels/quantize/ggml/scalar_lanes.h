// The lanes of the scalar back end. It has one, and does not use the float unit.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_SCALAR_LANES_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_SCALAR_LANES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/relational.h"
#include "numcast/scalar/value.h"
#include "platform/isa.h"

// Speed comes from the arithmetic here, so nothing is forced inline or unrolled.
#define NUMCAST_LANES inline
#define NUMCAST_LANES_LAMBDA
#define NUMCAST_LANES_OWN_FRAME
#define NUMCAST_LANES_UNROLL(count)

namespace numcast::internal::ggml {
namespace {

inline constexpr Isa kIsa = Isa::kScalar;
inline constexpr std::size_t kLaneCount = 1;

using Ints = std::int32_t;
using Bytes = int;  // From -128 to 255.

class Floats {
 public:
  Floats() = default;
  Floats(float value) : bits_(BitCast<Ints>(value)) {}
  float value() const { return BitCast<float>(bits_); }

  friend Floats operator+(Floats a, Floats b) { return Add(a.value(), b.value()); }
  friend Floats operator-(Floats a, Floats b) { return Subtract(a.value(), b.value()); }
  friend Floats operator*(Floats a, Floats b) { return Multiply(a.value(), b.value()); }
  friend Floats operator/(Floats a, Floats b) { return Divide(a.value(), b.value()); }
  friend bool operator==(Floats a, Floats b) { return IsEqual(a.value(), b.value()); }
  friend bool operator<(Floats a, Floats b) { return IsLess(a.value(), b.value()); }
  friend bool operator>(Floats a, Floats b) { return b < a; }
  friend bool operator>=(Floats a, Floats b) { return IsLessEqual(b.value(), a.value()); }

 private:
  Ints bits_;
};

inline Ints IntsOf(std::int32_t value) { return value; }
inline Floats FloatsOf(float value) { return value; }
inline Bytes BytesOf(int value) { return value; }
inline Ints BitsOf(Floats v) { return BitCast<Ints>(v.value()); }
inline Floats WithBits(Ints bits) { return BitCast<float>(bits); }
inline std::int32_t FirstLane(Ints v) { return v; }

// The index counts lanes.
inline Ints LoadInts(const void* base, std::size_t index) {
  Ints v;
  std::memcpy(&v, static_cast<const char*>(base) + index * sizeof v, sizeof v);
  return v;
}
inline void StoreInts(Ints v, void* base, std::size_t index) {
  std::memcpy(static_cast<char*>(base) + index * sizeof v, &v, sizeof v);
}

// Asks for the kBytes that lie `distance` bytes after `at`, unless that is 0.
template <std::size_t kBytes>
void PrefetchAhead(const std::byte* /*at*/, std::size_t /*distance*/) {}

// For floats, b if either is NaN or they are equal.
template <typename T>
T Min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
T Max(T a, T b) {
  return a > b ? a : b;
}
inline Ints MaxUnsigned(Ints a, Ints b) {
  return static_cast<std::uint32_t>(a) > static_cast<std::uint32_t>(b) ? a : b;
}
// For lanes that are not NaN. The lower bound is negative or +0.
inline Floats AtMost(Floats v, float bound) { return Min(v, Floats(bound)); }
inline Floats AtLeast(Floats v, float bound) { return Max(v, Floats(bound)); }

inline bool Any(bool holds) { return holds; }
inline int OneIf(bool holds) { return holds ? 1 : 0; }

inline Floats SquareRoot(Floats v) { return Sqrt(v.value()); }
inline Floats ToFloats(Ints v) { return Convert<float>(v); }
// These four are for results that fit.
inline Ints Nearest(Floats v) { return Convert<Ints>(v.value(), Rounding::kNearestEven); }
inline Ints NearestAway(Floats v) { return Convert<Ints>(v.value(), Rounding::kNearestAway); }
inline Ints Floor(Floats v) { return Convert<Ints>(v.value(), Rounding::kDown); }
inline Ints Truncated(Floats v) { return Convert<Ints>(v.value(), Rounding::kTowardZero); }
// For magnitudes below 2^22. A zero may have either sign.
inline Floats NearestWhole(Floats v) { return ToFloats(Nearest(v)); }

// The f16 codes of lanes that are not NaN, and a finite f16 in every lane.
inline void StoreHalves(Floats v, std::uint16_t* codes) {
  *codes = static_cast<std::uint16_t>(ToBits(Convert<Float16>(v.value())));
}
inline Floats FromHalf(std::uint16_t code) { return Convert<float>(FromBits<Float16>(code)); }

// Lane i of the result combines all lanes of rows[i], in any order.
template <typename Combine>
Ints CombineEach(const Ints* rows, const Combine&) {
  return rows[0];
}
// Swaps lane j of rows[i] with lane i of rows[j].
inline void Transpose(Ints (&)[kLaneCount]) {}

inline constexpr std::size_t kCodeCount = 32;
inline constexpr std::size_t kCodeParts = kCodeCount;
struct Codes {
  Bytes parts[kCodeParts];
};

// Bits `from` to `from + width - 1` of each byte, moved to bit `to`. The other bits are 0.
inline Bytes MoveBits(Bytes v, int from, int width, int to) {
  return ((v & 0xff) >> from & ((1 << width) - 1)) << to;
}

// make(i) gives the elements from i on. They are held to the range of s8.
template <typename Make>
Codes Narrow(const Make& make) {
  Codes codes;
  for (std::size_t i = 0; i < kCodeCount; ++i) codes.parts[i] = std::clamp<int>(make(i), -128, 127);
  return codes;
}
// The elements from i on, as signed numbers.
inline Ints Widen(const Codes& codes, std::size_t i) {
  return static_cast<std::int8_t>(codes.parts[i]);
}

inline Codes LoadCodes(const std::byte* in) {
  Codes codes;
  for (std::size_t i = 0; i < kCodeCount; ++i) codes.parts[i] = static_cast<int>(in[i]);
  return codes;
}
inline void StoreCodes(const Codes& codes, std::byte* out) {
  for (std::size_t i = 0; i < kCodeCount; ++i) out[i] = static_cast<std::byte>(codes.parts[i]);
}

// The low four bits of the elements, in 16 bytes. Each kRun bytes, 8 or 16, have kRun elements in
// their low halves and the next kRun in their high ones.
template <std::size_t kRun>
Codes LoadNibbles(const std::byte* in) {
  Codes codes;
  for (std::size_t i = 0; i < kCodeCount / 2; ++i) {
    Bytes* const low = &codes.parts[2 * i - i % kRun];
    low[0] = static_cast<int>(in[i]) & 15;
    low[kRun] = static_cast<int>(in[i]) >> 4;
  }
  return codes;
}
template <std::size_t kRun>
void StoreNibbles(const Codes& codes, std::byte* out) {
  for (std::size_t i = 0; i < kCodeCount / 2; ++i) {
    const Bytes* const low = &codes.parts[2 * i - i % kRun];
    out[i] = static_cast<std::byte>((low[0] & 15) | (low[kRun] & 15) << 4);
  }
}

// Bit 4 of the elements, in 4 bytes, the first in the lowest bit.
inline Codes LoadFifthBits(const std::byte* in) {
  Codes codes;
  for (std::size_t i = 0; i < kCodeCount; ++i) {
    codes.parts[i] = (static_cast<int>(in[i / 8]) >> i % 8 & 1) << 4;
  }
  return codes;
}
inline void StoreFifthBits(const Codes& codes, std::byte* out) {
  std::memset(out, 0, kCodeCount / 8);
  for (std::size_t i = 0; i < kCodeCount; ++i) {
    out[i / 8] |= static_cast<std::byte>((codes.parts[i] >> 4 & 1) << i % 8);
  }
}

inline Bytes LookUp(const std::int8_t (&table)[16], Bytes index) { return table[index]; }

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_SCALAR_LANES_H_
