// Text for people.
#ifndef NUMCAST_CLI_TEXT_H_
#define NUMCAST_CLI_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace numcast::cli {

template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  return text.str();
}

// Escapes the characters that a terminal would act on, so that a name stays one line of text.
std::string Printable(std::string_view text);

// In single quotes, and cut to a length that suits one line.
std::string Quoted(std::string_view text);

std::string Counted(std::uint64_t count, std::string_view noun);  // "1 value", "2 values"
std::string FormatBytes(double bytes);                            // "1.5 MB"
std::string FormatShape(const std::vector<std::int64_t>& shape);  // "[2, 3]"
std::string Alternatives(const std::vector<std::string>& words);  // "a, b or c"

// Prints the rows in aligned columns.
using Row = std::vector<std::string>;
using Table = std::vector<Row>;
void PrintTable(const Table& rows, std::ostream& out);

// The same for a table that may be too long to keep. It asks for each row twice.
void PrintTable(const Row& titles, std::size_t count, const std::function<Row(std::size_t)>& row_at,
                std::ostream& out);

void Warn(std::string_view message);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_TEXT_H_
