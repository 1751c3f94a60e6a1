#include "checkpoint/worker.h"

#include <algorithm>

#include "checkpoint/io/errors.h"
#include "checkpoint/tally.h"

namespace numcast::checkpoint {
namespace {

MutableArrayView View(std::vector<std::byte>& buffer, Encoding encoding, std::uint64_t count) {
  const auto size = static_cast<std::size_t>(DataSize(encoding, count));
  if (buffer.size() < size) buffer = std::vector<std::byte>(size);
  return {encoding, {buffer.data(), size}, static_cast<std::size_t>(count)};
}

Encoding Unpacked(Encoding encoding) {
  return {encoding.type, encoding.order, Packing::kOnePerByte};
}

std::uint64_t OffsetOf(const Storage& storage, const Job& job, const Chunk& chunk) {
  const std::uint64_t stride = PaddedCount(storage.encoding, job.row_length);
  return storage.offsets[kElements] + DataSize(storage.encoding, chunk.row * stride + chunk.column);
}

std::uint64_t ScalesOffsetOf(const Storage& storage, const Job& job, const Chunk& chunk) {
  const std::uint64_t size = BlockSize(*storage.blocks);
  const std::uint64_t stride = (job.row_length + size - 1) / size;
  return storage.offsets[kScales] + chunk.row * stride + chunk.column / size;
}

std::size_t PaddedCountOf(const Storage& storage, const Chunk& chunk) {
  return chunk.rows * static_cast<std::size_t>(PaddedCount(storage.encoding, chunk.columns));
}

// Between rows of bytes that differ in length. What `to` has more becomes zero.
void CopyRows(ArrayView from, MutableArrayView to, std::size_t rows) {
  const std::size_t from_length = from.count / rows, to_length = to.count / rows;
  std::fill(to.bytes.begin(), to.bytes.end(), std::byte{0});
  for (std::size_t row = 0; row < rows; ++row) {
    std::copy_n(&from.bytes[row * from_length], std::min(from_length, to_length),
                &to.bytes[row * to_length]);
  }
}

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

}  // namespace

Worker::Worker(const JobSettings& settings, std::size_t threads, InputFile& input,
               OutputFile& output)
    : settings_(settings),
      input_(input),
      output_(output),
      elements_writer_(output, WriteSize(threads)),
      scales_writer_(output) {}

absl::Status Worker::Flush() {
  NUMCAST_RETURN_IF_ERROR(elements_writer_.Flush());
  return scales_writer_.Flush();
}

absl::StatusOr<Loss> Worker::Convert(const Job& job, const Chunk& chunk, TensorScales scales) {
  NUMCAST_ASSIGN_OR_RETURN(const Result result,
                           job.to.blocks ? ToBlocks(job, chunk, scales, settings_.care)
                                         : ToPlain(job, chunk, scales.from, settings_.care));
  // The rest is only counted, so that a pipe gets no value that is wrong.
  if (HasRefusedValues(result.loss, settings_.options)) output_.Mute();
  elements_writer_.Write(OffsetOf(job.to, job, chunk), result.elements);
  if (job.to.blocks) scales_writer_.Write(ScalesOffsetOf(job.to, job, chunk), result.scales);
  NUMCAST_RETURN_IF_ERROR(elements_writer_.status());
  NUMCAST_RETURN_IF_ERROR(scales_writer_.status());

  std::uint64_t bytes_read = DataSize(job.from.encoding, chunk.count());
  if (job.from.blocks) bytes_read += ScaleCount(*job.from.blocks, chunk.count(), chunk.columns);
  NUMCAST_RETURN_IF_ERROR(settings_.progress.Advance(bytes_read));
  return result.loss;
}

absl::StatusOr<Loss> Worker::Measure(const Job& job, const Chunk& chunk, TensorScales scales) {
  NUMCAST_RETURN_IF_ERROR(settings_.progress.Advance(0));
  NUMCAST_ASSIGN_OR_RETURN(const Result result,
                           job.to.blocks ? ToBlocks(job, chunk, scales, Care::kMeasure)
                                         : ToPlain(job, chunk, scales.from, Care::kMeasure));
  return result.loss;
}

absl::StatusOr<double> Worker::MaxMagnitude(const Job& job, const Chunk& chunk,
                                            float tensor_scale) {
  NUMCAST_RETURN_IF_ERROR(settings_.progress.Advance(0));
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView values, ReadValues(job, chunk, tensor_scale));
  return MaxFiniteMagnitude(values);
}

CastOptions Worker::OptionsFor(const Job& job, const Chunk& chunk) const {
  const ConvertOptions& options = settings_.options;
  return {options.rounding, options.overflow.value_or(Overflow::kDefault), options.seed + job.salt,
          settings_.first_index + chunk.row * job.row_length + chunk.column};
}

absl::StatusOr<ArrayView> Worker::Read(Buffer& buffer, Encoding encoding, std::uint64_t offset,
                                       std::size_t count) {
  const MutableArrayView view = View(buffer, encoding, count);
  NUMCAST_RETURN_IF_ERROR(input_.Read(offset, view.bytes));
  return ArrayView(view);
}

absl::StatusOr<QuantizedMatrix> Worker::ReadBlocks(const Job& job, const Chunk& chunk,
                                                   float tensor_scale) {
  const BlockFormat format = *job.from.blocks;
  const Encoding encoding = job.from.encoding;
  NUMCAST_ASSIGN_OR_RETURN(
      ArrayView elements,
      Read(packed_, encoding, OffsetOf(job.from, job, chunk), PaddedCountOf(job.from, chunk)));
  if (elements.count != chunk.count()) {
    const MutableArrayView padded = View(padded_, Unpacked(encoding), elements.count);
    const MutableArrayView tight = View(elements_, padded.encoding, chunk.count());
    NUMCAST_RETURN_IF_ERROR(Cast(elements, padded));
    CopyRows(padded, tight, chunk.rows);
    elements = tight;
  }
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView scales,
                           Read(scales_, ScaleType(format), ScalesOffsetOf(job.from, job, chunk),
                                ScaleCount(format, chunk.count(), chunk.columns)));
  return QuantizedMatrix{
      SchemeOf(format), {elements, scales, {}, tensor_scale}, {chunk.rows, chunk.columns}};
}

// Exactly, also from blocks.
absl::StatusOr<ArrayView> Worker::ReadValues(const Job& job, const Chunk& chunk,
                                             float tensor_scale) {
  if (!job.from.blocks) {
    return Read(source_, job.from.encoding, OffsetOf(job.from, job, chunk), chunk.count());
  }
  NUMCAST_ASSIGN_OR_RETURN(const QuantizedMatrix blocks, ReadBlocks(job, chunk, tensor_scale));
  NUMCAST_ASSIGN_OR_RETURN(const PrimitiveType type, ExactValueType(blocks));
  const MutableArrayView values = View(source_, type, chunk.count());
  NUMCAST_RETURN_IF_ERROR(Dequantize(blocks.scheme, blocks.parts, blocks.shape, values));
  return ArrayView(values);
}

absl::StatusOr<Worker::Result> Worker::ToPlain(const Job& job, const Chunk& chunk,
                                               float tensor_scale, Care care) {
  const CastOptions options = OptionsFor(job, chunk);
  const MutableArrayView result = View(result_, job.to.encoding, chunk.count());
  Loss loss;
  if (job.from.blocks) {
    NUMCAST_ASSIGN_OR_RETURN(const QuantizedMatrix blocks, ReadBlocks(job, chunk, tensor_scale));
    NUMCAST_RETURN_IF_ERROR(Dequantize(blocks.scheme, blocks.parts, blocks.shape, result, options));
    NUMCAST_ASSIGN_OR_RETURN(loss, LossOf(blocks, result, options, care));
  } else {
    NUMCAST_ASSIGN_OR_RETURN(const ArrayView values, ReadValues(job, chunk, 1));
    const bool is_copy =
        values.encoding == PrimitiveType::kU8 && values.encoding == result.encoding;
    if (is_copy) return Result{values.bytes, {}, {}};
    NUMCAST_RETURN_IF_ERROR(Cast(values, result, options));
    NUMCAST_ASSIGN_OR_RETURN(loss, LossOf(values, result, options, care));
  }
  return Result{result.bytes, {}, loss};
}

absl::StatusOr<Worker::Result> Worker::ToBlocks(const Job& job, const Chunk& chunk,
                                                TensorScales tensor_scales, Care care) {
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView values, ReadValues(job, chunk, tensor_scales.from));
  const BlockFormat format = *job.to.blocks;
  const Encoding encoding = job.to.encoding;
  const std::size_t padded_count = PaddedCountOf(job.to, chunk);
  const bool needs_padding = padded_count != values.count;
  const MutableArrayView elements =
      View(elements_, needs_padding ? Unpacked(encoding) : encoding, values.count);
  const MutableArrayView scales =
      View(scales_, ScaleType(format), ScaleCount(format, values.count, chunk.columns));
  const CastOptions cast = OptionsFor(job, chunk);
  const BlockOptions options = {settings_.options.scale_rule.value_or(ScaleRule::kFloor),
                                cast.rounding,
                                chunk.columns,
                                tensor_scales.to,
                                cast.seed,
                                cast.first_index};
  NUMCAST_RETURN_IF_ERROR(QuantizeBlocks(format, values, elements, scales, options));

  Result result = {elements.bytes, scales.bytes, {}};
  if (care != Care::kNone) {
    const QuantizedMatrix blocks = {
        SchemeOf(format), {elements, scales, {}, tensor_scales.to}, {chunk.rows, chunk.columns}};
    NUMCAST_ASSIGN_OR_RETURN(
        result.loss,
        care == Care::kScreen
            ? ScreenLoss(values, blocks, {settings_.options.scale_rule, {}, cast.rounding})
            : MeasureLoss(values, blocks));
  }
  if (needs_padding) {
    const MutableArrayView padded = View(padded_, elements.encoding, padded_count);
    const MutableArrayView packed = View(packed_, encoding, padded_count);
    CopyRows(elements, padded, chunk.rows);
    NUMCAST_RETURN_IF_ERROR(Cast(padded, packed));
    result.elements = packed.bytes;
  }
  return result;
}

}  // namespace numcast::checkpoint
