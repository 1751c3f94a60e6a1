// Names as people type them, for the program and for Python. Each parser throws a UsageError that
// gives the choices.
#ifndef NUMCAST_CLI_NAMES_H_
#define NUMCAST_CLI_NAMES_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "numcast/checkpoint.h"
#include "numcast/encoding.h"
#include "numcast/framework_dtype.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"

namespace numcast::cli {

// Takes "BF16", "bfloat16", "fp16", "torch.float8_e4m3fn", "e5m2" and so on.
PrimitiveType ParseType(std::string_view text);

// Every type that ParseType could take the text for. This does not throw.
std::set<PrimitiveType> CandidateTypes(std::string_view text);

// Takes a type, or "mxfp4", "MXFP8_E5M2", "int4-g128" and so on.
checkpoint::Format ParseTarget(std::string_view text);
std::pair<std::string, checkpoint::Format> ParseOverride(
    const std::string& text);           // PATTERN=TARGET
Tile ParseTile(std::string_view text);  // ROWSxCOLUMNS

// These ignore case, hyphens and underscores.
Framework ParseFramework(std::string_view text);
Rounding ParseRounding(std::string_view text);
ScaleRule ParseScaleRule(std::string_view text);
ScaleOrder ParseScaleOrder(std::string_view text);
ZeroPoint ParseZeroPoint(std::string_view text);
QuotientRule ParseQuotientRule(std::string_view text);
Overflow ParseOverflow(std::string_view text);
ByteOrder ParseByteOrder(std::string_view text);
checkpoint::OutputLayout ParseLayout(std::string_view text);
Packing ParsePacking(std::string_view text);
checkpoint::Container ParseContainer(std::string_view text);  // Of an array.

// Decimal digits. `option` is for the message.
std::uint64_t ParseWholeNumber(std::string_view option, const std::string& text);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_NAMES_H_
