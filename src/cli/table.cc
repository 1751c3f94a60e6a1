#include "cli/table.h"

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <iterator>

#include "absl/strings/str_format.h"

namespace numcast::cli {

std::string FormatBytes(double bytes) {
  static constexpr const char* kUnits[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1000;
  return absl::StrFormat("%.3g %s", bytes, kUnits[unit]);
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

void PrintNotes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) std::cerr << Concat("numcast: note: ", note, '\n');
}

}  // namespace numcast::cli
