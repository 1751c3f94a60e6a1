// Every scheme but ggml's, on every back end, against scheme_reference.h.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>
#include <string>

#include "numcast/quantize.h"
#include "ops/quantize/scheme_reference.h"
#include "support/backends.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

Scheme Named(std::string_view name) { return SchemeFromName(name).value_or(Scheme{}); }

Scheme Changed(std::string_view name, const std::function<void(Scheme&)>& change) {
  Scheme scheme = Named(name);
  change(scheme);
  return scheme;
}

Scheme WithScales(std::string_view name, Type scale) {
  return Changed(name, [=](Scheme& s) { s.scale = scale; });
}

Scheme WithOffsets(std::string_view name, Type scale) {
  Scheme scheme = WithScales(name, scale);
  scheme.zero_point = ZeroPoint::kOffset;
  return scheme;
}

std::vector<Scheme> Schemes() {
  std::vector<Scheme> all;
  for (const NamedScheme& named : kNamedSchemes) {
    if (HasScales(named.scheme)) all.push_back(named.scheme);
  }
  for (const char* element : {"int8", "uint8", "int4", "uint4", "fp8"}) {
    for (const char* tile :
         {"tensor", "row", "column", "g16", "g32", "g48", "g128", "g7", "4x64"}) {
      all.push_back(Named(std::string(element) + "-" + tile));
    }
  }
  for (const char* name : {"int2-g32", "uint2-row", "int16-row", "uint16-g64", "f8e5m2-row",
                           "f8e4m3fnuz-g32", "f8e3m4-row", "f6e2m3fn-g32", "f4e2m1fn-g64"}) {
    all.push_back(Named(name));
  }
  for (const Type scale : {Type::kF16, Type::kBF16, Type::kF64, Type::kF8E4M3FN}) {
    for (const char* name : {"int8-row", "uint4-g32", "fp8-g128"}) {
      all.push_back(WithScales(name, scale));
    }
  }
  all.insert(all.end(),
             {WithOffsets("uint8-row", Type::kF32), WithOffsets("uint4-g128", Type::kF16),
              WithOffsets("uint2-g32", Type::kBF16)});
  all.push_back(Changed("int8-row", [](Scheme& s) { s.range = {-128, 127}; }));
  all.push_back(Changed("uint8-g64", [](Scheme& s) { s.range = {0, 127}; }));
  all.push_back(Changed("fp8-row", [](Scheme& s) { s.range = {-240, 240}; }));
  all.push_back(Changed("int8-g32", [](Scheme& s) { s.zero_point = ZeroPoint::kElement; }));
  all.push_back(Changed("uint8-row", [](Scheme& s) { s.zero_point_type = Type::kS32; }));
  all.push_back(Changed("uint4-g32", [](Scheme& s) { s.zero_point_type = Type::kF16; }));
  return all;
}

enum class Data : std::uint8_t { kNormal, kOneSided, kWild };

// Each tile has a size of its own. Wild ones reach both ends of the type, and some are not finite.
void Fill(Reference& reference, Type type, Data data, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  const bool is_integer = IsInteger(type);
  const int top = is_integer ? BitWidth(type) : std::min(ExponentBias(type) + 1, 140);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  std::vector<int> sizes(reference.tiles()), kinds(reference.tiles());
  for (std::size_t tile = 0; tile < sizes.size(); ++tile) {
    kinds[tile] = data == Data::kWild ? pick(0, 11) : -1;
    sizes[tile] = kinds[tile] > 6 ? pick(-top - 20, top) : pick(-6, 2) + (is_integer ? 8 : 0);
    if (kinds[tile] == 6) sizes[tile] = top;
  }
  for (std::size_t i = 0; i < reference.count(); ++i) {
    const std::size_t tile = reference.TileOf(i);
    double value = normal(random);
    if (data == Data::kOneSided) value = tile % 2 == 0 ? std::fabs(value) + 1 : -std::fabs(value);
    if (kinds[tile] == 0) value *= 0;
    if (kinds[tile] == 1) value = -0.3;
    value = std::ldexp(value, sizes[tile]);
    value = ValueOf(type, CodeOf(type, value, Rounding::kNearestEven, Overflow::kSaturate));
    if (kinds[tile] == 2 && !is_integer && pick(0, 20) == 0) {
      const double specials[] = {NAN, HUGE_VAL, -HUGE_VAL};
      value = ValueOf(type, CodeOf(type, specials[tile % 3]));
    }
    reference.values[i] = value;
  }
}

struct Case {
  Scheme scheme;
  Type type = Type::kF32;
  MatrixShape shape;
  QuantizeOptions options = {};

  std::string Describe() const {
    return ToString(scheme) + " with " + ToString(scheme.scale) + " scales, zero points " +
           std::string(Name(scheme.zero_point)) + ", " + ToString(type) + " values, " +
           std::to_string(shape.rows) + " x " + std::to_string(shape.columns) + ", " +
           std::string(Name(options.quotient.value_or(scheme.quotient))) + ", " +
           std::string(Name(options.rounding));
  }
};

// A reference's arrays, or blank ones of the same sizes.
struct Parts {
  explicit Parts(const Reference& r)
      : elements(r.ElementArray()), scales(r.ScaleArray()), zero_points(r.ZeroPointArray()) {}

  Parts Blank() const {
    Parts blank = *this;
    for (Array* array : {&blank.elements, &blank.scales, &blank.zero_points})
      *array = array->Blank();
    return blank;
  }
  MutableQuantizedView Out() { return {elements.Out(), scales.Out(), zero_points.Out()}; }

  Array elements, scales, zero_points;
};

void ExpectSame(const Parts& actual, const Parts& expected) {
  ASSERT_TRUE(SameBytes(actual.scales, expected.scales)) << "scales";
  ASSERT_TRUE(SameBytes(actual.zero_points, expected.zero_points)) << "zero points";
  ASSERT_TRUE(SameBytes(actual.elements, expected.elements)) << "elements";
}

// The calls that are given scales.
void CheckGiven(const Case& c, const Reference& reference) {
  const Parts expected(reference);
  const Array values = reference.ValueArray(),
              decoded = reference.DecodedArray(c.type, {Rounding::kNearestEven});
  const QuantizedView view = {expected.elements.In(), expected.scales.In(),
                              expected.zero_points.In(), c.options.tensor_scale};
  ForEachBackend([&] {
    Array elements = expected.elements.Blank(), out = decoded.Blank();
    ASSERT_TRUE(IsOk(Quantize(c.scheme, values.In(), c.shape, *view.scales, view.zero_points,
                              elements.Out(), c.options)));
    EXPECT_TRUE(SameBytes(elements, expected.elements)) << "with given scales";
    ASSERT_TRUE(IsOk(Dequantize(c.scheme, view, c.shape, out.Out(), {Rounding::kNearestEven})));
    EXPECT_TRUE(SameBytes(out, decoded)) << "dequantized";
  });
}

// The calls that compute them, and those of a plan.
void CheckComputed(const Case& c, const Reference& reference) {
  const Parts expected(reference);
  const Array values = reference.ValueArray(),
              decoded = reference.DecodedArray(c.type, {Rounding::kNearestEven});
  const std::size_t rows = c.shape.rows, columns = c.shape.columns;
  const bool dense = c.shape.value_stride + c.shape.element_stride == 0;
  ForEachBackend([&] {
    Parts parts = expected.Blank();
    ASSERT_TRUE(IsOk(Quantize(c.scheme, values.In(), c.shape, parts.Out(), c.options)));
    ExpectSame(parts, expected);

    parts = expected.Blank();
    parts.elements = expected.elements;
    ASSERT_TRUE(IsOk(ComputeScales(c.scheme, values.In(), c.shape, parts.scales.Out(),
                                   parts.zero_points.Out(), c.options)));
    ExpectSame(parts, expected);

    const absl::StatusOr<QuantizePlan> plan = QuantizePlan::Create(c.scheme, c.type, c.options);
    ASSERT_TRUE(IsOk(plan));
    parts = expected.Blank();
    Array out = decoded.Blank(), again = expected.elements.Blank();
    const auto data = [](Array& array) { return array.bytes.data(); };
    if (dense) {
      const HostileFloatMode hostile;
      plan->QuantizeUnchecked(values.bytes.data(), rows, columns, data(parts.elements),
                              data(parts.scales), data(parts.zero_points));
      plan->QuantizeWithScalesUnchecked(values.bytes.data(), data(parts.scales),
                                        data(parts.zero_points), rows, columns, data(again));
      plan->DequantizeUnchecked(data(parts.elements), data(parts.scales), data(parts.zero_points),
                                rows, columns, data(out));
      EXPECT_TRUE(SameBytes(again, expected.elements)) << "by a plan, with given scales";
    } else {
      EXPECT_TRUE(IsOk(plan->Quantize(values.In(), c.shape, parts.Out())));
      EXPECT_TRUE(IsOk(plan->Dequantize(
          {parts.elements.In(), parts.scales.In(), parts.zero_points.In()}, c.shape, out.Out())));
    }
    ExpectSame(parts, expected);
    EXPECT_TRUE(SameBytes(out, decoded)) << "dequantized by a plan";
  });
}

void Check(Case c, Data data) {
  static unsigned seed = 0;
  ++seed;
  if (ThinnedOut(16) || testing::Test::HasFailure()) return;
  if (c.scheme.has_tensor_scale) c.options.tensor_scale = seed % 4 == 0 ? 1 : 0.0123f;
  SCOPED_TRACE(c.Describe() + ", data " + std::to_string(static_cast<int>(data)));
  Reference reference(c.scheme, c.type, c.shape, c.options);
  Fill(reference, c.type, data, seed);
  reference.ChooseScales();
  reference.AimAtTies(seed);
  reference.ChooseElements();
  CheckComputed(c, reference);
  CheckGiven(c, reference);
}

// One value, one token, rows that no vector divides, and more than a window.
constexpr MatrixShape kShapes[] = {{1, 1},    {1, 128}, {9, 70},  {3, 384},
                                   {1, 2304}, {5, 203}, {2, 1056}};

template <typename Items>
auto InTurn(const Items& items, std::size_t turn) {
  return items[turn % std::size(items)];
}

TEST(Schemes, GiveTheReferenceInEveryShape) {
  constexpr Type kTypes[] = {Type::kF32, Type::kBF16, Type::kF32, Type::kF16, Type::kF32};
  std::size_t turn = 0;
  for (const Scheme& scheme : Schemes()) {
    for (const MatrixShape& shape : kShapes) {
      for (const Data data :
           {InTurn(std::array{Data::kNormal, Data::kOneSided, Data::kNormal}, turn), Data::kWild}) {
        Check({scheme, InTurn(kTypes, ++turn), shape}, data);
      }
    }
    ++turn;
  }
}

TEST(Schemes, TakeEveryQuotient) {
  std::size_t turn = 0;
  for (const Scheme& scheme : Schemes()) {
    for (const QuotientRule quotient : {QuotientRule::kOnnx, QuotientRule::kReciprocal}) {
      for (const Data data : {Data::kNormal, Data::kWild}) {
        const Type type = ++turn % 3 == 0 ? Type::kBF16 : Type::kF32;
        Check({scheme, type, InTurn(kShapes, turn), {std::nullopt, quotient}}, data);
      }
    }
  }
}

TEST(Schemes, TakeEveryRounding) {
  std::size_t turn = 0;
  for (const Scheme& scheme : Schemes()) {
    if (scheme.codebook != nullptr) continue;
    for (const Rounding mode : {static_cast<Rounding>(2 + turn % 5), Rounding::kStochastic}) {
      Check({scheme, Type::kF32, {3, 99}, {{}, {}, mode, {}, 7, 1001}}, Data::kNormal);
    }
    ++turn;
  }
}

TEST(Schemes, TakeEveryRuleForPowersOfTwo) {
  for (const char* name : {"mxfp4", "mxfp8e5m2", "mxint8", "fp8-128x128", "int4-g64"}) {
    for (const ScaleRule rule : kMxRules) {
      for (const Data data : {Data::kNormal, Data::kWild}) {
        Check({WithScales(name, Type::kF8E8M0FNU), Type::kF32, {2, 1100}, {rule}}, data);
      }
    }
  }
}

TEST(Schemes, TakeAnyRealValues) {
  for (const char* name : {"int8-row", "uint4-g32", "fp8-4x64", "nvfp4", "mxfp4", "nf4"}) {
    for (const Type type : {Type::kF64, Type::kS32, Type::kS8, Type::kF8E5M2}) {
      for (const Data data : {Data::kNormal, Data::kWild})
        Check({Named(name), type, {5, 160}}, data);
    }
  }
}

TEST(Schemes, HaveShortEdgeTiles) {
  Check({Named("fp8-128x128"), Type::kBF16, {130, 257}}, Data::kNormal);
  Check({Named("int8-row"), Type::kF32, {2, 20000}}, Data::kNormal);
}

TEST(Layouts, LeaveTheGapsBetweenRowsAlone) {
  for (const char* name : {"int8-row", "int4-g32", "uint4-g16", "mxfp4", "mxfp6e2m3", "nvfp4",
                           "fp8-tensor", "fp8-2x64", "int2-column"}) {
    for (const MatrixShape shape :
         {MatrixShape{3, 131, 140, 0}, {3, 131, 0, 152}, {4, 1088, 1091, 1104}}) {
      for (const Data data : {Data::kNormal, Data::kWild})
        Check({Named(name), Type::kF32, shape}, data);
    }
  }
  Check({Named("nf4"), Type::kBF16, {3, 128, 130, 136}}, Data::kNormal);
}

TEST(Layouts, Transpose) {
  for (const char* name :
       {"int8-row", "uint4-g32", "mxfp8e4m3", "nvfp4", "fp8-tensor", "fp8-16x48"}) {
    const Scheme scheme = Changed(name, [](Scheme& s) { s.layout.transposed = true; });
    for (const MatrixShape shape : {MatrixShape{67, 5}, {544, 3, 7, 560}, {1, 40}, {64, 70}}) {
      for (const Type type : {Type::kF32, Type::kBF16}) {
        Check({scheme, type, shape}, type == Type::kF32 ? Data::kWild : Data::kNormal);
      }
    }
  }
}

TEST(Layouts, StoreOffsetBinaryWithPaddedZeroPoints) {
  for (const char* name : {"int4-g32", "int8-g32", "int2-g16"}) {
    for (const ZeroPoint zero_point : {ZeroPoint::kNone, ZeroPoint::kElement}) {
      for (const Packing packing :
           {Packing::kLowFirst, Packing::kHighFirst, Packing::kOnePerByte}) {
        Scheme scheme = Named(name);
        scheme.zero_point = zero_point;
        scheme.layout = {packing, /*offset_binary=*/true, /*pads_zero_point_rows=*/true};
        for (const Data data : {Data::kNormal, Data::kWild})
          Check({scheme, Type::kF32, {5, 160}}, data);
      }
    }
  }
}

TEST(Layouts, OrderScalesForCublas) {
  for (const char* name : {"mxfp4", "mxfp8e4m3", "nvfp4"}) {
    const Scheme scheme =
        Changed(name, [](Scheme& s) { s.layout.scale_order = ScaleOrder::k128x4; });
    Check({scheme, Type::kBF16, {131, 80}}, Data::kWild);
    Check({scheme, Type::kF32, {2, 2208}}, Data::kNormal);
  }
}

TEST(GivenScales, HaveAnyTypeAndValue) {
  const double odd_scales[] = {0, -0.37, HUGE_VAL, NAN, 0x1p-140, 0x1.8p120};
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit;
  std::size_t turn = 0;
  for (const char* name :
       {"int8-row", "uint8-tensor", "uint4-g32", "int16-g64", "fp8-g128", "int8-column"}) {
    for (const Type scale : {Type::kF32, Type::kF64, Type::kF16}) {
      for (const Type zero_point : {Type::kU8, Type::kS32, Type::kS64, Type::kF32, Type::kF16}) {
        if (ThinnedOut(16) || HasFailure()) continue;
        Case c = {WithScales(name, scale), ++turn % 4 == 0 ? Type::kBF16 : Type::kF32, {6, 256}};
        c.scheme.zero_point = ZeroPoint::kElement;
        c.scheme.zero_point_type = zero_point;
        c.options.quotient = static_cast<QuotientRule>(turn % 3);
        SCOPED_TRACE(c.Describe() + ", zero points of " + ToString(zero_point));
        Reference reference(c.scheme, c.type, c.shape, c.options);
        Fill(reference, c.type, turn % 2 == 0 ? Data::kWild : Data::kNormal, 5);
        for (std::size_t tile = 0; tile < reference.tiles(); ++tile) {
          const double wanted = tile % 5 == 4 ? InTurn(odd_scales, random()) : unit(random) / 8;
          const double point = tile % 7 == 3 ? -1000 : unit(random) * 12;
          reference.scales[tile] = ValueOf(scale, CodeOf(scale, wanted));
          reference.zero_points[tile] = ValueOf(zero_point, CodeOf(zero_point, point));
        }
        reference.AimAtTies(1);
        reference.ChooseElements();
        // The views alone tell the types.
        c.scheme = Named(name);
        CheckGiven(c, reference);
      }
    }
  }
}

// Some products lie just beside a tie of bf16, and their nearest f32 is that tie.
TEST(Dequantizing, RoundsOnceUnderAnyTensorScale) {
  for (const float tie : {0x1.01p2f, 0x1.03p2f, 0x1.ffp2f, 0x1.8bp2f}) {
    for (const float factor : {3.0f, 9.0f, 11.0f, 45.0f}) {
      Case c = {Named("nvfp4"), Type::kBF16, {1, 2048}};
      c.options.tensor_scale = tie / factor;
      Reference reference(c.scheme, c.type, c.shape, c.options);
      for (std::size_t i = 0; i < reference.count(); ++i) {
        reference.scales[i / 16] = ValueOf(Type::kF8E4M3FN, std::min<std::size_t>(i / 16, 126));
        reference.elements.push_back(i % 16);
      }
      const Parts parts(reference);
      const Array expected = reference.DecodedArray(c.type);
      ForEachBackend([&] {
        Array out = expected.Blank();
        ASSERT_TRUE(IsOk(Dequantize(
            c.scheme, {parts.elements.In(), parts.scales.In(), {}, c.options.tensor_scale}, c.shape,
            out.Out())));
        EXPECT_TRUE(SameBytes(out, expected)) << tie << " / " << factor;
      });
    }
  }
}

TEST(Dequantizing, TakesTheOptionsOfACast) {
  for (const char* name : {"int8-row", "uint4-g32", "fp8-2x64", "nf4"}) {
    Reference reference(Named(name), Type::kF32, {3, 128});
    Fill(reference, Type::kF32, Data::kNormal, 1);
    reference.ChooseScales();
    reference.ChooseElements();
    const Parts parts(reference);
    for (const Type type : {Type::kF32, Type::kBF16, Type::kF8E4M3FN, Type::kS8, Type::kF64}) {
      for (const Rounding mode : {Rounding::kDefault, Rounding::kUp, Rounding::kStochastic}) {
        SCOPED_TRACE(std::string(name) + " to " + ToString(type) + ", " + std::string(Name(mode)));
        const CastOptions options = {mode, Overflow::kSaturate, 3, 17};
        const Array expected = reference.DecodedArray(type, options);
        ForEachBackend([&] {
          Array out = expected.Blank();
          ASSERT_TRUE(IsOk(Dequantize(
              Named(name), {parts.elements.In(), parts.scales.In(), parts.zero_points.In()},
              {3, 128}, out.Out(), options)));
          EXPECT_TRUE(SameBytes(out, expected));
        });
      }
    }
  }
}

// The scales that the search finds, which are the definition's on every back end.
Numbers SearchedScales(const Case& c, const Reference& reference) {
  const Array values = reference.ValueArray();
  const auto search = [&] {
    Array scales = reference.ScaleArray(), zero_points = reference.ZeroPointArray();
    EXPECT_TRUE(IsOk(
        ComputeScales(c.scheme, values.In(), c.shape, scales.Out(), zero_points.Out(), c.options)));
    return scales;
  };
  const Build before = Build::Active();
  EXPECT_TRUE(kReferenceBuild.Activate());
  const Array defined = search();
  EXPECT_TRUE(before.Activate());
  ForEachBackend([&] { EXPECT_TRUE(SameBytes(search(), defined)); });
  Numbers scales(reference.tiles());
  EXPECT_TRUE(IsOk(Cast(defined.In(), scales)));
  return scales;
}

TEST(Search, IsNeverWorseThanTheUsualScale) {
  const Scheme schemes[] = {Named("nvfp4"),
                            Named("nvfp4-e5m3"),
                            Named("mxfp4"),
                            Named("mxfp8e4m3"),
                            Named("mxint8"),
                            Named("nf4"),
                            Named("int4-g128"),
                            Named("uint4-g32"),
                            Named("fp8-2x64"),
                            Named("int8-row"),
                            WithScales("int4-g64", Type::kBF16)};
  for (const Scheme& scheme : schemes) {
    for (const Data data : {Data::kNormal, Data::kWild}) {
      if (ThinnedOut(8)) continue;
      Case c = {
          scheme, data == Data::kWild ? Type::kF32 : Type::kBF16, {1, 2200}, {ScaleRule::kSearch}};
      if (scheme.has_tensor_scale) c.options.tensor_scale = 0.01f;
      SCOPED_TRACE(c.Describe());
      Reference usual(scheme, c.type, c.shape, c.options);
      Fill(usual, c.type, data, 3);
      usual.ChooseScales();
      usual.ChooseElements();
      Reference searched = usual;
      searched.scales = SearchedScales(c, usual);
      searched.ChooseElements();
      CheckComputed(c, searched);
      for (std::size_t tile = 0; data == Data::kNormal && tile < usual.tiles(); ++tile) {
        EXPECT_LE(searched.SquaredError(tile), usual.SquaredError(tile) * 1.0001);
      }
    }
  }
}

TEST(Search, TakesNoWrongShortcutOnLongTiles) {
  constexpr std::size_t kRows = 12, kColumns = 1100;
  std::mt19937 random(5);
  std::normal_distribution<double> normal;
  std::vector<float> importance(kColumns);
  for (float& weight : importance) weight = static_cast<float>(std::exp(2 * normal(random)));
  const std::function<double()> draws[] = {
      [&] { return normal(random); },
      [&] { return random() % 2 == 0 ? 0 : normal(random); },
      [&] { return std::ldexp(normal(random), -static_cast<int>(random() % 60)); },
      [&] { return normal(random) * (random() % 300 == 0 ? 1 : 1e-5); },
      [&] { return std::round(2 * normal(random)) * 1e30; },
      [&] { return std::generate_canonical<double, 20>(random); }};
  for (const Scheme& scheme :
       {Named("int4-2x1024"), Named("uint8-row"), Named("fp8-row"), Named("f8e5m2-2x1024"),
        WithScales("fp8-row", Type::kBF16), WithScales("fp8-row", Type::kF8E8M0FNU)}) {
    for (const bool weighs : {false, true}) {
      if (ThinnedOut(8)) continue;
      Case c = {scheme, Type::kBF16, {kRows, kColumns}, {ScaleRule::kSearch}};
      if (weighs) c.options.importance = importance;
      SCOPED_TRACE(c.Describe());
      Reference reference(scheme, c.type, c.shape, c.options);
      for (std::size_t i = 0; i < reference.count(); ++i) {
        reference.values[i] = ValueOf(c.type, CodeOf(c.type, draws[i / (2 * kColumns)]()));
      }
      SearchedScales(c, reference);
    }
  }
}

TEST(Search, ComesCloseToTheBestOfAllScales) {
  for (const char* name : {"nvfp4", "mxfp4"}) {
    Case c = {Named(name), Type::kF32, {1, 512}, {ScaleRule::kSearch}};
    if (c.scheme.has_tensor_scale) c.options.tensor_scale = 0.125f;
    Reference reference(c.scheme, c.type, c.shape, c.options);
    Fill(reference, c.type, Data::kNormal, 4);
    reference.scales = SearchedScales(c, reference);
    reference.ChooseElements();
    Reference other = reference;
    Numbers least(reference.tiles(), HUGE_VAL);
    for (std::uint64_t code = 1; code < 140 && code <= MaxBits(c.scheme.scale); ++code) {
      std::fill(other.scales.begin(), other.scales.end(), ValueOf(c.scheme.scale, code));
      other.ChooseElements();
      for (std::size_t tile = 0; tile < least.size(); ++tile) {
        least[tile] = std::min(least[tile], other.SquaredError(tile));
      }
    }
    double mean_ratio = 0;
    for (std::size_t tile = 0; tile < least.size(); ++tile) {
      mean_ratio += reference.SquaredError(tile) / least[tile] / static_cast<double>(least.size());
    }
    EXPECT_LE(mean_ratio, 1.02) << name;
  }
}

std::vector<float> RoundTrip(const Scheme& scheme, const std::vector<float>& values,
                             const QuantizeOptions& options) {
  QuantizedStorage storage(scheme, {1, values.size()});
  std::vector<float> result(values.size());
  EXPECT_TRUE(IsOk(Quantize(scheme, values, {1, values.size()}, storage.parts(), options)));
  EXPECT_TRUE(IsOk(Decode(storage.matrix(), result)));
  return result;
}

TEST(Search, ReachesItsErrorOnNormalValues) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> values(1 << 16);
  for (float& value : values) value = normal(random);
  const auto error = [&](const char* name, std::optional<ScaleRule> rule) {
    const std::vector<float> result = RoundTrip(Named(name), values, {rule});
    double errors = 0, squares = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      errors += std::pow(result[i] - values[i], 2);
      squares += std::pow(values[i], 2);
    }
    return std::sqrt(errors / squares);
  };
  EXPECT_NEAR(error("nvfp4", {}), 0.0954, 0.001);
  EXPECT_LE(error("nvfp4", ScaleRule::kSearch), 0.0820);
  EXPECT_LE(error("mxfp4", ScaleRule::kSearch), 0.1120);
  EXPECT_LE(error("int4-g128", ScaleRule::kSearch), 0.103);
}

TEST(Schemes, KeepFiniteValuesFinite) {
  std::vector<Scheme> schemes = Schemes();
  for (const NamedScheme& named : kNamedSchemes) {
    if (!HasScales(named.scheme)) schemes.push_back(named.scheme);
  }
  const std::vector<float> ones(256, 1);
  for (const Scheme& scheme : schemes) {
    const bool searches = HasScales(scheme) && scheme.zero_point != ZeroPoint::kOffset;
    for (const float size : {0x1.fffffep127f, 0x1.fp127f, 7e4f, 0x1p-149f}) {
      if (ThinnedOut(16)) continue;
      std::vector<float> values(256, size);
      for (std::size_t i = 100; i < values.size(); ++i) values[i] *= i % 3 == 0 ? -1 : 0.9f;
      for (const auto rule : {std::optional<ScaleRule>(), std::optional(ScaleRule::kSearch)}) {
        if (rule && !searches) continue;
        QuantizeOptions options = {rule};
        if (NeedsImportance(scheme)) options.importance = ones;
        const std::vector<float> result = RoundTrip(scheme, values, options);
        EXPECT_TRUE(
            std::all_of(result.begin(), result.end(), [](float x) { return std::isfinite(x); }))
            << ToString(scheme) << " with " << ToString(scheme.scale) << " at " << size;
      }
    }
  }
}

}  // namespace
}  // namespace numcast::test
