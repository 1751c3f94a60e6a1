#include "cli/loss.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/base/casts.h"
#include "cli/error.h"
#include "numcast/scalar/convert.h"

namespace numcast::cli {
namespace {

constexpr std::size_t kBatch = 1024;
using Batch = std::array<double, kBatch>;

// The batch of values that starts at `first`.
absl::Span<double> Widen(ArrayView values, std::size_t first, Batch& batch) {
  const absl::Span<double> wide(batch.data(), std::min(kBatch, values.count - first));
  Check(Cast(Unwrap(values.Slice(first, wide.size())), wide));
  return wide;
}

double Norm(absl::Span<const double> values) {
  const double sum = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
  if (std::isnormal(sum)) return std::sqrt(sum);
  // The squares may have left the range of a double.
  double norm = 0;
  for (const double value : values) {
    if (value != 0) norm = std::hypot(norm, value);
  }
  return norm;
}

// The magnitude of the largest element, with a scale of 1.
double ElementLimit(const Blocks& blocks) {
  const PrimitiveType type = ElementType(blocks.format);
  const double unit = blocks.format == BlockFormat::kMxInt8 ? 1.0 / 64 : 1;
  return ValueOf(type, MaxBits(type)) * unit * blocks.tensor_scale;
}

// Scales are ordered as their codes are, with NaN at the top.
std::uint64_t LargestScaleCode(const Blocks& blocks) {
  const unsigned mask = HasSign(blocks.scales.encoding.type) ? 0x7f : 0xff;
  unsigned char largest = 0;
  for (const std::byte code : blocks.scales.bytes) {
    largest = std::max(largest, static_cast<unsigned char>(static_cast<unsigned>(code) & mask));
  }
  return largest;
}

// Whether no larger scale could have saved a value from clipping.
bool IsLastScale(const Blocks& blocks, std::uint64_t code) {
  return code == MaxBits(blocks.scales.encoding.type) &&
         (blocks.format != BlockFormat::kNvFp4 ||
          blocks.tensor_scale == std::numeric_limits<float>::max());
}

}  // namespace

Loss& Loss::operator+=(const Loss& other) {
  overflowed += other.overflowed;
  became_zero += other.became_zero;
  clipped += other.clipped;
  became_nan += other.became_nan;
  error_norm = std::hypot(error_norm, other.error_norm);
  source_norm = std::hypot(source_norm, other.source_norm);
  return *this;
}

double ValueOf(PrimitiveType type, std::uint64_t code) {
  return absl::bit_cast<double>(
      ConvertBits(type, PrimitiveType::kF64, code, Rounding::kTowardZero));
}

ArrayView RealParts(ArrayView values) {
  if (!IsComplex(values.encoding.type)) return values;
  return {{PartType(values.encoding.type), values.encoding.order}, values.bytes, 2 * values.count};
}

Loss Compare(ArrayView before, ArrayView after) {
  if (IsComplex(before.encoding.type) && IsComplex(after.encoding.type)) {
    return Compare(RealParts(before), RealParts(after));
  }
  Loss total;
  Batch before_batch, after_batch;
  for (std::size_t first = 0; first < before.count; first += kBatch) {
    const absl::Span<double> source = Widen(before, first, before_batch);
    const absl::Span<double> error = Widen(after, first, after_batch);
    Loss loss;
    for (std::size_t i = 0; i < source.size(); ++i) {
      loss.became_zero += std::uint64_t{source[i] != 0} & std::uint64_t{error[i] == 0};
      error[i] -= source[i];
      if (!std::isfinite(error[i])) source[i] = error[i] = 0;
    }
    loss.error_norm = Norm(error);
    loss.source_norm = Norm(source);
    total += loss;
  }
  return total;
}

Loss CountPastScales(ArrayView values, const Blocks& blocks) {
  const double element_limit = ElementLimit(blocks);
  Loss loss;
  Batch batch;
  std::size_t next = 0;
  for (const std::byte scale : blocks.scales.bytes) {
    const auto code = static_cast<std::uint64_t>(scale);
    const double limit = element_limit * ValueOf(blocks.scales.encoding.type, code);
    const bool is_nan = std::isnan(limit);
    const std::size_t end =
        next + std::min(BlockSize(blocks.format), blocks.row_length - next % blocks.row_length);
    std::uint64_t count = 0;
    for (; next < end; ++next) {
      if (next % kBatch == 0) Widen(values, next, batch);
      count += std::abs(batch[next % kBatch]) > (is_nan ? -1 : limit);
    }
    (is_nan                      ? loss.became_nan
     : IsLastScale(blocks, code) ? loss.overflowed
                                 : loss.clipped) += count;
  }
  return loss;
}

bool NeedsWarning(const Blocks& blocks) {
  const std::uint64_t code = LargestScaleCode(blocks);
  return code > MaxBits(blocks.scales.encoding.type) || IsLastScale(blocks, code);
}

double UpperBound(const Blocks& blocks) {
  const PrimitiveType type = blocks.scales.encoding.type;
  // MXINT8's lowest element, -128, is a little larger than its highest.
  const double slack = blocks.format == BlockFormat::kMxInt8 ? 2 : 1;
  return slack * ElementLimit(blocks) *
         ValueOf(type, std::min<std::uint64_t>(LargestScaleCode(blocks), MaxBits(type)));
}

}  // namespace numcast::cli
