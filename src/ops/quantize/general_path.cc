// The path for any scheme on a vector back end. Each chunk is cast to f32 or f64 and given a scale
// for each value, and what a kernel makes of those is cast to its target.
#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// Cuts a run into chunks, and gives each its scales and zero points.
class Chunks {
 public:
  Chunks(const Formats& formats, const Matrix& matrix, const Run& run)
      : formats_(formats), matrix_(matrix), chunk_{run.row, run.column, 0}, left_(run.count) {}

  // With `ends_at_rows`, no chunk spans two rows.
  absl::Status Open(Type lanes, Type zero_point_lanes, std::size_t most, bool ends_at_rows) {
    most_ = std::min(most, kHalfChunkBytes * 8 / static_cast<std::size_t>(BitWidth(lanes)));
    ends_at_rows_ = ends_at_rows;
    // Short rows that all have the same scales need them spread only once.
    repeats_ = matrix_.tile_rows == matrix_.rows && matrix_.columns <= most_ && chunk_.column == 0;
    if (repeats_) most_ -= most_ % matrix_.columns;
    NUMCAST_RETURN_IF_ERROR(scale_reader_.OpenScales(formats_, matrix_, lanes));
    if (!formats_.has_zero_points()) return absl::OkStatus();
    return zero_point_reader_.OpenZeroPoints(formats_, matrix_, zero_point_lanes);
  }

  bool Next() {
    if (left_ == 0) return false;
    const bool is_first = chunk_.count == 0;
    chunk_.column += chunk_.count;
    if (chunk_.column >= matrix_.columns) {
      chunk_.row += chunk_.column / matrix_.columns;
      chunk_.column %= matrix_.columns;
    }
    chunk_.count =
        std::min({left_, most_, ends_at_rows_ ? matrix_.columns - chunk_.column : most_});
    left_ -= chunk_.count;
    if (is_first || !repeats_) {
      scales_at_ = scale_reader_.Spread(chunk_, scales_);
      if (formats_.has_zero_points())
        zero_points_at_ = zero_point_reader_.Spread(chunk_, zero_points_);
    }
    return true;
  }

  const Run& chunk() const { return chunk_; }
  std::size_t padded() const { return RoundUp(chunk_.count, kBatchValues); }
  const std::byte* scales() const { return scales_at_; }
  std::byte* scale_buffer() { return scales_; }
  const std::byte* zero_points() const { return zero_points_at_; }

 private:
  static constexpr std::size_t kSpreadBytes = kHalfChunkBytes + 2 * kLineBytes;

  TileReader scale_reader_, zero_point_reader_;
  alignas(kLineBytes) std::byte scales_[kSpreadBytes];
  alignas(kLineBytes) std::byte zero_points_[kSpreadBytes];
  const std::byte *scales_at_ = nullptr, *zero_points_at_ = nullptr;
  const Formats& formats_;
  const Matrix& matrix_;
  Run chunk_;
  std::size_t left_, most_ = 0;
  bool ends_at_rows_ = false, repeats_ = false;
};

// The lanes in which the kernels give the scheme's quotient, if there are any.
std::optional<Type> QuotientLanes(const Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  const bool values_fit = FitsF32(encoder.values.type);
  if (rules.precision == Type::kF32 || rules.precision == Type::kF64) return rules.precision;
  if (rules.precision != Type{}) {
    // f32 has more than twice the precision of f16 and bf16, so rounding through it is harmless.
    return values_fit && FitsF32(rules.scale) ? std::optional(Type::kF32) : std::nullopt;
  }
  if (!HasModerateElements(rules)) return Type::kF64;
  if (values_fit && rules.scale == Type::kF8E8M0FNU) return Type::kF32;
  // Stochastic rounding looks at 16 more bits.
  const int zero_point_bits = encoder.has_zero_points() ? BitWidth(rules.zero_point_type) : 0;
  const int bits = rules.is_float ? rules.mantissa_bits + 1
                                  : std::max(BitWidth(rules.element), zero_point_bits) + 1;
  const bool is_stochastic = encoder.rounding == Rounding::kStochastic;
  if (values_fit && FitsF32(rules.scale) && bits + (is_stochastic ? 16 : 0) <= 22)
    return Type::kF32;
  if (bits > 9 && is_stochastic) return std::nullopt;
  return Type::kF64;
}

double ToF64(const Unpacked& value) { return FromBits<double>(CodeOfValue(Type::kF64, value)); }

QuotientParameters QuotientParametersOf(const TileRules& rules) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool clamps = rules.is_float && rules.is_narrowed;
  return {ToF64(Doubled(rules.tensor_scale, -rules.unit_bits)),
          static_cast<double>(rules.zero_point_bias),
          clamps ? ToF64(rules.lowest) : -kInfinity,
          clamps ? ToF64(rules.highest) : kInfinity,
          rules.precision == Type{},
          rules.precision == Type{} && !rules.has_power_of_two_scales(),
          rules.by_reciprocal,
          rules.zero_point == ZeroPoint::kOffset,
          rules.has_integers(),
          rules.is_float && rules.clears_nan_tiles};
}

// Rounds f32 lanes to a precision of 16 bits.
class Coarsener {
 public:
  Coarsener(RouteFinder& find, Type precision) {
    if (BitWidth(precision) != 16) return;
    narrow_ = find(Type::kF32, precision);
    widen_ = find(precision, Type::kF32);
  }

  // Where the rounded lanes are: `out`, which may be `in`, or `in` if there is nothing to do.
  const std::byte* operator()(const std::byte* in, std::size_t count, std::byte* out) {
    if (narrow_ == nullptr) return in;
    RunRoute(*narrow_, in, halves_, count);
    RunRoute(*widen_, halves_, out, count);
    return out;
  }

 private:
  const Route* narrow_ = nullptr;
  const Route* widen_ = nullptr;
  std::byte halves_[kHalfChunkBytes / 2];
};

ABSL_ATTRIBUTE_NOINLINE bool TryToEncode(const Encoder& encoder, const Matrix& matrix,
                                         const Run& run) {
  const TileRules& rules = encoder.rules;
  const EncodeKernels& kernels = *encoder.encode_kernels;
  const std::optional<Type> lanes = QuotientLanes(encoder);
  if (!lanes) return false;
  const bool adds_integers = rules.zero_point == ZeroPoint::kElement && !rules.adds_to_quotient;
  const bool rounds_in_kernel = lanes == Type::kF32 && FitsF32(rules.element) &&
                                encoder.rounding == Rounding::kNearestEven &&
                                (!adds_integers || FitsF32(rules.zero_point_type));
  const bool divides_in_kernel = rounds_in_kernel && rules.has_integers() &&
                                 rules.precision == Type::kF32 && !rules.by_reciprocal &&
                                 encoder.element.factor == 1 &&
                                 (adds_integers || !encoder.has_zero_points());
  RandomStream random = encoder.random;
  random.first_index += run.row * matrix.columns + run.column;

  RouteFinder find(encoder.isa);
  Coarsener coarsen(find, rules.precision);
  const Route* round = rules.has_integers() && !rounds_in_kernel
                           ? find(*lanes, Type::kS32, encoder.rounding)
                           : nullptr;
  const FormatCodec* codec = rules.has_format ? &encoder.element_codecs->In(*lanes) : nullptr;
  ValueReader reader;
  Chunks chunks(encoder, matrix, run);
  ChunkWriter writer;
  const std::size_t start =
      BytesBefore(matrix.ElementIndex(run.row, run.column), encoder.element_bits);
  const MutableArrayView elements = ViewOf(encoder.elements, matrix.elements + start, run.count);
  if (!find.status().ok() || !reader.Open(encoder, matrix, *lanes).ok() ||
      !chunks
           .Open(*lanes, adds_integers ? Type::kS32 : *lanes, reader.capacity(),
                 !matrix.has_dense_values())
           .ok() ||
      !(rules.is_float && !codec
            ? writer.Open(*lanes, elements, encoder.rounding, rules.overflow, random)
            : writer.Open(codec ? codec->codes() : Type::kS32, elements))
           .ok()) {
    return false;
  }

  const QuotientKernel divide =
      lanes == Type::kF32 ? kernels.quotients_in_f32 : kernels.quotients_in_f64;
  const QuotientParameters parameters = QuotientParametersOf(rules);
  for (; chunks.Next(); random.first_index += chunks.chunk().count) {
    const Run& chunk = chunks.chunk();
    const std::size_t count = chunks.padded();
    // A chunk takes half of the writer's room, and quotients that a cast rounds get the other.
    std::byte* out = writer.ReserveBuffer();
    std::byte* quotients = round != nullptr || codec ? out + kHalfChunkBytes : out;
    const Operands operands = {
        coarsen(reader.Read(chunk.row, chunk.column, chunk.count, count), count, quotients),
        coarsen(chunks.scales(), count, chunks.scale_buffer()),
        adds_integers ? nullptr : chunks.zero_points(), count};
    if (divides_in_kernel) {
      kernels.divide_and_finish({operands.in, operands.scales, chunks.zero_points(), count},
                                encoder.element, out);
      writer.Commit(chunk.count);
      continue;
    }
    if (!divide(operands, parameters, quotients)) return false;
    coarsen(quotients, count, quotients);
    const std::byte* zero_points = adds_integers ? chunks.zero_points() : nullptr;
    if (round != nullptr) {
      RunRoute(*round, quotients, out, count, random);
      kernels.finish_integers(zero_points, encoder.element, count, out);
    } else if (codec) {
      codec->Encode(quotients, out, count, random);
    } else if (!rules.is_float) {
      (rules.has_codebook ? kernels.find_entries : kernels.round_and_finish)(
          zero_points, encoder.element, count, out);
    }
    writer.Commit(chunk.count);
  }
  return true;
}

std::optional<Type> ProductLanesOf(const Decoder& decoder) {
  const TileRules& rules = decoder.rules;
  const bool has_exact_steps =
      !decoder.has_zero_points() || (rules.zero_point == ZeroPoint::kElement &&
                                     !rules.adds_to_quotient && FitsF32(rules.zero_point_type));
  if (decoder.has_plain_values && FitsF32(rules.scale) && has_exact_steps &&
      HasModerateElements(rules) && (FitsF32(rules.element) || rules.rounds_elements_to_f32)) {
    return Type::kF32;
  }
  // An f64 result is the kernel's own, which is the nearest.
  const bool is_directed = decoder.value_rounding != Rounding::kDefault &&
                           decoder.value_rounding != Rounding::kNearestEven;
  if (is_directed && PartType(decoder.values.type) == Type::kF64 &&
      !(has_exact_steps && FitsF32(rules.scale) && FitsF32(rules.element))) {
    return std::nullopt;
  }
  return rules.rounds_elements_to_f32 ? std::nullopt : std::optional(Type::kF64);
}

ABSL_ATTRIBUTE_NOINLINE bool TryToDecode(const Decoder& decoder, const Matrix& matrix,
                                         const Run& run, std::byte* out) {
  const std::optional<Type> lanes = ProductLanesOf(decoder);
  ElementReader<kHalfChunkBytes> reader;
  Chunks chunks(decoder, matrix, run);
  ChunkWriter writer;
  if (!lanes || !reader.Open(decoder, matrix, *lanes).ok() ||
      !chunks.Open(*lanes, *lanes, SIZE_MAX, !matrix.has_dense_elements()).ok() ||
      !OpenValues(decoder, matrix, run, out, *lanes, writer).ok()) {
    return false;
  }
  const DecodeKernels& kernels = *decoder.decode_kernels;
  const bool in_f32 = lanes == Type::kF32;
  const DecodeKernels::Products multiply =
      in_f32 ? kernels.products_in_f32 : kernels.products_in_f64;
  const bool to_odd =
      PartType(decoder.values.type) != *lanes && !(in_f32 && decoder.has_exact_products);
  while (chunks.Next()) {
    const Run& chunk = chunks.chunk();
    const std::size_t count = chunks.padded();
    const std::byte* elements =
        reader.Read(matrix.ElementIndex(chunk.row, chunk.column), chunk.count, count);
    if (!multiply({elements, chunks.scales(), chunks.zero_points(), count}, decoder.element, to_odd,
                  writer.Reserve(count))) {
      return false;
    }
    writer.Commit(chunk.count);
  }
  return true;
}

}  // namespace

void EncodeGenerally(const Encoder& encoder, const Matrix& matrix, const Run& run) {
  if (encoder.encode_kernels != nullptr && TryToEncode(encoder, matrix, run)) return;
  EncodeScalar(encoder, matrix, run);
}

absl::Status DecodeGenerally(const Decoder& decoder, const Matrix& matrix, const Run& run,
                             std::byte* out) {
  if (decoder.codec != nullptr) return DecodeBlocks(decoder, matrix, run, out);
  if (decoder.decode_kernels != nullptr && TryToDecode(decoder, matrix, run, out)) {
    return absl::OkStatus();
  }
  return DecodeScalar(decoder, matrix, run, out);
}

}  // namespace numcast::internal
