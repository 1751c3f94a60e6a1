// Convert as CUDA kernels have it, with each instruction's twin in its place, beside the oracle.
#include "cuda/checker.h"
#include "gtest/gtest.h"
#include "numcast/core.h"
#include "numcast/internal/device_conversions.h"
#include "numcast/internal/element_access.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

namespace device = internal::device;
using Conversion = std::uint64_t (*)(std::uint64_t, Rounding, Overflow);

void CheckPair(PrimitiveType from, PrimitiveType to, Conversion convert) {
  std::mt19937_64 random(1);
  const int bits = BitWidth(from);
  const std::size_t count = bits > 16 ? 20000 : std::size_t{1} << bits;
  const Bytes hard = HardCodes(from, count, random);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t code = bits > 16 ? internal::ElementAccess(from).Read(hard.data(), i) : i;
    const Oracle oracle(from, to, code);
    for (const Rounding mode :
         {Rounding::kNearestEven, Rounding::kTowardZero, Rounding::kUp, Rounding::kDown}) {
      for (const Overflow overflow : {Overflow::kDefault, Overflow::kSaturate}) {
        if (!device::HasOptions(to, mode, overflow)) continue;
        ASSERT_EQ(convert(code, mode, overflow), oracle.Result(mode, overflow))
            << from << " " << std::hex << code << " to " << to << ", " << mode << ", " << overflow;
      }
    }
  }
}

template <PrimitiveType kFrom, PrimitiveType kTo>
std::uint64_t Converted(std::uint64_t code, Rounding mode, Overflow overflow) {
  return device::Convert<kFrom, kTo>(static_cast<device::Code<kFrom>>(code), mode, overflow);
}

// Returns how many pairs there are.
template <PrimitiveType kFrom>
int CheckTargetsOf() {
  int pairs = 0;
  for (const PrimitiveType to : kAllPrimitiveTypes) {
    VisitType(to, [&](auto target) {
      if constexpr (device::HasConversion(kFrom, decltype(target)::value)) {
        ++pairs;
        CheckPair(kFrom, to, Converted<kFrom, decltype(target)::value>);
      }
    });
  }
  return pairs;
}

TEST(DeviceConversions, AgreeWithTheOracle) {
  int pairs = 0;
  for (const PrimitiveType from : kAllPrimitiveTypes) {
    VisitType(from, [&](auto source) { pairs += CheckTargetsOf<decltype(source)::value>(); });
  }
  EXPECT_GT(pairs, 100);
}

}  // namespace
}  // namespace numcast::test
