#include "engine/binade_tables.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>

#include "numcast/scalar/convert.h"

namespace numcast::internal {
namespace {

constexpr Format kSource = FormatOf(PrimitiveType::kBF16);
constexpr std::size_t kBinades = sizeof(BinadeTables::base);
constexpr std::size_t kColumns = 32;
// A column holds this many bits of mantissa, the rounding bit or the sign, and a sticky bit.
constexpr int kMostMantissaBits = 3;

// Binades come in pairs that share a high byte. The first pair has zero and the last has infinity.
// The others lie around 1, and the outer two of them also stand for all that is further out.
constexpr std::size_t kLastPair = kBinades / 2 - 1;
constexpr std::size_t kLastHighByte = 0x7f;
constexpr std::size_t kFirstHighByte = (kLastHighByte - kLastPair) / 2;

std::size_t PairOf(std::size_t high_byte) {
  if (high_byte == 0) return 0;
  if (high_byte == kLastHighByte) return kLastPair;
  return std::clamp(high_byte, kFirstHighByte + 1, kFirstHighByte + kLastPair - 1) - kFirstHighByte;
}

std::size_t ExponentOf(std::size_t binade) {
  if (binade / 2 == 0) return binade;
  return binade + 2 * (binade / 2 == kLastPair ? kLastHighByte - kLastPair : kFirstHighByte);
}

// The result less its sign. A NaN that takes no sign gets a bit for which `sign` has none.
std::uint8_t Magnitude(PrimitiveType type, std::uint64_t source, Rounding rounding,
                       Overflow overflow) {
  const Format target = FormatOf(type);
  const std::uint64_t code = ConvertBits(PrimitiveType::kBF16, type, source, rounding, overflow);
  const bool from_nan = (source & kSource.magnitude_mask()) > kSource.infinity_code();
  if (from_nan && !HasNaN(type)) return static_cast<std::uint8_t>(code | 0x40);
  const bool is_fnuz_nan = code == target.sign_bit() && !target.has_negative_zero();
  return static_cast<std::uint8_t>(is_fnuz_nan ? code : code & target.magnitude_mask());
}

}  // namespace

bool FillBinadeTables(PrimitiveType type, Rounding rounding, Overflow overflow,
                      BinadeTables& tables) {
  const Format target = FormatOf(type);
  if (target.mantissa_bits > kMostMantissaBits) return false;
  const bool sign_matters = rounding == Rounding::kUp || rounding == Rounding::kDown;
  const int sticky_bits = kSource.mantissa_bits - kMostMantissaBits - (sign_matters ? 0 : 1);
  tables = {};
  tables.negative_columns = sign_matters ? kColumns / 2 : 0;
  tables.code_mask = static_cast<std::uint8_t>(LowBits(target.bits));

  std::uint64_t sample_of_column[kColumns] = {};
  for (std::size_t byte = 0; byte < std::size(tables.column); ++byte) {
    const std::size_t column = 2 * (byte >> sticky_bits) + ((byte & LowBits(sticky_bits)) != 0);
    sample_of_column[column + tables.negative_columns] = byte | kSource.sign_bit();
    sample_of_column[column] = byte;
    tables.column[byte] = static_cast<std::uint8_t>(column);
    tables.binade[byte] = static_cast<std::uint8_t>(2 * PairOf(byte));
    const bool is_unsigned_nan = overflow == Overflow::kSaturateUnsignedNaN &&
                                 Unpack(target, byte).category == Category::kNaN;
    if (byte <= target.magnitude_mask() && (byte != 0 || target.has_negative_zero()) &&
        !is_unsigned_nan) {
      tables.sign[byte] = static_cast<std::uint8_t>(target.sign_bit());
    }
  }

  std::size_t used = 0;
  for (std::size_t binade = 0; binade < kBinades; ++binade) {
    const std::uint64_t start = ExponentOf(binade) << kSource.mantissa_bits;
    tables.base[binade] = Magnitude(type, start, rounding, overflow);
    std::uint8_t steps[kColumns];
    for (std::size_t column = 0; column < kColumns; ++column) {
      steps[column] = static_cast<std::uint8_t>(
          Magnitude(type, start | sample_of_column[column], rounding, overflow) -
          tables.base[binade]);
    }
    std::size_t row = 0;
    while (row < used && !std::equal(steps, steps + kColumns, tables.steps + row)) row += kColumns;
    if (row == std::size(tables.steps)) return false;
    std::copy_n(steps, kColumns, tables.steps + row);
    used = std::max(used, row + kColumns);
    tables.row[binade] = static_cast<std::uint8_t>(row);
  }
  return true;
}

}  // namespace numcast::internal
