// Arrays of codes, and exact arithmetic on their values, for the tests of scaled formats.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_ARRAYS_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_ARRAYS_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "numcast/array_view.h"
#include "support/environment.h"
#include "support/oracle.h"

namespace numcast::test {

using Codes = std::vector<std::uint64_t>;

inline double ValueOf(PrimitiveType type, std::uint64_t code) {
  const std::uint64_t bits = Oracle(type, PrimitiveType::kF64, code).Result();
  double value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

// A NaN counts as the positive quiet one.
inline std::uint64_t CodeOf(PrimitiveType type, double value,
                            Rounding rounding = Rounding::kNearestEven,
                            Overflow overflow = Overflow::kDefault, std::uint16_t random = 0) {
  std::uint64_t bits = 0x7ff8000000000000;
  if (!std::isnan(value)) std::memcpy(&bits, &value, sizeof(value));
  return Oracle(PrimitiveType::kF64, type, bits).Result(rounding, overflow, random);
}

// `rounded` is the nearest f64 to an exact result, which lies on the side of `error`. Rounded to
// odd instead, it rounds to any narrower type as the exact result does.
inline double ToOdd(double rounded, double error) {
  if (error == 0 || !std::isfinite(error) || CodeOf(PrimitiveType::kF64, rounded) % 2 == 1) {
    return rounded;
  }
  return std::nextafter(rounded, std::copysign(HUGE_VAL, error));
}
inline double OddQuotient(double a, double b) {
  return ToOdd(a / b, std::fma(-(a / b), b, a) * std::copysign(1, b));
}
inline double OddProduct(double a, double b) { return ToOdd(a * b, std::fma(a, b, -(a * b))); }

// Owns exactly the bytes of its codes.
struct Array {
  Array(Encoding array_encoding, const Codes& codes)
      : encoding(array_encoding), bytes(Encode(encoding, codes)), count(codes.size()) {}

  // The same size, with every bit set.
  Array Blank() const {
    Array blank = *this;
    std::fill(blank.bytes.begin(), blank.bytes.end(), std::byte{0xff});
    return blank;
  }

  ArrayView In() const { return {encoding, bytes, count}; }
  MutableArrayView Out() { return {encoding, absl::MakeSpan(bytes), count}; }

  Encoding encoding;
  std::vector<std::byte> bytes;
  std::size_t count;
};

// A view whose last byte touches the buffer's guard page.
inline MutableArrayView ViewAtEnd(const GuardedBuffer& buffer, PrimitiveType type,
                                  std::size_t count) {
  return {type, buffer.Back(ByteSize(type, count).value_or(0)), count};
}

inline testing::AssertionResult SameBytes(const Array& actual, const Array& expected) {
  const auto [a, e] =
      std::mismatch(actual.bytes.begin(), actual.bytes.end(), expected.bytes.begin());
  if (a == actual.bytes.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << ToString(actual.encoding) << " differs near element "
         << (a - actual.bytes.begin()) * 8 / StorageBits(actual.encoding) << ": the byte is "
         << static_cast<int>(*a) << ", not " << static_cast<int>(*e);
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_ARRAYS_H_
