#include "ops/quantize/staging.h"

#include <cstring>

#include "absl/base/attributes.h"
#include "kernels/tensor/patch_kernels.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

// With the frames of the kernels that they are passed to, these nearly reach the limit of the
// stack.
constexpr std::size_t kValueBytes = 4096, kElementBytes = 2048, kMostTiles = 128;
// Longer rows spread the cost of a call over enough values.
constexpr std::size_t kLongestShortRow = 512, kLongestShortTile = 256;
constexpr std::size_t kTransposedWidth = 128;
// Below this, most of a staged tile would be padding.
constexpr std::size_t kShortestLine = 4;

std::size_t PaddedSpan(std::size_t values) {
  std::size_t span = kLeastSpan;
  while (span < values) span *= 2;
  return span;
}

// The last piece of a line may overlap the one before it.
template <std::size_t kPiece>
void CopyLinesBy(const Rows given, std::size_t size) {
  if constexpr (kPiece > 1) {
    if (size < kPiece) return CopyLinesBy<kPiece / 2>(given, size);
  }
  const std::size_t last = size - kPiece;
  for (std::ptrdiff_t line = 0; line < given.count; ++line) {
    const std::byte* in = given.in + line * given.in_step;
    std::byte* out = given.out + line * given.out_step;
    std::memcpy(out, in, kPiece);
    for (std::size_t i = kPiece; i < last; i += kPiece) std::memcpy(out + i, in + i, kPiece);
    std::memcpy(out + last, in + last, kPiece);
  }
}

std::ptrdiff_t Signed(std::size_t size) { return static_cast<std::ptrdiff_t>(size); }

}  // namespace

// One patch as a matrix of one row, in buffers.
class Staging::Stage {
 public:
  Stage(const Staging& staging, const Region& patch)
      : formats_(staging.formats_),
        matrix_(staging.matrix_),
        patch_(patch),
        cuts_row_(staging.cuts_row_),
        length_(cuts_row_ ? staging.width_ : patch.end_column - patch.column),
        lines_(cuts_row_ ? (patch.end_column - patch.column) / length_ : patch.end_row - patch.row),
        padded_(RoundUp(length_, staging.span_)),
        tiles_(padded_ / staging.span_),
        kernels_(VectorKernels<PatchKernels>(formats_.isa)),
        flat_(Matrix::OneRow(lines_ * padded_, staging.span_, formats_.bits(),
                             {values_, elements_, scales_, zero_points_})) {}

  const Matrix& flat() const { return flat_; }

  // Each of these copies a part to the buffers, or with kBack from them.
  template <bool kBack>
  void MoveValues() {
    const std::size_t size = formats_.value_bits / 8;
    std::byte* const first = matrix_.values + matrix_.ValueIndex(patch_.row, patch_.column) * size;
    if (!matrix_.is_transposed())
      return MoveLines<kBack>(first, matrix_.value_stride, values_, formats_.value_bits);
    if (!kBack && padded_ != length_) std::memset(values_, 0, flat_.columns * size);
    const Patch patch = {Signed(lines_), Signed(length_), 1, Signed(matrix_.value_step),
                         Signed(padded_)};
    if (kernels_ != nullptr &&
        (kBack ? kernels_->scatter(static_cast<int>(size), patch, values_, first)
               : kernels_->gather(static_cast<int>(size), patch, first, values_))) {
      return;
    }
    for (std::size_t line = 0; line < lines_; ++line) {
      std::byte *const own = first + line * size, *const staged = values_ + line * padded_ * size;
      kBack ? CopyStrided(size, length_, staged, 1, own, matrix_.value_step)
            : CopyStrided(size, length_, own, matrix_.value_step, staged, 1);
    }
  }

  template <bool kBack>
  void MoveElements() {
    const std::size_t bits = formats_.element_bits;
    MoveLines<kBack>(
        matrix_.elements + BytesBefore(matrix_.ElementIndex(patch_.row, patch_.column), bits),
        matrix_.element_stride, elements_, bits);
  }

  template <bool kBack>
  void MoveTiles() {
    MoveItems<kBack>(formats_.scales, formats_.scale_bits, matrix_.scales, matrix_.scale_columns,
                     scales_, matrix_.scale_order != ScaleOrder::kRowMajor);
    if (!formats_.has_zero_points()) return;
    MoveItems<kBack>(formats_.zero_points, formats_.zero_point_bits, matrix_.zero_points,
                     matrix_.zero_point_stride, zero_points_, /*is_reordered=*/false);
  }

  // Packed zero points are written into their bytes one by one.
  void ClearZeroPoints() {
    if (formats_.has_zero_points()) std::memset(zero_points_, 0, sizeof zero_points_);
  }

 private:
  template <bool kBack>
  void CopyLines(std::byte* own, std::size_t own_step, std::byte* staged, std::size_t staged_step,
                 std::size_t size) const {
    if (own_step == size && staged_step == size) {
      std::memcpy(kBack ? own : staged, kBack ? staged : own, lines_ * size);
      return;
    }
    const Rows rows =
        kBack ? Rows{staged, own, Signed(staged_step), Signed(own_step), Signed(lines_)}
              : Rows{own, staged, Signed(own_step), Signed(staged_step), Signed(lines_)};
    if (kernels_ != nullptr && size >= kLineBytes) return kernels_->copy_rows(rows, Signed(size));
    CopyLinesBy<32>(rows, size);
  }

  template <bool kBack>
  void MoveLines(std::byte* first, std::size_t stride, std::byte* staged, std::size_t bits) const {
    if (!kBack && padded_ != length_) std::memset(staged, 0, flat_.columns * bits / 8);
    CopyLines<kBack>(first, BytesBefore(cuts_row_ ? length_ : stride, bits), staged,
                     padded_ * bits / 8, length_ * bits / 8);
  }

  // Scales or zero points, with `stride` of them from one row of tiles to the next.
  template <bool kBack>
  void MoveItems(Encoding encoding, std::size_t bits, std::byte* base, std::size_t stride,
                 std::byte* staged, bool is_reordered) const {
    const std::size_t column = Window::Divide(patch_.column, matrix_.tile_columns);
    const std::size_t first_row = matrix_.ScaleRow(patch_.row), first = first_row * stride + column;
    const bool lines_share_tiles =
        matrix_.tile_rows != 1 && !cuts_row_ && patch_.end_row <= matrix_.FirstRow(first_row + 1);
    const std::size_t step = cuts_row_ ? 1 : lines_share_tiles ? 0 : stride;
    const bool is_even = (matrix_.tile_rows == 1 || lines_share_tiles) && !is_reordered;
    if (is_even && (first * bits | step * bits | tiles_ * bits) % 8 == 0) {
      return CopyLines<kBack>(base + BytesBefore(first, bits), BytesBefore(step, bits), staged,
                              tiles_ * bits / 8, tiles_ * bits / 8);
    }
    const ElementAccess access(encoding);
    for (std::size_t line = 0; line < lines_; ++line) {
      const std::size_t row = matrix_.ScaleRow(patch_.row + (cuts_row_ ? 0 : line));
      for (std::size_t tile = 0; tile < tiles_; ++tile) {
        const std::size_t at = column + (cuts_row_ ? line : tile);
        const std::size_t own = is_reordered ? matrix_.ScaleIndex(row, at) : row * stride + at;
        kBack ? access.Write(base, own, access.Read(staged, line * tiles_ + tile))
              : access.Write(staged, line * tiles_ + tile, access.Read(base, own));
      }
    }
  }

  alignas(kLineBytes) std::byte values_[kValueBytes];
  alignas(kLineBytes) std::byte elements_[kElementBytes];
  alignas(kLineBytes) std::byte scales_[kMostTiles * kLaneBytes];
  alignas(kLineBytes) std::byte zero_points_[kMostTiles * kLaneBytes];
  const Formats& formats_;
  const Matrix& matrix_;
  Region patch_;
  bool cuts_row_;
  std::size_t length_, lines_, padded_, tiles_;  // The last two are those of a staged line.
  const PatchKernels* kernels_;
  Matrix flat_;
};

Staging::Staging(const Formats& formats, const Matrix& matrix, std::size_t span, std::size_t width,
                 bool cuts_row)
    : formats_(formats), matrix_(matrix), span_(span), width_(width), cuts_row_(cuts_row) {
  const std::size_t values =
      std::min({kValueBytes * 8 / formats.value_bits, kElementBytes * 8 / formats.element_bits,
                kMostTiles * span});
  lines_ = values / RoundUp(width, span);
}

std::optional<Staging> Staging::For(const Formats& formats, const Matrix& matrix) {
  const std::size_t span = matrix.tile_columns, columns = matrix.columns;
  const bool suits_kernels = span >= kLeastSpan && IsPowerOfTwo(span);
  const bool is_one_row = matrix.rows == 1;
  if (is_one_row &&
      (suits_kernels || span > kLongestShortTile || columns < 4 * span || matrix.is_transposed())) {
    return std::nullopt;
  }
  const std::size_t length = is_one_row ? span : columns;
  if (length < kShortestLine || length * formats.element_bits % 8 != 0 ||
      !RowsStartBytes(formats, matrix) || formats.value_bits % 8 != 0 || formats.value_bits > 64 ||
      formats.element_bits > 16 || formats.scale_bits > 32 || formats.zero_point_bits > 32) {
    return std::nullopt;
  }
  if (is_one_row) return Staging(formats, matrix, PaddedSpan(span), span, /*cuts_row=*/true);
  if (!suits_kernels && span != columns && span % kTransposedWidth != 0) return std::nullopt;
  if (matrix.is_transposed()) {
    // A narrow patch leaves room for the rows of a whole cache line.
    const std::size_t staged = span <= kTransposedWidth ? PaddedSpan(span) : kTransposedWidth / 2;
    return Staging(formats, matrix, staged, std::max(staged, kTransposedWidth / 2),
                   /*cuts_row=*/false);
  }
  if (columns > (span == columns ? kLongestShortTile : kLongestShortRow) ||
      (!suits_kernels && span != columns)) {
    return std::nullopt;
  }
  return Staging(formats, matrix, PaddedSpan(span), columns, /*cuts_row=*/false);
}

std::size_t Staging::EndOfPatches(std::size_t column, const Region& region) const {
  return column +
         (cuts_row_ ? std::min(lines_, (region.end_column - column) / width_) * width_ : width_);
}

std::size_t Staging::EndOfRows(std::size_t row) const {
  if (cuts_row_) return row + 1;
  const std::size_t step = matrix_.value_step;
  return row + (step == 1 ? lines_ : std::min(lines_, step - row % step));
}

ABSL_ATTRIBUTE_NOINLINE bool Staging::Quantize(const Encoder& encoder, const Region& patch) const {
  Stage stage(*this, patch);
  const std::size_t count = stage.flat().columns;
  stage.MoveValues<false>();
  stage.ClearZeroPoints();
  if (QuantizeFused(encoder, stage.flat(), 0, 0, count) != count) return false;
  stage.MoveElements<true>();
  stage.MoveTiles<true>();
  return true;
}

ABSL_ATTRIBUTE_NOINLINE bool Staging::Encode(const Encoder& encoder, const Region& patch) const {
  Stage stage(*this, patch);
  const std::size_t count = stage.flat().columns;
  stage.MoveValues<false>();
  stage.ClearZeroPoints();
  stage.MoveTiles<false>();
  if (EncodeFused(encoder, stage.flat(), 0, 0, count) != count) return false;
  stage.MoveElements<true>();
  return true;
}

ABSL_ATTRIBUTE_NOINLINE bool Staging::Decode(const Decoder& decoder, const Region& patch) const {
  Stage stage(*this, patch);
  const std::size_t count = stage.flat().columns;
  stage.MoveElements<false>();
  stage.ClearZeroPoints();
  stage.MoveTiles<false>();
  if (DecodeFused(decoder, stage.flat(), 0, 0, count, stage.flat().values) != count) return false;
  stage.MoveValues<true>();
  return true;
}

}  // namespace numcast::internal
