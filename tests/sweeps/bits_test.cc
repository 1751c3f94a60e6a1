// The sweep of bits. It draws cases from the whole space of quantization. Every door, on every back
// end, must give the bytes of the reference back end, and those must be an independent oracle's.
//
// NUMCAST_SWEEP_CASES sets the number of cases, and NUMCAST_SWEEP_FIRST the first one's seed.
// NUMCAST_SWEEP_NEAREST_ONLY=1 is for valgrind, whose vector arithmetic has no other mode.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <string>

#include "absl/base/attributes.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/scheme_reference.h"
#include "support/backends.h"
#include "support/environment.h"
#include "sweeps/doors.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

constexpr std::uint64_t kUsualCases = 4000;

std::uint64_t Setting(const char* name, std::uint64_t usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : usual;
}

// The library keeps its scratch on the stack, of which a call uses less than this.
ABSL_ATTRIBUTE_NOINLINE void PoisonTheStack(std::byte poison) {
  std::byte stack[40 << 10];
  std::fill(std::begin(stack), std::end(stack), poison);
  // Without a reader the compiler would drop the stores.
  static void (*volatile const read)(const std::byte*) = [](const std::byte*) {};
  read(stack);
}

testing::AssertionResult Same(const char* role, const ArrayView& actual,
                              absl::Span<const std::byte> expected) {
  const auto [a, e] =
      std::mismatch(actual.bytes.begin(), actual.bytes.end(), expected.begin(), expected.end());
  if (a == actual.bytes.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << role << " differ near item "
         << (a - actual.bytes.begin()) * 8 / StorageBits(actual.encoding) << ": the byte is "
         << static_cast<int>(*a) << ", not " << static_cast<int>(*e);
}

void ExpectSame(const Arrays& actual, const Arrays& expected) {
  ASSERT_EQ(ToBits(actual.tensor_scale), ToBits(expected.tensor_scale));
  ASSERT_TRUE(Same("scales", actual.scales.In(), expected.scales.In().bytes));
  ASSERT_TRUE(Same("zero points", actual.zero_points.In(), expected.zero_points.In().bytes));
  ASSERT_TRUE(Same("elements", actual.elements.In(), expected.elements.In().bytes));
  ASSERT_TRUE(Same("values", actual.decoded.In(), expected.decoded.In().bytes));
}

// The reference computes in f64, has no search, and is slow.
bool SuitsTheReference(const Case& c) {
  const Scheme& scheme = c.scheme;
  const Type values = c.values.In().encoding.type;
  return c.is_plain && c.start == Start::kValues && c.given.scales.In().count != 0 &&
         c.options.scale_rule != ScaleRule::kSearch && scheme.scale != Type::kF64 &&
         scheme.zero_point_type != Type::kF64 && (BitWidth(values) < 64 || IsFloat(values)) &&
         c.shape.value_stride + c.shape.element_stride == 0 && c.values.In().count <= 1500;
}

void ExpectTheReference(const Case& c, const Arrays& actual) {
  const Type type = c.values.In().encoding.type;
  QuantizeOptions options = c.options;
  if (c.scheme.has_tensor_scale) options.tensor_scale = actual.tensor_scale;
  Reference reference(c.scheme, type, c.shape, options);
  for (std::size_t i = 0; i < reference.count(); ++i) {
    reference.values[i] = ValueOf(type, c.values.Get(reference.PlaceOf(i)));
  }
  reference.ChooseScales();
  reference.ChooseElements();
  ASSERT_TRUE(Same("scales", actual.scales.In(), reference.ScaleArray().bytes));
  ASSERT_TRUE(Same("zero points", actual.zero_points.In(), reference.ZeroPointArray().bytes));
  ASSERT_TRUE(Same("elements", actual.elements.In(), reference.ElementArray().bytes));
  ASSERT_TRUE(Same("values", actual.decoded.In(), reference.DecodedArray(type, c.cast).bytes));
}

// Other tools define the three rules below and ggml's types. A given tensor scale can be too large
// for any scale to make up for it, and so can a floor.
bool PromisesFiniteValues(const Case& c) {
  const ScaleRule rule = c.options.scale_rule.value_or(c.scheme.scale_rule);
  const Type type = c.values.In().encoding.type;
  return c.is_plain && c.start == Start::kValues && c.given.scales.In().count != 0 &&
         !c.options.tensor_scale && !c.options.min_scale && IsFloat(type) && HasSign(type) &&
         rule != ScaleRule::kEven && rule != ScaleRule::kCeil && rule != ScaleRule::kRceil;
}

bool AreFinite(const Buffer& values, const MatrixShape& shape) {
  const internal::Format format = internal::FormatOf(values.In().encoding.type);
  const std::size_t stride = std::max(shape.value_stride, shape.columns);
  for (std::size_t i = 0; i < values.In().count; ++i) {
    const internal::Category category = Unpack(format, values.Get(i)).category;
    if (i % stride < shape.columns &&
        (category == internal::Category::kNaN || category == internal::Category::kInfinity)) {
      return false;
    }
  }
  return true;
}

// Returns the names of the checks that applied.
std::vector<std::string> Check(const Case& c, const std::vector<Door>& doors) {
  std::vector<std::string> applied;
  std::vector<Build> builds = BuildsUpTo(Build::Best());
  builds.insert(builds.begin(), kReferenceBuild);
  EXPECT_TRUE(builds.front().Activate());
  Arrays expected = c.Poisoned(std::byte{0x00});
  doors.front().run(c, expected);
  if (SuitsTheReference(c)) {
    SCOPED_TRACE("beside the reference");
    ExpectTheReference(c, expected);
    applied.emplace_back("the reference");
  }
  if (PromisesFiniteValues(c) && AreFinite(c.values, c.shape)) {
    EXPECT_TRUE(AreFinite(expected.decoded, c.shape)) << "finite values did not stay finite";
    applied.emplace_back("finite values");
  }
  std::size_t turn = c.options.seed % 60;
  for (const Build build : builds) {
    EXPECT_TRUE(build.Activate());
    const bool is_reference = build.backend == Backend::kReference;
    for (const Door& door : doors) {
      // The reference back end is slow, so it takes the doors in turn.
      const bool has_turn = &door == &doors[c.options.seed % doors.size()];
      if (door.uses_backend ? is_reference && !has_turn : !is_reference) continue;
      constexpr std::byte kPoisons[] = {std::byte{0xff}, std::byte{0x7f}, std::byte{0xa5}};
      const std::byte poison = kPoisons[++turn % std::size(kPoisons)];
      Arrays actual = c.Poisoned(poison);
      SCOPED_TRACE(std::string(door.name) + " on " + build.name());
      PoisonTheStack(poison);
      if (!door.run(c, actual)) continue;
      ExpectSame(actual, expected);
      applied.emplace_back(door.name);
      if (testing::Test::HasFailure()) return applied;
    }
  }
  return applied;
}

bool IsNearest(Rounding mode) {
  return mode == Rounding::kDefault || mode == Rounding::kNearestEven ||
         mode == Rounding::kStochastic;
}

TEST(Bits, AreTheDefinitionsThroughEveryDoor) {
  const std::uint64_t first = Setting("NUMCAST_SWEEP_FIRST", 0);
  const std::uint64_t count = Setting("NUMCAST_SWEEP_CASES", kUsualCases);
  const bool is_nearest_only = Setting("NUMCAST_SWEEP_NEAREST_ONLY", 0) != 0;
  const std::vector<Door> doors = Doors();
  std::map<std::string, std::size_t> runs;
  std::size_t cases = 0;
  for (std::uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    if (ThinnedOut(16)) continue;
    const Case c = Draw(seed);
    if (is_nearest_only &&
        !(IsNearest(c.options.rounding) && c.cast.rounding == Rounding::kNearestEven))
      continue;
    SCOPED_TRACE("NUMCAST_SWEEP_FIRST=" + std::to_string(seed) + ": " + c.Describe());
    for (const std::string& name : Check(c, doors)) ++runs[name];
    ++cases;
  }
  // A check that takes no case would pass in vain.
  if (cases >= 300 && !HasFailure()) {
    EXPECT_EQ(runs.size(), doors.size() + 2);
    for (const auto& [name, times] : runs) EXPECT_GE(times, cases / 100) << name;
  }
}

}  // namespace
}  // namespace numcast::test
