// Checks the arguments of a call of quantize.h, and hands them to the engine.
#ifndef NUMCAST_OPS_QUANTIZE_CALL_H_
#define NUMCAST_OPS_QUANTIZE_CALL_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "numcast/quantize.h"
#include "ops/quantize/quantizer.h"

namespace numcast::internal {

enum class Work : std::uint8_t { kQuantize, kComputeScales, kEncode, kDecode };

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
  Part values, elements, scales, zero_points;
};

// Puts the options into the scheme, and checks both for this work on such values.
absl::Status Resolve(Work work, Encoding values, const QuantizeOptions& options, Scheme& scheme);
absl::Status RequireTensorScale(const Scheme& scheme, const std::optional<float>& given);

// The same for a call that has these arrays, if those that it is given say what types they have.
absl::Status ResolveCall(Work work, const Parts& parts, const QuantizeOptions& options,
                         Scheme& scheme);
// For what that has passed. The arrays' byte orders count, and their packings unless it names one.
Quantizer QuantizerFor(const Scheme& resolved, const Parts& parts, const QuantizeOptions& options);

absl::Status CheckValues(const Quantizer& quantizer, const MatrixShape& shape, const Part& values);
// With `has_values` false, it takes no notice of those.
absl::Status CheckParts(Work work, const Quantizer& quantizer, const MatrixShape& shape,
                        const Parts& parts, bool has_values = true);

// For a prepared quantizer and checked arrays. It needs the processor's default mode.
absl::Status Do(Work work, const Quantizer& quantizer, const MatrixShape& shape,
                const Parts& parts);

// The options under which these parts are read.
QuantizeOptions OptionsOf(const Scheme& scheme, const QuantizedView& parts);
// Checks a matrix, and gives the quantizer that takes it to `values`, not yet prepared.
absl::StatusOr<Quantizer> ReaderOf(const QuantizedMatrix& matrix, Encoding values);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_CALL_H_
