#include "numcast/buffer_format.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "interop/type_letters.h"

namespace numcast {
namespace {

using internal::InvalidArgument;

// Removes the leading characters that are in `set`, and returns them.
std::string_view TakeAnyOf(std::string_view& text, std::string_view set) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

absl::StatusOr<Encoding> ParseBufferFormat(std::string_view format) {
  const auto refuse = [format](std::string_view why) {
    return InvalidArgument("buffer format ", internal::Quote(format), " ", why);
  };
  constexpr std::string_view kPrefixes = "@^=<>!";
  constexpr std::string_view kNoNumber = "is not a number type that numcast has";
  constexpr std::string_view kSubarray = "is a subarray, not one number";
  constexpr std::string_view kStructure = "is a structure, not one number";

  if (format.size() > kMaxBufferFormatLength) {
    return refuse(internal::Concat("has ", format.size(), " bytes, over the limit of ",
                                   kMaxBufferFormatLength));
  }
  std::string compact(format);
  compact.erase(std::remove_if(compact.begin(), compact.end(), absl::ascii_isspace), compact.end());
  std::string_view rest = compact;
  if (rest.find_first_of("{:") != rest.npos) return refuse(kStructure);

  // A prefix holds until the next one, so the last before the letter counts.
  const std::string_view prefixes = TakeAnyOf(rest, kPrefixes);
  const char prefix = prefixes.empty() ? '@' : prefixes.back();
  if (!TakeAnyOf(rest, "(").empty()) return refuse(kSubarray);
  const bool has_zeros = !TakeAnyOf(rest, "0").empty();
  const std::string_view count = TakeAnyOf(rest, "0123456789");
  const bool complex = rest.substr(0, 1) == "Z";
  if (complex) rest.remove_prefix(1);
  if (rest.empty()) return refuse(kNoNumber);

  const internal::TypeLetter letter = internal::FindTypeLetter(rest[0]);
  if (!IsValid(letter.native)) return refuse(rest[0] == 'x' ? kStructure : kNoNumber);
  rest.remove_prefix(1);
  TakeAnyOf(rest, kPrefixes);
  if (!rest.empty()) {
    const bool has_field = std::any_of(rest.begin(), rest.end(), [](char c) {
      return c == 'x' || IsValid(internal::FindTypeLetter(c).native);
    });
    return refuse(has_field ? kStructure : kNoNumber);
  }
  if (count.empty() ? has_zeros : count != "1") return refuse(kSubarray);

  PrimitiveType type = prefix == '@' || prefix == '^' ? letter.native : letter.standard;
  if (!IsValid(type)) return refuse("asks for a standard size, which that letter lacks");
  if (complex) {
    if (type != PrimitiveType::kF32 && type != PrimitiveType::kF64) return refuse(kNoNumber);
    type = type == PrimitiveType::kF32 ? PrimitiveType::kC64 : PrimitiveType::kC128;
  }
  return Canonical({type, prefix == '<'                    ? ByteOrder::kLittle
                          : prefix == '>' || prefix == '!' ? ByteOrder::kBig
                                                           : ByteOrder::kNative});
}

absl::StatusOr<std::string> FormatBufferFormat(Encoding encoding) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("", encoding));
  const PrimitiveType type = encoding.type;
  const ByteOrder order = Canonical(encoding).order;
  for (const internal::TypeLetter& row : internal::kTypeLetters) {
    // NumPy would read `Ze` as one f16.
    if (row.standard != PartType(type) || type == PrimitiveType::kC32 || IsPacked(encoding)) {
      continue;
    }
    if (type == PrimitiveType::kPred) return std::string(1, row.letter);
    return internal::Concat(order == ByteOrder::kNative ? '='
                            : order == ByteOrder::kBig  ? '>'
                                                        : '<',
                            IsComplex(type) ? "Z" : "", row.letter);
  }
  return InvalidArgument("PEP 3118 has no buffer format for ", encoding);
}

}  // namespace numcast
