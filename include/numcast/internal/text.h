// How numcast's libraries and its program build their messages. This is not part of the API.
#ifndef NUMCAST_INTERNAL_TEXT_H_
#define NUMCAST_INTERNAL_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "numcast/encoding.h"

namespace numcast::internal {

// Takes text, numbers, encodings, shapes, and enums that have a Name.
template <typename... Pieces>
std::string Concat(const Pieces&... pieces) {
  std::string text;
  const auto append = [&text](const auto& piece) {
    using Piece = std::decay_t<decltype(piece)>;
    if constexpr (std::is_enum_v<Piece>) {
      text += Name(piece);
    } else if constexpr (std::is_same_v<Piece, Encoding>) {
      text += ToString(piece);
    } else if constexpr (std::is_same_v<Piece, std::vector<std::int64_t>>) {
      text += '[';
      for (std::size_t i = 0; i < piece.size(); ++i) {
        text.append(i == 0 ? "" : ", ").append(std::to_string(piece[i]));
      }
      text += ']';
    } else if constexpr (std::is_floating_point_v<Piece>) {
      char digits[32];
      std::snprintf(digits, sizeof digits, "%g", static_cast<double>(piece));
      text += digits;
    } else if constexpr (std::is_integral_v<Piece> && !std::is_same_v<Piece, char>) {
      text += std::to_string(piece);
    } else if constexpr (std::is_class_v<Piece>) {
      text.append(piece.data(), piece.size());  // Abseil may have a string_view of its own.
    } else {
      text += piece;
    }
  };
  (append(pieces), ...);
  return text;
}

// The bytes of the character that starts `text`. 0 if it is not UTF-8, or if a terminal would act
// on it: a control, a line separator, or a mark that reorders a line.
inline std::size_t PrintableSize(std::string_view text) {
  struct Range {
    std::string_view first, last;
  };
  // UTF-8 sorts as its code points do.
  static constexpr Range kPrintable[] = {{" ", "~"},
                                         {"\xc2\xa0", "\xdf\xbf"},                   // To U+07FF.
                                         {"\xe0\xa0\x80", "\xe2\x80\xa7"},           // To U+2027.
                                         {"\xe2\x80\xaf", "\xe2\x81\xa5"},           // To U+2065.
                                         {"\xe2\x81\xaa", "\xed\x9f\xbf"},           // To U+D7FF.
                                         {"\xee\x80\x80", "\xef\xbb\xbe"},           // To U+FEFE.
                                         {"\xef\xbc\x80", "\xef\xbf\xbf"},           // To U+FFFF.
                                         {"\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}};  // The rest.
  for (const Range& range : kPrintable) {
    const std::string_view head = text.substr(0, range.first.size());
    if (head.size() < range.first.size() || head < range.first || head > range.last) continue;
    for (const char byte : head.substr(1)) {
      if ((byte & 0xc0) != 0x80) return 0;
    }
    return head.size();
  }
  return 0;
}

// Escapes what PrintableSize refuses, so that a user's text stays one line of text. "..." stands
// for what comes after `longest` bytes of the result.
inline std::string Printable(std::string_view text, std::size_t longest = SIZE_MAX) {
  std::string shown;
  while (!text.empty() && shown.size() < longest) {
    if (const std::size_t size = PrintableSize(text); size != 0) {
      shown += text.substr(0, size);
      text.remove_prefix(size);
      continue;
    }
    constexpr std::string_view kDigits = "0123456789abcdef";
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::size_t named = std::string_view("\t\n\r").find(text[0]);
    shown += named != std::string_view::npos
                 ? Concat('\\', "tnr"[named])
                 : Concat("\\x", kDigits[byte / 16U], kDigits[byte % 16U]);
    text.remove_prefix(1);
  }
  if (!text.empty()) shown += "...";
  return shown;
}

// A user's text in single quotes, escaped and cut to a length that suits one line.
inline std::string Quote(std::string_view text) { return Concat('\'', Printable(text, 200), '\''); }

// "1 value", "2 values"
inline std::string Counted(std::uint64_t count, std::string_view noun) {
  return Concat(count, ' ', noun, count == 1 ? "" : "s");
}

// "a, b or c", if `last` is "or".
inline std::string Listed(const std::vector<std::string>& words, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i != 0) text += i + 1 < words.size() ? ", " : Concat(' ', last, ' ');
    text += words[i];
  }
  return text;
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_TEXT_H_
