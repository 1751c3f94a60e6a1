// Reads names as people type them. C++, C, Python and the program all use these parsers.
//
// Each ignores case, hyphens, underscores and blanks. It returns InvalidArgument for a name that is
// unknown, has over 256 bytes, or could mean several things. The message then shows the choices.
#ifndef NUMCAST_NAMES_H_
#define NUMCAST_NAMES_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/framework_dtype.h"
#include "numcast/internal/api.h"
#include "numcast/primitive_type.h"
#include "numcast/quantize_options.h"
#include "numcast/rounding.h"
#include "numcast/scheme.h"

namespace numcast {

// Takes "BF16", "bfloat16", "fp16", "torch.float8_e4m3fn", "e5m2" and so on.
NUMCAST_API absl::StatusOr<PrimitiveType> ParseType(std::string_view text);
// Every type that ParseType could take the text for, in the order of their numbers.
NUMCAST_API std::vector<PrimitiveType> CandidateTypes(std::string_view text);
NUMCAST_API absl::StatusOr<Framework> ParseFramework(std::string_view text);

// Takes the names of SchemeFromName, and such spellings as "MXFP8_E5M2", "int8_row" and "q4k".
// "mxfp8" alone has elements of f8e4m3fn.
NUMCAST_API absl::StatusOr<Scheme> ParseScheme(std::string_view text);
// Every scheme that ParseScheme could take the text for, or whose name starts with the text.
NUMCAST_API std::vector<Scheme> CandidateSchemes(std::string_view text);

// These take what Name gives, and the usual synonyms, such as "rne" and "clamp".
NUMCAST_API absl::StatusOr<Rounding> ParseRounding(std::string_view text);
NUMCAST_API absl::StatusOr<Overflow> ParseOverflow(std::string_view text);
NUMCAST_API absl::StatusOr<ByteOrder> ParseByteOrder(std::string_view text);
NUMCAST_API absl::StatusOr<Packing> ParsePacking(std::string_view text);
NUMCAST_API absl::StatusOr<ScaleRule> ParseScaleRule(std::string_view text);
NUMCAST_API absl::StatusOr<ScaleOrder> ParseScaleOrder(std::string_view text);
NUMCAST_API absl::StatusOr<ZeroPoint> ParseZeroPoint(std::string_view text);
NUMCAST_API absl::StatusOr<QuotientRule> ParseQuotientRule(std::string_view text);
NUMCAST_API absl::StatusOr<GgmlEncoder> ParseGgmlEncoder(std::string_view text);

}  // namespace numcast

#endif  // NUMCAST_NAMES_H_
