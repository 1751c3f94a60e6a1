#include <optional>

#include "../support/matrices.h"
#include "digest.h"
#include "digest_inputs.h"
#include "numcast/numcast.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
using Unary = absl::Status (*)(ArrayView, MutableArrayView);
using Binary = absl::Status (*)(ArrayView, ArrayView, MutableArrayView);
template <typename T>
using List = std::initializer_list<T>;

constexpr std::size_t kFew = 157;  // Two of the widest vectors of bytes, and an odd tail.
constexpr std::size_t kMany = 19 * kFew;

constexpr Rounding kModes[] = {Rounding::kNearestEven, Rounding::kNearestAway, Rounding::kUp,
                               Rounding::kTowardZero,  Rounding::kDown,        Rounding::kToOdd,
                               Rounding::kStochastic};

void Record(Digest& digest, std::uint64_t result) {
  ++digest.results;
  for (int shift = 0; shift < 64; shift += 8) digest.Mix(static_cast<std::byte>(result >> shift));
}

void Record(Digest& digest, const absl::Status& status, ArrayView result) {
  if (!status.ok()) return;
  ++digest.results;
  for (const std::byte byte : result.bytes) digest.Mix(byte);
}

template <typename T>
void Record(Digest& digest, const absl::StatusOr<T>& result) {
  if (result.ok()) Record(digest, ToBits(*result));
}

// A recorded family keeps to the 33 types of the first release, so that its digest never changes.
// LaterTypes runs the families on the others.
std::vector<Type> types(kAllPrimitiveTypes.begin(), kAllPrimitiveTypes.begin() + 33);

// Each of those types in both byte orders, or in all three packings.
std::vector<Encoding> Encodings() {
  std::vector<Encoding> all;
  for (const Type type : types) {
    all.emplace_back(type, ByteOrder::kLittle, Packing::kOnePerByte);
    if (BitWidth(type) != 8) all.emplace_back(type, ByteOrder::kBig, Packing::kHighFirst);
    if (BitWidth(type) < 8) all.emplace_back(type, ByteOrder::kLittle, Packing::kLowFirst);
  }
  return all;
}

Encoding WithType(Encoding layout, Type type) { return {type, layout.order, layout.packing}; }

void Casts(Digest& digest) {
  for (const Encoding from : Encodings()) {
    Array in(from, kFew);
    for (const Type to : types) {
      Array out(WithType(from, to), kFew);
      for (const Rounding mode : kModes) {
        for (const Overflow overflow : {Overflow::kDefault, Overflow::kSaturate, Overflow::kWrap}) {
          Record(digest, Cast(in, out, {mode, overflow, 5, 9}), out);
        }
      }
    }
  }
}

void Tensors(Digest& digest) {
  constexpr std::int64_t kRows = 37, kColumns = 70;
  for (const Encoding from : Encodings()) {
    Array in(from, kRows * kColumns);
    const TensorView transposed(from, in.View().bytes, {kRows, kColumns}, {1, kRows});
    for (const Type to : {Type::kF32, Type::kBF16, Type::kS4}) {
      Array out(WithType(from, to), kRows * kColumns);
      const MutableTensorView dense(WithType(from, to), out.View().bytes, {kRows, kColumns});
      Record(digest, Cast(transposed, dense), out);
    }
  }
}

void Arithmetic(Digest& digest) {
  using Rounded = absl::Status (*)(ArrayView, ArrayView, MutableArrayView, Rounding);
  for (const Encoding encoding : Encodings()) {
    Array a(encoding, kMany, 1), b(encoding, kMany, 2), c(encoding, kMany, 3), out(encoding, kMany);
    Array one(encoding, 1, 4, Values::kTame);
    for (const Rounding mode : kModes) {
      for (const Rounded operation : List<Rounded>{Add, Subtract, Multiply, Divide}) {
        Record(digest, operation(a, b, out, mode), out);
        Record(digest, operation(a, one, out, mode), out);
      }
      Record(digest, FusedMultiplyAdd(a, b, c, out, mode), out);
      Record(digest, Sqrt(a, out, mode), out);
      Record(digest, Reciprocal(a, out, mode), out);
    }
  }
}

void ReducedPrecision(Digest& digest) {
  for (const Encoding encoding : Encodings()) {
    Array x(encoding, kMany), out(encoding, kMany);
    for (const int exponent_bits : {1, 4, 5, 8}) {
      for (const int mantissa_bits : {0, 1, 7, 10, 30}) {
        Record(digest, ReducePrecision(x, out, exponent_bits, mantissa_bits), out);
      }
    }
  }
}

void Bitwise(Digest& digest) {
  for (const Encoding encoding : Encodings()) {
    Array a(encoding, kMany, 1), b(encoding, kMany, 2), out(encoding, kMany);
    Array bytes(Type::kU8, kMany), one(encoding, 1);
    for (const Unary operation :
         List<Unary>{BitwiseNot, PopulationCount, CountLeadingZeros, CountTrailingZeros}) {
      Record(digest, operation(a, out), out);
      Record(digest, operation(a, bytes), bytes);
    }
    const std::int32_t three[] = {3};
    Record(digest, Cast(three, one), one);
    for (const Binary operation :
         List<Binary>{BitwiseAnd, BitwiseOr, BitwiseXor, ShiftLeft, ShiftRightLogical,
                      ShiftRightArithmetic, RotateLeft, RotateRight}) {
      Record(digest, operation(a, b, out), out);
      Record(digest, operation(a, one, out), out);
    }
  }
}

void Relational(Digest& digest) {
  for (const Encoding encoding : Encodings()) {
    Array a(encoding, kFew, 1), b(encoding, kFew, 2), c(encoding, kFew, 3), out(encoding, kFew);
    Array one(encoding, 1, 4, Values::kTame);
    for (const Type truth :
         {Type::kPred, Type::kS4, Type::kS8, Type::kS16, Type::kS32, Type::kS64}) {
      Array mask(WithType(encoding, truth), kFew, 5);
      Record(digest, Select(a, b, mask, out), out);
      for (const Binary operation :
           List<Binary>{IsEqual, IsNotEqual, IsGreater, IsGreaterEqual, IsLess, IsLessEqual,
                        IsLessGreater, IsOrdered, IsUnordered}) {
        Record(digest, operation(a, b, mask), mask);
        Record(digest, operation(a, one, mask), mask);
      }
      for (const Unary operation : List<Unary>{IsFinite, IsInf, IsNaN, IsNormal, SignBit}) {
        Record(digest, operation(a, mask), mask);
      }
    }
    Record(digest, BitSelect(a, b, c, out), out);
  }
}

void Reductions(Digest& digest) {
  for (const Encoding encoding : Encodings()) {
    for (const std::size_t count : {std::size_t{0}, std::size_t{3}, kFew, kMany}) {
      for (const Values values : {Values::kWild, Values::kTame}) {
        Array x(encoding, count, 1, values);
        for (const Type result : types) {
          Array out(WithType(encoding, result), 1);
          for (const Unary operation : List<Unary>{ReduceMin, ReduceMax, ReduceMaxMagnitude,
                                                   ReduceSum, ReduceAnd, ReduceOr, ReduceXor}) {
            Record(digest, operation(x, out), out);
          }
        }
        Record(digest, CountSetBits(x));
        Record(digest, Any(x));
        Record(digest, All(x));
        if (!IsFloat(encoding.type)) continue;
        const ArrayView all = x;
        // By its code, since this file may be compiled with -ffast-math.
        const std::uint64_t greatest =
            ToBits(GatherStatistics(kNvFp4, all, {1, all.count})->greatest);
        Record(digest,
               absl::StatusOr<double>(FromBits<double>(greatest >> 63 == 0 ? greatest : 0)));
        Record(digest, NvFp4TensorScale(x));
      }
    }
  }
}

void BlocksOf(Digest& digest, const Scheme& format, Encoding encoding, Values values) {
  constexpr std::size_t kCount = 640;
  Array in(encoding, kCount, 1, values), out(encoding, kCount);
  Array elements(WithType(encoding, format.element), kCount);
  FlatCase options;
  options.row_length = values == Values::kTame ? 0 : 40;
  options.tensor_scale = format == kNvFp4 ? 12.3f : 1;
  Array scales(format.scale, ScaleCount(format, kCount, options.row_length));
  Record(digest, DequantizeFlat(format, elements, scales, out, options), out);

  const auto quantize = [&] {
    const absl::Status status = QuantizeFlat(format, in, elements, scales, options);
    Record(digest, status, elements);
    Record(digest, status, scales);
  };
  for (const Rounding mode : kModes) {
    options.rounding = mode;
    quantize();
  }
  options.rounding = Rounding::kDefault;
  for (const ScaleRule rule : kMxRules) {
    if (!format.has_tensor_scale || rule != ScaleRule::kFloor) options.scale_rule = rule;
    quantize();
  }
  Record(digest, DequantizeFlat(format, elements, scales, out, options), out);

  Array ggml(Type::kU8, kCount / 32 * kGgmlMxFp4BlockBytes);
  Record(digest, FromGgmlMxFp4(ggml.View().bytes, elements, scales), elements);
  Record(digest, ToGgmlMxFp4(elements, scales, ggml.View().bytes), ggml);
}

void Blocks(Digest& digest) {
  for (const Encoding encoding : Encodings()) {
    if (!IsFloat(encoding.type)) continue;
    for (const Scheme& format : kMxAndNvSchemes) {
      for (const Values values : {Values::kWild, Values::kTame}) {
        BlocksOf(digest, format, encoding, values);
      }
    }
  }
}

void LinearOf(Digest& digest, Encoding value, Encoding element, LinearOptions options,
              std::size_t scale_count) {
  options.shape = {3, 70};
  Array in(value, 210, 1), out(value, 210), elements(element, 210, 2);
  Array scales(value, scale_count, 3, Values::kTame), points(element, scale_count, 4);
  std::optional<ArrayView> zero_points;
  if (IsInteger(element.type) && BitWidth(element.type) <= 16) zero_points = points.View();
  Record(digest, DequantizeLinear(elements, scales, zero_points, out, options), out);
  for (const Rounding mode : kModes) {
    options.rounding = mode;
    options.saturate = mode != Rounding::kUp;
    Record(digest, QuantizeLinear(in, scales, zero_points, elements, options), elements);
  }
}

void Linear(Digest& digest) {
  for (const Encoding element : Encodings()) {
    for (const Type type : {Type::kF16, Type::kBF16, Type::kF32, Type::kF64}) {
      const Encoding value = WithType(element, type);
      LinearOf(digest, value, element, {{}, 0, 0, Type::kF32}, 1);
      LinearOf(digest, value, element, {{}, 0, 0, type}, 3);
      LinearOf(digest, value, element, {{}, 1, 0, type}, 70);
      LinearOf(digest, value, element, {{}, 1, 32, Type::kF32}, 9);
    }
  }
}

void RecordLoss(Digest& digest, const absl::StatusOr<Loss>& loss) {
  if (!loss.ok()) return;
  for (const std::uint64_t number :
       {loss->overflowed, loss->lost_infinities, loss->lost_nans, loss->became_nan, loss->clipped,
        loss->lost_imaginary, loss->became_zero, ToBits(loss->error_norm()),
        ToBits(loss->source_norm()), ToBits(loss->relative_error())}) {
    Record(digest, number);
  }
}

void LossOfBlocks(Digest& digest, const Scheme& format, Encoding encoding, Values values) {
  constexpr std::size_t kCount = 1080;
  FlatCase options;
  options.row_length = 40;
  options.tensor_scale = format == kNvFp4 ? 12.3f : 1;
  Array in(encoding, kCount, 1, values), out(encoding, kCount);
  Array elements(WithType(encoding, format.element), kCount);
  Array scales(format.scale, ScaleCount(format, kCount, options.row_length));
  const QuantizedMatrix blocks =
      MatrixOf(format, elements, scales, options.row_length, options.tensor_scale);
  if (IsFloat(encoding.type) && QuantizeFlat(format, in, elements, scales, options).ok()) {
    RecordLoss(digest, MeasureLoss(in, blocks));
    RecordLoss(digest, ScreenLoss(in, blocks, options.options()));
  }
  const CastOptions cast = {kModes[digest.results % std::size(kModes)], Overflow::kSaturate, 5, 9};
  Record(digest, Decode(blocks, out, cast), out);
  RecordLoss(digest, MeasureLoss(blocks, out, cast));
  RecordLoss(digest, ScreenLoss(blocks, out, cast));
}

void Losses(Digest& digest) {
  std::size_t turn = 0;
  for (const Values values : {Values::kWild, Values::kTame}) {
    for (const Type type : types) {
      const Encoding from(type, ByteOrder::kBig, Packing::kHighFirst);
      Array in(from, kFew, 0, values);
      for (const Type to : types) {
        Array out({to, ByteOrder::kLittle}, kFew);
        const CastOptions options = {kModes[++turn % std::size(kModes)]};
        Record(digest, Cast(in, out, options), out);
        RecordLoss(digest, MeasureLoss(in, out, options));
        RecordLoss(digest, ScreenLoss(in, out, options));
      }
    }
    for (const Type type : {Type::kF32, Type::kBF16, Type::kF64, Type::kF8E4M3FN, Type::kS4}) {
      for (const Scheme& format : kMxAndNvSchemes) {
        LossOfBlocks(digest, format, {type, ByteOrder::kLittle}, values);
      }
    }
  }
}

void LaterTypes(Digest& digest) {
  std::vector<Type> others = {Type::kF8E5M3FNU, Type::kBC32, Type::kPred, Type::kS4,
                              Type::kS64,       Type::kBF16, Type::kF32,  Type::kF64,
                              Type::kF8E5M2,    Type::kC32,  Type::kC128};
  types.swap(others);
  for (const auto family : {Casts, Tensors, Relational, Reductions, Blocks, Losses}) family(digest);
  types.swap(others);
}

// numcast::core is compiled with the caller's flags, which act on float and double.
template <typename T>
void ScalarsOf(Digest& digest) {
  const std::vector<std::uint64_t> codes = FixedCodes(kPrimitiveTypeOf<T>, kMany, 4, Values::kWild);
  for (std::size_t i = 1; i < codes.size(); ++i) {
    const T pair[] = {FromBits<T>(codes[i - 1]), FromBits<T>(codes[i])};
    const T a = pair[0], b = pair[1];
    for (const Rounding mode : kModes) {
      for (const T result : {Add(a, b, mode), Multiply(a, b, mode), Divide(a, b, mode),
                             FusedMultiplyAdd(a, b, a, mode), Sqrt(a, mode)}) {
        Record(digest, ToBits(result));
      }
      Record(digest, ToBits(Convert<float>(a, mode)));
      Record(digest, ToBits(Convert<Float8E4M3FN>(a, mode)));
      Record(digest, ToBits(Convert<std::int32_t>(a, mode)));
    }
    for (const bool truth : {IsEqual(a, b), IsLess(a, b), IsNaN(a), IsInf(a), SignBit(a)}) {
      Record(digest, truth);
    }
    Record(digest, ToBits(Minimum(a, b)));
    Record(digest, ToBits(ReduceSum(pair, 2)));
  }
}

void Scalars(Digest& digest) {
  ScalarsOf<float>(digest);
  ScalarsOf<double>(digest);
}

}  // namespace

// These values show that hosts agree, not that they are right: the other tests have the oracles.
// When a rule changes on purpose, copy the new ones from the program's output.
std::vector<Family> Families() {
  return {
      {"casts", Casts, {37422, 0x7fdb9ab1eeb57e53}},
      {"tensors", Tensors, {198, 0x660d7979d7a00451}},
      {"arithmetic", Arithmetic, {528, 0x833b986a08ed019b}},
      {"precision", ReducedPrecision, {220, 0x0b2ea404ca07db5d}},
      {"bitwise", Bitwise, {824, 0x63a4db312de16e3f}},
      {"relational", Relational, {2792, 0xc55bd13a27304074}},
      {"reductions", Reductions, {4048, 0x20ba3ba5638b55b2}},
      {"blocks", Blocks, {8150, 0x61542765677cc69f}},
      {"linear", Linear, {5376, 0x5abe73727f244973}},
      {"loss", Losses, {48328, 0x5cd2de3196518131}},
      {"new-types", LaterTypes, {15981, 0x68f4b30e682d107b}},
      {"schemes", Schemes, {95095, 0xd44537ddd2034fae}},
      {"ggml", GgmlCodecs, {2304, 0x0880e1438e1a7bbc}},
      {"more-ggml", MoreGgmlCodecs, {352, 0x47cea46e107f8800}},
      {"weighted-ggml", WeightedGgmlCodecs, {736, 0x40e77b6d2fd17ccd}},
      {"grids", GridCodecs, {336, 0x50773dca8196ec8e}},
      {"core", Scalars, {375732, 0x2da3e4f965e50e12}},
  };
}

}  // namespace numcast::test
