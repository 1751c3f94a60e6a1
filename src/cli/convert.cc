// numcast convert: runs the conversion and says what happened.
#include "cli/convert.h"

#include <chrono>
#include <iostream>

#include "cli/error.h"
#include "cli/output_file.h"
#include "numcast/backend.h"

namespace numcast::cli {
namespace {

Outcome ConvertAndCommit(const ConvertOptions& options) {
  InputFile input(options.input.path);
  Staging staging;
  Outcome outcome = ConvertArray(options, input, staging);
  staging.Commit();
  return outcome;
}

void WarnOfOverflow(const ConvertOptions& options, std::uint64_t count) {
  const bool became_special = HasNaN(options.to) && options.cast.overflow != Overflow::kSaturate;
  Warn(Cat(Counted(count, "value"), " overflowed the range of ", Name(options.to),
           became_special ? "; --overflow saturate keeps them finite" : ""));
}

}  // namespace

void Convert(const ConvertOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  std::ostream& out = IsStandardOutput(options.output) ? std::cerr : std::cout;
  const Outcome outcome = ConvertAndCommit(options);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  if (outcome.loss.overflowed != 0) WarnOfOverflow(options, outcome.loss.overflowed);
  out << Counted(outcome.values, "value") << ", " << outcome.from << " to " << outcome.to << ", "
      << Name(ActiveBackend()) << ", "
      << FormatBytes(static_cast<double>(outcome.bytes_read) / seconds.count()) << "/s\n";
}

}  // namespace numcast::cli
