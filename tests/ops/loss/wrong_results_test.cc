// ScreenLoss on results that a faulty conversion might have made.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "numcast/loss.h"
#include "numcast/scalar/value.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

constexpr std::size_t kCount = 100 << 10;

std::vector<float> Waves() {
  std::vector<float> values(kCount);
  for (std::size_t i = 0; i < kCount; ++i) values[i] = std::sin(static_cast<float>(i));
  return values;
}

// The screen must give up its proof, and measure.
void ExpectMeasured(const absl::StatusOr<Loss>& screened, const absl::StatusOr<Loss>& measured) {
  ASSERT_TRUE(IsOk(screened));
  EXPECT_FALSE(screened->screened);
  EXPECT_EQ(screened->relative_error(), measured->relative_error());
  EXPECT_EQ(screened->became_nan, measured->became_nan);
}

TEST(WrongResults, OfQuantizingAreMeasured) {
  const std::vector<float> values = Waves();
  for (const char* name : {"mxfp8e4m3", "mxfp4", "nvfp4", "int8-g32", "fp8-row"}) {
    ForEachBackend([&] {
      SCOPED_TRACE(name);
      const MatrixShape shape = {kCount / 256, 256};
      QuantizedStorage storage(*SchemeFromName(name), shape);
      ASSERT_TRUE(IsOk(Quantize(*SchemeFromName(name), values, shape, storage.parts())));
      EXPECT_TRUE(ScreenLoss(values, storage.matrix(), {})->screened);
      const absl::Span<std::byte> elements = storage.parts().elements.bytes;
      std::rotate(elements.begin(), elements.begin() + 1, elements.end());
      ExpectMeasured(ScreenLoss(values, storage.matrix(), {}),
                     MeasureLoss(values, storage.matrix()));
    });
  }
}

TEST(WrongResults, OfDequantizingAreMeasured) {
  const Scheme scheme = *SchemeFromName("mxfp4");
  QuantizedStorage storage(scheme, {1, kCount});
  std::vector<float> values = Waves();
  ASSERT_TRUE(IsOk(Quantize(scheme, values, {1, kCount}, storage.parts())));
  EXPECT_TRUE(ScreenLoss(storage.matrix(), values)->screened);
  for (float& value : values) value *= 2;
  ExpectMeasured(ScreenLoss(storage.matrix(), values), MeasureLoss(storage.matrix(), values));
}

TEST(WrongResults, OfACastAreMeasuredEvenIfOnlyTheEndIsWrong) {
  const std::vector<float> values = Waves();
  std::vector<Float16> halves(kCount);
  ASSERT_TRUE(IsOk(Cast(values, halves)));
  EXPECT_TRUE(ScreenLoss(values, halves)->screened);
  halves.back() = Float16(NAN);
  ExpectMeasured(ScreenLoss(values, halves), MeasureLoss(values, halves));
}

}  // namespace
}  // namespace numcast::test
