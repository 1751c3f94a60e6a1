// What a conversion must give, worked out in exact integers. It shares nothing with the library but
// the enums: it has its own table of formats, and it searches for a value's neighbours among the
// target's codes instead of shifting bits.
#ifndef NUMCAST_TESTS_SUPPORT_ORACLE_H_
#define NUMCAST_TESTS_SUPPORT_ORACLE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "numcast/encoding.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"

namespace numcast::test {

struct Spec;

// The conversion of one code between two real types, in every mode.
class Oracle {
 public:
  Oracle(PrimitiveType from, PrimitiveType to, std::uint64_t code);

  std::uint64_t Result(Rounding rounding = Rounding::kDefault,
                       Overflow overflow = Overflow::kDefault, std::uint16_t random = 0) const;

 private:
  bool RoundsAway(Rounding rounding, std::uint16_t random) const;
  std::uint64_t FloatResult(Rounding rounding, Overflow overflow, std::uint16_t random) const;
  std::uint64_t IntegerResult(Rounding rounding, Overflow overflow, std::uint16_t random) const;

  const Spec* from_;
  const Spec* to_;
  std::uint64_t code_;
  bool negative_ = false, nan_ = false, infinite_ = false, zero_ = false;
  bool huge_ = false;          // Past every code of the target, or past 2^64.
  std::uint64_t below_ = 0;    // The neighbour toward zero, as a magnitude.
  bool below_is_odd_ = false;  // Of its significand.
  unsigned sixteenths_ = 0;    // The way from there to the next one, in units of 2^-16.
  bool remainder_ = false;     // Whether there is more.
};

// Every code of a source of up to 16 bits. For a wider one, the values on and beside the target's
// values, midpoints and edges, its own edges, and some random ones. ThinnedOut applies.
std::vector<std::uint64_t> HardInputs(PrimitiveType from, PrimitiveType to);

// The bytes of these codes, written bit by bit. A complex element takes two codes.
std::vector<std::byte> Encode(Encoding encoding, const std::vector<std::uint64_t>& codes);

// The random bits of stochastic rounding, as docs/value-rules.md specifies them.
std::uint16_t SpecifiedRandomBits(std::uint64_t seed, std::uint64_t index);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_ORACLE_H_
