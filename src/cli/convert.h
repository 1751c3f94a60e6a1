// The two halves of numcast convert.
#ifndef NUMCAST_CLI_CONVERT_H_
#define NUMCAST_CLI_CONVERT_H_

#include <cstddef>

#include "cli/commands.h"
#include "cli/input_file.h"
#include "cli/job.h"
#include "cli/report.h"
#include "cli/staging.h"

namespace numcast::cli {

JobSettings SettingsOf(const ConvertOptions& options, std::size_t max_threads);

Outcome ConvertArray(const ConvertOptions& options, InputFile& input, Staging& staging,
                     Report& report);
Outcome ConvertCheckpoint(const ConvertOptions& options, InputFile& input, Staging& staging,
                          Report& report);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CONVERT_H_
