// Laws that hold for any values, on seeded random ones.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "numcast/cast.h"
#include "robustness/random.h"
#include "support/choices.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
// long double holds every value of every real type.
using Values = std::vector<long double>;

// An array that owns its bytes.
struct Array {
  Array(Encoding layout, std::size_t elements)
      : encoding(layout), count(elements), bytes(ByteSize(layout, elements).value_or(0)) {}

  ArrayView View() const { return {encoding, bytes, count}; }
  MutableArrayView Target() { return {encoding, absl::MakeSpan(bytes), count}; }
  MutableArrayView Slice(std::size_t start, std::size_t length) {
    return Target().Slice(start, length).value();
  }

  Array As(Encoding to, const CastOptions& options = {}) const {
    Array result(to, count);
    EXPECT_TRUE(IsOk(Cast(View(), result.Target(), options)));
    return result;
  }

  Encoding encoding;
  std::size_t count;
  std::vector<std::byte> bytes;
};

Encoding Plain(Type type) { return {type, ByteOrder::kLittle, Packing::kOnePerByte}; }

template <typename Wide>
Values ValuesThrough(ArrayView array) {
  std::vector<Wide> wide(array.count);
  EXPECT_TRUE(IsOk(Cast(array, wide)));
  return {wide.begin(), wide.end()};
}

Values ValuesOf(ArrayView array) {
  if (IsFloat(array.encoding.type)) return ValuesThrough<double>(array);
  return HasSign(array.encoding.type) ? ValuesThrough<std::int64_t>(array)
                                      : ValuesThrough<std::uint64_t>(array);
}

long double ValueOfCode(Type type, std::uint64_t code) {
  return ValuesOf({Plain(type), Encode(Plain(type), {code}), 1})[0];
}

class Properties : public testing::Test {
 protected:
  Array Noise(Encoding encoding, std::size_t count) {
    Array array(encoding, count);
    random_.Fill(absl::MakeSpan(array.bytes));
    return array;
  }

  // Random bits mostly overflow or vanish in a narrow target, so most of these are the target's own
  // values with some low bits changed.
  Array ValuesAround(Type from, Type to, std::size_t count) {
    Array array = Noise(Plain(to), count).As(Plain(from));
    const std::size_t size = array.bytes.size() / count;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t changed = random_.Below(static_cast<std::size_t>(BitWidth(from)) + 1);
      for (std::size_t bit = 0; bit < changed; ++bit) {
        array.bytes[i * size + bit / 8] ^= static_cast<std::byte>(random_.Below(2) << bit % 8);
      }
    }
    return array;
  }

  // Calls `check` on every back end, for each pair of real types whose target has an order.
  template <typename Check>
  void ForEachOrderedPair(Check check) {
    for (const Type from : kAllPrimitiveTypes) {
      for (const Type to : kAllPrimitiveTypes) {
        if (IsComplex(from) || IsComplex(to) || to == Type::kPred || ThinnedOut()) continue;
        SCOPED_TRACE(ToString(from) + " to " + ToString(to));
        const Array source = ValuesAround(from, to, 300);
        const Values exact = ValuesOf(source.View());
        // The elements that have a number for a result, from the least up.
        std::vector<std::size_t> order;
        for (std::size_t i = 0; i < exact.size(); ++i) {
          if (!std::isnan(exact[i]) && (!IsFloat(to) || HasSign(to) || exact[i] >= 0))
            order.push_back(i);
        }
        std::sort(order.begin(), order.end(), [&](auto a, auto b) { return exact[a] < exact[b]; });
        const auto in_order = [&](const Values& values) {
          Values sorted;
          for (const std::size_t i : order) sorted.push_back(values[i]);
          return sorted;
        };
        const auto rounded = [&](Rounding mode) {
          return in_order(ValuesOf(source.As(to, {mode, Overflow::kSaturate}).View()));
        };
        ForEachBackend([&] { check(to, in_order(exact), rounded); });
        if (HasFailure()) return;
      }
    }
  }

  Random random_;
};

TEST_F(Properties, CastsAreMonotonic) {
  ForEachOrderedPair([](Type, const Values&, const auto& rounded) {
    for (const Rounding mode : {Rounding::kNearestEven, Rounding::kNearestAway, Rounding::kUp,
                                Rounding::kDown, Rounding::kTowardZero, Rounding::kToOdd}) {
      const Values results = rounded(mode);
      for (std::size_t i = 1; i < results.size(); ++i)
        ASSERT_LE(results[i - 1], results[i]) << Name(mode);
    }
  });
}

TEST_F(Properties, DownAndUpEncloseTheValueAndEveryOtherModeGivesOneOfThem) {
  ForEachOrderedPair([](Type to, const Values& exact, const auto& rounded) {
    const long double lowest = ValueOfCode(to, LowestBits(to)), max = ValueOfCode(to, MaxBits(to));
    const Values down = rounded(Rounding::kDown), up = rounded(Rounding::kUp);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const long double value = std::clamp(exact[i], lowest, max);
      ASSERT_TRUE(down[i] == up[i] ? value == up[i] : down[i] < value && value < up[i]) << value;
    }
    for (const Rounding mode : {Rounding::kNearestEven, Rounding::kNearestAway, Rounding::kToOdd,
                                Rounding::kTowardZero, Rounding::kStochastic}) {
      const Values results = rounded(mode);
      for (std::size_t i = 0; i < exact.size(); ++i) {
        ASSERT_TRUE(results[i] == down[i] || results[i] == up[i]) << Name(mode) << " " << exact[i];
      }
    }
  });
}

TEST_F(Properties, ValuesComeBackFromAWiderTypeInAnyModeAndLayout) {
  for (const Type type : kAllPrimitiveTypes) {
    std::vector<Type> wider = {type};
    if (!IsFloat(PartType(type))) wider.insert(wider.end(), {Type::kS64, Type::kU64});
    if (!IsInteger(type) || BitWidth(type) <= 32) wider.push_back(Type::kC128);
    if (!IsComplex(type) && BitWidth(type) <= 32) wider.push_back(Type::kF64);
    if (BitWidth(type) <= 16) wider.push_back(Type::kF32);

    // Without spare bits, and without NaNs, which a cast makes quiet.
    Array original = Noise(Plain(type), 1000).As(Plain(type));
    const std::size_t part_size = ByteSize(Plain(PartType(type)), 1).value_or(1);
    const Values parts =
        ValuesOf({Plain(PartType(type)), original.bytes, original.bytes.size() / part_size});
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (std::isnan(parts[i])) std::memset(&original.bytes[i * part_size], 0, part_size);
    }

    for (const Type wide : wider) {
      for (const Encoding start : EveryLayout(type)) {
        const Encoding between = random_.OneOf(EveryLayout(wide));
        const CastOptions mode = {random_.OneOf(EveryMode(type)).rounding};
        ForEachBackend([&] {
          const Array back = original.As(start).As(between, mode).As(start, mode);
          EXPECT_TRUE(back.As(original.encoding).bytes == original.bytes)
              << ToString(start) << " through " << ToString(between) << ", " << Name(mode.rounding);
        });
      }
    }
  }
}

TEST_F(Properties, AnySplitOfACastEqualsTheWhole) {
  for (const Type from_type : kAllPrimitiveTypes) {
    for (const Type to_type : kAllPrimitiveTypes) {
      if (ThinnedOut()) continue;
      const Encoding from = random_.OneOf(EveryLayout(from_type));
      const Encoding to = random_.OneOf(EveryLayout(to_type));
      Array source = ValuesAround(from_type, to_type, 1 + random_.Below(6000)).As(from);
      CastOptions options = random_.OneOf(EveryMode(to_type));
      if (random_.Below(3) == 0) options.rounding = Rounding::kStochastic;
      const std::size_t unit = IsPacked(from) || IsPacked(to) ? 8 : 1;
      ForEachBackend([&] {
        const CastPlan plan =
            CastPlan::Create(from, to, options.rounding, options.overflow).value();
        Array pieces = Noise(to, source.count);
        for (std::size_t start = 0, length = 0; start < source.count; start += length) {
          length = std::min(source.count - start,
                            unit * random_.Below(std::size_t{2} << random_.Below(11)));
          ASSERT_TRUE(IsOk(plan.Run(source.Slice(start, length), pieces.Slice(start, length),
                                    options.seed, options.first_index + start)));
        }
        EXPECT_TRUE(pieces.bytes == source.As(to, options).bytes) << plan.Describe();
      });
    }
  }
}

TEST_F(Properties, AnySplitAtBlocksQuantizesAsTheWholeDoes) {
  for (const Scheme& format : kMxAndNvSchemes) {
    for (const Rounding mode : {Rounding::kDefault, Rounding::kStochastic}) {
      Array values = Noise(Type::kS16, 1 + random_.Below(6000)).As(Type::kBF16);
      const std::size_t count = values.count, block = format.tile.columns;
      const auto quantize = [&](bool split) {
        Array elements(format.element, count), scales(format.scale, ScaleCount(format, count));
        for (std::size_t start = 0, length = 0; start < count; start += length) {
          length = std::min(count - start, split ? block * random_.Below(40) : count);
          FlatCase options;
          options.rounding = mode;
          options.first_index = start;
          EXPECT_TRUE(
              IsOk(QuantizeFlat(format, values.Slice(start, length), elements.Slice(start, length),
                                scales.Slice(start / block, ScaleCount(format, length)), options)));
        }
        return std::pair(elements.bytes, scales.bytes);
      };
      ForEachBackend([&] { EXPECT_TRUE(quantize(true) == quantize(false)) << ToString(format); });
    }
  }
}

}  // namespace
}  // namespace numcast::test
