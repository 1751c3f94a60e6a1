// No call uses more than 32 KiB of stack. Each runs on a stack that was filled with a pattern, and
// the lowest byte that changed shows how far it went.
#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/base/config.h"
#include "numcast/numcast.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
using Call = std::function<absl::Status()>;

constexpr std::size_t kLimit = 32 << 10;
constexpr std::size_t kCount = 128 * 129;

class Stack : public testing::Test {
 protected:
  void SetUp() override {
#if !defined(NDEBUG) || !defined(__OPTIMIZE__) || defined(ABSL_HAVE_ADDRESS_SANITIZER) || \
    defined(ABSL_HAVE_THREAD_SANITIZER)
    GTEST_SKIP() << "the limit is for optimized builds";
#endif
  }

  std::size_t BytesUsed(const Call& call) const {
    constexpr std::byte kPattern{0xc3};
    const absl::Span<std::byte> stack = stack_.Front(kStackBytes);
    std::fill(stack.begin(), stack.end(), kPattern);
    struct Job {
      const Call& call;
      absl::Status status;
      const std::byte* top;
    } job = {call, {}, nullptr};
    const auto run = [](void* opaque) -> void* {
      Job& given = *static_cast<Job*>(opaque);
      given.top = static_cast<const std::byte*>(__builtin_frame_address(0));
      given.status = given.call();
      return nullptr;
    };
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    EXPECT_EQ(pthread_attr_setstack(&attributes, stack.data(), stack.size()), 0);
    EXPECT_EQ(pthread_create(&thread, &attributes, run, &job), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    EXPECT_TRUE(IsOk(job.status));
    const auto is_changed = [&](std::byte byte) { return byte != kPattern; };
    return static_cast<std::size_t>(job.top - std::find_if(stack.begin(), stack.end(), is_changed));
  }

  void ExpectFits(const std::string& name, const Call& call) const {
    // The dynamic linker's first look-up of a symbol saves all vector registers on the stack.
    ASSERT_TRUE(IsOk(call())) << name;
    ForEachBackend([&] { EXPECT_LE(BytesUsed(call), kLimit) << name; });
  }

  // Zeros, in the foreign byte order so that each needs a buffer.
  MutableArrayView Array(std::size_t which, Type type, std::size_t count = kCount) {
    constexpr auto kForeign =
        ByteOrder::kNative == ByteOrder::kBig ? ByteOrder::kLittle : ByteOrder::kBig;
    return {{type, kForeign}, absl::MakeSpan(arrays_[which]), count};
  }

 private:
  static constexpr std::size_t kStackBytes = 256 << 10;
  GuardedBuffer stack_{kStackBytes};
  std::vector<std::vector<std::byte>> arrays_{4, std::vector<std::byte>(16 * kCount)};
};

TEST_F(Stack, TheMeasureSeesALargeFrame) {
  EXPECT_GT(BytesUsed([] {
              volatile char frame[kLimit + 64];
              frame[0] = 1;
              return frame[0] == 1 ? absl::OkStatus() : absl::UnknownError("");
            }),
            kLimit);
}

TEST_F(Stack, Casts) {
  for (const Rounding mode : {Rounding::kDefault, Rounding::kStochastic}) {
    for (const Type to : {Type::kBF16, Type::kF4E2M1FN, Type::kC128}) {
      ExpectFits("flat", [&] { return Cast(Array(0, Type::kF32), Array(1, to), {mode}); });
      ExpectFits("transposed", [&] {
        return Cast(TensorView(Array(0, Type::kF32), {129, 128}, {1, 129}),
                    MutableTensorView(Array(1, to), {129, 128}), {mode});
      });
    }
  }
}

TEST_F(Stack, FloatFormats) {
  const MutableArrayView values = Array(0, Type::kF32), codes = Array(1, Type::kU16);
  ExpectFits("round trip", [&] {
    return RoundTrip(values, {3, 2}, values, {Rounding::kStochastic});
  });
  ExpectFits("encode", [&] { return ToCodes(values, {3, 2}, codes, {Rounding::kStochastic}); });
}

TEST_F(Stack, ElementwiseOperationsAndReductions) {
  const auto x = [&](std::size_t which) { return Array(which, Type::kF16); };
  ExpectFits("to odd", [&] { return FusedMultiplyAdd(x(0), x(1), x(2), x(3), Rounding::kToOdd); });
  ExpectFits("select", [&] { return Select(x(0), x(1), Array(2, Type::kPred), x(3)); });
  ExpectFits("sum", [&] { return ReduceSum(x(0), Array(1, Type::kF64, 1)); });
  ExpectFits("max", [&] { return ReduceMax(x(0), Array(1, Type::kF16, 1)); });
}

TEST_F(Stack, BlocksAndTheirLoss) {
  for (const Scheme& format : {kMxFp4, kNvFp4}) {
    FlatCase options;
    options.row_length = 129;
    const MutableArrayView values = Array(0, Type::kBF16), elements = Array(1, format.element);
    const MutableArrayView scales = Array(2, format.scale, ScaleCount(format, kCount, 129));
    const QuantizedMatrix blocks = MatrixOf(format, elements, scales, 129);
    ExpectFits("quantize", [&] { return QuantizeFlat(format, values, elements, scales, options); });
    ExpectFits("dequantize", [&] { return Decode(blocks, values, {Rounding::kStochastic}); });
    ExpectFits("quantized loss", [&] { return MeasureLoss(values, blocks).status(); });
    ExpectFits("screen", [&] { return ScreenLoss(blocks, values).status(); });
  }
  ExpectFits("loss",
             [&] { return MeasureLoss(Array(0, Type::kC128), Array(1, Type::kF16)).status(); });
}

TEST_F(Stack, Schemes) {
  for (const char* name : {"int8-row", "uint4-g32", "fp8-4x64", "int16-column", "nvfp4", "nf4",
                           "q4_k", "q6_k", "iq4_nl", "q4_0", "q3_k", "iq4_xs", "iq1_m", "iq3_s",
                           "binary8p4se-g32", "binary8p1se-g32"}) {
    for (const bool is_plain : {true, false}) {
      Scheme scheme = *SchemeFromName(name);
      if (!is_plain && HasScales(scheme)) {
        scheme.scale_rule = ScaleRule::kSearch;
        scheme.layout.transposed = true;
      }
      const MatrixShape shape = {64, 256};
      const MutableArrayView values =
          Array(0, is_plain ? Type::kF32 : Type::kF16, shape.rows * shape.columns);
      QuantizedStorage storage(scheme, shape);
      const MutableQuantizedView parts = storage.parts();
      ExpectFits(name, [&] { return Quantize(scheme, values, shape, parts); });
      if (!HasScales(scheme)) {
        const std::vector<float> weights(shape.columns, 1);
        QuantizeOptions options;
        options.importance = weights;
        ExpectFits(name, [&] { return Quantize(scheme, values, shape, parts, options); });
      }
      const QuantizedMatrix matrix = storage.matrix();
      ExpectFits(name, [&] { return Decode(matrix, values); });
      if (is_plain) ExpectFits(name, [&] { return ScreenLoss(values, matrix, {}).status(); });
    }
  }
}

// Values in the host's byte order take other paths than those above.
TEST_F(Stack, SchemesOnNativeValuesWithEachOption) {
  const std::vector<float> weights(256, 1);
  for (const char* name :
       {"int8-row", "uint4-g32", "fp8-4x64", "int8-column", "nvfp4", "nf4", "binary6p1sf-g32"}) {
    for (const Type type : {Type::kBF16, Type::kF64, Type::kF8E4M3FN}) {
      for (const MatrixShape shape : {MatrixShape{64, 256}, {64, 100}, {64, 256, 0, 0, 64, 64}}) {
        const Scheme scheme = *SchemeFromName(name);
        const MutableArrayView values = {type, Array(0, type).bytes, shape.rows * shape.columns};
        QuantizedStorage storage(scheme, shape);
        std::vector<QuantizeOptions> choices = {{}, {ScaleRule::kSearch}, {}};
        choices.back().importance = {weights.data(), shape.columns};
        if (scheme.codebook == nullptr) choices.push_back({{}, {}, Rounding::kStochastic});
        for (const QuantizeOptions& options : choices) {
          ExpectFits(name,
                     [&] { return Quantize(scheme, values, shape, storage.parts(), options); });
        }
        ExpectFits(name, [&] { return Decode(storage.matrix(), values); });
      }
    }
  }
}

TEST_F(Stack, LinearQuantization) {
  LinearOptions options;
  options.shape = {128, 129};
  const MutableArrayView values = Array(0, Type::kF16), elements = Array(1, Type::kU4);
  const ArrayView scales = Array(2, Type::kF16, 129), zero_points = Array(3, Type::kU4, 129);
  for (const Type precision : {Type::kF16, Type::kF32, Type::kF64}) {
    options.precision = precision;
    options.rounding = Rounding::kStochastic;
    ExpectFits("quantize",
               [&] { return QuantizeLinear(values, scales, zero_points, elements, options); });
  }
  ExpectFits("dequantize",
             [&] { return DequantizeLinear(elements, scales, zero_points, values, options); });
}

}  // namespace
}  // namespace numcast::test
