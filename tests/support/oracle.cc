#include "support/oracle.h"

#include <algorithm>
#include <random>

#include "support/environment.h"

namespace numcast::test {

using u64 = std::uint64_t;
__extension__ using u128 = unsigned __int128;

// `kind` is p for pred, s or u for integers, and for floats: i (IEEE), n (one NaN a sign), z (NaN
// in place of -0), f (finite only), e (exponent only) or m (no sign, but a mantissa). c marks the
// place of a complex type. The codes are from the formats' papers.
struct Spec {
  char kind;
  int bits;
  int mantissa = 0;
  int bias = 0;
  u64 max = 0;
  u64 nan = 0;

  bool IsFloat() const { return kind != 'p' && kind != 's' && kind != 'u'; }
  u64 Mask() const { return ~u64{0} >> (64 - bits); }
  u64 Sign() const {
    return kind == 'p' || kind == 'u' || kind == 'e' || kind == 'm' ? 0 : u64{1} << (bits - 1);
  }
};

namespace {

// In the order of the enum's numbers.
constexpr Spec kSpecs[] = {
    {'p', 1},
    {'s', 1},
    {'s', 2},
    {'s', 4},
    {'s', 8},
    {'s', 16},
    {'s', 32},
    {'s', 64},
    {'u', 1},
    {'u', 2},
    {'u', 4},
    {'u', 8},
    {'u', 16},
    {'u', 32},
    {'u', 64},
    {'i', 16, 10, 15, 0x7bff, 0x7e00},
    {'i', 16, 7, 127, 0x7f7f, 0x7fc0},
    {'i', 32, 23, 127, 0x7f7fffff, 0x7fc00000},
    {'i', 64, 52, 1023, 0x7fefffffffffffff, 0x7ff8000000000000},
    {'i', 8, 2, 15, 0x7b, 0x7e},
    {'i', 8, 3, 7, 0x77, 0x7c},
    {'n', 8, 3, 7, 0x7e, 0x7f},
    {'z', 8, 3, 11, 0x7f, 0x80},
    {'z', 8, 2, 16, 0x7f, 0x80},
    {'z', 8, 3, 8, 0x7f, 0x80},
    {'i', 8, 4, 3, 0x6f, 0x78},
    {'e', 8, 0, 127, 0xfe, 0xff},
    {'f', 6, 3, 1, 0x1f},
    {'f', 6, 2, 3, 0x1f},
    {'f', 4, 1, 1, 0x7},
    {'c', 32},
    {'c', 64},
    {'c', 128},
    {'m', 8, 3, 15, 0xfe, 0xff},
};

const Spec& SpecOf(PrimitiveType type) { return kSpecs[static_cast<int>(type) - 1]; }

bool IsSaturating(Overflow overflow) {
  return overflow == Overflow::kSaturate || overflow == Overflow::kSaturateUnsignedNaN;
}

// digits * 2^power.
struct Exact {
  u128 digits;
  int power;
};

// The value of a magnitude, as if the format had no special codes. `power` is its last place.
Exact ValueOf(const Spec& spec, u64 magnitude) {
  if (!spec.IsFloat()) return {magnitude, 0};
  const u64 one = u64{1} << spec.mantissa;
  const auto field = static_cast<int>(magnitude / one);
  if (field == 0 && spec.kind != 'e') return {magnitude, 1 - spec.bias - spec.mantissa};
  return {one + magnitude % one, field - spec.bias - spec.mantissa};
}

struct Quotient {
  u128 whole = 0;  // Modulo 2^128.
  bool inexact = false;
  bool huge = false;  // 2^128 or more.
};

// value / 2^power.
Quotient Divide(Exact value, int power) {
  const int up = value.power - power;
  if (up <= -128 || up >= 128) return {0, up < 0 && value.digits != 0, up > 0 && value.digits != 0};
  if (up >= 0) return {value.digits << up, false, value.digits << up >> up != value.digits};
  return {value.digits >> -up, value.digits >> -up << -up != value.digits, false};
}

bool AtMost(Exact a, Exact b) {
  const Quotient quotient = Divide(b, a.power);
  return quotient.huge || a.digits <= quotient.whole;
}

// The largest magnitude up to `limit` whose value is at most `value`, or 0.
u64 MagnitudeBelow(const Spec& spec, Exact value, u64 limit) {
  u64 low = 0;
  while (low < limit) {
    const u64 middle = limit - (limit - low) / 2;
    if (AtMost(ValueOf(spec, middle), value)) {
      low = middle;
    } else {
      limit = middle - 1;
    }
  }
  return low;
}

// Magnitudes of a type: all of a small one, else those at the ends of each binade and one inside.
std::vector<u64> Landmarks(const Spec& spec, std::mt19937_64& random) {
  std::vector<u64> marks;
  const u64 end = spec.IsFloat() ? spec.max + 1 : spec.Mask();
  if (spec.bits <= 8) {
    for (u64 mark = 0; mark <= end + 2; ++mark) marks.push_back(mark);
    return marks;
  }
  const auto add = [&](u64 start, u64 length) {
    marks.insert(marks.end(), {start - 2, start - 1, start, start + 1, start + random() % length});
  };
  for (int bit = 1; bit < (spec.IsFloat() ? spec.mantissa : spec.bits); ++bit) {
    add(u64{1} << bit, u64{1} << bit);
  }
  if (spec.IsFloat()) {
    const u64 binade = u64{1} << spec.mantissa;
    for (u64 start = binade; start <= end; start += binade) {
      // Most of f64's range is beyond every other format.
      const int exponent = static_cast<int>(start / binade) - spec.bias;
      if (std::abs(exponent) <= 160 || start == binade || start == end) add(start, binade);
    }
  }
  marks.insert(marks.end(), {end - 1, end});
  return marks;
}

}  // namespace

Oracle::Oracle(PrimitiveType from, PrimitiveType to, u64 code)
    : from_(&SpecOf(from)),
      to_(&SpecOf(to)),
      code_(from_->kind == 'p' ? code != 0 : code & from_->Mask()) {
  negative_ = (code_ & from_->Sign()) != 0;
  u64 magnitude = code_ & ~from_->Sign();
  if (from_->kind == 's' && negative_) magnitude = from_->Sign() - magnitude;
  if (from_->kind == 'z' && code_ == from_->nan) {
    nan_ = true;
    negative_ = false;
  } else if (from_->IsFloat() && magnitude > from_->max) {
    infinite_ = from_->kind == 'i' && magnitude == from_->max + 1;
    nan_ = !infinite_;
  }
  if (nan_ || infinite_) return;

  const Exact value = ValueOf(*from_, magnitude);
  zero_ = value.digits == 0;
  if (to_->IsFloat()) {
    below_ = MagnitudeBelow(*to_, value, to_->max + 1);
    huge_ = below_ > to_->max;
    if (!AtMost(ValueOf(*to_, below_), value)) return;  // Below e8m0's least value.
  } else {
    const Quotient whole = Divide(value, 0);
    below_ = static_cast<u64>(whole.whole);
    huge_ = whole.huge || whole.whole != below_;
  }
  const Exact below = ValueOf(*to_, below_);
  const Quotient fine = Divide(value, below.power - 16);
  below_is_odd_ = below.digits % 2 == 1;
  sixteenths_ = static_cast<unsigned>(fine.whole % 65536);
  remainder_ = fine.inexact;
}

bool Oracle::RoundsAway(Rounding rounding, std::uint16_t random) const {
  if (sixteenths_ == 0 && !remainder_) return false;
  const bool tie = sixteenths_ == 32768 && !remainder_;
  switch (rounding) {
    case Rounding::kNearestEven:
      return tie ? below_is_odd_ : sixteenths_ >= 32768;
    case Rounding::kNearestAway:
      return sixteenths_ >= 32768;
    case Rounding::kUp:
      return !negative_;
    case Rounding::kDown:
      return negative_;
    case Rounding::kToOdd:
      return !below_is_odd_;
    case Rounding::kStochastic:
      return sixteenths_ + random >= 65536;
    default:
      return false;
  }
}

u64 Oracle::FloatResult(Rounding rounding, Overflow overflow, std::uint16_t random) const {
  const Spec& to = *to_;
  const bool saturate = IsSaturating(overflow);
  const u64 sign = negative_ ? to.Sign() : 0;
  if (nan_) {
    if (to.kind == 'f') return saturate ? to.max : 0;
    u64 payload = 0;
    if (to.bits > 8 && from_->kind == 'i') {
      const u64 mantissa = code_ % (u64{1} << from_->mantissa);
      payload = static_cast<u64>(Divide({mantissa, to.mantissa}, from_->mantissa).whole);
    }
    return (overflow == Overflow::kSaturateUnsignedNaN ? 0 : sign) | to.nan | payload;
  }
  if (to.kind == 'e' && zero_) return saturate ? 0 : to.nan;
  if (to.Sign() == 0 && negative_ && !zero_) return to.nan;

  const u64 magnitude = below_ + RoundsAway(rounding, random);
  if (!infinite_ && !huge_ && magnitude <= to.max) {
    return magnitude == 0 && to.kind == 'z' ? 0 : sign | magnitude;
  }
  const bool toward_zero = rounding == Rounding::kTowardZero || rounding == Rounding::kToOdd ||
                           (rounding == Rounding::kUp && negative_) ||
                           (rounding == Rounding::kDown && !negative_);
  if (saturate || to.kind == 'f' || (toward_zero && !infinite_)) return sign | to.max;
  return sign | (to.kind == 'i' ? to.max + 1 : to.nan);
}

u64 Oracle::IntegerResult(Rounding rounding, Overflow overflow, std::uint16_t random) const {
  const bool wrap =
      overflow == Overflow::kWrap || (overflow == Overflow::kDefault && !from_->IsFloat());
  if (nan_ || (infinite_ && wrap)) return 0;
  u64 magnitude = below_ + RoundsAway(rounding, random);
  if (!wrap) {
    const u64 limit = negative_ ? to_->Sign() : to_->Mask() - to_->Sign();
    magnitude = infinite_ || huge_ ? limit : std::min(magnitude, limit);
  }
  return (negative_ ? ~magnitude + 1 : magnitude) & to_->Mask();
}

u64 Oracle::Result(Rounding rounding, Overflow overflow, std::uint16_t random) const {
  if (to_->kind == 'p') return !zero_;
  if (from_ == to_ && nan_ && negative_ && overflow == Overflow::kSaturateUnsignedNaN) {
    return code_ - from_->Sign();
  }
  if (from_ == to_ && !(infinite_ && IsSaturating(overflow))) return code_;
  if (!to_->IsFloat()) return IntegerResult(rounding, overflow, random);
  return FloatResult(rounding == Rounding::kDefault ? Rounding::kNearestEven : rounding, overflow,
                     random);
}

std::vector<u64> HardInputs(PrimitiveType from_type, PrimitiveType to_type) {
  const Spec& from = SpecOf(from_type);
  const Spec& to = SpecOf(to_type);
  std::vector<u64> codes;
  if (from.bits <= 16) {
    // A whole byte for the narrower types, whose high bits must be ignored.
    for (u64 code = 0; code >> std::max(from.bits, 8) == 0; ++code) {
      if (from.bits <= 8 || !ThinnedOut()) codes.push_back(code);
    }
    return codes;
  }
  std::mt19937_64 random(1);
  const auto add = [&](u64 magnitude) {
    codes.push_back(magnitude & from.Mask());
    codes.push_back((from.IsFloat() ? magnitude | from.Sign() : ~magnitude + 1) & from.Mask());
  };
  for (const u64 mark : Landmarks(to, random)) {
    if (ThinnedOut()) continue;
    const Exact value = ValueOf(to, mark);
    for (const Exact point : {value, Exact{2 * value.digits + 1, value.power - 1}}) {
      const u64 on = MagnitudeBelow(from, point, from.IsFloat() ? from.max : from.Mask());
      const u64 lone_bit = u64{1} << random() % static_cast<u64>(from.bits - 8);
      for (const u64 magnitude : {on - 1, on, on + 1, on + lone_bit, on - lone_bit}) add(magnitude);
    }
  }
  for (const u64 mark : Landmarks(from, random)) {
    if (!ThinnedOut()) add(mark);
  }
  for (int bit = 0; bit < from.mantissa; ++bit) add(from.max + 1 + (u64{1} << bit));
  for (int i = 0; i < 500; ++i) {
    if (!ThinnedOut()) add(random() >> random() % 64);
  }
  return codes;
}

std::vector<std::byte> Encode(Encoding encoding, const std::vector<u64>& codes) {
  const Spec& spec = SpecOf(PartType(encoding.type));
  const bool own_byte = encoding.packing == Packing::kOnePerByte ||
                        (spec.kind == 'p' && encoding.packing == Packing::kDefault);
  const auto width = static_cast<std::size_t>(spec.bits < 8 && own_byte ? 8 : spec.bits);
  std::vector<std::byte> bytes((codes.size() * width + 7) / 8);
  if (width >= 8) {
    const std::size_t size = width / 8;
    const std::size_t flip = encoding.order == ByteOrder::kBig ? size - 1 : 0;
    std::byte* next = bytes.data();
    for (const u64 code : codes) {
      for (std::size_t i = 0; i < size; ++i)
        *next++ = static_cast<std::byte>(code >> 8 * (i ^ flip));
    }
    return bytes;
  }
  const bool high_first = encoding.packing == Packing::kHighFirst;
  std::size_t position = 0;
  for (const u64 code : codes) {
    for (std::size_t bit = 0; bit < width; ++bit, ++position) {
      const u64 value = code >> (high_first ? width - 1 - bit : bit) & 1;
      bytes[position / 8] |=
          static_cast<std::byte>(value << (high_first ? 7 - position % 8 : position % 8));
    }
  }
  return bytes;
}

std::uint16_t SpecifiedRandomBits(u64 seed, u64 index) {
  const auto split_mix = [](u64 z) {
    z += 0x9e3779b97f4a7c15;
    z ^= z >> 30;
    z *= 0xbf58476d1ce4e5b9;
    z ^= z >> 27;
    z *= 0x94d049bb133111eb;
    return z ^ z >> 31;
  };
  const u64 key = split_mix(split_mix(seed) + index / (u64{1} << 33));
  auto x = static_cast<std::uint32_t>(index / 2 + key);
  x ^= x >> 16;
  x *= 0x85ebca6b;
  x ^= x >> 13;
  x ^= static_cast<std::uint32_t>(key >> 32);
  x *= 0xc2b2ae35;
  x ^= x >> 16;
  return static_cast<std::uint16_t>(index % 2 == 0 ? x : x >> 16);
}

}  // namespace numcast::test
