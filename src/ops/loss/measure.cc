// Compares a result with its source, chunk by chunk. CompareScalar defines the record. A kernel
// gives the same bits, and hands back the rare chunk whose values or squares a double cannot hold.
#include "ops/loss/measure.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "absl/base/attributes.h"
#include "engine/chunks.h"
#include "engine/errors.h"
#include "kernels/loss/loss_kernels.h"
#include "numcast/internal/element_access.h"
#include "ops/loss/quantized_sides.h"
#include "ops/loss/squares.h"
#include "ops/loss/target_range.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

template <bool kIsSource, std::size_t kValues = kComparedValues>
class ArraySide {
 public:
  using Input = ArrayView;

  // A complex result was made from real values, so only its real parts are read.
  explicit ArraySide(const ArrayView& view)
      : view_(view),
        access_(view.encoding),
        format_(PartFormat(view.encoding.type)),
        lanes_(kIsSource && IsComplex(view.encoding.type) ? kC128Lanes
               : FitsF32(PartType(view.encoding.type))    ? kF32Lanes
                                                          : kF64Lanes) {}

  absl::Status Open() {
    return reader_.Open(view_, lanes_ == kC128Lanes  ? Type::kC128
                               : lanes_ == kF32Lanes ? Type::kF32
                                                     : Type::kF64);
  }

  std::size_t count() const { return view_.count; }
  std::size_t chunk() const { return lanes_ == kC128Lanes ? kValues / 2 : kValues; }
  LossLanes lanes() const { return lanes_; }
  bool has_wide_integers() const { return !format_.is_float() && format_.bits == 64; }

  LossOperand Read(std::size_t first, std::size_t count, std::size_t padded) {
    return {reader_.Read(first, count, padded)};
  }

  Value At(std::size_t index) const {
    const auto part = [&](std::size_t i) {
      return Unpack(format_, access_.Read(view_.bytes.data(), i));
    };
    if (!IsComplex(view_.encoding.type)) return {part(index)};
    return {part(2 * index), part(2 * index + 1)};
  }

 private:
  BasicChunkReader<kValues * sizeof(double)> reader_;
  const ArrayView& view_;
  ElementAccess access_;
  Format format_;
  LossLanes lanes_;
};

using SourceArray = ArraySide<true>;
using ResultArray = ArraySide<false>;

// The counts so far, and the sums as they are before they go into a Loss.
struct Totals {
  void Add(const ChunkLoss& chunk) {
    loss.overflowed += chunk.overflowed;
    loss.lost_infinities += chunk.lost_infinities;
    loss.lost_nans += chunk.lost_nans;
    loss.became_nan += chunk.became_nan;
    loss.clipped += chunk.clipped;
    loss.lost_imaginary += chunk.lost_imaginary;
    loss.became_zero += chunk.became_zero;
    constexpr Format kDouble = FormatOf(Type::kF64);
    error_squares = Plus(error_squares, UnpackFloat(kDouble, ToBits(chunk.error_squares)));
    source_squares = Plus(source_squares, UnpackFloat(kDouble, ToBits(chunk.source_squares)));
  }

  Loss loss;
  Unpacked error_squares, source_squares;
};

class PartialSums {
 public:
  void AddSquare(std::size_t index, const Unpacked& value) {
    Unpacked& sum = sums_[index % kSquareSums];
    sum = Plus(sum, Square(value));
  }

  Unpacked Total() const {
    Unpacked total;
    for (const Unpacked& sum : sums_) total = Plus(total, sum);
    return total;
  }

 private:
  std::array<Unpacked, kSquareSums> sums_ = {};
};

void CountKinds(const Value& from, const Unpacked& y, bool is_past_scale, const TargetRange& range,
                Loss& loss) {
  const Unpacked& x = from.real;
  const bool has_imaginary = from.imaginary.category != Category::kZero;
  if (has_imaginary) ++loss.lost_imaginary;
  if (x.category == Category::kNaN) {
    if (y.category != Category::kNaN) ++loss.lost_nans;
    return;
  }
  if (x.category == Category::kInfinity) {
    if (y.category != Category::kInfinity || y.negative != x.negative) ++loss.lost_infinities;
    return;
  }
  if (range.Overflows(x) || y.category == Category::kInfinity) {
    ++loss.overflowed;
  } else if (y.category == Category::kNaN) {
    ++loss.became_nan;
  } else if (is_past_scale) {
    ++loss.clipped;
  }
  if (y.category == Category::kZero && (x.category != Category::kZero || has_imaginary)) {
    ++loss.became_zero;
  }
}

template <typename Source, typename Result>
void CompareScalar(Source& source, Result& result, const TargetRange& range, std::size_t first,
                   std::size_t count, Totals& totals) {
  PartialSums error_squares, source_squares;
  for (std::size_t i = first; i < first + count; ++i) {
    const Value from = source.At(i);
    const Unpacked y = result.At(i).real;
    bool is_past_scale = false;
    if constexpr (std::is_same_v<Result, ScaledSide>) {
      is_past_scale = IsLarger(from.real, result.LimitAt(i));
    }
    CountKinds(from, y, is_past_scale, range, totals.loss);
    if (IsZeroOrFinite(from.real) && IsZeroOrFinite(y)) {
      error_squares.AddSquare(i, Difference(y, from.real));
      source_squares.AddSquare(i, from.real);
    }
    if (from.imaginary.category == Category::kFinite) {
      error_squares.AddSquare(i, from.imaginary);
      source_squares.AddSquare(i, from.imaginary);
    }
  }
  totals.error_squares = Plus(totals.error_squares, error_squares.Total());
  totals.source_squares = Plus(totals.source_squares, source_squares.Total());
}

template <typename Source, typename Result>
ABSL_ATTRIBUTE_NOINLINE absl::StatusOr<Loss> Compare(const typename Source::Input& from,
                                                     const typename Result::Input& to,
                                                     const TargetRange& range, Coverage coverage) {
  constexpr std::size_t kSampledValues = 256, kSampleDistance = 32 << 10;
  const bool is_sample = coverage.is_sample;
  Source source(from);
  Result result(to);
  const LossKernels* kernels = VectorKernels<LossKernels>(ActiveIsa());
  CompareKernel compare = nullptr;
  LossLimits limits = {};
  if (kernels != nullptr) {
    NUMCAST_RETURN_IF_ERROR(source.Open());
    NUMCAST_RETURN_IF_ERROR(result.Open());
    compare = kernels->compare[source.lanes()][result.lanes()];
    // Finding the limits takes longer than comparing a sample.
    limits = {is_sample ? -HUGE_VAL : range.FirstOverflow(true),
              is_sample ? HUGE_VAL : range.FirstOverflow(false), 0, kMostSquared};
    if (source.has_wide_integers() || result.has_wide_integers()) limits.most = 0x1p53;
    if constexpr (std::is_same_v<Result, ScaledSide>) limits.max_element = result.max_element();
  }

  const std::size_t chunk = is_sample ? kSampledValues : std::min(source.chunk(), result.chunk());
  const std::size_t last = source.count() == 0 ? 0 : (source.count() - 1) / chunk * chunk;
  const FloatEnvironment environment;
  Totals totals;
  const Region part = Geometry({Type::kU8, {1, kComparedValues}}, {1, source.count()})
                          .SliceOf(coverage.slice, coverage.slices, Cut::kBetweenTiles);
  for (std::size_t first = part.column; first < part.end_column;) {
    const std::size_t count = std::min(chunk, part.end_column - first);
    const std::size_t padded = RoundUp(count, kSquareSums);
    ChunkLoss loss;
    if (compare != nullptr && compare(source.Read(first, count, padded),
                                      result.Read(first, count, padded), padded, limits, loss)) {
      totals.Add(loss);
    } else {
      CompareScalar(source, result, range, first, count, totals);
    }
    first = is_sample && first != last ? std::min(first + kSampleDistance, last) : first + count;
  }
  totals.loss.error_squares = ToSumOfSquares(totals.error_squares);
  totals.loss.source_squares = ToSumOfSquares(totals.source_squares);
  return totals.loss;
}

}  // namespace

absl::StatusOr<Loss> Measure(const ArrayView& source, const ArrayView& result, Rounding rounding,
                             Coverage coverage) {
  return Compare<SourceArray, ResultArray>(source, result, {result.encoding.type, rounding},
                                           coverage);
}

absl::StatusOr<Loss> Measure(const Quantized& source, const ArrayView& result, Rounding rounding,
                             Coverage coverage) {
  const TargetRange range(result.encoding.type, rounding);
  return IsScaled(source.decoder)
             ? Compare<ScaledSide, ResultArray>(source, result, range, coverage)
             : Compare<DecodedSide, ArraySide<false, kDecodedValues>>(source, result, range,
                                                                      coverage);
}

absl::StatusOr<Loss> Measure(const ArrayView& source, const Quantized& result, Coverage coverage) {
  const TargetRange range(result.decoder);
  return IsScaled(result.decoder)
             ? Compare<SourceArray, ScaledSide>(source, result, range, coverage)
             : Compare<ArraySide<true, kDecodedValues>, DecodedSide>(source, result, range,
                                                                     coverage);
}

}  // namespace numcast::internal
