// numcast dtype: what each framework calls a type, and how it stores it.
#include <iostream>
#include <map>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/commands.h"
#include "cli/error.h"
#include "numcast/framework_dtype.h"
#include "numcast/names.h"
#include "numcast/numpy_descriptor.h"

namespace numcast::cli {
namespace {

// The types that a spelling means, each with who means it.
using Meanings = std::map<PrimitiveType, std::vector<std::string>>;

// The framework's dtypes that match best: exactly, else in any case, else as "E4M3" ends a name.
std::vector<FrameworkDtype> Matches(Framework framework, const std::string& typed) {
  const bool names_fields = typed.size() == 4 && absl::StartsWithIgnoreCase(typed, "e");
  std::map<int, std::vector<FrameworkDtype>> by_distance;
  for (const FrameworkDtype& dtype : AllDtypes(framework)) {
    const std::string name(dtype.name);
    if (name == typed) {
      by_distance[0].push_back(dtype);
    } else if (absl::EqualsIgnoreCase(name, typed)) {
      by_distance[1].push_back(dtype);
    } else if (absl::EqualsIgnoreCase(absl::StripPrefix(name, "torch."), typed) ||
               (names_fields && absl::EndsWithIgnoreCase(name, typed))) {
      by_distance[2].push_back(dtype);
    }
  }
  return by_distance.empty() ? std::vector<FrameworkDtype>() : by_distance.begin()->second;
}

void AddMatches(Framework framework, const std::string& typed, Meanings& meanings) {
  const std::vector<FrameworkDtype> matches = Matches(framework, typed);
  for (const FrameworkDtype& dtype : matches) {
    meanings[dtype.encoding.type].push_back(Concat(Name(framework), ' ', dtype.name));
  }
  if (framework != Framework::kNumpy || !matches.empty()) return;
  if (const auto encoding = ParseNumpyDescriptor(typed); encoding.ok()) {
    meanings[encoding->type].push_back(Concat("numpy descriptor ", typed));
  }
}

// "17", or DLPack's type code and bits, "2:32".
std::optional<int> ParseCode(Framework framework, const std::string& text) {
  const std::vector<std::string> fields = absl::StrSplit(text, ':');
  int code = 0;
  if (!absl::SimpleAtoi(fields[0], &code)) return std::nullopt;
  if (fields.size() == 1) return code;
  int bits = 0;
  const auto is_byte = [](int number) { return number >= 0 && number < 256; };
  if (framework != Framework::kDlpack || fields.size() != 2 ||
      !absl::SimpleAtoi(fields[1], &bits) || !is_byte(code) || !is_byte(bits)) {
    return std::nullopt;
  }
  return code | bits << 8;
}

Meanings MeaningsIn(Framework framework, const std::string& typed) {
  const std::optional<int> code = ParseCode(framework, typed);
  Meanings meanings;
  if (!code) AddMatches(framework, typed, meanings);
  if (!meanings.empty()) return meanings;
  const auto dtype = code ? DtypeFromCode(framework, *code) : DtypeFromName(framework, typed);
  if (!dtype.ok()) FailUsage(dtype.status().message());
  return {{dtype->encoding.type, {Concat(Name(framework), ' ', dtype->name)}}};
}

Meanings MeaningsOf(const std::string& typed) {
  const std::size_t colon = typed.find(':');
  if (colon != std::string::npos && !absl::StrContains(typed, "::")) {
    return MeaningsIn(ValueOf(ParseFramework(typed.substr(0, colon))), typed.substr(colon + 1));
  }
  Meanings meanings;
  for (const Framework framework : AllFrameworks()) AddMatches(framework, typed, meanings);
  if (!meanings.empty()) return meanings;
  for (const PrimitiveType type : CandidateTypes(typed)) meanings[type];
  if (!meanings.empty()) return meanings;
  // A name with its scope, such as nvinfer1::DataType::kBF16 or TensorProto.FLOAT.
  if (const std::size_t mark = typed.find_last_of(".:"); mark != std::string::npos) {
    return MeaningsOf(typed.substr(mark + 1));
  }
  FailUsage(Quote(typed), " is no framework's name for a number type that numcast has");
}

std::string Code(Framework framework, std::optional<int> code) {
  if (!code) return "-";
  return framework == Framework::kDlpack ? Concat(*code & 0xff, ':', *code >> 8) : Concat(*code);
}

std::string Storage(Framework framework, const FrameworkDtype& dtype) {
  const Encoding encoding = Canonical(dtype.encoding);
  std::string text = Counted(static_cast<std::uint64_t>(StorageBits(encoding)), "bit");
  if (BitWidth(encoding.type) < 8) text += Concat(", ", Name(encoding.packing));
  if (BitWidth(encoding.type) > 8) {
    // On a little-endian host, the encoding cannot tell these from the frameworks that follow it.
    const bool is_fixed = framework == Framework::kOnnx || framework == Framework::kSafetensors;
    text += is_fixed ? Concat(", ", Name(encoding.order), "-endian") : ", host order";
  }
  if (dtype.values_per_element > 1)
    text += Concat(", ", dtype.values_per_element, " to an element");
  return text;
}

Table Spellings(PrimitiveType type) {
  Table rows = {{"framework", "name", "code", "storage"}};
  for (const Framework framework : AllFrameworks()) {
    std::vector<std::string>& row = rows.emplace_back(1, Concat(Name(framework)));
    if (const auto dtype = DtypeFor(framework, type); dtype.ok()) {
      row.insert(row.end(),
                 {Concat(dtype->name), Code(framework, dtype->code), Storage(framework, *dtype)});
    } else {
      row.emplace_back("-");
    }
  }
  return rows;
}

}  // namespace

void DescribeDtype(const std::string& name) {
  const std::string typed(absl::StripAsciiWhitespace(name));
  const Meanings meanings = MeaningsOf(typed);
  if (meanings.size() > 1) {
    std::cout << Quote(typed) << " has " << meanings.size() << " meanings.\n\n";
  }
  const char* separator = "";
  for (const auto& [type, users] : meanings) {
    std::cout << separator << Name(type);
    if (!users.empty()) std::cout << " (" << Printable(absl::StrJoin(users, ", ")) << ')';
    std::cout << '\n';
    PrintTable(Spellings(type), std::cout);
    separator = "\n";
  }
}

}  // namespace numcast::cli
