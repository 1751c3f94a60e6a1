// Tables and other text for people.
#ifndef NUMCAST_CLI_TABLE_H_
#define NUMCAST_CLI_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "numcast/internal/text.h"

namespace numcast::cli {

using internal::Concat;
using internal::Counted;
using internal::Listed;
using internal::Printable;
using internal::Quote;

std::string FormatBytes(double bytes);  // "1.5 MB"
inline std::string FormatBytes(std::uint64_t bytes) {
  return FormatBytes(static_cast<double>(bytes));
}

// Prints the rows in aligned columns.
using Row = std::vector<std::string>;
using Table = std::vector<Row>;
void PrintTable(const Table& rows, std::ostream& out);

// The same for a table that may be too long to keep. It asks for each row twice.
void PrintTable(const Row& titles, std::size_t count, const std::function<Row(std::size_t)>& row_at,
                std::ostream& out);

// To standard error.
void PrintNotes(const std::vector<std::string>& notes);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_TABLE_H_
