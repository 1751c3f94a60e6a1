// The one lane of the scalar and of the reference back end.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_SCALAR_LANES_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_SCALAR_LANES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "numcast/scalar/convert.h"
#include "numcast/scalar/value.h"
#if defined(NUMCAST_INTEGER_LANES)
#include "kernels/quantize/ggml/integer_floats.h"
#else
#include "kernels/quantize/ggml/plain_floats.h"
#endif

#define NUMCAST_LANES_LAMBDA
#define NUMCAST_LANES_OWN_FRAME
#define NUMCAST_LANES_UNROLL(count)

namespace numcast::internal::ggml {
namespace {

inline constexpr std::size_t kLaneCount = 1;

using Bytes = int;  // From -128 to 255.

inline Ints IntsOf(std::int32_t value) { return value; }
inline Floats FloatsOf(float value) { return value; }
inline Bytes BytesOf(int value) { return value; }
inline Ints BitsOf(Floats v) { return BitCast<Ints>(ValueOf(v)); }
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

// The f16 codes of lanes that are not NaN, and a finite f16 in every lane.
inline void StoreHalves(Floats v, std::uint16_t* codes) {
  *codes = static_cast<std::uint16_t>(ToBits(Convert<Float16>(ValueOf(v))));
}
inline Floats FromHalf(std::uint16_t code) { return Convert<float>(FromBits<Float16>(code)); }

// Lane i of the result combines all lanes of rows[i], in any order. With fewer rows than lanes,
// the other lanes repeat those.
template <std::size_t kRows = kLaneCount, typename Combine>
Ints CombineEach(const Ints* rows, const Combine&) {
  return rows[0];
}
// Swaps lane j of rows[i] with lane i of rows[j].
inline void Transpose(Ints (&)[kLaneCount]) {}

inline constexpr std::size_t kCodeCount = 32;
inline constexpr std::size_t kCodeParts = kCodeCount;
using CodePart = std::int8_t;
struct Codes {
  CodePart parts[kCodeParts];
};

// Bits `from` to `from + width - 1` of each byte, moved to bit `to`. The other bits are 0.
inline Bytes MoveBits(Bytes v, int from, int width, int to) {
  return ((v & 0xff) >> from & ((1 << width) - 1)) << to;
}

// make(i) gives the elements from i on. They are held to the range of s8.
template <typename Make>
NUMCAST_LANES Codes Narrow(const Make& make) {
  Ints wide[kCodeCount];
  for (std::size_t i = 0; i < kCodeCount; ++i) wide[i] = make(i);
  Codes codes;
  for (std::size_t i = 0; i < kCodeCount; ++i)
    codes.parts[i] = static_cast<CodePart>(Min(Max(wide[i], -128), 127));
  return codes;
}
// The elements from i on, as signed numbers.
inline Ints Widen(const Codes& codes, std::size_t i) {
  return codes.parts[i];  // NOLINT(*-signed-char-misuse): they are numbers.
}

inline Codes LoadCodes(const std::byte* in) {
  Codes codes;
  std::memcpy(codes.parts, in, kCodeCount);
  return codes;
}
inline void StoreCodes(const Codes& codes, std::byte* out) {
  std::memcpy(out, codes.parts, kCodeCount);
}

// The low four bits of the elements, in 16 bytes. Each kRun bytes, 8 or 16, have kRun elements in
// their low halves and the next kRun in their high ones.
template <std::size_t kRun>
NUMCAST_LANES Codes LoadNibbles(const std::byte* in) {
  std::uint8_t bytes[kCodeCount / 2];
  std::memcpy(bytes, in, sizeof bytes);
  Codes codes;
  for (std::size_t first = 0; first < sizeof bytes; first += kRun) {
    for (std::size_t i = first; i < first + kRun; ++i) {
      codes.parts[first + i] = static_cast<CodePart>(bytes[i] & 15);
      codes.parts[first + i + kRun] = static_cast<CodePart>(bytes[i] >> 4);
    }
  }
  return codes;
}
template <std::size_t kRun>
NUMCAST_LANES void StoreNibbles(const Codes& codes, std::byte* out) {
  std::uint8_t bytes[kCodeCount / 2];
  for (std::size_t first = 0; first < sizeof bytes; first += kRun) {
    for (std::size_t i = first; i < first + kRun; ++i) {
      bytes[i] = static_cast<std::uint8_t>((codes.parts[first + i] & 15) |
                                           (codes.parts[first + i + kRun] & 15) << 4);
    }
  }
  std::memcpy(out, bytes, sizeof bytes);
}

// Bit 4 of the elements, in 4 bytes, the first in the lowest bit.
inline Codes LoadFifthBits(const std::byte* in) {
  Codes codes;
  for (std::size_t first = 0; first < kCodeCount; first += 8) {
    // The product has bit i of the byte at the top of its own byte 7 - i.
    const std::uint64_t spread =
        std::to_integer<std::uint64_t>(in[first / 8]) * 0x8040201008040201 >> 3;
    for (std::size_t i = 0; i < 8; ++i)
      codes.parts[first + i] = static_cast<CodePart>(spread >> (56 - 8 * i));
  }
  for (CodePart& part : codes.parts) part &= 16;
  return codes;
}
inline void StoreFifthBits(const Codes& codes, std::byte* out) {
  for (std::size_t first = 0; first < kCodeCount; first += 8) {
    int byte = 0;
    for (std::size_t i = 0; i < 8; ++i) byte |= (codes.parts[first + i] >> 4 & 1) << i;
    out[first / 8] = static_cast<std::byte>(byte);
  }
}

inline Bytes LookUp(const std::int8_t (&table)[16], Bytes index) { return table[index]; }

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_SCALAR_LANES_H_
