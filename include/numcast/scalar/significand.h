// Internal. Integer arithmetic on significands, with no type wider than 64 bits, since kernel
// languages lack one. A result that drops bits sets its lowest bit instead, which is all that
// rounding needs to know about them.
#ifndef NUMCAST_SCALAR_SIGNIFICAND_H_
#define NUMCAST_SCALAR_SIGNIFICAND_H_

#include <cstdint>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"

namespace numcast::internal {

NUMCAST_SCALAR std::uint64_t StickyBit(std::uint64_t dropped) { return dropped != 0 ? 1 : 0; }

struct DoubleWord {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

NUMCAST_SCALAR DoubleWord operator+(DoubleWord a, DoubleWord b) {
  const std::uint64_t low = a.low + b.low;
  return {a.high + b.high + (low < a.low ? 1 : 0), low};
}
NUMCAST_SCALAR DoubleWord operator-(DoubleWord a, DoubleWord b) {
  return {a.high - b.high - (a.low < b.low ? 1 : 0), a.low - b.low};
}
NUMCAST_SCALAR bool operator<(DoubleWord a, DoubleWord b) {
  return a.high < b.high || (a.high == b.high && a.low < b.low);
}

NUMCAST_SCALAR DoubleWord FullProduct(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t kLow = LowBits(32);
  const std::uint64_t first = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
  const std::uint64_t second = (a & kLow) * (b >> 32) + (first & kLow);
  return {(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), a * b};
}

// The shift is not negative.
NUMCAST_SCALAR std::uint64_t ShiftRightSticky(std::uint64_t x, int shift) {
  return shift < 64 ? x >> shift | StickyBit(x & LowBits(shift)) : StickyBit(x);
}
NUMCAST_SCALAR DoubleWord ShiftRightSticky(DoubleWord x, int shift) {
  if (shift >= 64) return {0, ShiftRightSticky(x.high, shift - 64) | StickyBit(x.low)};
  return {x.high >> shift, x.high << 1 << (63 - shift) | ShiftRightSticky(x.low, shift)};
}

// 2^63 / x for 2^31 < x <= 2^32, too small by less than 2^-29 of it: 15 bits from a short division,
// doubled by one step of Newton's method. A 64-bit division is slow on GPUs and in vector lanes.
NUMCAST_SCALAR std::uint64_t ReciprocalFromBelow(std::uint64_t x) {
  const std::uint64_t seed = ~std::uint32_t{0} / static_cast<std::uint32_t>((x + 0xffff) >> 16);
  const std::uint64_t error = (std::uint64_t{1} << 48) - seed * x;
  return (seed << 15) + (seed * error >> 33);
}

// a / b * 2^63, for two numbers that have their top bits set and `precision` bits in use, at most
// 53. At least precision + 1 bits of the result are right.
NUMCAST_SCALAR std::uint64_t DivideSignificands(std::uint64_t a, std::uint64_t b, int precision) {
  if (precision < 16) {
    const auto dividend = static_cast<std::uint32_t>(a >> 32);
    const auto divisor = static_cast<std::uint32_t>(b >> 48);
    return std::uint64_t{dividend / divisor} << 47 | StickyBit(dividend % divisor);
  }
  // Long division of 53-bit numbers. Each digit is right or 1 too small, so the remainder stays
  // below twice the divisor: it fits, and the next digit makes up for it.
  constexpr int kDigitBits = 27;
  const int digits = precision < kDigitBits ? 1 : 2;
  const std::uint64_t divisor = b >> 11;
  const std::uint64_t reciprocal = ReciprocalFromBelow((b >> 32) + 1);  // 2^84 / divisor
  std::uint64_t remainder = a >> 11;
  std::uint64_t quotient = 0;
  for (int i = 0; i < digits; ++i) {
    const std::uint64_t digit = (remainder >> 22) * reciprocal >> (84 - 22 - kDigitBits);
    remainder = (remainder << kDigitBits) - digit * divisor;
    quotient = (quotient << kDigitBits) + digit;
  }
  if (remainder >= divisor) {
    remainder -= divisor;
    ++quotient;
  }
  return quotient << (63 - digits * kDigitBits) | StickyBit(remainder);
}

// sqrt(x) * 2^32, for 2^60 <= x < 2^62. At least precision + 1 bits of the result are right.
NUMCAST_SCALAR std::uint64_t RootOfSignificand(std::uint64_t x, int precision) {
  // On [1, 4], x / 3 + 11 / 16 is within 5% of the root. Each of Heron's steps squares the error,
  // so the third gives the integer root or the number after it.
  std::uint64_t root = (x >> 30) / 3 + (std::uint64_t{11} << 26);
  for (int i = 0; i < 3; ++i) root = (root + x / root) / 2;
  if (root * root > x) --root;
  if (precision < 31) return root << 32 | StickyBit(x - root * root);

  // One more step gives further bits, again at most 1 too many. The square then wraps around, but
  // its distance from the radicand does not.
  constexpr int kMore = 24;
  root = (root << kMore) + ((x - root * root) << (kMore - 1)) / root;
  const std::uint64_t remainder = (x << 2 * kMore) - root * root;
  return (root - (remainder >> 63)) << (32 - kMore) | StickyBit(remainder);
}

}  // namespace numcast::internal

#endif  // NUMCAST_SCALAR_SIGNIFICAND_H_
