#include "checkpoint/convert/ungroup.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/io/errors.h"
#include "numcast/arithmetic.h"

namespace numcast::checkpoint {
namespace {

// An integer of 9 bits times a scale of 16 is exact in f32, unless it overflows.
absl::StatusOr<bool> AreProductsInF32(ArrayView scales) {
  if (BitWidth(scales.encoding.type) > 16) return false;
  std::vector<float> numbers(scales.count);
  NUMCAST_RETURN_IF_ERROR(Cast(scales, numbers));
  return std::all_of(numbers.begin(), numbers.end(),
                     [](float scale) { return std::fabs(scale) < 0x1p118F; });
}

// Multiplies each row of `values`, less its zero points, by its scales.
template <typename T>
absl::Status Scale(const QuantizedMatrix& matrix, const std::vector<std::uint32_t>& groups,
                   MutableArrayView values) {
  const QuantizedView& parts = matrix.parts;
  const std::size_t rows = matrix.shape.rows, columns = groups.size(),
                    width = parts.scales->count / rows;
  std::vector<T> scales(parts.scales->count), zeros(scales.size());
  NUMCAST_RETURN_IF_ERROR(Cast(*parts.scales, scales));
  if (parts.zero_points) NUMCAST_RETURN_IF_ERROR(Cast(*parts.zero_points, zeros));
  if (matrix.scheme.layout.offset_binary) {
    const auto offset = static_cast<T>(1 << (BitWidth(matrix.scheme.element) - 1));
    NUMCAST_RETURN_IF_ERROR(Add(zeros, absl::MakeConstSpan(&offset, 1), zeros));
  }
  constexpr std::size_t kStep = 2048;  // So that the gathered numbers stay in the cache.
  std::vector<T> own_scales, own_zeros;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t first = 0; first < columns; first += kStep) {
      const std::size_t count = std::min(kStep, columns - first);
      own_scales.resize(count);
      own_zeros.resize(count);
      for (std::size_t i = 0; i < count; ++i) {
        own_scales[i] = scales[row * width + groups[first + i]];
        own_zeros[i] = zeros[row * width + groups[first + i]];
      }
      const MutableArrayView piece(
          values.encoding,
          values.bytes.subspan((row * columns + first) * sizeof(T), count * sizeof(T)), count);
      NUMCAST_RETURN_IF_ERROR(Subtract(piece, own_zeros, piece));
      NUMCAST_RETURN_IF_ERROR(Multiply(piece, own_scales, piece));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ArrayView> DequantizeByGroups(const QuantizedMatrix& matrix,
                                             const std::vector<std::uint32_t>& groups,
                                             Buffer& buffer) {
  NUMCAST_ASSIGN_OR_RETURN(const bool is_f32, AreProductsInF32(*matrix.parts.scales));
  const MutableArrayView values =
      buffer.View(is_f32 ? PrimitiveType::kF32 : PrimitiveType::kF64, matrix.parts.elements.count);
  NUMCAST_RETURN_IF_ERROR(Cast(matrix.parts.elements, values));
  NUMCAST_RETURN_IF_ERROR(is_f32 ? Scale<float>(matrix, groups, values)
                                 : Scale<double>(matrix, groups, values));
  return ArrayView(values);
}

}  // namespace numcast::checkpoint
