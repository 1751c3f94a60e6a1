// Checks the arguments of a call of quantize.h, and hands them to an Encoder or a Decoder.
#ifndef NUMCAST_OPS_QUANTIZE_CALL_H_
#define NUMCAST_OPS_QUANTIZE_CALL_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "numcast/quantize.h"
#include "ops/quantize/decoder.h"
#include "ops/quantize/encoder.h"

namespace numcast::internal {

// kEncode takes given scales, and kCheck has no values.
enum class Work : std::uint8_t { kQuantize, kComputeScales, kEncode, kDecode, kCheck };

// An array of a call. One that the call lacks has no encoding and no items.
struct Part {
  Part() = default;
  Part(const ArrayView& view)
      : encoding(view.encoding),
        data(view.bytes.data()),
        size(view.bytes.size()),
        count(view.count) {}
  Part(const MutableArrayView& view) : Part(ArrayView(view)) {}
  template <typename View>
  Part(const std::optional<View>& view) {
    if (view && view->count != 0) *this = *view;
  }

  bool is_present() const { return count != 0 || encoding.type != PrimitiveType{}; }
  ArrayView view() const { return {encoding, {data, size}, count}; }

  Encoding encoding = PrimitiveType{};
  const std::byte* data = nullptr;
  std::size_t size = 0, count = 0;
};

struct Parts {
  Addresses addresses(const ColumnWeights& weights = {}) const {
    return {values.data, elements.data, scales.data, zero_points.data, weights};
  }

  Part values, elements, scales, zero_points;
};

// Puts the options into the scheme, and checks both for this work on such values.
absl::Status Resolve(Work work, Encoding values, const QuantizeOptions& options, Scheme& scheme);
// The same for a call that has these arrays. Those that it is given say what types they have, and
// it must have the tensor scale that the scheme needs.
absl::Status ResolveCall(Work work, const Parts& parts, const QuantizeOptions& options,
                         Scheme& scheme);
// For what that has passed. The arrays' byte orders count, and their packings unless it names one.
FormatChoices ChoicesFor(const Scheme& resolved, const Parts& parts,
                         std::optional<float> tensor_scale);

// A tensor scale that a call is given, or else its absence.
absl::Status CheckTensorScale(const Scheme& scheme, std::optional<float> given);
absl::Status RequireTensorScale(const Scheme& scheme, std::optional<float> given);
absl::Status RequirePlaceForTensorScale(const Scheme& scheme, const MutableQuantizedView& out);

// For importance that Resolve has passed, and a shape that CheckShape has.
absl::Status CheckImportanceCount(const Importance& importance, const Scheme& scheme,
                                  const MatrixShape& shape);
// Fails for one of ggml's types that needs importance, if the encoder has none.
absl::Status RequireImportance(const Encoder& encoder);
absl::Status CheckSlice(const Slice& slice);
absl::Status CheckValues(const Scheme& scheme, const MatrixShape& shape, const ArrayView& values);
absl::Status CheckShape(const Scheme& scheme, const MatrixShape& shape, PartBits bits);
// For a shape that has passed that check.
absl::Status CheckParts(Work work, const Formats& formats, const MatrixShape& shape,
                        const Geometry& geometry, const Parts& parts);

// For checked arguments. They need the processor's default mode.
absl::Status Encode(Work work, const Encoder& encoder, const Geometry& geometry,
                    const Addresses& addresses, const Slice& slice);
absl::Status Decode(const Decoder& decoder, const Geometry& geometry, const Addresses& addresses,
                    const Slice& slice);

// A checked matrix, with the decoder that takes it to f64, or to f32 if its blocks define their
// values in that.
struct ReadableMatrix {
  Decoder decoder;
  Geometry geometry;
};
absl::StatusOr<ReadableMatrix> CheckToRead(const QuantizedMatrix& matrix);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_CALL_H_
