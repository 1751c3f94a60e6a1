#include "cli/worker.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "cli/error.h"

namespace numcast::cli {
namespace {

MutableArrayView View(std::vector<std::byte>& buffer, Encoding encoding, std::size_t count) {
  const std::size_t size = DataSize(encoding, count);
  if (buffer.size() < size) buffer = std::vector<std::byte>(size);
  return {encoding, {buffer.data(), size}, count};
}

Encoding Unpacked(Encoding encoding) {
  return {encoding.type, encoding.order, Packing::kOnePerByte};
}

std::uint64_t FirstIndex(const Job& job, const Piece& piece) {
  return piece.row * job.row_length + piece.column;
}

// Of the values, or of a block format's elements, whose rows are padded to whole bytes.
std::uint64_t OffsetOf(const Storage& storage, const Job& job, const Piece& piece) {
  const std::uint64_t stride = PaddedCount(storage.encoding, job.row_length);
  return storage.offset + DataSize(storage.encoding, piece.row * stride + piece.column);
}

std::uint64_t ScalesOffsetOf(const Storage& storage, const Job& job, const Piece& piece) {
  return storage.scales_offset + piece.row * ScaleCount(*storage.format, job.row_length) +
         ScaleCount(*storage.format, piece.column);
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

CastOptions OptionsFor(const Job& job, const Piece& piece, CastOptions options) {
  options.seed += job.salt;
  options.first_index += FirstIndex(job, piece);
  return options;
}

void Dequantize(const Blocks& blocks, MutableArrayView values) {
  BlockOptions options;
  options.row_length = blocks.row_length;
  options.tensor_scale = blocks.tensor_scale;
  Check(DequantizeBlocks(blocks.format, blocks.elements, blocks.scales, values, options));
}

// Up to 2 MiB, and 32 MiB for all threads.
std::size_t WriteSize(std::size_t threads) {
  std::size_t size = 2 << 20;
  while (size * threads > 32 << 20) size /= 2;
  return size;
}

}  // namespace

Worker::Worker(const JobSettings& settings, InputFile& input, OutputFile& output,
               Progress& progress)
    : settings_(settings),
      input_(input),
      output_(output, WriteSize(settings.threads)),
      scales_output_(output),
      progress_(progress) {}

void Worker::Flush() {
  output_.Flush();
  scales_output_.Flush();
}

Loss Worker::Convert(const Job& job, const Piece& piece, TensorScales scales) {
  const auto write = [&](ArrayView values) {
    return job.to.format ? WriteBlocks(job, piece, values, scales.to)
                         : WritePlain(job, piece, values);
  };
  std::uint64_t bytes_read = DataSize(job.from.encoding, piece.count());
  Loss loss;
  if (!job.from.format) {
    loss = write(ReadPlain(job, piece));
  } else {
    const Blocks blocks = ReadBlocks(job, piece, scales.from);
    bytes_read += blocks.scales.count;
    if (!job.to.format && CanDequantizeDirectly(blocks, job.to.encoding.type)) {
      const MutableArrayView result = View(result_, job.to.encoding, piece.count());
      Dequantize(blocks, result);
      output_.Write(OffsetOf(job.to, job, piece), result.bytes);
    } else {
      loss = write(ExactValues(blocks, source_));
    }
  }
  progress_.Advance(bytes_read);
  return loss;
}

double Worker::MaxMagnitude(const Job& job, const Piece& piece, float tensor_scale) {
  return Unwrap(MaxFiniteMagnitude(job.from.format
                                       ? ExactValues(ReadBlocks(job, piece, tensor_scale), source_)
                                       : ReadPlain(job, piece)));
}

ArrayView Worker::Read(Buffer& buffer, Encoding encoding, std::uint64_t offset, std::size_t count) {
  const MutableArrayView view = View(buffer, encoding, count);
  input_.Read(offset, view.bytes);
  return view;
}

ArrayView Worker::ReadPlain(const Job& job, const Piece& piece) {
  return Read(source_, job.from.encoding, OffsetOf(job.from, job, piece), piece.count());
}

Blocks Worker::ReadBlocks(const Job& job, const Piece& piece, float tensor_scale) {
  const BlockFormat format = *job.from.format;
  const Encoding encoding = job.from.encoding;
  ArrayView elements = Read(packed_, encoding, OffsetOf(job.from, job, piece),
                            piece.rows * PaddedCount(encoding, piece.columns));
  if (elements.count != piece.count()) {
    const MutableArrayView padded = View(padded_, Unpacked(encoding), elements.count);
    const MutableArrayView tight = View(elements_, padded.encoding, piece.count());
    Check(Cast(elements, padded));
    CopyRows(padded, tight, piece.rows);
    elements = tight;
  }
  const ArrayView scales = Read(scales_, ScaleType(format), ScalesOffsetOf(job.from, job, piece),
                                ScaleCount(format, piece.count(), piece.columns));
  return {format, elements, scales, piece.columns, tensor_scale};
}

// DequantizeBlocks is far faster to f32, which holds an element times its scale unless that
// overflows. Only NVFP4's second product needs more bits.
ArrayView Worker::ExactValues(Blocks blocks, Buffer& buffer) {
  const std::size_t count = blocks.elements.count;
  const float tensor_scale = std::exchange(blocks.tensor_scale, 1);
  const bool fits_float = UpperBound(blocks) <= std::numeric_limits<float>::max();
  const MutableArrayView values =
      View(buffer, fits_float ? PrimitiveType::kF32 : PrimitiveType::kF64, count);
  Dequantize(blocks, values);
  if (tensor_scale == 1) return values;
  products_.resize(count);
  Check(Cast(values, products_));
  for (double& product : products_) product *= tensor_scale;
  return products_;
}

// DequantizeBlocks has one rounding mode, and does not say what overflowed.
bool Worker::CanDequantizeDirectly(const Blocks& blocks, PrimitiveType to) const {
  const CastOptions& cast = settings_.cast;
  return !settings_.measures && cast.overflow == Overflow::kDefault &&
         (cast.rounding == Rounding::kDefault || cast.rounding == Rounding::kNearestEven) &&
         IsFloat(to) && BitWidth(to) >= 16 && UpperBound(blocks) <= ValueOf(to, MaxBits(to));
}

Loss Worker::WritePlain(const Job& job, const Piece& piece, ArrayView values) {
  const CastOptions options = OptionsFor(job, piece, settings_.cast);
  const PrimitiveType type = job.to.encoding.type;
  ArrayView result = values;
  const bool is_copy = type == PrimitiveType::kU8 && values.encoding.type == type;
  if (!is_copy) {
    const MutableArrayView cast = View(result_, job.to.encoding, values.count);
    Check(Cast(values, cast, options));
    result = cast;
  }
  Loss loss = settings_.measures ? Compare(values, result) : Loss();
  loss.overflowed = CountOverflows(values, type, options);
  output_.Write(OffsetOf(job.to, job, piece), result.bytes);
  return loss;
}

Loss Worker::WriteBlocks(const Job& job, const Piece& piece, ArrayView values, float tensor_scale) {
  const BlockFormat format = *job.to.format;
  const Encoding packed = job.to.encoding;
  const bool needs_padding = PaddedCount(packed, piece.columns) != piece.columns;
  const MutableArrayView elements =
      View(elements_, needs_padding ? Unpacked(packed) : packed, values.count);
  const MutableArrayView scales =
      View(scales_, ScaleType(format), ScaleCount(format, values.count, piece.columns));
  const CastOptions cast = OptionsFor(job, piece, settings_.cast);
  Check(QuantizeBlocks(format, values, elements, scales,
                       {settings_.scale_rule, cast.rounding, piece.columns, tensor_scale, cast.seed,
                        cast.first_index}));
  WriteElements(job, piece, elements);
  scales_output_.Write(ScalesOffsetOf(job.to, job, piece), scales.bytes);

  const Blocks blocks = {format, elements, scales, piece.columns, tensor_scale};
  Loss loss = settings_.measures ? Compare(values, ExactValues(blocks, result_)) : Loss();
  if (settings_.measures || NeedsWarning(blocks)) loss += CountPastScales(values, blocks);
  return loss;
}

void Worker::WriteElements(const Job& job, const Piece& piece, ArrayView elements) {
  const std::size_t count = piece.rows * PaddedCount(job.to.encoding, piece.columns);
  if (count != elements.count) {
    const MutableArrayView padded = View(padded_, elements.encoding, count);
    const MutableArrayView packed = View(packed_, job.to.encoding, count);
    CopyRows(elements, padded, piece.rows);
    Check(Cast(padded, packed));
    elements = packed;
  }
  output_.Write(OffsetOf(job.to, job, piece), elements.bytes);
}

}  // namespace numcast::cli
