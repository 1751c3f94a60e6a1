// Makes the arguments that describe a quantized matrix.
#ifndef NUMCAST_TESTS_SUPPORT_MATRICES_H_
#define NUMCAST_TESTS_SUPPORT_MATRICES_H_

#include <array>
#include <vector>

#include "numcast/quantize.h"

namespace numcast::test {

inline constexpr Scheme kMxFp8E4M3 = *SchemeFromName("mxfp8e4m3");
inline constexpr Scheme kMxFp8E5M2 = *SchemeFromName("mxfp8e5m2");
inline constexpr Scheme kMxFp6E2M3 = *SchemeFromName("mxfp6e2m3");
inline constexpr Scheme kMxFp6E3M2 = *SchemeFromName("mxfp6e3m2");
inline constexpr Scheme kMxFp4 = *SchemeFromName("mxfp4");
inline constexpr Scheme kMxInt8 = *SchemeFromName("mxint8");
inline constexpr Scheme kNvFp4 = *SchemeFromName("nvfp4");
inline constexpr std::array kMxAndNvSchemes = {kMxFp8E4M3, kMxFp8E5M2, kMxFp6E2M3, kMxFp6E3M2,
                                               kMxFp4,     kMxInt8,    kNvFp4};
// The rules for powers of two that other tools define.
inline constexpr std::array kMxRules = {ScaleRule::kFloor, ScaleRule::kEven, ScaleRule::kCeil,
                                        ScaleRule::kRceil};

// Of a flat array in rows of `row_length`. 0 means one row.
inline MatrixShape InRows(std::size_t count, std::size_t row_length = 0) {
  return row_length == 0 ? MatrixShape{1, count} : MatrixShape{count / row_length, row_length};
}

inline std::size_t ScaleCount(const Scheme& scheme, std::size_t count, std::size_t row_length = 0) {
  return Geometry(scheme, InRows(count, row_length)).scale_count();
}

// All that a test chooses for a flat array, beside its scheme.
struct FlatCase {
  QuantizeOptions options() const {
    return {scale_rule, {}, rounding, tensor_scale, seed, first_index};
  }

  std::optional<ScaleRule> scale_rule = std::nullopt;
  Rounding rounding = Rounding::kDefault;
  std::size_t row_length = 0;
  float tensor_scale = 1;
  std::uint64_t seed = 0, first_index = 0;
};

inline QuantizedMatrix MatrixOf(const Scheme& scheme, const ArrayView& elements,
                                const ArrayView& scales, std::size_t row_length = 0,
                                float tensor_scale = 1) {
  return {
      scheme, {elements, scales, std::nullopt, tensor_scale}, InRows(elements.count, row_length)};
}

inline absl::Status Decode(const QuantizedMatrix& matrix, const MutableArrayView& values,
                           const CastOptions& options = {}) {
  return Dequantize(matrix.scheme, matrix.parts, matrix.shape, values, options);
}

inline absl::Status QuantizeFlat(const Scheme& scheme, const ArrayView& values,
                                 const MutableArrayView& elements, const MutableArrayView& scales,
                                 const FlatCase& flat = {}) {
  return Quantize(scheme, values, InRows(values.count, flat.row_length), {elements, scales},
                  flat.options());
}

inline absl::Status DequantizeFlat(const Scheme& scheme, const ArrayView& elements,
                                   const ArrayView& scales, const MutableArrayView& values,
                                   const FlatCase& flat = {}) {
  return Decode(MatrixOf(scheme, elements, scales, flat.row_length, flat.tensor_scale), values);
}

inline absl::StatusOr<float> NvFp4TensorScale(const ArrayView& values) {
  return ComputeTensorScale(kNvFp4, values, InRows(values.count));
}

// Room for a matrix in a scheme, whose tensor scale is 1 until a call sets it.
class QuantizedStorage {
 public:
  QuantizedStorage(const Scheme& scheme, const MatrixShape& shape)
      : scheme_(scheme),
        shape_(shape),
        size_(*QuantizedSizes(scheme, shape)),
        elements_(size_.elements.bytes),
        scales_(size_.scales.bytes),
        zero_points_(size_.zero_points.bytes) {}

  MutableQuantizedView parts() {
    return {size_.elements.View(absl::MakeSpan(elements_)),
            size_.scales.View(absl::MakeSpan(scales_)),
            size_.zero_points.View(absl::MakeSpan(zero_points_)), &tensor_scale_};
  }
  QuantizedMatrix matrix() {
    const MutableQuantizedView all = parts();
    return {scheme_, {all.elements, all.scales, all.zero_points, tensor_scale_}, shape_};
  }

 private:
  Scheme scheme_;
  MatrixShape shape_;
  QuantizedSize size_;
  std::vector<std::byte> elements_, scales_, zero_points_;
  float tensor_scale_ = 1;
};

// Whether quantizing is refused without importance.
inline bool NeedsImportance(const Scheme& scheme) {
  for (const char* name : {"iq1_s", "iq2_xxs", "iq2_xs"}) {
    if (scheme.ggml_type == SchemeFromName(name)->ggml_type) return true;
  }
  return false;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_MATRICES_H_
