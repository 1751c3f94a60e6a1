// Every operation, for every type that it takes and on every back end, with all its buffers against
// a guard page: first their starts, then their ends. The tests of each module check the values.
#include <gtest/gtest.h>

#include <deque>
#include <functional>

#include "numcast/backend.h"
#include "numcast/numcast.h"
#include "robustness/random.h"
#include "support/choices.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

class GuardPages : public testing::Test {
 protected:
  static constexpr std::size_t kCapacity = 1 << 18;

  GuardPages() {
    while (buffers_.size() < 4) random_.Fill(buffers_.emplace_back(kCapacity).Front(kCapacity));
  }

  // The next buffer, of just the size that the elements need.
  MutableArrayView Next(Encoding encoding, std::size_t count) {
    const GuardedBuffer& buffer = buffers_.at(used_++);
    const std::size_t size = ByteSize(encoding, count).value_or(0);
    return {encoding, at_front_ ? buffer.Front(size) : buffer.Back(size), count};
  }

  void AtBothEnds(const std::function<absl::Status()>& call) {
    if (ThinnedOut()) return;
    ForEachBackend([&] {
      for (const bool at_front : {true, false}) {
        at_front_ = at_front;
        used_ = 0;
        ASSERT_TRUE(IsOk(call()));
      }
    });
  }

  // Less than a vector, whole batches, and batches with a tail.
  std::vector<std::size_t> Counts() {
    return {1 + random_.Below(63), 64 * (1 + random_.Below(8)), 65 + random_.Below(500)};
  }

  Encoding AnyLayout(Type type) { return random_.OneOf(EveryLayout(type)); }

  // For an operation of up to three operands. `out` 0 is the operands' type.
  template <typename... Operands, typename... Options>
  void CheckElementwise(absl::Status (*operation)(Operands...), bool (*takes)(Type), Type out,
                        Options... options) {
    constexpr std::size_t kArity = sizeof...(Operands) - sizeof...(Options) - 1;
    for (const Type type : kAllPrimitiveTypes) {
      if (!takes(type)) continue;
      std::vector<std::size_t> counts = Counts();
      counts.push_back(9000 + random_.Below(64));  // Long enough to be aligned and chunked.
      for (const Encoding from : EveryLayout(type)) {
        for (const std::size_t count : counts) {
          const Encoding to = IsValid(out) ? AnyLayout(out) : from;
          const std::size_t last_count = random_.Below(3) == 0 ? 1 : count;
          AtBothEnds([&] {
            const ArrayView last = Next(from, last_count);
            if constexpr (kArity == 1) {
              return operation(last, Next(to, count), options...);
            } else if constexpr (kArity == 2) {
              return operation(Next(from, count), last, Next(to, count), options...);
            } else {
              return operation(Next(from, count), Next(from, count), last, Next(to, count),
                               options...);
            }
          });
        }
      }
    }
  }

  Random random_;

 private:
  std::deque<GuardedBuffer> buffers_;
  std::size_t used_ = 0;
  bool at_front_ = true;
};

template <typename... Rest>
using Unary = absl::Status (*)(ArrayView, MutableArrayView, Rest...);
template <typename... Rest>
using Binary = absl::Status (*)(ArrayView, ArrayView, MutableArrayView, Rest...);
template <typename... Rest>
using Ternary = absl::Status (*)(ArrayView, ArrayView, ArrayView, MutableArrayView, Rest...);

bool IsAny(Type) { return true; }
bool IsReal(Type type) { return !IsComplex(type); }
bool IsBits(Type type) { return IsInteger(type) || type == Type::kPred; }
bool HasArithmetic(Type type) { return IsFloat(type) && BitWidth(type) >= 16; }

TEST(GuardedBufferDeathTest, OneByteOutsideFaults) {
  const GuardedBuffer buffer(10);
  const volatile std::byte* first = buffer.Front(10).data();
  const volatile std::byte* last = &buffer.Back(10).back();
  EXPECT_DEATH(std::ignore = std::byte{first[-1]}, "");
  EXPECT_DEATH(std::ignore = std::byte{last[1]}, "");
}

TEST_F(GuardPages, CastsOfEveryPairInEveryMode) {
  for (const Type from_type : kAllPrimitiveTypes) {
    for (const Type to_type : kAllPrimitiveTypes) {
      for (const CastOptions& mode : EveryMode(to_type)) {
        // The fused kernels need the default layouts.
        const bool plain = mode.rounding == Rounding::kDefault || random_.Below(2) == 0;
        const Encoding from = plain ? from_type : AnyLayout(from_type);
        const Encoding to = plain ? to_type : AnyLayout(to_type);
        const std::size_t count = random_.OneOf(Counts());
        AtBothEnds([&] { return Cast(Next(from, count), Next(to, count), mode); });
      }
    }
  }
}

TEST_F(GuardPages, LongCastsThroughAndPastTheCache) {
  for (const std::size_t threshold : {std::size_t{0}, SIZE_MAX}) {
    SetStreamingThreshold(threshold);
    for (const Type from : kAllPrimitiveTypes) {
      for (const Type to : kAllPrimitiveTypes) {
        const std::size_t count = 4096 + random_.OneOf(Counts());
        AtBothEnds([&] { return Cast(Next(from, count), Next(to, count)); });
      }
    }
  }
}

TEST_F(GuardPages, TensorCasts) {
  using Sizes = std::vector<std::int64_t>;
  const Type types[] = {Type::kS4,  Type::kF6E2M3FN, Type::kU8,  Type::kBF16,
                        Type::kF32, Type::kF64,      Type::kC128};
  const auto tensor = [&](Type type, const Sizes& shape, const Sizes& strides) {
    std::int64_t before = 0, span = 1;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      span += std::abs(strides[i]) * (shape[i] - 1);
      if (strides[i] < 0) before -= strides[i] * (shape[i] - 1);
    }
    return MutableTensorView(type, Next(type, static_cast<std::size_t>(span)).bytes, shape, strides,
                             static_cast<std::size_t>(before));
  };
  for (const Type from : types) {
    for (const Type to : types) {
      for (const std::int64_t rows : {2, 3, 4, 16, 37}) {
        const auto columns = static_cast<std::int64_t>(rows == 16 ? 64 : 1 + random_.Below(80));
        const Sizes shape = {rows, columns}, dense = {columns, 1};
        std::vector<Sizes> layouts = {{1, rows}, {-1, -rows}, {0, 1}, {1, 0}, {columns + 1, 1}};
        for (const std::int64_t step : {-1, 2, 3, 4, 5}) layouts.push_back({step * columns, step});
        for (const Sizes& strides : layouts) {
          AtBothEnds([&] { return Cast(tensor(from, shape, strides), tensor(to, shape, dense)); });
          if (strides[0] == 0 || strides[1] == 0 || IsPacked(to)) continue;
          AtBothEnds([&] { return Cast(tensor(from, shape, dense), tensor(to, shape, strides)); });
        }
      }
    }
  }
}

TEST_F(GuardPages, Arithmetic) {
  for (Rounding mode = Rounding::kNearestEven; mode < Rounding::kStochastic;
       mode = Rounding(int(mode) + 1)) {
    for (const auto operation : std::vector<Binary<Rounding>>{Add, Subtract, Multiply, Divide}) {
      CheckElementwise(operation, HasArithmetic, {}, mode);
    }
    CheckElementwise(Ternary<Rounding>{FusedMultiplyAdd}, HasArithmetic, {}, mode);
    CheckElementwise(Unary<Rounding>{Sqrt}, HasArithmetic, {}, mode);
    CheckElementwise(Unary<Rounding>{Reciprocal}, HasArithmetic, {}, mode);
  }
}

TEST_F(GuardPages, BitwiseOperations) {
  for (const auto operation : std::vector<Binary<>>{BitwiseAnd, BitwiseOr, BitwiseXor}) {
    CheckElementwise(operation, IsBits, {});
  }
  CheckElementwise(Unary<>{BitwiseNot}, IsBits, {});
  for (const auto operation :
       std::vector<Unary<>>{PopulationCount, CountLeadingZeros, CountTrailingZeros}) {
    CheckElementwise(operation, IsInteger, {});
    CheckElementwise(operation, IsInteger, Type::kU8);
  }
  for (const auto operation : std::vector<Binary<>>{
           ShiftLeft, ShiftRightLogical, ShiftRightArithmetic, RotateLeft, RotateRight}) {
    CheckElementwise(operation, IsInteger, {});
  }
}

TEST_F(GuardPages, RelationalOperations) {
  for (const auto operation :
       std::vector<Binary<>>{IsEqual, IsNotEqual, IsGreater, IsGreaterEqual, IsLess, IsLessEqual,
                             IsLessGreater, IsOrdered, IsUnordered}) {
    CheckElementwise(operation, IsReal, Type::kPred);
    CheckElementwise(operation,
                     [](Type type) { return IsSignedInteger(type) && BitWidth(type) >= 8; }, {});
  }
  for (const auto operation : std::vector<Unary<>>{IsFinite, IsInf, IsNaN, IsNormal, SignBit}) {
    CheckElementwise(operation, IsFloat, Type::kPred);
  }
  CheckElementwise(Ternary<>{BitSelect}, IsAny, {});
  CheckElementwise(Ternary<>{Select}, IsBits, {});
  for (const Type type : kAllPrimitiveTypes) {
    for (const Encoding condition : EveryLayout(Type::kPred)) {
      for (const std::size_t n : Counts()) {
        AtBothEnds([&] {
          return Select(Next(type, n), Next(type, n), Next(condition, n), Next(type, n));
        });
      }
    }
  }
}

TEST_F(GuardPages, Reductions) {
  const Unary<> reductions[] = {ReduceMin, ReduceMax, ReduceMaxMagnitude, ReduceSum,
                                ReduceAnd, ReduceOr,  ReduceXor};
  for (const Type type : kAllPrimitiveTypes) {
    for (const Encoding encoding : EveryLayout(type)) {
      for (const std::size_t count : {random_.OneOf(Counts()), 9000 + random_.Below(64)}) {
        for (const Unary<> reduce : reductions) {
          for (const Type out : kAllPrimitiveTypes) {
            // No elements show which result types the reduction takes.
            std::byte room[16];
            if (!reduce({type, {}, 0}, {out, room, 1}).ok()) continue;
            AtBothEnds([&] { return reduce(Next(encoding, count), Next(out, 1)); });
          }
        }
        if (IsFloat(type))
          AtBothEnds([&] { return NvFp4TensorScale(Next(encoding, count)).status(); });
        if (!IsBits(type)) continue;
        AtBothEnds([&] {
          // Any and All read to the end only if they find no answer before.
          const MutableArrayView zeros = Next(encoding, count), ones = Next(encoding, count);
          std::fill(zeros.bytes.begin(), zeros.bytes.end(), std::byte{0});
          std::fill(ones.bytes.begin(), ones.bytes.end(), std::byte{0xff});
          EXPECT_TRUE(!Any(zeros).value() && All(ones).value());
          return CountSetBits(ones).status();
        });
      }
    }
  }
}

TEST_F(GuardPages, BlockFormats) {
  for (const Scheme& format : kMxAndNvSchemes) {
    for (const Type type : {Type::kF32, Type::kBF16, Type::kF16, Type::kF64, Type::kF8E5M2}) {
      for (int trial = 0; trial < 24; ++trial) {
        FlatCase options;
        options.rounding =
            random_.OneOf(std::array{Rounding::kDefault, Rounding::kUp, Rounding::kStochastic});
        options.row_length = random_.OneOf(Counts());
        const std::size_t count = options.row_length * (1 + random_.Below(8));
        const Encoding values = trial % 2 == 0 ? type : AnyLayout(type);
        const Encoding elements = trial % 2 == 0 ? format.element : AnyLayout(format.element);
        AtBothEnds([&] {
          const MutableArrayView x = Next(values, count), narrow = Next(elements, count);
          const MutableArrayView scales =
              Next(format.scale, ScaleCount(format, count, options.row_length));
          absl::Status status = QuantizeFlat(format, x, narrow, scales, options);
          status.Update(DequantizeFlat(format, narrow, scales, Next(values, count), options));
          return status;
        });
      }
    }
  }
}

TEST_F(GuardPages, LossOfCasts) {
  for (const Type from : kAllPrimitiveTypes) {
    for (const Type to : kAllPrimitiveTypes) {
      const Encoding source = AnyLayout(from), result = AnyLayout(to);
      const std::size_t count = random_.OneOf(Counts()) + 1024 * random_.Below(2);
      AtBothEnds([&] {
        const ArrayView x = Next(source, count), y = Next(result, count);
        absl::Status status = MeasureLoss(x, y).status();
        status.Update(ScreenLoss(x, y).status());
        return status;
      });
    }
  }
}

TEST_F(GuardPages, LossOfBlockFormats) {
  for (const Scheme& format : kMxAndNvSchemes) {
    for (const Type type : {Type::kF32, Type::kBF16, Type::kF64, Type::kF4E2M1FN}) {
      for (int trial = 0; trial < 6; ++trial) {
        const std::size_t row_length = random_.OneOf(Counts());
        const std::size_t count = row_length * (1 + random_.Below(8));
        const Encoding values = AnyLayout(type), elements = AnyLayout(format.element);
        AtBothEnds([&] {
          const MutableArrayView x = Next(values, count);
          const QuantizedMatrix blocks =
              MatrixOf(format, Next(elements, count),
                       Next(format.scale, ScaleCount(format, count, row_length)), row_length,
                       format == kNvFp4 ? 0.3f : 1);
          absl::Status status = Decode(blocks, x, {Rounding::kUp});
          status.Update(MeasureLoss(blocks, x).status());
          status.Update(MeasureLoss(x, blocks).status());
          status.Update(ScreenLoss(blocks, x).status());
          status.Update(ScreenLoss(x, blocks, {}).status());
          return status;
        });
      }
    }
  }
}

TEST_F(GuardPages, Schemes) {
  for (const char* name : {"int8-row", "uint8-tensor", "uint4-g32", "fp8-2x64", "int4-column",
                           "nf4", "mxfp4", "q4_0", "q6_k"}) {
    const Scheme scheme = *SchemeFromName(name);
    for (const Type type : {Type::kF32, Type::kBF16, Type::kF64}) {
      for (int trial = 0; trial < 6; ++trial) {
        MatrixShape shape = {1 + random_.Below(4), random_.OneOf(Counts())};
        if (!HasScales(scheme)) shape.columns = scheme.tile.columns * (1 + random_.Below(3));
        const QuantizedSize size = *QuantizedSizes(scheme, shape);
        AtBothEnds([&] {
          const auto next = [&](const ArraySize& part) { return Next(part.encoding, part.count); };
          const MutableArrayView x = Next(type, shape.rows * shape.columns);
          const MutableQuantizedView out = {next(size.elements), next(size.scales),
                                            next(size.zero_points)};
          // Random bits are mostly extreme, and would keep the fused kernels out.
          absl::Status status = Cast(std::vector<float>(x.count, 0.5f), x);
          status.Update(Quantize(scheme, x, shape, out));
          status.Update(Dequantize(scheme, {out.elements, out.scales, out.zero_points}, shape, x));
          return status;
        });
      }
    }
  }
}

TEST_F(GuardPages, LinearQuantization) {
  const Type reals[] = {Type::kF32, Type::kBF16, Type::kF16, Type::kF64};
  for (const Type type : kAllPrimitiveTypes) {
    const bool narrow_number =
        IsInteger(type) ? BitWidth(type) <= 16 : IsFloat(type) && BitWidth(type) <= 8;
    if (type != Type::kS32 && (!narrow_number || (IsFloat(type) && !HasSign(type)))) continue;
    for (int trial = 0; trial < 60; ++trial) {
      std::size_t sizes[] = {1 + random_.Below(5), random_.OneOf(Counts())};
      if (trial % 5 == 0) std::swap(sizes[0], sizes[1]);
      LinearOptions options;
      options.shape.assign(std::begin(sizes), std::end(sizes));
      options.axis = trial % 2;
      options.block_size =
          trial % 3 == 0 ? random_.OneOf(std::array<std::size_t, 4>{2, 7, 32, 128}) : 0;
      options.precision = random_.OneOf(reals);
      options.rounding = random_.OneOf(std::array{Rounding::kDefault, Rounding::kStochastic});
      const std::size_t count = sizes[0] * sizes[1], along = sizes[options.axis];
      std::size_t scale_count = trial % 3 == 1 ? along : 1;
      if (trial % 3 == 0) scale_count = count / along * ((along - 1) / options.block_size + 1);
      const Type real = random_.OneOf(reals), scale = random_.OneOf(reals);
      const Encoding narrow = AnyLayout(type);
      AtBothEnds([&] {
        const MutableArrayView values = Next(real, count), elements = Next(narrow, count);
        const MutableArrayView scales = Next(scale, scale_count), zeros = Next(narrow, scale_count);
        std::fill(zeros.bytes.begin(), zeros.bytes.end(), std::byte{0});
        absl::Status status = QuantizeLinear(values, scales, zeros, elements, options);
        status.Update(DequantizeLinear(elements, scales, zeros, values, options));
        return status;
      });
    }
  }
}

}  // namespace
}  // namespace numcast::test
