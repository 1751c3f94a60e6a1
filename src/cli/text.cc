#include "cli/text.h"

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <iterator>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace numcast::cli {
namespace {

// The bytes that the control character at the start of `text` takes in UTF-8, or 0.
std::size_t ControlSize(std::string_view text) {
  struct Range {
    std::string_view first, last;
  };
  if (text[0] >= ' ' && text[0] <= '~') return 0;
  // C0; DEL; C1; the line separators and the marks that reorder a line.
  static constexpr Range kControls[] = {{{"\0", 1}, "\x1f"},
                                        {"\x7f", "\x7f"},
                                        {"\xc2\x80", "\xc2\x9f"},
                                        {"\xe2\x80\xa8", "\xe2\x80\xae"},
                                        {"\xe2\x81\xa6", "\xe2\x81\xa9"}};
  for (const Range& range : kControls) {
    const std::string_view head = text.substr(0, range.first.size());
    if (head >= range.first && head <= range.last) return head.size();
  }
  return 0;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const std::size_t size = ControlSize(text);
    if (size == 0) {
      printable += text[0];
    } else {
      printable += absl::CHexEscape({text.data(), size});
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return printable;
}

std::string Quoted(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  if (text.size() <= kLongest) return Cat('\'', text, '\'');
  std::size_t size = kLongest;
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // Cut between UTF-8 characters.
  return Cat('\'', text.substr(0, size), "...'");
}

std::string Counted(std::uint64_t count, std::string_view noun) {
  return Cat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string FormatBytes(double bytes) {
  static constexpr const char* kUnits[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1000;
  return absl::StrFormat("%.3g %s", bytes, kUnits[unit]);
}

std::string FormatShape(const std::vector<std::int64_t>& shape) {
  return Cat('[', absl::StrJoin(shape, ", "), ']');
}

std::string Alternatives(const std::vector<std::string>& words) {
  if (words.size() < 2) return absl::StrJoin(words, "");
  return Cat(absl::StrJoin(words.begin(), words.end() - 1, ", "), " or ", words.back());
}

void PrintTable(const Table& rows, std::ostream& out) {
  PrintTable(
      rows[0], rows.size() - 1, [&](std::size_t i) { return rows[i + 1]; }, out);
}

void PrintTable(const Row& titles, std::size_t count, const std::function<Row(std::size_t)>& row_at,
                std::ostream& out) {
  constexpr std::size_t kWidest = 100;  // One huge cell must not pad every row.
  std::vector<std::size_t> widths;
  for (std::size_t number = 0; number <= count; ++number) {
    const Row row = number == 0 ? titles : row_at(number - 1);
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(row[i].size(), widths[i], kWidest);
    }
  }
  for (std::size_t number = 0; number <= count; ++number) {
    const Row row = number == 0 ? titles : row_at(number - 1);
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += Printable(row[i]);
      line.append(widths[i] - std::min(widths[i], row[i].size()) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    out << line << '\n';
  }
}

void Warn(std::string_view message) {
  std::cerr << "numcast: warning: " << Printable(message) << '\n';
}

}  // namespace numcast::cli
