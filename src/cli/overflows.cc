// Counts the values that a cast cannot keep in range.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>

#include "cli/error.h"
#include "cli/loss.h"
#include "numcast/scalar/convert.h"

namespace numcast::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kBatch = 2048;

// The least magnitude that rounds past the type's limit on one side of zero.
double FirstOverflow(PrimitiveType type, bool negative, Rounding mode) {
  const std::uint64_t code = negative ? LowestBits(type) : MaxBits(type);
  const double limit = std::abs(ValueOf(type, code));
  if (negative && IsFloat(type) && !HasSign(type)) return 0;
  const double step = IsFloat(type) ? std::ldexp(1, std::ilogb(limit) - MantissaBits(type)) : 1;
  if (mode == Rounding::kDefault && IsFloat(type)) mode = Rounding::kNearestEven;
  if (mode == Rounding::kStochastic) mode = negative ? Rounding::kDown : Rounding::kUp;

  // Ask the library what happens a quarter, a half and three quarters of a step past the limit.
  const int parity = IsFloat(type) && MantissaBits(type) == 0 ? 1 : static_cast<int>(code & 1);
  const auto rounds_away = [&](double fraction) {
    const double stand_in = negative ? -parity - fraction : parity + fraction;
    return std::abs(Convert<std::int32_t>(stand_in, mode)) > parity;
  };
  const double past_limit = std::nextafter(limit, kInfinity);
  if (rounds_away(0.25)) return past_limit;
  if (rounds_away(0.5)) return std::max(limit + step / 2, past_limit);
  if (rounds_away(0.75)) return std::nextafter(limit + step / 2, kInfinity);
  return std::max(limit + step, past_limit);
}

// Values from `high` up and from `low` down overflow, as long as their magnitude is within `cap`.
struct Bounds {
  double low, high, cap;
};

// Without a branch, so that compilers vectorize it.
template <typename Float>
std::uint32_t CountOutside(const std::byte* bytes, std::size_t count, const Bounds& bounds) {
  const auto low = Convert<Float>(bounds.low, Rounding::kDown);
  const auto high = Convert<Float>(bounds.high, Rounding::kUp);
  const auto cap = Convert<Float>(bounds.cap, Rounding::kTowardZero);
  std::uint32_t outside = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Float x;
    std::memcpy(&x, bytes + i * sizeof x, sizeof x);
    outside += ((x <= low) | (x >= high)) & (std::abs(x) <= cap);
  }
  return outside;
}

template <typename Float>
std::uint64_t CountOutside(ArrayView values, const Bounds& bounds) {
  if (values.encoding == kPrimitiveTypeOf<Float>) {
    return CountOutside<Float>(values.bytes.data(), values.count, bounds);
  }
  std::uint64_t outside = 0;
  std::array<Float, kBatch> batch;
  for (std::size_t first = 0; first < values.count; first += kBatch) {
    const std::size_t count = std::min(kBatch, values.count - first);
    const MutableArrayView wide = absl::MakeSpan(batch.data(), count);
    Check(Cast(Unwrap(values.Slice(first, count)), wide, {Rounding::kTowardZero}));
    outside += CountOutside<Float>(wide.bytes.data(), count, bounds);
  }
  return outside;
}

}  // namespace

std::uint64_t CountOverflows(ArrayView values, PrimitiveType to, const CastOptions& options) {
  if (to == PrimitiveType::kPred) return 0;
  if (IsComplex(to)) values = RealParts(values);
  const PrimitiveType from = PartType(values.encoding.type);
  to = PartType(to);
  const bool keeps_infinity = HasInfinity(to) && options.overflow != Overflow::kSaturate;
  const Bounds bounds = {-FirstOverflow(to, true, options.rounding),
                         FirstOverflow(to, false, options.rounding),
                         keeps_infinity ? std::numeric_limits<double>::max() : kInfinity};
  if (ValueOf(from, LowestBits(from)) > bounds.low && ValueOf(from, MaxBits(from)) < bounds.high &&
      (keeps_infinity || !HasInfinity(from))) {
    return 0;
  }
  // The library's scan is faster, but passes over infinities.
  if (keeps_infinity && IsFloat(values.encoding.type) && from != PrimitiveType::kF64 &&
      Unwrap(MaxFiniteMagnitude(values)) < std::min(-bounds.low, bounds.high)) {
    return 0;
  }
  const bool fits_float = from == PrimitiveType::kF32 || BitWidth(from) <= 16;
  return fits_float ? CountOutside<float>(values, bounds) : CountOutside<double>(values, bounds);
}

}  // namespace numcast::cli
