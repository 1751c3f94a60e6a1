// The digest's fixed inputs. They take no float arithmetic, so compiler flags cannot change them.
#ifndef NUMCAST_TESTS_PLATFORMS_DIGEST_INPUTS_H_
#define NUMCAST_TESTS_PLATFORMS_DIGEST_INPUTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

#include "numcast/array_view.h"

namespace numcast::test {

// A sum or a block's scale hides all other values behind one NaN or huge value, so those operations
// are also given kTame ones.
enum class Values { kWild, kTame };

// Random codes, many of them near 1 or on or beside a tie. Wild ones start with the type's edges.
inline std::vector<std::uint64_t> FixedCodes(PrimitiveType type, std::size_t count, unsigned seed,
                                             Values values) {
  const auto bits = static_cast<unsigned>(BitWidth(type));
  const std::uint64_t max = MaxBits(type), sign = std::uint64_t{1} << (bits - 1);
  const std::uint64_t edges[] = {0, sign, 1, max, max + 1, max + 2, sign | (max + 1), ~sign, ~0ull};
  const bool wild = values == Values::kWild;
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> codes(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t code = random();
    const std::uint64_t choice = random();
    if (wild && i < 2 * std::size(edges)) {
      code = edges[(i < std::size(edges) ? i : choice) % std::size(edges)];
    } else if (!wild || choice % 4 != 0) {
      if (IsFloat(type) && bits >= 16) {
        const auto exponent = static_cast<unsigned>(ExponentBias(type)) - 14 + random() % 30;
        code = (code & (sign | (MinNormalBits(type) - 1))) | exponent << MantissaBits(type);
      } else {
        code >>= 64 - bits + random() % bits;
      }
      const auto kept = random() % (IsFloat(type) ? bits - 2 : bits);
      if (wild || bits <= 16 || !IsFloat(type) || kept < bits / 2) {
        code = (code >> kept << kept) + choice % 4 - 2;
      }
      if (!wild && IsFloat(type)) code = (code & sign) | std::min(code & (sign - 1), max);
    }
    codes[i] = code;
  }
  return codes;
}

// Elements of FixedCodes. The bytes depend on the encoding and the seed, and not on the host.
class Array {
 public:
  Array(Encoding encoding, std::size_t count, unsigned seed = 0, Values values = Values::kWild)
      : encoding_(encoding), count_(count), bytes_(*ByteSize(encoding, count)) {
    // Packed values take their bits from random bytes.
    const PrimitiveType part = IsPacked(encoding) ? PrimitiveType::kU8 : PartType(encoding.type);
    const auto size = static_cast<std::size_t>(BitWidth(part) + 7) / 8;
    const std::vector<std::uint64_t> codes = FixedCodes(part, bytes_.size() / size, seed, values);
    const std::size_t flip = encoding.order == ByteOrder::kBig ? size - 1 : 0;
    for (std::size_t i = 0; i < bytes_.size(); ++i) {
      bytes_[i ^ flip] = static_cast<std::byte>(codes[i / size] >> 8 * (i % size));
    }
  }

  MutableArrayView View() { return {encoding_, absl::MakeSpan(bytes_), count_}; }
  operator MutableArrayView() { return View(); }
  operator ArrayView() { return View(); }

 private:
  Encoding encoding_;
  std::size_t count_;
  std::vector<std::byte> bytes_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_PLATFORMS_DIGEST_INPUTS_H_
