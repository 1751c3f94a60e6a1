#include "checkpoint/convert/worker.h"

#include <cmath>

#include "checkpoint/convert/tally.h"
#include "checkpoint/io/errors.h"
#include "numcast/arithmetic.h"

namespace numcast::checkpoint {
namespace {

// Up to 2 MiB, and 32 MiB for all threads.
std::size_t WriteSize(std::size_t threads) {
  std::size_t size = 2 << 20;
  while (size * threads > 32 << 20) size /= 2;
  return size;
}

template <typename Source>
absl::StatusOr<Loss> LossOf(const Source& source, ArrayView result, const CastOptions& options,
                            Care care) {
  if (care == Care::kNone) return Loss();
  return care == Care::kScreen ? ScreenLoss(source, result, options)
                               : MeasureLoss(source, result, options);
}

Runs RunsOf(const Storage& storage, Role role, const Stack& stack, const Chunk& chunk) {
  if (role == kElements) return ElementRuns(storage, stack, chunk);
  const Coding& coding = *storage.coding;
  if (const int bits = coding.zero_point_words.bits; role == kZeroPoints && bits != 0) {
    const Chunk words = {WordCount(chunk.row, bits), chunk.column,
                         static_cast<std::size_t>(WordCount(chunk.rows, bits)), chunk.columns};
    return TileRuns(storage, role, PrimitiveType::kU32, stack, words);
  }
  return TileRuns(storage, role, role == kScales ? coding.scales() : coding.zero_points(), stack,
                  chunk);
}

Importance ImportanceOf(const Job& job, const Chunk& chunk) {
  if (job.importance.empty()) return {};
  const std::uint64_t matrix = job.importance.count > job.row_length ? chunk.row / job.height : 0;
  return {job.importance.weights + matrix * job.row_length + chunk.column, chunk.columns};
}

// With its share of the scales.
std::uint64_t BytesRead(const Storage& from, const Chunk& chunk) {
  const std::uint64_t bytes = RowBytes(from, chunk.count(), false);
  if (!from.coding || !HasScales(from.coding->scheme)) return bytes;
  const Scheme& scheme = from.coding->scheme;
  return bytes + DataSize(scheme.scale, chunk.count() / scheme.tile.rows / scheme.tile.columns);
}

}  // namespace

Worker::Worker(const JobSettings& settings, std::size_t threads, Inputs& inputs, OutputFile& output)
    : settings_(settings),
      reader_(inputs),
      output_(output),
      writers_{BufferedWriter(output, WriteSize(threads)), BufferedWriter(output),
               BufferedWriter(output)} {}

absl::Status Worker::Flush() {
  for (BufferedWriter& writer : writers_) NUMCAST_RETURN_IF_ERROR(writer.Flush());
  return absl::OkStatus();
}

absl::StatusOr<Loss> Worker::Convert(const Job& job, const Chunk& chunk,
                                     const TensorScales& scales) {
  NUMCAST_ASSIGN_OR_RETURN(const Result result,
                           job.to.coding ? ToScheme(job, chunk, scales, settings_.care)
                                         : ToPlain(job, chunk, scales.from, settings_.care));
  // The rest is only counted, so that a pipe gets no value that is wrong.
  if (HasRefusedValues(result.loss, settings_.options)) output_.Mute();
  for (const Role role : {kElements, kScales, kZeroPoints}) {
    if (result.parts[role].empty()) continue;
    const Runs runs = RunsOf(job.to, role, StackOf(job), chunk);
    const std::size_t length = runs.is_contiguous() ? runs.size() : runs.length;
    for (std::size_t i = 0; i * length < runs.size(); ++i) {
      writers_[role].Write(runs.offset + i * runs.stride,
                           result.parts[role].subspan(i * length, length));
    }
    NUMCAST_RETURN_IF_ERROR(writers_[role].status());
  }
  NUMCAST_RETURN_IF_ERROR(settings_.progress.Advance(BytesRead(job.from, chunk)));
  return result.loss;
}

absl::StatusOr<Loss> Worker::Measure(const Job& job, const Chunk& chunk,
                                     const TensorScales& scales) {
  NUMCAST_RETURN_IF_ERROR(settings_.progress.Advance(0));
  NUMCAST_ASSIGN_OR_RETURN(const Result result,
                           job.to.coding ? ToScheme(job, chunk, scales, Care::kMeasure)
                                         : ToPlain(job, chunk, scales.from, Care::kMeasure));
  return result.loss;
}

absl::StatusOr<Statistics> Worker::Gather(const Job& job, const Chunk& chunk, float tensor_scale) {
  NUMCAST_RETURN_IF_ERROR(settings_.progress.Advance(0));
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView values, reader_.ReadValues(job, chunk, tensor_scale,
                                                                      settings_.options.rounding));
  // ggml's NVFP4 has no tensor scale of its own, so the usual one's statistics stand in.
  const bool has_factor = job.to.factors != Storage::kNoFactor;
  return GatherStatistics(has_factor ? *SchemeFromName("nvfp4") : job.to.coding->scheme, values,
                          {1, values.count});
}

absl::StatusOr<ArrayView> Worker::ReadShifted(const Job& job, const Chunk& chunk,
                                              const TensorScales& whole) {
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView values,
                           reader_.ReadValues(job, chunk, whole.from, settings_.options.rounding));
  if (whole.shift == 0) return values;
  const MutableArrayView shifted = shifted_.View(PrimitiveType::kF32, values.count);
  const float factor = std::ldexp(1.0F, whole.shift);
  NUMCAST_RETURN_IF_ERROR(Cast(values, shifted));
  NUMCAST_RETURN_IF_ERROR(Multiply(shifted, absl::MakeConstSpan(&factor, 1), shifted));
  return ArrayView(shifted);
}

CastOptions Worker::OptionsFor(const Job& job, const Chunk& chunk) const {
  const ConvertOptions& options = settings_.options;
  // The number of values in the chunks before this one.
  const std::uint64_t before = chunk.row * job.row_length + chunk.column * chunk.rows;
  return {options.rounding, options.overflow.value_or(Overflow::kDefault), options.seed + job.salt,
          settings_.first_index + before};
}

absl::StatusOr<Worker::Result> Worker::ToPlain(const Job& job, const Chunk& chunk,
                                               float tensor_scale, Care care) {
  const CastOptions options = OptionsFor(job, chunk);
  const MutableArrayView result = elements_.View(job.to.encoding, chunk.count());
  Loss loss;
  if (ChunkReader::IsDirect(job.from)) {
    NUMCAST_ASSIGN_OR_RETURN(const QuantizedMatrix matrix,
                             reader_.ReadQuantized(job.from, StackOf(job), chunk, tensor_scale));
    NUMCAST_RETURN_IF_ERROR(Dequantize(matrix.scheme, matrix.parts, matrix.shape, result, options));
    NUMCAST_ASSIGN_OR_RETURN(loss, LossOf(matrix, result, options, care));
  } else {
    NUMCAST_ASSIGN_OR_RETURN(const ArrayView values,
                             reader_.ReadValues(job, chunk, tensor_scale, options.rounding));
    const bool is_copy =
        values.encoding == PrimitiveType::kU8 && values.encoding == result.encoding;
    if (is_copy) return Result{{values.bytes}, {}};
    NUMCAST_RETURN_IF_ERROR(Cast(values, result, options));
    NUMCAST_ASSIGN_OR_RETURN(loss, LossOf(values, result, options, care));
  }
  return Result{{result.bytes}, loss};
}

absl::StatusOr<Worker::Result> Worker::ToScheme(const Job& job, const Chunk& chunk,
                                                const TensorScales& whole, Care care) {
  const CastOptions cast = OptionsFor(job, chunk);
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView values, ReadShifted(job, chunk, whole));
  const Coding& coding = *job.to.coding;
  const Scheme scheme = ChunkScheme(coding);
  const MatrixShape shape = {chunk.rows, chunk.columns};
  QuantizeOptions options = {{}, {}, cast.rounding, whole.to, cast.seed, cast.first_index};
  options.importance = ImportanceOf(job, chunk);
  NUMCAST_ASSIGN_OR_RETURN(const QuantizedSize sizes, QuantizedSizes(scheme, shape));
  const MutableArrayView elements = elements_.View(job.to.encoding, sizes.elements.count);
  const MutableArrayView scales = scales_.View(coding.scales(), sizes.scales.count);
  const MutableArrayView zero_points =
      zero_points_.View(coding.zero_points(), sizes.zero_points.count);

  Result result = {{elements.bytes, scales.bytes, zero_points.bytes}, {}};
  NUMCAST_RETURN_IF_ERROR(Quantize(scheme, values, shape, {elements, scales, zero_points}, options,
                                   {0, 1, whole.statistics}));
  if (HasOneTile(scheme) && chunk.row + chunk.column != 0) result.parts = {elements.bytes};
  if (care != Care::kNone) {
    const QuantizedMatrix matrix = {scheme, {elements, scales, zero_points, whole.to}, shape};
    // Screening takes a scale to describe this chunk's values, which a whole tensor's does not.
    const bool screens = care == Care::kScreen && !HasOneTile(coding.scheme);
    NUMCAST_ASSIGN_OR_RETURN(
        result.loss, screens ? ScreenLoss(values, matrix, options) : MeasureLoss(values, matrix));
    for (SumOfSquares* sum : {&result.loss.error_squares, &result.loss.source_squares}) {
      if (sum->fraction != 0) sum->exponent -= 2 * whole.shift;
    }
  }
  if (const int bits = coding.zero_point_words.bits; bits != 0)
    result.parts[kZeroPoints] = PackDown(zero_points, sizes.scale_columns, bits, words_).bytes;
  const std::size_t stored = ElementRuns(job.to, StackOf(job), chunk).size() * 8 /
                             static_cast<std::size_t>(StorageBits(job.to.encoding));
  if (stored != elements.count) {
    const MutableArrayView repadded = repadded_.View(job.to.encoding, stored);
    NUMCAST_RETURN_IF_ERROR(Repad(elements, repadded, chunk.rows, tight_, padded_));
    result.parts[kElements] = repadded.bytes;
  }
  return result;
}

}  // namespace numcast::checkpoint
