// Reads the tables in tests/interop/data.
#ifndef NUMCAST_TESTS_INTEROP_TABLE_H_
#define NUMCAST_TESTS_INTEROP_TABLE_H_

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace numcast::test {

// A row maps the column titles to its fields. Quoted fields are unescaped.
using Row = std::map<std::string, std::string>;

// The tables were made where C's long has 64 bits.
inline bool FollowsLong(const Row& row) {
  if (row.count("platform") != 0) {
    return row.at("platform") == "long" || row.at("platform") == "long,endian";
  }
  return row.count("framework") != 0 && row.at("framework") == "numpy" &&
         (row.at("name") == "long" || row.at("name") == "ulong");
}

inline std::vector<Row> ReadTable(const std::string& name) {
  std::ifstream file(NUMCAST_INTEROP_DATA "/" + name);
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> titles = absl::StrSplit(line, '\t');
  std::vector<Row> rows;
  while (std::getline(file, line)) {
    Row& row = rows.emplace_back();
    for (const absl::string_view field : absl::StrSplit(line, '\t')) {
      std::string text(field);
      if (text[0] == '"') absl::CUnescape(field.substr(1, field.size() - 2), &text);
      row.emplace(titles.at(row.size()), text);
    }
    if (sizeof(long) == 4 && FollowsLong(row)) row.at("primitive").replace(1, 2, "32");
  }
  return rows;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_INTEROP_TABLE_H_
