// The counter-based generator of stochastic rounding, for scalars, vector lanes and GPUs.
// docs/value-rules.md specifies it.
#ifndef NUMCAST_INTERNAL_RANDOM_BITS_H_
#define NUMCAST_INTERNAL_RANDOM_BITS_H_

#include <cstdint>

#include "numcast/macros.h"

namespace numcast::internal {
namespace {

// SplitMix64's step.
NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE std::uint64_t Mix64(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// One key serves 2^32 pairs of values.
NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE std::uint64_t RandomKey(std::uint64_t seed,
                                                                  std::uint64_t index) {
  return Mix64(Mix64(seed) + (index >> 33));
}

// The bits of a pair of values, the first in the low half: MurmurHash3's finalizer, with half of
// the key added to the counter and the other half between the multiplications.
template <typename Word>
NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE Word RandomPair(std::uint64_t key, Word pair) {
  Word x = pair + static_cast<std::uint32_t>(key);
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13 ^ static_cast<std::uint32_t>(key >> 32)) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE std::uint16_t RandomBits(std::uint64_t seed,
                                                                   std::uint64_t index) {
  const std::uint32_t both =
      RandomPair(RandomKey(seed, index), static_cast<std::uint32_t>(index >> 1));
  return static_cast<std::uint16_t>(both >> (index % 2 * 16));
}

}  // namespace
}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_RANDOM_BITS_H_
