#include "checkpoint/io/glob.h"

#include <cstddef>
#include <optional>

#include "absl/strings/ascii.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

struct CharacterClass {
  std::string_view name;
  bool (*has)(unsigned char);
};

constexpr CharacterClass kClasses[] = {
    {"[:alnum:]", absl::ascii_isalnum}, {"[:alpha:]", absl::ascii_isalpha},
    {"[:blank:]", absl::ascii_isblank}, {"[:cntrl:]", absl::ascii_iscntrl},
    {"[:digit:]", absl::ascii_isdigit}, {"[:graph:]", absl::ascii_isgraph},
    {"[:lower:]", absl::ascii_islower}, {"[:print:]", absl::ascii_isprint},
    {"[:punct:]", absl::ascii_ispunct}, {"[:space:]", absl::ascii_isspace},
    {"[:upper:]", absl::ascii_isupper}, {"[:xdigit:]", absl::ascii_isxdigit}};

// Each of these takes something from the front of `rest`.

bool Take(std::string_view& rest, std::string_view prefix) {
  if (rest.substr(0, prefix.size()) != prefix) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

unsigned char TakeLiteral(std::string_view& rest) {
  if (rest.size() > 1) Take(rest, "\\");
  const auto literal = static_cast<unsigned char>(rest.front());
  rest.remove_prefix(1);
  return literal;
}

bool TakeMemberOfSet(std::string_view& rest, unsigned char byte) {
  for (const CharacterClass& named : kClasses) {
    if (Take(rest, named.name)) return named.has(byte);
  }
  const unsigned char first = TakeLiteral(rest);
  const bool is_range = rest.size() > 1 && rest[1] != ']' && Take(rest, "-");
  return (is_range ? TakeLiteral(rest) : first) >= byte && byte >= first;
}

// Takes nothing, and gives nothing, unless there is a closed pair of brackets.
std::optional<bool> TakeSet(std::string_view& rest, unsigned char byte) {
  std::string_view inside = rest;
  if (!Take(inside, "[")) return std::nullopt;
  const bool is_negated = Take(inside, "!") || Take(inside, "^");
  bool has_byte = false;
  do {
    if (inside.empty()) return std::nullopt;
    has_byte |= TakeMemberOfSet(inside, byte);
  } while (!Take(inside, "]"));
  rest = inside;
  return has_byte != is_negated;
}

bool TakeOne(std::string_view& rest, unsigned char byte) {
  if (Take(rest, "?")) return true;
  const std::optional<bool> is_in_set = TakeSet(rest, byte);
  return is_in_set ? *is_in_set : TakeLiteral(rest) == byte;
}

}  // namespace

// After a mismatch only the last star needs to grow, so the time is never exponential.
bool Matches(std::string_view pattern, std::string_view text) {
  std::optional<std::string_view> after_star;
  std::size_t end_of_star = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (Take(pattern, "*")) {
      after_star = pattern;
      end_of_star = at;
    } else if (!pattern.empty() && TakeOne(pattern, static_cast<unsigned char>(text[at]))) {
      ++at;
    } else if (after_star) {
      pattern = *after_star;
      at = ++end_of_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

bool FitsName(const std::string& pattern, const std::string& name, const std::string& shown) {
  return pattern == name || pattern == shown || Matches(pattern, shown);
}

bool MatchesName(const std::vector<std::string>& patterns, const std::string& name) {
  if (patterns.empty()) return false;
  const std::string shown = Printable(name);
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return FitsName(pattern, name, shown); });
}

}  // namespace numcast::checkpoint
