// The parsers of types and frameworks, which know the names that other frameworks use.
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "engine/errors.h"
#include "engine/spelling.h"
#include "numcast/format_cast.h"
#include "numcast/names.h"
#include "numcast/numpy_descriptor.h"

namespace numcast {
namespace {

using namespace internal;
using Types = std::set<PrimitiveType>;

// What NumPy and PyTorch mean by `name`. They differ on "float", unless `module` picks one.
Types FrameworkTypes(const std::string& module, const std::string& name) {
  Types types;
  for (const Framework framework : {Framework::kNumpy, Framework::kTorch}) {
    const bool is_torch = framework == Framework::kTorch;
    if (is_torch ? module == "np" || module == "numpy" : module == "torch") continue;
    for (const FrameworkDtype& dtype : AllDtypes(framework)) {
      if (absl::StripPrefix(Lower(dtype.name), "torch.") == name) types.insert(dtype.encoding.type);
    }
  }
  return types;
}

// The types whose own names start with `name`, once its words are abbreviated as theirs are.
Types AbbreviatedTypes(const std::string& name) {
  std::string stem = absl::StrReplaceAll(
      Squeezed(name), {{"float", "f"}, {"fp", "f"}, {"uint", "u"}, {"int", "s"}});
  if (stem.empty()) return {};
  if (stem[0] == 'i') stem[0] = 's';
  Types types;
  for (const PrimitiveType type : kAllPrimitiveTypes) {
    absl::string_view rest(Name(type).data(), Name(type).size());
    if (stem[0] == 'e' && BitWidth(type) <= 8) rest.remove_prefix(2);
    if (!absl::ConsumePrefix(&rest, stem)) continue;
    // Most of the field says "e4m3" for f8e4m3fn, so that name is never taken for f8e4m3.
    if (rest.empty() && type != PrimitiveType::kF8E4M3) return {type};
    if (rest.empty() || !absl::ascii_isdigit(static_cast<unsigned char>(rest[0]))) {
      types.insert(type);
    }
  }
  return types;
}

Types PossibleTypes(std::string_view text) {
  const std::string lower = Lower(text);
  const std::size_t dot = lower.rfind('.');
  const std::string module = dot == std::string::npos ? "" : lower.substr(0, dot);
  const std::string name = dot == std::string::npos ? lower : lower.substr(dot + 1);
  if (const auto type = PrimitiveTypeFromName(name)) return {*type};
  if (Types types = FrameworkTypes(module, name); !types.empty()) return types;
  if (name.size() < 2) return {};
  Types types = AbbreviatedTypes(name);
  // NumPy counts bytes: its "f4" is f32.
  if (const auto encoding = ParseNumpyDescriptor(name);
      encoding.ok() && absl::ascii_isalpha(static_cast<unsigned char>(name[0]))) {
    types.insert(encoding->type);
  }
  return types;
}

}  // namespace

std::vector<PrimitiveType> CandidateTypes(std::string_view text) {
  const Types types = PossibleTypes(text);
  return {types.begin(), types.end()};
}

absl::StatusOr<PrimitiveType> ParseType(std::string_view text) {
  if (const std::optional<PrimitiveType> type = PrimitiveTypeFromName(text)) return *type;
  const Types types = PossibleTypes(text);
  if (types.size() == 1) return *types.begin();
  if (IsP3109Name(text)) {
    return InvalidArgument(Quote(text),
                           " is a float format, and no array or file has it as a type");
  }
  if (types.empty()) {
    return InvalidArgument(Quote(text), " names no type; names look like f8e4m3fn");
  }
  std::vector<std::string> names;
  for (const PrimitiveType type : types) names.emplace_back(Name(type));
  return InvalidArgument("type ", Quote(text), " is ambiguous; use ", Listed(names, "or"));
}

bool IsP3109Name(std::string_view text) { return P3109FormatFromName(Squeezed(text)).has_value(); }

absl::StatusOr<FloatFormat> ParseFloatFormat(std::string_view text) {
  const std::string name = Squeezed(text);
  if (const std::optional<FloatFormat> format = P3109FormatFromName(name)) {
    if (IsValid(*format)) return *format;
    return InvalidArgument(Quote(text), " is too large: ", std::string_view(WhyInvalid(*format)));
  }
  if (absl::StartsWith(name, "binary") && CandidateTypes(text).empty()) {
    return InvalidArgument(Quote(text), " names no format; P3109's names look like binary8p4se, ",
                           "with at least 3 bits and a precision that leaves an exponent bit");
  }
  NUMCAST_ASSIGN_OR_RETURN(const PrimitiveType type, ParseType(text));
  if (const std::optional<FloatFormat> format = FloatFormatOf(type)) return *format;
  return InvalidArgument(type, " is not a real float of up to 32 bits");
}

absl::StatusOr<Framework> ParseFramework(std::string_view text) {
  const std::string wanted = Squeezed(text);
  if (wanted == "pytorch") return Framework::kTorch;
  if (wanted == "tf") return Framework::kTensorFlow;
  if (const auto framework = FrameworkFromName(wanted)) return *framework;
  std::vector<std::string> names;
  for (const Framework framework : AllFrameworks()) names.emplace_back(Name(framework));
  return InvalidArgument("unknown framework ", Quote(text), "; use ", Listed(names, "or"));
}

}  // namespace numcast
