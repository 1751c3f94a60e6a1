// Quantizes a matrix in any scheme of scheme.h, and dequantizes it. ShapeAlong of geometry.h gives
// the shape of a tensor of any rank.
//
//   const Scheme scheme = *SchemeFromName("int8-row");
//   std::vector<float> values(rows * columns), scales(rows);
//   std::vector<std::int8_t> elements(values.size());
//   absl::Status status = Quantize(scheme, values, {rows, columns}, {elements, scales});
//
// No value is an error; docs/quantization.md says what each one becomes. The results do not depend
// on the CPU or on the caller's floating-point mode. To use threads, make the same call on each,
// with a Slice of its own.
//
// The checked calls return InvalidArgument, with the outputs untouched, for a scheme or an option
// that makes no sense, a view of another type or count than QuantizedSizes gives, a buffer that is
// too short, an output that overlaps another argument, or rows that ggml's blocks do not divide.
#ifndef NUMCAST_QUANTIZE_H_
#define NUMCAST_QUANTIZE_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "numcast/array_view.h"
#include "numcast/cast.h"
#include "numcast/encoding.h"
#include "numcast/geometry.h"
#include "numcast/internal/api.h"
#include "numcast/names.h"
#include "numcast/quantize_options.h"
#include "numcast/rounding.h"
#include "numcast/scheme.h"

namespace numcast {
namespace internal {
struct PlannedScheme;
}  // namespace internal

// An array that a quantized matrix needs. One that the scheme lacks has a count of 0.
struct ArraySize {
  MutableArrayView View(absl::Span<std::byte> storage) const { return {encoding, storage, count}; }

  Encoding encoding = PrimitiveType::kU8;
  std::size_t count = 0;
  std::size_t bytes = 0;
};

struct QuantizedSize {
  ArraySize elements, scales, zero_points;
  // Of the matrix of scales, without any padding.
  std::size_t scale_rows = 0;
  std::size_t scale_columns = 0;
};

// The arrays that a matrix of this shape needs in the scheme.
NUMCAST_API absl::StatusOr<QuantizedSize> QuantizedSizes(const Scheme& scheme,
                                                         const MatrixShape& shape);

// The parts of a quantized matrix. Leave out a part that the scheme lacks; an empty array or a
// tensor scale of 1 means the same. Views may have any byte order, and any packing unless the
// scheme names one.
struct QuantizedView {
  ArrayView elements;
  std::optional<ArrayView> scales = std::nullopt;
  std::optional<ArrayView> zero_points = std::nullopt;
  std::optional<float> tensor_scale = std::nullopt;
};

struct MutableQuantizedView {
  MutableArrayView elements;
  std::optional<MutableArrayView> scales = std::nullopt;
  std::optional<MutableArrayView> zero_points = std::nullopt;
  // Gets the tensor scale that was used, from the first slice. It may be null unless the call
  // computes one.
  float* tensor_scale = nullptr;
};

// Computes the scales and the elements. `values` has any real type.
NUMCAST_API absl::Status Quantize(const Scheme& scheme, const ArrayView& values,
                                  const MatrixShape& shape, const MutableQuantizedView& out,
                                  const QuantizeOptions& options = {}, const Slice& slice = {});

// The next three functions quantize in steps: the tensor scale, the scales, and then the elements.
// The last two need the tensor scale in their options. It is 1 if no value is finite and other than
// zero.
NUMCAST_API absl::StatusOr<float> ComputeTensorScale(const Scheme& scheme, const ArrayView& values,
                                                     const MatrixShape& shape,
                                                     const QuantizeOptions& options = {});
NUMCAST_API absl::Status ComputeScales(const Scheme& scheme, const ArrayView& values,
                                       const MatrixShape& shape, const MutableArrayView& scales,
                                       const std::optional<MutableArrayView>& zero_points = {},
                                       const QuantizeOptions& options = {},
                                       const Slice& slice = {});
// Computes only the elements, from the caller's scales. Those have any float type, and given zero
// points any real type, whatever the scheme says.
// Zero points that are given to a scheme without any are of the kind ZeroPoint::kElement.
NUMCAST_API absl::Status Quantize(const Scheme& scheme, const ArrayView& values,
                                  const MatrixShape& shape, const ArrayView& scales,
                                  const std::optional<ArrayView>& zero_points,
                                  const MutableArrayView& elements,
                                  const QuantizeOptions& options = {}, const Slice& slice = {});

// The statistics of one slice of the values, or of one piece of a tensor that comes in a stream.
NUMCAST_API absl::StatusOr<Statistics> GatherStatistics(const Scheme& scheme,
                                                        const ArrayView& values,
                                                        const MatrixShape& shape,
                                                        const Slice& slice = {});
// Combines the statistics of two sets of values.
NUMCAST_API Statistics Merged(const Statistics& a, const Statistics& b);
// The tensor scale of all the values that the statistics describe.
NUMCAST_API absl::StatusOr<float> ComputeTensorScale(const Scheme& scheme,
                                                     const Statistics& statistics,
                                                     const QuantizeOptions& options = {});

// Stores what Cast would make of the exact value that each element stands for, in any type. Scales
// and zero points count as given ones. Every NaN is the positive one without a payload.
NUMCAST_API absl::Status Dequantize(const Scheme& scheme, const QuantizedView& in,
                                    const MatrixShape& shape, const MutableArrayView& values,
                                    const CastOptions& options = {}, const Slice& slice = {});

// All that is needed to read a quantized matrix.
struct QuantizedMatrix {
  Scheme scheme;
  QuantizedView parts;
  MatrixShape shape;
};

// Returns the error that Dequantize would return for the matrix. It reads none of the arrays.
NUMCAST_API absl::Status CheckQuantized(const QuantizedMatrix& matrix);

// f32 if that holds every value of the matrix, and otherwise f64. To go from one scheme to another
// with one rounding, dequantize to this type and quantize that.
NUMCAST_API absl::StatusOr<PrimitiveType> ExactValueType(const QuantizedMatrix& matrix);

// A scheme prepared once, for many calls. Threads can share it. A call that succeeds allocates
// nothing and takes no lock. Each call can bring its own tensor scale. A call that brings none uses
// the one in the plan's options, and a checked Quantize without either computes one.
class NUMCAST_API QuantizePlan {
 public:
  static absl::StatusOr<QuantizePlan> Create(const Scheme& scheme, Encoding values,
                                             const QuantizeOptions& options = {});

  // As the functions above, but each view has the encoding that the plan was made for. Values are
  // rounded to nearest-even, also integers.
  absl::Status Quantize(const ArrayView& values, const MatrixShape& shape,
                        const MutableQuantizedView& out,
                        std::optional<float> tensor_scale = std::nullopt,
                        const Slice& slice = {}) const;
  absl::Status Dequantize(const QuantizedView& in, const MatrixShape& shape,
                          const MutableArrayView& values, const Slice& slice = {}) const;

  // For a hot loop, on a matrix without gaps. The caller vouches for what the others check, and a
  // scheme with its scales inside needs only `elements`. As with CastPlan::RunUnchecked, a call may
  // set sticky exception flags, and expects exceptions to be masked. A plan's importance has one
  // weight for each of the `columns`.
  void QuantizeUnchecked(const void* values, std::size_t rows, std::size_t columns, void* elements,
                         void* scales = nullptr, void* zero_points = nullptr) const;
  void QuantizeWithScalesUnchecked(const void* values, const void* scales, const void* zero_points,
                                   std::size_t rows, std::size_t columns, void* elements) const;
  void DequantizeUnchecked(const void* elements, const void* scales, const void* zero_points,
                           std::size_t rows, std::size_t columns, void* values) const;

  // The unchecked calls for a scheme with a tensor scale. A plan that has no tensor scale in its
  // options must use these.
  float ComputeTensorScaleUnchecked(const void* values, std::size_t count) const;
  void QuantizeUnchecked(const void* values, std::size_t rows, std::size_t columns, void* elements,
                         void* scales, void* zero_points, float tensor_scale) const;
  void QuantizeWithScalesUnchecked(const void* values, const void* scales, const void* zero_points,
                                   std::size_t rows, std::size_t columns, void* elements,
                                   float tensor_scale) const;
  void DequantizeUnchecked(const void* elements, const void* scales, const void* zero_points,
                           std::size_t rows, std::size_t columns, void* values,
                           float tensor_scale) const;

 private:
  explicit QuantizePlan(std::shared_ptr<const internal::PlannedScheme> planned)
      : planned_(std::move(planned)) {}

  std::shared_ptr<const internal::PlannedScheme> planned_;
};

}  // namespace numcast

#endif  // NUMCAST_QUANTIZE_H_
