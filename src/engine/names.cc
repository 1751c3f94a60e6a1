// The parsers of schemes and options. interop/type_names.cc has those that know other frameworks.
#include "numcast/names.h"

#include <initializer_list>
#include <utility>

#include "absl/strings/match.h"
#include "engine/errors.h"
#include "engine/spelling.h"
#include "numcast/format_cast.h"

namespace numcast {
namespace {

using namespace internal;

template <typename Enum>
absl::StatusOr<Enum> ParseEnum(
    std::string_view what, std::string_view text,
    std::initializer_list<std::pair<std::string_view, Enum>> synonyms = {}) {
  // Python asks on every call, and the rest takes microseconds.
  for (int i = 0; IsValid(static_cast<Enum>(i)); ++i) {
    if (Name(static_cast<Enum>(i)) == text) return static_cast<Enum>(i);
  }
  const std::string wanted = Squeezed(text);
  std::vector<std::string> choices;
  for (int i = 0; IsValid(static_cast<Enum>(i)); ++i) {
    choices.emplace_back(Name(static_cast<Enum>(i)));
    if (Squeezed(choices.back()) == wanted) return static_cast<Enum>(i);
  }
  for (const auto& [synonym, value] : synonyms) {
    if (synonym == wanted) return value;
  }
  return InvalidArgument("unknown ", what, " ", Quote(text), "; use ", Listed(choices, "or"));
}

// The start of a row's name in kNamedSchemes, once that is squeezed too.
std::string SchemeStem(std::string_view text) {
  const std::string typed = Squeezed(text);
  // Alone, MXFP8 is E4M3 wherever weights are stored.
  if (typed == "mxfp8") return "mxfp8e4m3";
  return absl::StrReplaceAll(typed, {{"e4m3fn", "e4m3"}, {"e2m1", ""}});
}

std::optional<Scheme> FindScheme(std::string_view text) {
  if (const std::optional<Scheme> scheme =
          SchemeFromName(absl::StrReplaceAll(Lower(text), {{"_", "-"}, {" ", "-"}}))) {
    return scheme;
  }
  const std::string stem = SchemeStem(text);
  for (const NamedScheme& named : kNamedSchemes) {
    if (Squeezed(named.name) == stem) return named.scheme;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Scheme> CandidateSchemes(std::string_view text) {
  if (const std::optional<Scheme> scheme = FindScheme(text)) return {*scheme};
  const std::string stem = SchemeStem(text);
  std::vector<Scheme> schemes;
  for (const NamedScheme& named : kNamedSchemes) {
    if (stem.size() > 1 && absl::StartsWith(Squeezed(named.name), stem)) {
      schemes.push_back(named.scheme);
    }
  }
  return schemes;
}

absl::StatusOr<Scheme> ParseScheme(std::string_view text) {
  if (const std::optional<Scheme> scheme = FindScheme(text)) return *scheme;
  std::vector<std::string> names;
  for (const Scheme& scheme : CandidateSchemes(text)) names.push_back(ToString(scheme));
  if (names.size() > 1) {
    return InvalidArgument("scheme ", Quote(text), " is ambiguous; use ", Listed(names, "or"));
  }
  std::string rows;
  for (const NamedScheme& named : kNamedSchemes) rows += Concat(", ", named.name);
  return InvalidArgument(Quote(text), " names no scheme; there are those such as int8-row, ",
                         "fp8-tensor, uint4-g32 and fp8-128x128", rows);
}

absl::StatusOr<Rounding> ParseRounding(std::string_view text) {
  return ParseEnum<Rounding>("rounding mode", text,
                             {{"nearest", Rounding::kNearestEven},
                              {"rne", Rounding::kNearestEven},
                              {"rtz", Rounding::kTowardZero},
                              {"towardszero", Rounding::kTowardZero},
                              {"truncate", Rounding::kTowardZero},
                              {"ceil", Rounding::kUp},
                              {"floor", Rounding::kDown}});
}

absl::StatusOr<Overflow> ParseOverflow(std::string_view text) {
  return ParseEnum<Overflow>("overflow policy", text, {{"clamp", Overflow::kSaturate}});
}

absl::StatusOr<FormatOptions> ParseOverflowOrSaturation(std::string_view text) {
  FormatOptions options;
  if (const std::string name = Squeezed(text);
      absl::StartsWith(name, "sat") && !absl::StartsWith(name, "satu")) {
    NUMCAST_ASSIGN_OR_RETURN(options.saturation, ParseEnum<Saturation>("saturation", text));
  } else {
    NUMCAST_ASSIGN_OR_RETURN(options.overflow, ParseOverflow(text));
  }
  return options;
}

absl::StatusOr<NanCodes> ParseNanCodes(std::string_view text) {
  return ParseEnum<NanCodes>("kind of nans", text);
}

absl::StatusOr<ByteOrder> ParseByteOrder(std::string_view text) {
  return ParseEnum<ByteOrder>("byte order", text,
                              {{"native", ByteOrder::kNative},
                               {"littleendian", ByteOrder::kLittle},
                               {"le", ByteOrder::kLittle},
                               {"bigendian", ByteOrder::kBig},
                               {"be", ByteOrder::kBig}});
}

absl::StatusOr<Packing> ParsePacking(std::string_view text) {
  return ParseEnum<Packing>("packing", text, {{"packed", Packing::kLowFirst}});
}

absl::StatusOr<ScaleRule> ParseScaleRule(std::string_view text) {
  return ParseEnum<ScaleRule>("scale rule", text);
}

absl::StatusOr<ScaleOrder> ParseScaleOrder(std::string_view text) {
  return ParseEnum<ScaleOrder>("scale order", text);
}

absl::StatusOr<ZeroPoint> ParseZeroPoint(std::string_view text) {
  return ParseEnum<ZeroPoint>("kind of zero point", text);
}

absl::StatusOr<QuotientRule> ParseQuotientRule(std::string_view text) {
  return ParseEnum<QuotientRule>("quotient", text);
}

absl::StatusOr<GgmlEncoder> ParseGgmlEncoder(std::string_view text) {
  return ParseEnum<GgmlEncoder>("ggml encoder", text);
}

}  // namespace numcast
