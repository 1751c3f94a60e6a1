// Quotients of 16-bit values take a short cut that depends on the mantissa of the tile's largest
// magnitude. This tries each mantissa with the values below it, against the reference back end.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "numcast/quantize.h"
#include "support/backends.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Codes = std::vector<std::uint16_t>;

// The first code is the largest. The others step down through the binades, with alternating signs.
Codes RowBelow(unsigned largest, unsigned step, std::size_t count) {
  Codes row(count);
  for (unsigned i = 0; i < count; ++i) {
    row[i] = static_cast<std::uint16_t>((largest - i * step) | ((i + largest) % 2) << 15);
  }
  return row;
}

std::vector<std::byte> ElementsOf(const Scheme& scheme, PrimitiveType type, const Codes& row) {
  QuantizedStorage storage(scheme, {1, row.size()});
  const ArrayView values = ArrayView::FromPointer(type, row.data(), row.size());
  EXPECT_TRUE(IsOk(Quantize(scheme, values, {1, row.size()}, storage.parts())));
  const absl::Span<std::byte> bytes = storage.parts().elements.bytes;
  return {bytes.begin(), bytes.end()};
}

TEST(ShortQuotients, RoundAsTheExactOnes) {
  const Build before = Build::Active();
  for (const char* name : {"int8-row", "uint8-row", "int4-row", "fp8-row", "f8e5m2-row", "nvfp4"}) {
    const Scheme scheme = *SchemeFromName(name);
    for (const PrimitiveType type : {PrimitiveType::kBF16, PrimitiveType::kF16}) {
      const unsigned mantissas = 1u << MantissaBits(type), step = mantissas > 128 ? 7 : 1;
      for (unsigned mantissa = 0; mantissa < mantissas; mantissa += step) {
        if (ThinnedOut()) continue;
        const Codes row = RowBelow(0x5000 + mantissa, step, 1536);
        ASSERT_TRUE(kReferenceBuild.Activate());
        const std::vector<std::byte> expected = ElementsOf(scheme, type, row);
        ASSERT_TRUE(before.Activate());
        ForEachBackend([&] {
          ASSERT_TRUE(ElementsOf(scheme, type, row) == expected)
              << name << " from " << ToString(type) << ", mantissa " << mantissa;
        });
        if (HasFailure()) return;
      }
    }
  }
}

}  // namespace
}  // namespace numcast::test
