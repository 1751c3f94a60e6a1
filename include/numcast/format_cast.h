// Converts arrays to and from a FloatFormat, each value rounded once.
//
//   std::vector<float> floats = ...;
//   std::vector<std::uint8_t> codes(floats.size());
//   absl::Status status = ToCodes(floats, {3, 2}, codes);
//   status = RoundTrip(floats, {8, 10}, floats);  // TF32, in place
//
// Values have any real type, and codes any unsigned integer type that is as wide as the format.
// Each element gets what scalar/format_codes.h gives it. These functions return InvalidArgument,
// with the output untouched, for a format that is not valid, other types, a buffer that is too
// short, unequal counts, an overlap, kWrap toward a float, or both a policy and a saturation.
#ifndef NUMCAST_FORMAT_CAST_H_
#define NUMCAST_FORMAT_CAST_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/float_format.h"
#include "numcast/internal/api.h"
#include "numcast/rounding.h"

namespace numcast {

NUMCAST_API absl::Status ToCodes(const ArrayView& values, const FloatFormat& format,
                                 const MutableArrayView& codes, const FormatOptions& options = {});

// Casts the exact value of each code. Bits above the format's width are ignored.
NUMCAST_API absl::Status FromCodes(const ArrayView& codes, const FloatFormat& format,
                                   const MutableArrayView& values, const CastOptions& options = {});

// Rounds to the format and casts back, in one pass. The options apply on the way there, and the way
// back rounds to nearest-even. `out` may be the same memory as `values` if their elements take
// equally many bits.
NUMCAST_API absl::Status RoundTrip(const ArrayView& values, const FloatFormat& format,
                                   const MutableArrayView& out, const FormatOptions& options = {});

// The same through a built-in type. All three types may be any that Cast takes.
NUMCAST_API absl::Status RoundTrip(const ArrayView& values, PrimitiveType type,
                                   const MutableArrayView& out, const CastOptions& options = {});

// WhyInvalid as a status.
NUMCAST_API absl::Status CheckFloatFormat(const FloatFormat& format);

// These read names as those of names.h do. The first takes P3109's names, and what ParseType takes
// for a float of up to 32 bits.
NUMCAST_API absl::StatusOr<FloatFormat> ParseFloatFormat(std::string_view text);
NUMCAST_API absl::StatusOr<NanCodes> ParseNanCodes(std::string_view text);
// Takes an overflow policy, or one of P3109's "sat-none", "sat-propagate" and "sat-finite". It sets
// that member of the options.
NUMCAST_API absl::StatusOr<FormatOptions> ParseOverflowOrSaturation(std::string_view text);
// Whether the text has the form of P3109's names, such as "Binary8p4se".
NUMCAST_API bool IsP3109Name(std::string_view text);

}  // namespace numcast

#endif  // NUMCAST_FORMAT_CAST_H_
