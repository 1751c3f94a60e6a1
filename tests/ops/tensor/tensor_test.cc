#include "numcast/tensor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast {
namespace {

using T = PrimitiveType;
using Bytes = std::vector<std::byte>;
using Sizes = std::vector<std::int64_t>;
using test::Hex;
using test::IsInvalid;
using test::IsOk;

constexpr Encoding Packed(T type, Packing packing) { return {type, ByteOrder::kNative, packing}; }

struct Placement {
  Sizes strides;
  std::int64_t offset = 0;
};

// The place of each element, in row-major order.
Sizes Places(const Sizes& shape, const Placement& placement) {
  Sizes places = {placement.offset};
  for (std::size_t d = 0; d < shape.size(); ++d) {
    Sizes next;
    for (const std::int64_t place : places) {
      for (std::int64_t i = 0; i < shape[d]; ++i) next.push_back(place + i * placement.strides[d]);
    }
    places = std::move(next);
  }
  return places;
}

void CopyElement(Encoding encoding, const std::byte* from, std::int64_t from_place, std::byte* to,
                 std::int64_t to_place) {
  const int bits = StorageBits(encoding);
  if (bits % 8 == 0) {
    std::copy_n(from + from_place * bits / 8, bits / 8, to + to_place * bits / 8);
    return;
  }
  const auto mask = [&](std::int64_t bit) {
    return std::byte{1} << (encoding.packing == Packing::kHighFirst ? 7 - bit % 8 : bit % 8);
  };
  for (std::int64_t in = from_place * bits, out = to_place * bits, i = 0; i < bits;
       ++i, ++in, ++out) {
    to[out / 8] &= ~mask(out);
    if ((from[in / 8] & mask(in)) != std::byte{0}) to[out / 8] |= mask(out);
  }
}

std::size_t SizeFor(Encoding encoding, const Sizes& places) {
  const std::int64_t last = *std::max_element(places.begin(), places.end());
  return ByteSize(encoding, static_cast<std::size_t>(last) + 1).value();
}

// Compares with a flat cast of the elements, copied one by one. Buffers end at a guard page.
void ExpectCast(Encoding from, Encoding to, const Sizes& shape, const Placement& source,
                const Placement& target, const CastOptions& options = {},
                const Sizes& other_shape = {}) {
  const Sizes& to_shape = other_shape.empty() ? shape : other_shape;
  SCOPED_TRACE(ToString(from) + " to " + ToString(to) + ", shape " + absl::StrJoin(shape, ",") +
               ", strides " + absl::StrJoin(source.strides, ",") + " to " +
               absl::StrJoin(target.strides, ",") + ", " + std::string(Name(options.rounding)));
  const Sizes reads = Places(shape, source);
  const Sizes writes = Places(to_shape, target);
  const std::size_t count = reads.size();
  const test::GuardedBuffer in_memory(SizeFor(from, reads));
  const test::GuardedBuffer out_memory(SizeFor(to, writes));
  const absl::Span<std::byte> in = in_memory.Back(SizeFor(from, reads));
  const absl::Span<std::byte> out = out_memory.Back(SizeFor(to, writes));
  std::uint32_t state = 1;
  for (std::byte& byte : in) byte = static_cast<std::byte>((state = state * 69069 + 1) >> 24);

  Bytes flat_in(ByteSize(from, count).value());
  Bytes flat_out(ByteSize(to, count).value());
  for (std::size_t i = 0; i < count; ++i) {
    CopyElement(from, in.data(), reads[i], flat_in.data(), static_cast<std::int64_t>(i));
  }
  ASSERT_TRUE(IsOk(Cast({from, flat_in, count}, {to, absl::MakeSpan(flat_out), count}, options)));
  constexpr std::byte kUntouched{0xa5};
  Bytes expected(out.size(), kUntouched);
  if (IsPacked(to)) expected.back() = std::byte{0};
  for (std::size_t i = 0; i < count; ++i) {
    CopyElement(to, flat_out.data(), static_cast<std::int64_t>(i), expected.data(), writes[i]);
  }

  test::ForEachBackend([&] {
    std::fill(out.begin(), out.end(), kUntouched);
    ASSERT_TRUE(IsOk(
        Cast(TensorView(from, in, shape, source.strides, static_cast<std::size_t>(source.offset)),
             MutableTensorView(to, out, to_shape, target.strides,
                               static_cast<std::size_t>(target.offset)),
             options)));
    EXPECT_EQ(std::mismatch(out.begin(), out.end(), expected.begin()).first, out.end());

    const absl::StatusOr<TensorCastPlan> plan = TensorCastPlan::Create(
        {from, shape, source.strides, static_cast<std::size_t>(source.offset)},
        {to, to_shape, target.strides, static_cast<std::size_t>(target.offset)}, options.rounding,
        options.overflow);
    ASSERT_TRUE(IsOk(plan));
    std::fill(out.begin(), out.end(), kUntouched);
    const test::HostileFloatMode mode;
    plan->RunUnchecked(in.data(), out.data(), options.seed, options.first_index);
    EXPECT_EQ(std::mismatch(out.begin(), out.end(), expected.begin()).first, out.end());
  });
}

constexpr std::pair<Encoding, Encoding> kPairs[] = {
    {T::kF32, T::kBF16},
    {T::kBF16, T::kF32},
    {T::kF32, T::kF8E4M3FN},
    {T::kU8, T::kF16},
    {T::kF64, T::kF32},
    {T::kS32, T::kS64},
    {T::kU64, T::kU64},
    {T::kF64, T::kC128},
    {T::kC128, T::kC128},
    {{T::kF32, ByteOrder::kBig}, {T::kF16, ByteOrder::kLittle}},
    {T::kF4E2M1FN, T::kF32},
    {Packed(T::kF6E2M3FN, Packing::kHighFirst), T::kF16},
    {T::kF6E3M2FN, Packed(T::kS4, Packing::kOnePerByte)},
    {Packed(T::kPred, Packing::kLowFirst), T::kU8},
    {T::kF16, T::kF4E2M1FN},
    {T::kU8, T::kF6E3M2FN},
    {T::kS2, Packed(T::kF6E2M3FN, Packing::kHighFirst)},
    {T::kU8, Packed(T::kU1, Packing::kHighFirst)},
};

TEST(TensorCast, PermutesRowsOfEveryLengthNearABatch) {
  const std::pair<Encoding, Encoding> pairs[] = {
      {T::kF32, T::kF16}, {T::kF32, T::kF32}, {T::kU8, T::kU8}, {T::kF64, T::kF8E5M2}};
  for (const auto& [from, to] : pairs) {
    for (const std::int64_t row : {31, 32, 33, 63, 64, 65, 127, 128, 129, 513}) {
      ExpectCast(from, to, {2, 3, 2, row}, {{row, 2 * row, 7 * row, 1}},
                 {{6 * row, 2 * row, row, 1}});
    }
  }
}

TEST(TensorCast, ADenseSideTakesAnyShapeOfItsCount) {
  const std::vector<float> six = {1, 2, 3, 4, 5, 6};
  std::vector<std::int8_t> out(6);
  ASSERT_TRUE(IsOk(Cast(TensorView(six, {3, 2}, {1, 3}), MutableTensorView(out, {6}))));
  EXPECT_EQ(out, (std::vector<std::int8_t>{1, 4, 2, 5, 3, 6}));
  ASSERT_TRUE(IsOk(Cast(TensorView(six, {1, 6}, {6, 1}), MutableTensorView(out, {3, 2}, {1, 3}))));
  EXPECT_EQ(out, (std::vector<std::int8_t>{1, 3, 5, 2, 4, 6}));

  EXPECT_TRUE(IsInvalid(Cast(TensorView(six, {6}), MutableTensorView(out, {5})), "has [5]"));
}

TEST(TensorCast, ReshapesWithStridesOnBothSides) {
  const std::pair<Encoding, Encoding> pairs[] = {
      {T::kF32, T::kF16}, {T::kU8, T::kU8}, {T::kS16, T::kF64}};
  for (const auto& [from, to] : pairs) {
    for (const Rounding mode : {Rounding::kDefault, Rounding::kStochastic}) {
      const CastOptions options = {mode, Overflow::kDefault, 3, 5};
      // In the first two, rows divide each other. In the others they do not.
      ExpectCast(from, to, {6, 64}, {{70, 1}}, {{200, 1}}, options, {3, 128});
      ExpectCast(from, to, {4, 3, 32}, {{32, 140, 1}}, {{1, 24}}, options, {24, 16});
      ExpectCast(from, to, {3, 2}, {{1, 3}}, {{1, 2}}, options, {2, 3});
      ExpectCast(from, to, {70, 90}, {{-100, 1}, 6900}, {{150, 2}, 3}, options, {90, 70});
    }
  }
}

TEST(TensorCast, ReshapesPackedElementsOnlyWhereRowsDivideEachOther) {
  ExpectCast(T::kS4, T::kF32, {6, 10}, {{13, 1}}, {{25, 1}}, {}, {3, 20});
  const Bytes in(40);
  std::vector<float> out(100);
  EXPECT_TRUE(IsInvalid(
      Cast(TensorView(T::kS4, in, {6, 10}, {13, 1}), MutableTensorView(out, {4, 15}, {20, 1})),
      "packed"));
}

// The first call plans the route, and later ones take the short way for small tensors.
TEST(TensorCast, SmallTensorsGiveTheSameOnEveryCall) {
  for (const T to : {T::kBF16, T::kS32, T::kF32}) {
    for (const std::int64_t row : {7, 16, 64, 2049}) {
      for (int call = 0; call < 2; ++call) {
        ExpectCast(T::kF32, to, {2, 3, 1, row}, {{row, 2 * row + 1, 9, 1}, 2},
                   {{4 * row, row, 0, 1}, 1});
      }
    }
  }
}

TEST(TensorCastPlan, RunChecksTheArrays) {
  const std::vector<float> six = {1, 2, 3, 4, 5, 6}, five(5);
  std::vector<std::int32_t> out(6, 9);
  const TensorCastPlan plan = *TensorCastPlan::Create({T::kF32, {3, 2}, {1, 3}}, {T::kS32, {6}});
  EXPECT_TRUE(IsInvalid(plan.Run(five, out), "it needs 24 bytes of f32, and there are 20"));
  EXPECT_TRUE(IsInvalid(plan.Run(out, out), "the source is s32, but the plan is for f32"));
  EXPECT_TRUE(IsInvalid(plan.Run({T::kF32, ArrayView(out).bytes, 6}, out), "overlaps the source"));
  EXPECT_EQ(out, std::vector<std::int32_t>(6, 9));
  ASSERT_TRUE(IsOk(plan.Run(six, out)));
  EXPECT_EQ(out, (std::vector<std::int32_t>{1, 4, 2, 5, 3, 6}));

  EXPECT_TRUE(IsInvalid(TensorCastPlan::Create({T::kF32, {2}}, {T::kS32, {2}, {0}}), "itself"));
  EXPECT_TRUE(
      IsInvalid(TensorCastPlan::Create({T::kF32, {2}, {-1}}, {T::kS32, {2}}), "element -1"));
  EXPECT_TRUE(IsInvalid(
      TensorCastPlan::Create({T::kF32, {2}}, {T::kF16, {2}}, Rounding::kUp, Overflow::kWrap),
      "wrap"));
  TensorCastPlan::Create({T::kF32, {0, 3}}, {T::kS32, {0}})->RunUnchecked(nullptr, nullptr);
}

TEST(TensorCast, TransposesASmallMatrix) {
  const Bytes in = Hex("01 02 03 04 05 06");
  Bytes out(12);
  ASSERT_TRUE(
      IsOk(Cast(TensorView(T::kU8, in, {3, 2}, {1, 3}),
                MutableTensorView({T::kU16, ByteOrder::kBig}, absl::MakeSpan(out), {3, 2}))));
  EXPECT_EQ(out, Hex("00 01 00 04 00 02 00 05 00 03 00 06"));
}

TEST(TensorCast, ViewsTheElementsOfAnArray) {
  const std::vector<float> in = {1, 2, 3, 4, 5, 6};
  std::vector<std::int16_t> out(4);
  ASSERT_TRUE(IsOk(Cast(TensorView(in, {2, 2}, {1, 3}, 1), MutableTensorView(out, {2, 2}))));
  EXPECT_EQ(out, (std::vector<std::int16_t>{2, 5, 3, 6}));

  const ArrayView three(T::kF32, ArrayView(in).bytes, 3);
  EXPECT_TRUE(IsInvalid(Cast(TensorView(three, {4}), MutableTensorView(out, {4})),
                        "needs 16 bytes of f32, and there are 12"));
}

TEST(TensorCast, TransposesAcrossSquareAndPatchEdges) {
  for (const auto& [from, to] : kPairs) {
    for (const Sizes& shape :
         {Sizes{259, 333}, {64, 128}, {17, 70}, {9, 5}, {2, 301}, {3, 9001}, {4, 77}}) {
      if (test::ThinnedOut(8)) continue;
      const Placement row_major{{shape[1], 1}};
      const Placement column_major{{1, shape[0]}};
      ExpectCast(from, to, shape, column_major, row_major);
      ExpectCast(from, to, shape, row_major, column_major);
    }
    ExpectCast(from, to, {70, 67}, {{-1, 70}, 69}, {{67, 1}});
  }
}

TEST(TensorCast, StepsAlongLongRows) {
  for (const auto& [from, to] : kPairs) {
    for (const std::int64_t step : {-2, -1, 0, 1, 2, 3, 4, 5}) {
      if (test::ThinnedOut(8)) continue;
      ExpectCast(from, to, {9003}, {{step}, step < 0 ? -step * 9002 : 1}, {{1}});
    }
    ExpectCast(from, to, {5, 200}, {{208, 1}}, {{216, 1}, 8});
    ExpectCast(from, to, {700, 24}, {{32, 1}}, {{24, 1}});
    ExpectCast(from, to, {40, 130}, {{0, 1}}, {{130, 1}});
  }
}

// A permutation of the dimensions, some of them reversed and, with `gaps`, sliced.
Placement RandomPlacement(const Sizes& shape, bool gaps, std::mt19937& random) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  const auto sometimes = [&](bool allowed, int most) {
    return allowed && random() % 4 == 0 ? static_cast<int>(random() % 1000) % most + 1 : 0;
  };
  Placement placement{Sizes(shape.size()), sometimes(gaps, 9)};
  std::int64_t stride = 1 + sometimes(gaps, 3);
  for (const std::size_t d : order) {
    const bool reversed = sometimes(true, 1) == 1;
    placement.strides[d] = reversed ? -stride : stride;
    if (reversed) placement.offset += stride * (shape[d] - 1);
    stride = stride * shape[d] + sometimes(gaps, 9);
  }
  return placement;
}

TEST(TensorCast, RandomLayouts) {
  std::mt19937 random(7);
  const std::int64_t sizes[] = {1, 2, 2, 3, 4, 7, 8, 16, 33, 64, 131};
  for (int round = 0; round < 100; ++round) {
    for (const auto& [from, to] : kPairs) {
      if (test::ThinnedOut(8)) continue;
      Sizes shape;
      std::int64_t count = 1;
      for (auto rank = random() % 6; rank > 0 && count < 200; --rank) {
        count *= shape.emplace_back(sizes[random() % std::size(sizes)]);
      }
      Placement source = RandomPlacement(shape, true, random);
      if (!shape.empty() && random() % 5 == 0) source.strides[random() % shape.size()] = 0;
      const CastOptions stochastic{Rounding::kStochastic, Overflow::kSaturate, 11, 1000};
      ExpectCast(from, to, shape, source, RandomPlacement(shape, !IsPacked(to), random),
                 round % 3 == 0 ? stochastic : CastOptions());
    }
  }
}

TEST(TensorCast, StochasticRoundingIgnoresTheLayout) {
  const CastOptions options{Rounding::kStochastic, Overflow::kDefault, 5, 77};
  ExpectCast(T::kF32, T::kBF16, {150, 401}, {{1, 150}}, {{401, 1}}, options);
  ExpectCast(T::kF32, T::kBF16, {150, 401}, {{1, 150}}, {{1, 150}}, options);
}

TEST(TensorCast, TakesEveryRank) {
  ExpectCast(T::kF32, T::kF16, {}, {{}, 3}, {{}, 1});
  Sizes shape(kMaxRank, 1);
  Sizes from_strides(kMaxRank, INT64_MIN);
  Sizes to_strides(kMaxRank, INT64_MAX);
  for (std::size_t i = 0; i < 12; ++i) {
    shape[i * 5] = 2;
    from_strides[i * 5] = 1 << i;
    to_strides[i * 5] = 2048 >> i;
  }
  ExpectCast(T::kF32, T::kF16, shape, {from_strides}, {to_strides});
}

TEST(TensorCast, EmptyTensorsNeedNoMemory) {
  const TensorView from(T::kF32, {}, {2, 0, INT64_MAX}, {5, INT64_MIN, 0}, 9);
  const MutableTensorView to(T::kF16, {}, {2, 0, INT64_MAX}, {0, 0, 0});
  EXPECT_TRUE(IsOk(Cast(from, to)));
  EXPECT_TRUE(IsInvalid(Cast(from, to, {Rounding::kDefault, Overflow::kWrap}), "wrap"));
}

TEST(TensorCast, WorksInOneBuffer) {
  const auto cast = [](const char* before, const auto& make_from, const auto& make_to) {
    Bytes bytes = Hex(before);
    EXPECT_TRUE(IsOk(Cast(make_from(absl::MakeSpan(bytes)), make_to(absl::MakeSpan(bytes)),
                          {Rounding::kDefault, Overflow::kSaturate})));
    return bytes;
  };
  const auto view = [](Encoding encoding, Sizes shape, Sizes strides, std::size_t offset = 0) {
    return [=](auto bytes) { return MutableTensorView(encoding, bytes, shape, strides, offset); };
  };
  EXPECT_EQ(cast("ff ff 01 ff 80", view(T::kU8, {3}, {-2}, 4), view(T::kS8, {3}, {-2}, 4)),
            Hex("7f ff 01 ff 7f"));
  EXPECT_EQ(cast("01 00 02 00", view(T::kU8, {2}, {2}), view(T::kU8, {2}, {2}, 1)),
            Hex("01 01 02 02"));
  EXPECT_EQ(cast("01 02 00 00 03 04 00 00", view(T::kU8, {2, 2}, {4, 1}),
                 view(T::kU8, {2, 2}, {1, 4}, 2)),
            Hex("01 02 01 03 03 04 02 04"));
  EXPECT_EQ(
      cast("21 f3", view(T::kU4, {3}, {}), view(Packed(T::kU4, Packing::kHighFirst), {3}, {})),
      Hex("12 30"));
}

// Pairs of small views in one buffer: what is accepted must equal a cast from a copy.
TEST(TensorCast, AcceptsNoHarmfulOverlap) {
  std::mt19937 random(3);
  Bytes original(96);
  for (std::byte& byte : original) byte = static_cast<std::byte>(random());
  const Encoding encodings[] = {T::kU8, T::kS16, T::kU4, Packed(T::kU4, Packing::kHighFirst)};
  int accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
    const Sizes shape = {1 + below(3), 1 + below(4)};
    Bytes shared = original;
    const auto random_view = [&] {
      return MutableTensorView(encodings[below(4)], absl::MakeSpan(shared), shape,
                               {below(17) - 8, below(7) - 2}, random() % 16);
    };
    TensorView from = random_view();
    MutableTensorView to = random_view();
    if (!Cast(from, to).ok()) {
      ASSERT_EQ(shared, original);
      continue;
    }
    ++accepted;
    const Sizes writes = Places(shape, {{to.strides[0], to.strides[1]}, 0});
    for (const std::int64_t place : writes) {
      ASSERT_EQ(std::count(writes.begin(), writes.end(), place), 1);
    }
    Bytes apart = original;
    from.bytes = original;
    to.bytes = absl::MakeSpan(apart);
    ASSERT_TRUE(IsOk(Cast(from, to)));
    ASSERT_EQ(shared, apart) << round;
  }
  EXPECT_GT(accepted, 2000);
}

TEST(TensorCast, RefusesBadViewsAndWritesNothing) {
  const Bytes in(24, std::byte{1});
  Bytes storage(24, std::byte{0xa5});
  const absl::Span<std::byte> out = absl::MakeSpan(storage);
  const TensorView from(T::kF32, in, {2, 3});
  const MutableTensorView to(T::kF32, out, {2, 3});
  const std::pair<TensorView, const char*> sources[] = {
      {{T::kF32, in, {2, 3}, {4, 1}}, "needs 28 bytes of f32, and there are 24"},
      {{T::kF32, in, {2, 3}, {}, 1}, "leaves the buffer"},
      {{T::kF32, in, {2, 3}, {-3, 1}, 2}, "reaches element -1"},
      {{T::kF32, in, {2, 3}, {}, SIZE_MAX}, "offset overflows"},
      {{T::kF32, in, {2, 3}, {INT64_MIN, 1}}, "overflows"},
      {{T::kF32, in, {2, 3}, {1, std::int64_t{1} << 62}}, "overflows"},
      {{T::kF32, in, {1LL << 32, 1LL << 32}, {0, 0}}, "overflows"},
      {{T::kF32, in, {2, -3}}, "negative"},
      {{T::kF32, in, {2, 3}, {1}}, "1 strides for 2 dimensions"},
      {{T::kF32, in, Sizes(65, 1)}, "65 dimensions"},
      {{T::kF32, in, {2, 2}}, "[2, 2], but the target has [2, 3]"},
      {{T::kF32, {}, {2, 3}}, "null"},
      {{T{99}, in, {2, 3}}, "source: 99 is not a valid PrimitiveType"},
      {{T::kF32, out, {2, 3}, {1, 2}}, "overlaps the source"},
      {{T::kF16, out, {2, 3}}, "overlaps the source"},
  };
  for (const auto& [source, text] : sources) EXPECT_TRUE(IsInvalid(Cast(source, to), text));
  const std::pair<MutableTensorView, const char*> targets[] = {
      {{T::kF64, out, {2, 3}}, "target: shape [2, 3] at offset 0 leaves the buffer"},
      {{T::kF32, out, {2, 3}, {0, 1}}, "overlaps itself"},
      {{T::kF32, out, {2, 3}, {2, 1}}, "overlaps itself"},
      {{T::kS4, out, {2, 3}, {4, 1}}, "packed s4"},
      {{T::kS4, out, {2, 3}, {6, 2}}, "packed s4"},
      {{T::kS4, out, {2, 3}, {}, 1}, "packed s4"},
  };
  for (const auto& [target, text] : targets) EXPECT_TRUE(IsInvalid(Cast(from, target), text));
  EXPECT_TRUE(IsInvalid(Cast(from, to, {Rounding{99}}), "99"));
  EXPECT_EQ(storage, Bytes(24, std::byte{0xa5}));
}

}  // namespace
}  // namespace numcast
