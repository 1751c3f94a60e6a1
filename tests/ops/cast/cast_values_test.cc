// Every pair, mode and layout on every back end, against the oracle.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "numcast/backend.h"
#include "numcast/cast.h"
#include "support/backends.h"
#include "support/choices.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Bytes = std::vector<std::byte>;
using Codes = std::vector<std::uint64_t>;
using Type = PrimitiveType;

std::size_t Parts(Type type) { return IsComplex(type) ? 2 : 1; }

// Source codes, and the rules for complex numbers around the oracle.
class Sample {
 public:
  Sample(Encoding from, Type to, Codes codes) : from_(from), to_(to), codes_(std::move(codes)) {
    codes_.resize(count() * Parts(from.type));
    for (std::uint64_t& code : codes_) {
      if (IsPacked(from)) code &= (1u << BitWidth(from.type)) - 1;
      oracles_.emplace_back(PartType(from.type), PartType(to), code);
    }
  }

  std::size_t count() const { return codes_.size() / Parts(from_.type); }
  Bytes Input() const { return Encode(from_, codes_); }

  Bytes Expected(Encoding to, const CastOptions& options) const {
    const std::size_t in = Parts(from_.type);
    const std::size_t out = Parts(to_);
    const std::size_t rounded = std::min(in, out);
    Codes codes(count() * out);
    for (std::size_t i = 0; i < count(); ++i) {
      for (std::size_t part = 0; part < rounded; ++part) {
        const std::uint16_t random =
            options.rounding != Rounding::kStochastic
                ? 0
                : SpecifiedRandomBits(options.seed, (options.first_index + i) * rounded + part);
        codes[i * out + part] =
            oracles_[i * in + part].Result(options.rounding, options.overflow, random);
      }
      if (to_ == Type::kPred) codes[i] |= oracles_[i * in + in - 1].Result();
    }
    return Encode(to, codes);
  }

  // Casts from `in`, which holds the input, to `out`.
  testing::AssertionResult Gives(const Bytes& expected, absl::Span<const std::byte> in, Encoding to,
                                 absl::Span<std::byte> out, const CastOptions& options) const {
    const absl::Status status = Cast({from_, in, count()}, {to, out, count()}, options);
    if (!status.ok()) return IsOk(status);
    if (expected.empty() || std::memcmp(expected.data(), out.data(), expected.size()) == 0) {
      return testing::AssertionSuccess();
    }
    const auto at = static_cast<std::size_t>(
        std::mismatch(expected.begin(), expected.end(), out.begin()).first - expected.begin());
    const auto bits = static_cast<std::size_t>(StorageBits(to));
    const std::size_t index = std::min(at * 8 / bits, count() - 1);
    const auto hex = [&](const std::byte* bytes) {
      return absl::BytesToHexString(
          {reinterpret_cast<const char*>(bytes) + index * bits / 8, (bits + 7) / 8});
    };
    return testing::AssertionFailure()
           << CastPlan::Create(from_, to, options.rounding, options.overflow)->Describe()
           << "; overflow " << Name(options.overflow) << "; element " << index << " of " << count()
           << ", code " << absl::StrCat(absl::Hex(codes_[index * Parts(from_.type)]))
           << ", gives bytes " << hex(out.data()) << " instead of " << hex(expected.data());
  }

  void CheckOnEveryBackend(Encoding to, const CastOptions& options) const {
    const Bytes input = Input();
    const Bytes expected = Expected(to, options);
    ForEachBackend([&] {
      Bytes output(expected.size(), std::byte{0xa5});
      ASSERT_TRUE(Gives(expected, input, to, absl::MakeSpan(output), options));
      if (StorageBits(from_) != StorageBits(to)) return;
      output = input;
      ASSERT_TRUE(Gives(expected, output, to, absl::MakeSpan(output), options)) << "in place";
    });
  }

 private:
  Encoding from_;
  Type to_;
  Codes codes_;
  std::vector<Oracle> oracles_;
};

Codes Pick(const Codes& codes, std::size_t count) {
  static std::mt19937_64 random(2);
  Codes picked(count);
  for (std::uint64_t& code : picked) code = codes[random() % codes.size()];
  return picked;
}

Encoding Unpacked(Type type) { return {type, ByteOrder::kNative, Packing::kOnePerByte}; }

class FromEachType : public testing::TestWithParam<Type> {};

// Under a caller that flushes subnormals and rounds up, which must change nothing.
TEST_P(FromEachType, HardInputsInEveryMode) {
  const Type from = GetParam();
  const HostileFloatMode hostile;
  for (const Type to : kAllPrimitiveTypes) {
    Codes codes = HardInputs(PartType(from), PartType(to));
    if (IsComplex(from) || IsComplex(to)) {
      // The parts go through the real types' kernels. Add pairs with one part zero.
      codes = Pick(codes, 2000);
      codes.insert(codes.end(), {0, 0, 0, 1, 1, 0, 0, LowestBits(from) ^ MaxBits(from)});
    }
    const Sample sample(Unpacked(from), to, codes);
    for (const CastOptions& options : EveryMode(to)) {
      if (ThinnedOut(4)) continue;
      ASSERT_NO_FATAL_FAILURE(sample.CheckOnEveryBackend(Unpacked(to), options));
    }
  }
}

// The sweep of bits takes this back end's results as the expected ones.
TEST_P(FromEachType, TheReferenceBackEndIsTheOracle) {
  const Build before = Build::Active();
  ASSERT_TRUE(kReferenceBuild.Activate());
  for (const Type to : kAllPrimitiveTypes) {
    if (ThinnedOut(8)) continue;
    const Sample sample(Unpacked(GetParam()), to,
                        Pick(HardInputs(PartType(GetParam()), PartType(to)), 200));
    for (const CastOptions& options : EveryMode(to)) {
      const Bytes expected = sample.Expected(Unpacked(to), options);
      Bytes output(expected.size());
      EXPECT_TRUE(
          sample.Gives(expected, sample.Input(), Unpacked(to), absl::MakeSpan(output), options));
    }
  }
  ASSERT_TRUE(before.Activate());
}

TEST_P(FromEachType, EveryLayoutOnBothSides) {
  for (const Type to_type : kAllPrimitiveTypes) {
    if (ThinnedOut(8)) continue;
    const Codes codes = HardInputs(PartType(GetParam()), PartType(to_type));
    for (const Encoding from : EveryLayout(GetParam())) {
      // More than one chunk of the narrowest type, and an odd tail.
      const Sample sample(from, to_type, Pick(codes, 2251 * Parts(from.type)));
      for (const Encoding to : EveryLayout(to_type)) {
        ASSERT_NO_FATAL_FAILURE(sample.CheckOnEveryBackend(to, {}));
        ASSERT_NO_FATAL_FAILURE(
            sample.CheckOnEveryBackend(to, {Rounding::kStochastic, Overflow::kSaturate, 7, 3}));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cast, FromEachType, testing::ValuesIn(kAllPrimitiveTypes),
                         [](const auto& each) { return std::string(Name(each.param)); });

// Kernels take a short cut when a whole vector of 64-bit integers is small.
TEST(Cast, RunsOfEqual64BitIntegers) {
  Codes codes;
  for (int bit = 22; bit <= 33; ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    for (const std::uint64_t value : {power - 1, power, power + 1, power + (power >> 8) + 1}) {
      codes.insert(codes.end(), 32, value);
      codes.insert(codes.end(), 32, 0 - value);
    }
  }
  for (const Type from : {Type::kS64, Type::kU64}) {
    for (const Type to : {Type::kF32, Type::kBF16, Type::kF8E8M0FNU}) {
      const Sample sample(from, to, codes);
      for (const CastOptions& options : EveryMode(to)) sample.CheckOnEveryBackend(to, options);
    }
  }
}

TEST(Cast, RunsOfEqualDoubles) {
  Codes codes;
  for (const double power : {0x1p29, 0x1p30, 0x1p31, 0x1p32}) {
    for (const double step : {-1.0, -0.5, 0.0, 0.5, 1.0}) {
      codes.insert(codes.end(), 16, ToBits(power + step));
      codes.insert(codes.end(), 16, ToBits(-power - step));
    }
  }
  for (const Type to : {Type::kU32, Type::kS64, Type::kU64}) {
    const Sample sample(Type::kF64, to, codes);
    for (const CastOptions& options : EveryMode(to)) sample.CheckOnEveryBackend(to, options);
  }
}

// The bf16 kernel handles NaN only once it has seen one.
TEST(Cast, OneNaNAmongNumbers) {
  for (const std::uint64_t nan : {0x7f800001u, 0xff810000u, 0x7fffffffu, 0xffffffffu}) {
    for (std::size_t position = 0; position < 128; ++position) {
      Codes codes(128, 0x3f80c000);
      codes[position] = nan;
      Sample(Type::kF32, Type::kBF16, codes).CheckOnEveryBackend(Type::kBF16, {});
    }
  }
}

// One pair for each way to read and to write.
std::vector<std::pair<Encoding, Encoding>> PairsOfEachShape() {
  const auto high_first = [](Type type) {
    return Encoding(type, ByteOrder::kNative, Packing::kHighFirst);
  };
  return {{Type::kF32, Type::kBF16},
          {Type::kF32, Type::kF32},
          {Type::kF16, Type::kF64},
          {Type::kF32, Type::kF8E4M3FN},
          {Type::kF8E5M2, Type::kF32},
          {Type::kF64, Type::kF4E2M1FN},
          {Type::kS4, Type::kS64},
          {Type::kS4, Type::kS4},
          {high_first(Type::kS2), high_first(Type::kS2)},
          {Type::kU1, high_first(Type::kF6E2M3FN)},
          {Type::kF6E3M2FN, Type::kU2},
          {high_first(Type::kF6E3M2FN), Type::kF6E2M3FN},
          {Type::kU8, Type::kS1},
          {{Type::kS64, ByteOrder::kBig}, {Type::kC128, ByteOrder::kLittle}},
          {Type::kC128, high_first(Type::kPred)}};
}

TEST(CastBuffers, EveryTailStaysBetweenGuardPages) {
  const GuardedBuffer source(4096), target(4096);
  for (const auto& pair : PairsOfEachShape()) {
    const Codes codes = HardInputs(PartType(pair.first.type), PartType(pair.second.type));
    for (std::size_t count = 0; count <= 200; ++count) {
      if (ThinnedOut(8)) continue;
      const Sample sample(pair.first, pair.second.type,
                          Pick(codes, count * Parts(pair.first.type)));
      const Bytes input = sample.Input();
      const Bytes expected = sample.Expected(pair.second, {});
      ForEachBackend([&] {
        for (const auto side : {&GuardedBuffer::Front, &GuardedBuffer::Back}) {
          const absl::Span<std::byte> in = (source.*side)(input.size());
          const absl::Span<std::byte> out = (target.*side)(expected.size());
          std::copy(input.begin(), input.end(), in.begin());
          std::fill(out.begin(), out.end(), std::byte{0xff});
          ASSERT_TRUE(sample.Gives(expected, in, pair.second, out, {}));
        }
      });
      if (HasFatalFailure()) return;
    }
  }
}

TEST(CastBuffers, EveryMisalignmentLeavesOtherBytesAlone) {
  constexpr std::byte kFill{0x5a};
  constexpr std::size_t kCount = 4500;  // Long enough that the cast aligns itself.
  const CastOptions options = {Rounding::kStochastic};
  for (const auto& pair : PairsOfEachShape()) {
    const Codes codes = HardInputs(PartType(pair.first.type), PartType(pair.second.type));
    const Sample sample(pair.first, pair.second.type, Pick(codes, kCount * Parts(pair.first.type)));
    const Bytes input = sample.Input();
    for (const CastOptions& mode : {CastOptions{}, options}) {
      const Bytes expected = sample.Expected(pair.second, mode);
      ForEachBackend([&] {
        for (std::size_t offset = 0; offset < 64; ++offset) {
          if (ThinnedOut(16)) continue;
          // Half of the offsets take the path for results too large for the cache.
          SetStreamingThreshold(offset / 16 % 2 == 0 ? 0 : SIZE_MAX);
          const std::size_t in_offset = offset * 5 % 64;
          Bytes in(in_offset, kFill), out(expected.size() + 128, kFill);
          in.insert(in.end(), input.begin(), input.end());
          const absl::Span<std::byte> rest = absl::MakeSpan(out).subspan(offset);
          ASSERT_TRUE(sample.Gives(expected, absl::MakeSpan(in).subspan(in_offset), pair.second,
                                   rest, mode));
          std::fill_n(rest.begin(), expected.size(), kFill);
          ASSERT_EQ(out, Bytes(out.size(), kFill));
        }
      });
    }
  }
}

}  // namespace
}  // namespace numcast::test
