#include "cli/names.h"

#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/error.h"
#include "numcast/numpy_descriptor.h"

namespace numcast::cli {
namespace {

using Types = std::set<PrimitiveType>;

std::string Lower(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

std::string Squeezed(std::string_view text) {
  return absl::StrReplaceAll(Lower(text), {{"-", ""}, {"_", ""}, {" ", ""}});
}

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

template <typename Enum>
Enum ParseEnum(std::string_view what, std::string_view text,
               std::initializer_list<std::pair<std::string_view, Enum>> synonyms) {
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
  FailUsage("unknown ", what, " ", Quote(text), "; use ", Listed(choices, "or"));
}

}  // namespace

Types CandidateTypes(std::string_view text) {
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

PrimitiveType ParseType(std::string_view text) {
  const Types types = CandidateTypes(text);
  if (types.size() == 1) return *types.begin();
  if (types.empty()) FailUsage("unknown type ", Quote(text), "; `numcast info` lists the types");
  std::vector<std::string> names;
  for (const PrimitiveType type : types) names.emplace_back(Name(type));
  FailUsage("type ", Quote(text), " is ambiguous; use ", Listed(names, "or"));
}

checkpoint::Format ParseTarget(std::string_view text) {
  const std::string typed = Squeezed(text);
  // Alone, MXFP8 is E4M3 wherever weights are stored.
  const std::string wanted = typed == "mxfp8"
                                 ? "mxfp8e4m3"
                                 : absl::StrReplaceAll(typed, {{"e4m3fn", "e4m3"}, {"e2m1", ""}});
  std::vector<std::string> candidates;
  for (const auto& [name, scheme] : kNamedSchemes) {
    if (Squeezed(name) == wanted) return scheme;
    if (absl::StartsWith(Squeezed(name), wanted)) candidates.emplace_back(name);
  }
  if (const auto scheme =
          SchemeFromName(absl::StrReplaceAll(Lower(text), {{"_", "-"}, {" ", "-"}})))
    return *scheme;
  if (!CandidateTypes(text).empty()) return ParseType(text);
  if (candidates.size() > 1 && wanted.size() > 1)
    FailUsage("scheme ", Quote(text), " is ambiguous; use ", Listed(candidates, "or"));
  FailUsage("unknown type or scheme ", Quote(text),
            "; `numcast convert --help` lists the schemes, and `numcast info` the types");
}

std::pair<std::string, checkpoint::Format> ParseOverride(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos)
    FailUsage("--for takes PATTERN=TARGET, as in '*.down_proj.weight=int8-row', not ", Quote(text));
  return {text.substr(0, sign), ParseTarget(text.substr(sign + 1))};
}

Tile ParseTile(std::string_view text) {
  const std::vector<std::string> sides = absl::StrSplit(Lower(text), 'x');
  Tile tile;
  if (sides.size() != 2 || !absl::SimpleAtoi(sides[0], &tile.rows) ||
      !absl::SimpleAtoi(sides[1], &tile.columns)) {
    FailUsage("a tile is ROWSxCOLUMNS, such as 128x128 or 1x32, not ", Quote(text));
  }
  return tile;
}

checkpoint::OutputLayout ParseLayout(std::string_view text) {
  if (Squeezed(text) == "compressedtensors") return checkpoint::OutputLayout::kCompressedTensors;
  if (Squeezed(text) == "fp8") return checkpoint::OutputLayout::kFp8;
  if (Squeezed(text) == "numcast") return checkpoint::OutputLayout::kNumcast;
  FailUsage("unknown layout ", Quote(text), "; use compressed-tensors, fp8 or numcast");
}

Framework ParseFramework(std::string_view text) {
  const std::string wanted = Squeezed(text);
  if (wanted == "pytorch") return Framework::kTorch;
  if (wanted == "tf") return Framework::kTensorFlow;
  if (const auto framework = FrameworkFromName(wanted)) return *framework;
  std::vector<std::string> names;
  for (const Framework framework : AllFrameworks()) names.emplace_back(Name(framework));
  FailUsage("unknown framework ", Quote(text), "; use ", Listed(names, "or"));
}

Rounding ParseRounding(std::string_view text) {
  return ParseEnum<Rounding>("rounding mode", text,
                             {{"nearest", Rounding::kNearestEven},
                              {"rne", Rounding::kNearestEven},
                              {"rtz", Rounding::kTowardZero},
                              {"towardszero", Rounding::kTowardZero},
                              {"truncate", Rounding::kTowardZero},
                              {"ceil", Rounding::kUp},
                              {"floor", Rounding::kDown}});
}

ScaleRule ParseScaleRule(std::string_view text) {
  return ParseEnum<ScaleRule>("scale rule", text, {});
}

ScaleOrder ParseScaleOrder(std::string_view text) {
  return ParseEnum<ScaleOrder>("scale order", text, {});
}

ZeroPoint ParseZeroPoint(std::string_view text) {
  return ParseEnum<ZeroPoint>("kind of zero point", text, {});
}

QuotientRule ParseQuotientRule(std::string_view text) {
  return ParseEnum<QuotientRule>("quotient", text, {});
}

Overflow ParseOverflow(std::string_view text) {
  return ParseEnum<Overflow>("overflow policy", text, {{"clamp", Overflow::kSaturate}});
}

ByteOrder ParseByteOrder(std::string_view text) {
  return ParseEnum<ByteOrder>("byte order", text,
                              {{"native", ByteOrder::kNative},
                               {"littleendian", ByteOrder::kLittle},
                               {"le", ByteOrder::kLittle},
                               {"bigendian", ByteOrder::kBig},
                               {"be", ByteOrder::kBig}});
}

Packing ParsePacking(std::string_view text) {
  return ParseEnum<Packing>("packing", text, {{"packed", Packing::kLowFirst}});
}

checkpoint::Container ParseContainer(std::string_view text) {
  if (Squeezed(text) == "npy") return checkpoint::Container::kNpy;
  if (Squeezed(text) == "raw") return checkpoint::Container::kRaw;
  FailUsage("unknown format ", Quote(text), "; use npy or raw");
}

std::uint64_t ParseWholeNumber(std::string_view option, const std::string& text) {
  std::uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    FailUsage(option, " takes a whole number from 0 to 2^64 - 1, not ", Quote(text));
  }
  return number;
}

}  // namespace numcast::cli
