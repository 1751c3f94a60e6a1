// The two halves of numcast convert.
#ifndef NUMCAST_CLI_CONVERT_H_
#define NUMCAST_CLI_CONVERT_H_

#include <cstdint>
#include <string>

#include "cli/commands.h"
#include "cli/input_file.h"
#include "cli/loss.h"
#include "cli/staging.h"

namespace numcast::cli {

struct Outcome {
  std::uint64_t values = 0;
  std::string from, to;
  std::uint64_t bytes_read = 0;
  Loss loss;
};

Outcome ConvertArray(const ConvertOptions& options, InputFile& input, Staging& staging);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CONVERT_H_
