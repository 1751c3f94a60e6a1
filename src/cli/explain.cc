// numcast explain: what each rounding mode makes of one typed number.
#include <bitset>
#include <cmath>
#include <iostream>
#include <optional>

#include "absl/base/casts.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "cli/commands.h"
#include "cli/decimal.h"
#include "cli/error.h"
#include "numcast/format_cast.h"
#include "numcast/names.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/format_codes.h"

namespace numcast::cli {
namespace {

constexpr PrimitiveType kF64 = PrimitiveType::kF64;
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

// Whether a magnitude that lies `excess` past the code `kept` rounds to the code a `step` further.
// The library decides, by rounding a small stand-in with the same sign, parity and side of the tie.
bool RoundsAway(bool negative, std::uint64_t kept, const Decimal& excess, const Decimal& step,
                Rounding mode) {
  if (excess.is_zero()) return false;
  const int parity = static_cast<int>(kept & 1);
  const double stand_in = parity + 0.5 + 0.25 * Compare(excess.TimesPowerOfTwo(1), step);
  return std::abs(numcast::Convert<std::int32_t>(negative ? -stand_in : stand_in, mode)) > parity;
}

std::uint64_t RoundToDouble(const Decimal& value, Rounding mode) {
  const Decimal magnitude = value.Magnitude();
  const auto value_of = [](std::uint64_t code) {
    return Decimal::OfCode(kF64, code).value_or(Decimal(1).TimesPowerOfTwo(1024));
  };
  auto kept = absl::bit_cast<std::uint64_t>(magnitude.Nearest());
  if (kept > MaxBits(kF64) || Compare(value_of(kept), magnitude) > 0) --kept;
  const Decimal below = value_of(kept);
  kept +=
      RoundsAway(value.is_negative(), kept, magnitude - below, value_of(kept + 1) - below, mode);
  return kept | (value.is_negative() ? kSignBit : 0);
}

std::uint64_t RoundToInteger(const Decimal& value, PrimitiveType type, Rounding mode,
                             Overflow overflow) {
  const bool negative = value.is_negative();
  std::uint64_t kept = value.WrappedInteger();
  kept += RoundsAway(negative, kept, value.Fraction(), Decimal(1), mode);
  if (overflow != Overflow::kWrap) {
    const std::uint64_t limit = negative ? LowestBits(type) : MaxBits(type);
    if (Compare(value.Magnitude(), Decimal(limit)) >= 0) return limit;
  }
  return ConvertBits(PrimitiveType::kU64, type, negative ? 0 - kept : kept);
}

// A real type, or a float format. With a format, `type` is f64, which holds all its values.
struct Target {
  int bits() const { return format ? format->bits() : BitWidth(type); }
  int exponent_bits() const { return format ? format->exponent_bits : ExponentBits(type); }
  int mantissa_bits() const { return format ? format->mantissa_bits : MantissaBits(type); }
  int bias() const { return format ? format->bias : ExponentBias(type); }
  bool has_sign() const { return format ? format->has_sign : HasSign(type); }
  bool has_infinity() const { return format ? format->has_infinity : HasInfinity(type); }

  // The code of `type` that has the same value.
  std::uint64_t Widened(std::uint64_t code) const {
    return format ? ToBits(FromCode<double>(static_cast<std::uint32_t>(code), *format)) : code;
  }
  std::optional<Decimal> ValueOf(std::uint64_t code) const {
    return Decimal::OfCode(type, Widened(code));
  }

  PrimitiveType type;
  std::optional<FloatFormat> format;
};

// A typed number and a target.
class Explanation {
 public:
  Explanation(const std::string& text, const Target& target, const FormatOptions& policy)
      : exact_(Decimal::Parse(text)), target_(target), type_(target.type), policy_(policy) {
    const bool is_word = text.find_first_of("0123456789") == std::string::npos;
    if (!exact_ && !(is_word && absl::SimpleAtod(text, &special_))) {
      FailUsage(Quote(text), " is not a number such as 0.1, -2.5e-3, 0x1.8p1, inf or nan, with at ",
                "most ", Decimal::kLimit, " digits and an exponent of at most that");
    }
  }

  Table Rows() const {
    Table rows = {{"", "value", "error", "hex", "bits"}};
    if (exact_) {
      rows.push_back(Neighbour("below", Rounding::kDown, *exact_));
      rows.push_back(Neighbour("above", Rounding::kUp, *exact_));
      rows.emplace_back();
    }
    const Rounding usual = IsFloat(type_) ? Rounding::kNearestEven : Rounding::kTowardZero;
    for (const Rounding mode :
         {Rounding::kNearestEven, Rounding::kNearestAway, Rounding::kTowardZero, Rounding::kUp,
          Rounding::kDown, Rounding::kToOdd}) {
      rows.push_back(Row(Concat(Name(mode), mode == usual ? " (default)" : ""),
                         Round(mode, policy_.overflow, policy_.saturation)));
    }
    return rows;
  }

  // How often stochastic rounding gives the upper neighbour, if there are two.
  std::optional<double> ChanceOfAbove() const {
    const auto below = target_.ValueOf(Round(Rounding::kDown, Overflow::kSaturate));
    const auto above = target_.ValueOf(Round(Rounding::kUp, Overflow::kSaturate));
    if (!exact_ || !below || !above || Compare(*below, *above) == 0) return std::nullopt;
    const Decimal step = *above - *below;
    const int scale = -std::ilogb(step.Nearest());  // The step is a power of two.
    return (*exact_ - *below).TimesPowerOfTwo(scale).Nearest();
  }

 private:
  std::uint64_t Round(Rounding mode, Overflow overflow,
                      Saturation saturation = Saturation::kDefault) const {
    if (exact_ && IsInteger(type_)) return RoundToInteger(*exact_, type_, mode, overflow);
    // Rounding to odd keeps all that a narrower float needs, so the value is still rounded once.
    const std::uint64_t wide =
        exact_ ? RoundToDouble(*exact_, target_.bits() == 64 ? mode : Rounding::kToOdd)
               : absl::bit_cast<std::uint64_t>(special_);
    if (!target_.format) return ConvertBits(kF64, type_, wide, mode, overflow);
    return ToCode(absl::bit_cast<double>(wide), *target_.format, {mode, overflow, saturation});
  }

  std::vector<std::string> Neighbour(const std::string& label, Rounding mode,
                                     const Decimal& exact) const {
    const std::uint64_t code = Round(mode, Overflow::kSaturate);
    const auto value = target_.ValueOf(code);
    const int wrong_side = mode == Rounding::kUp ? -1 : 1;
    if (value && Compare(*value, exact) != wrong_side) return Row(label, code);
    // Past the range. Without a sign, the least value is above every negative number.
    if (mode == Rounding::kUp && !value) return Row(label, 0);
    if (value && target_.has_infinity()) return Row(label, Round(mode, Overflow::kDefault));
    return {label, "none"};
  }

  std::vector<std::string> Row(const std::string& label, std::uint64_t code) const {
    const auto value = target_.ValueOf(code);
    const auto wide = absl::bit_cast<double>(ConvertBits(type_, kF64, target_.Widened(code)));
    std::string error;
    if (value && exact_) {
      error = Concat(Compare(*value, *exact_) > 0 ? "+" : "", (*value - *exact_).ToString(10));
    }
    return {label, value ? value->ToString(24) : Concat(wide), error,
            absl::StrFormat("0x%0*x", (target_.bits() + 3) / 4, code), Fields(code)};
  }

  std::string Fields(std::uint64_t code) const {
    const auto width = static_cast<std::size_t>(target_.bits());
    const auto mantissa = static_cast<std::size_t>(target_.mantissa_bits());
    std::string bits = std::bitset<64>(code).to_string().substr(64 - width);
    if (mantissa > 0) bits.insert(width - mantissa, 1, ' ');
    if (IsFloat(type_) && target_.has_sign()) bits.insert(1, 1, ' ');
    return bits;
  }

  std::optional<Decimal> exact_;
  double special_ = 0;  // Infinity or NaN, if there is no exact value.
  Target target_;
  PrimitiveType type_;
  FormatOptions policy_;
};

std::string Layout(const Target& target) {
  const PrimitiveType type = target.type;
  if (type == PrimitiveType::kPred) return "true unless zero";
  if (IsInteger(type))
    return Concat(Counted(static_cast<std::uint64_t>(BitWidth(type)), "bit"),
                  HasSign(type) ? ", signed" : "");
  return Concat("bits: ", target.has_sign() ? 1 : 0, " sign, ", target.exponent_bits(),
                " exponent, ", target.mantissa_bits(), " mantissa; bias ", target.bias());
}

}  // namespace

void Explain(const ExplainOptions& options) {
  const FormatOptions policy = ValueOf(ParseOverflowOrSaturation(options.overflow));
  const bool is_p3109 = IsP3109Name(options.to);
  const PrimitiveType type = is_p3109 ? kF64 : ValueOf(ParseType(options.to));
  const Target target = is_p3109 || policy.saturation != Saturation::kDefault
                            ? Target{kF64, ValueOf(ParseFloatFormat(options.to))}
                            : Target{PartType(type), std::nullopt};
  const std::string name = is_p3109 && target.format ? ToString(*target.format) : Concat(type);
  if (policy.overflow == Overflow::kWrap && IsFloat(target.type)) {
    FailUsage("--overflow wrap is for integer types, not ", name);
  }
  const std::string text(absl::StripAsciiWhitespace(options.value));
  const Explanation explanation(text, target, policy);
  std::cout << Printable(text) << " as " << (IsComplex(type) ? "a part of " : "") << name << " ("
            << Layout(target) << ")\n\n";
  PrintTable(explanation.Rows(), std::cout);
  if (const auto chance = explanation.ChanceOfAbove()) {
    std::cout << "\nstochastic rounding gives the value above with probability " << *chance << '\n';
  }
}

}  // namespace numcast::cli
