// GCC 12 warns of its own <regex> under the sanitizers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "checkpoint/convert/gguf_options.h"

#include <cmath>
#include <regex>
#include <utility>

#include "absl/base/casts.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "checkpoint/convert/targets.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/input_file.h"

namespace numcast::checkpoint {
namespace {

constexpr std::size_t kMaxTensorTypes = 10'000, kMaxExpressionBytes = 1'024;
constexpr std::size_t kMaxFileBytes = 1 << 20;

// With this flag, libstdc++ does not backtrack.
#ifdef __GLIBCXX__
constexpr auto kSyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
#else
constexpr auto kSyntax = std::regex::ECMAScript;
#endif

absl::StatusOr<TensorType> ParseTensorType(const std::string& text, const ConvertOptions& options) {
  const std::size_t sign = text.rfind('=');
  if (sign == 0 || sign > kMaxExpressionBytes) {
    return BadRequest(Spell(option::kTensorType), " takes a regular expression of up to ",
                      kMaxExpressionBytes, " bytes and a type, as in attn_q=q8_0, not ",
                      Quote(text));
  }
  NUMCAST_ASSIGN_OR_RETURN(const Format named, ParseFormat(text.substr(sign + 1)));
  NUMCAST_ASSIGN_OR_RETURN(Format format, ForGguf(named, options));
  // As llama-quantize does.
  const std::string lower = absl::AsciiStrToLower(text.substr(0, sign));
  try {
    return TensorType{lower, std::move(format),
                      [expression = std::regex(lower, kSyntax)](const std::string& name) {
                        return std::regex_search(name, expression);
                      }};
  } catch (const std::regex_error& error) {
    return BadRequest(Spell(option::kTensorType), ": ", Quote(lower),
                      " is not a regular expression that numcast takes: ", error.what());
  }
}

absl::StatusOr<std::vector<std::string>> ReadWords(const FileSystem& system,
                                                   const std::string& path) {
  NUMCAST_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(system, path));
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, file.Peek(0, kMaxFileBytes + 1));
  if (bytes.size() > kMaxFileBytes)
    return BadInput(path, " is over the limit of ", kMaxFileBytes, " bytes");
  const std::string text(AsText(bytes));
  if (absl::StrContains(text, '\0')) return BadInput(path, " is not text in UTF-8");
  return std::vector<std::string>(absl::StrSplit(absl::StripPrefix(text, "\xef\xbb\xbf"),
                                                 absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()));
}

}  // namespace

absl::Status RefuseGgufOptions(const ConvertOptions& options) {
  const GgufOptions& gguf = options.gguf;
  const std::pair<Option, bool> uses[] = {
      {option::kBits, gguf.bits.has_value()},
      {option::kPure, gguf.pure},
      {option::kOutputTensorType, gguf.output_tensor_type.has_value()},
      {option::kTokenEmbeddingType, gguf.token_embedding_type.has_value()},
      {option::kTensorType, !gguf.tensor_types.empty()},
      {option::kTensorTypeFile, gguf.tensor_type_file.has_value()},
      {option::kLeaveOutputTensor, gguf.leave_output_tensor},
      {option::kIncludeWeights, !gguf.include_weights.empty()},
      {option::kExcludeWeights, !gguf.exclude_weights.empty()},
      {option::kKeepSplit, gguf.keep_split},
      {option::kPruneLayers, !gguf.prune_layers.empty()},
      {option::kOverrideKv, !gguf.key_overrides.empty()}};
  constexpr const char* kOnlyGguf = " is for a GGUF file that is written as GGUF";
  for (const auto& [option, is_used] : uses) {
    if (is_used) return BadRequest(Spell(option), kOnlyGguf);
  }
  if (options.to.mix != nullptr) return BadRequest("the mix ", options.to.mix, kOnlyGguf);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<TensorType>> ReadTensorTypes(const FileSystem& system,
                                                        const ConvertOptions& options) {
  std::vector<std::string> texts = options.gguf.tensor_types;
  if (const std::optional<std::string>& path = options.gguf.tensor_type_file) {
    NUMCAST_ASSIGN_OR_RETURN(const std::vector<std::string> words, ReadWords(system, *path));
    texts.insert(texts.end(), words.begin(), words.end());
  }
  if (texts.size() > kMaxTensorTypes)
    return BadRequest(Spell(option::kTensorType), " is over the limit of ", kMaxTensorTypes,
                      " uses");
  std::vector<TensorType> types;
  for (const std::string& text : texts) {
    NUMCAST_ASSIGN_OR_RETURN(types.emplace_back(), ParseTensorType(text, options));
  }
  return types;
}

absl::StatusOr<GgufNewKey> ParseKeyOverride(const std::string& text) {
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const std::pair<std::string, std::string> typed =
      absl::StrSplit(sides.second, absl::MaxSplits(':', 1));
  const std::string &key = sides.first, &type = typed.first, &value = typed.second;
  if (key == "general.alignment" || absl::StartsWith(key, "split.")) {
    return BadRequest(Spell(option::kOverrideKv), " cannot set ", Quote(key),
                      ", which describes the file itself");
  }
  std::uint32_t whole = 0;
  float number = 0;
  if (!key.empty() && key.size() <= GgufLimits::kKeyBytes && IsUtf8(text)) {
    if (type == "str") return TextKey(key, value);
    if (type == "int" && absl::SimpleAtoi(value, &whole))
      return NumberKey(key, PrimitiveType::kU32, whole);
    if (type == "float" && absl::SimpleAtof(value, &number) && std::isfinite(number))
      return NumberKey(key, PrimitiveType::kF32, absl::bit_cast<std::uint32_t>(number));
    if (type == "bool" && (value == "true" || value == "false"))
      return NumberKey(key, PrimitiveType::kPred, value == "true" ? 1 : 0);
  }
  return BadRequest(Spell(option::kOverrideKv), " takes KEY=str:TEXT, KEY=float:NUMBER, ",
                    "KEY=bool:true or false, or KEY=int:N from 0 to 2^32 - 1, not ", Quote(text));
}

}  // namespace numcast::checkpoint
