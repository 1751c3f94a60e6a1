// The program's commands. main.cc fills in their options.
#ifndef NUMCAST_CLI_COMMANDS_H_
#define NUMCAST_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/names.h"
#include "numcast/block_scaled.h"
#include "numcast/cast.h"
#include "numcast/encoding.h"

namespace numcast::cli {

// The file to read, and what the user says is in it.
struct InputOptions {
  std::string path;
  std::optional<PrimitiveType> type;
  std::optional<ByteOrder> order;
  std::optional<Packing> packing;
  std::optional<std::uint64_t> count;
};

struct ConvertOptions {
  InputOptions input;
  std::string output;
  std::optional<bool> output_is_npy;
  Target to;
  std::optional<ByteOrder> order;
  std::optional<Packing> packing;
  CastOptions cast;
  std::optional<ScaleRule> scale_rule;
  std::vector<std::string> include, exclude;
  std::uint64_t threads = 0;
  bool report = false, json = false;
};

struct ExplainOptions {
  std::string value;
  PrimitiveType to = {};
  Overflow overflow = Overflow::kDefault;
};

void Convert(ConvertOptions options);
void ListTypes();
void DescribeFile(InputOptions options);
void DescribeDtype(const std::string& name);
void Explain(const ExplainOptions& options);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_COMMANDS_H_
