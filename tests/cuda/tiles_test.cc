// The device functions of cuda_tiles.h, called on the host. This also reaches the code of other
// architectures than the one that the simulator stands for.
#include <cmath>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numcast/cuda_tiles.h"
#include "numcast/quantize.h"
#include "ops/quantize/arrays.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

namespace device = internal::device;
using cuda::TileRounding;
using Type = PrimitiveType;

// Each bf16 that is not a NaN, as it is and with a sticky bit. The others in its octet are negative
// and huge, so that their bits would show.
template <Type kElement, bool kHasCvtPair>
void ExpectNearestElements() {
  constexpr int kBits = BitWidth(kElement);
  for (std::uint32_t top = 0; top < 1 << 16; ++top) {
    const std::uint32_t sticky = (top & 0x7fff) < 0x7f80 ? top / 2 % 3 % 2 : 0;
    if ((top & 0x7fff) > 0x7f80 || ThinnedOut(16)) continue;
    const int place = static_cast<int>(top / 5 % 8);
    device::WideOctet wide;
    for (int i = 0; i < 8; ++i) wide.words[i] = i == place ? top << 16 : 0xff000000;
    const auto elements = device::NearestElements<kElement, kHasCvtPair>(wide, sticky);
    ASSERT_EQ(elements.template Get<kBits>(place),
              CodeOf(kElement, ValueOf(Type::kF32, top << 16 | sticky), Rounding::kNearestEven,
                     Overflow::kSaturate))
        << kElement << " from " << std::hex << top << " and " << sticky;
    const auto back = device::WidenElements<kElement, kHasCvtPair>(elements);
    ASSERT_EQ(back.words[place],
              CodeOf(Type::kF32, ValueOf(kElement, elements.template Get<kBits>(place))));
  }
}

TEST(DeviceElements, AreTheOraclesOnEachArchitecture) {
  ExpectNearestElements<Type::kF8E4M3FN, false>();
  ExpectNearestElements<Type::kF8E5M2, false>();
  ExpectNearestElements<Type::kF8E4M3FNUZ, false>();
  ExpectNearestElements<Type::kF8E5M2FNUZ, false>();
  ExpectNearestElements<Type::kF4E2M1FN, false>();
  ExpectNearestElements<Type::kF4E2M1FN, true>();
}

// Random scales almost never bring a quotient near a tie, or near a step of stochastic rounding. So
// each tile's scale is a neighbour of its first value over a tie.
template <Type kValues, Type kElement, Type kScale, TileRounding kRounding, int kCount>
void ExpectTheCpusBitsBesideTies(const char* name, QuantizeOptions options) {
  using Quantizer = cuda::TileQuantizer<kValues, kElement, kScale, kRounding>;
  const Scheme scheme = *SchemeFromName(name);
  Quantizer quantizer;
  ASSERT_TRUE(Quantizer::Create(scheme, options, quantizer).ok());
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    if (ThinnedOut(16)) continue;
    const std::uint64_t below = random() % MaxBits(kElement);
    options.seed = random();
    const double fraction = kRounding == TileRounding::kStochastic
                                ? 1 - SpecifiedRandomBits(options.seed, 0) / 65536.0
                                : 0.5;
    const double tie =
        ValueOf(kElement, below) * (1 - fraction) + ValueOf(kElement, below + 1) * fraction;
    NativeType<kValues> values[kCount];
    for (auto& value : values) {
      value = Convert<NativeType<kValues>>(
          std::ldexp(static_cast<double>(random() >> 40) - 0x1p23, -21));
    }
    const auto factor = FromBits<Float8E4M3FN>(kScale == Type::kF32 ? 0x38 : 1 + random() % 126);
    const double ideal = std::fabs(Convert<double>(values[0])) / tie / Convert<double>(factor);
    const auto long_part = FromBits<float>(CodeOf(Type::kF32, ideal) + random() % 3 - 1);
    typename Quantizer::Scale scale;
    if constexpr (kScale == Type::kF32) {
      scale = long_part;
    } else {
      scale = factor;
      options.tensor_scale = long_part;
    }

    const auto packed = cuda::Packed<kValues, kCount>::Of(values);
    const auto elements = quantizer.Elements(packed, cuda::LargestMagnitude(packed), scale,
                                             options.tensor_scale.value_or(1), {options.seed, 0});
    cuda::Packed<kElement, kCount> expected;
    ASSERT_TRUE(
        IsOk(Quantize(scheme, absl::MakeSpan(values), {1, kCount}, absl::MakeSpan(&scale, 1), {},
                      MutableArrayView::FromPointer(kElement, &expected, kCount), options)));
    ASSERT_THAT(elements.codes.words, testing::ElementsAreArray(expected.codes.words))
        << name << " from " << kValues << ", trial " << trial;
  }
}

template <Type kValues, TileRounding kRounding>
void ExpectTheCpusBits(const QuantizeOptions& options) {
  ExpectTheCpusBitsBesideTies<kValues, Type::kF8E4M3FN, Type::kF32, kRounding, 8>("fp8-row",
                                                                                  options);
  ExpectTheCpusBitsBesideTies<kValues, Type::kS8, Type::kF32, kRounding, 32>("int8-row", options);
  ExpectTheCpusBitsBesideTies<kValues, Type::kF4E2M1FN, Type::kF8E4M3FN, kRounding, 8>("nvfp4",
                                                                                       options);
}

TEST(TileQuantizer, HasTheCpusBitsBesideTies) {
  ExpectTheCpusBits<Type::kBF16, TileRounding::kExact>({});
  ExpectTheCpusBits<Type::kF16, TileRounding::kExact>({});
  ExpectTheCpusBits<Type::kF32, TileRounding::kExact>({});
  ExpectTheCpusBits<Type::kF32, TileRounding::kInF32>({{}, QuotientRule::kOnnx});
  ExpectTheCpusBits<Type::kBF16, TileRounding::kInF32>({{}, QuotientRule::kReciprocal});
  ExpectTheCpusBits<Type::kF32, TileRounding::kStochastic>({{}, {}, Rounding::kStochastic});
}

TEST(TileQuantizer, RefusesWhatItsTypeIsNotFor) {
  using Quantizer = cuda::TileQuantizer<Type::kBF16, Type::kF8E4M3FN, Type::kF32>;
  Quantizer quantizer;
  const auto error = [&](const char* name, const QuantizeOptions& options) {
    return Quantizer::Create(*SchemeFromName(name), options, quantizer).message;
  };
  EXPECT_THAT(error("int8-row", {}), testing::HasSubstr("not for a TileQuantizer of f8e4m3fn"));
  EXPECT_THAT(error("fp8-row", {{}, QuotientRule::kOnnx}), testing::HasSubstr("TileRounding"));
  EXPECT_THAT(error("fp8-row", {ScaleRule::kSearch}), testing::HasSubstr("no search"));
  EXPECT_THAT(error("q8_0", {}), testing::HasSubstr("not for the GPU"));
}

}  // namespace
}  // namespace numcast::test
