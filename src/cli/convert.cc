// numcast convert: runs the conversion and says what happened.
#include "cli/convert.h"

#include <algorithm>
#include <chrono>
#include <iostream>

#include "cli/checkpoint/checkpoint.h"
#include "cli/error.h"
#include "cli/output_file.h"

namespace numcast::cli {
namespace {

Outcome ConvertAndCommit(const ConvertOptions& options, Report& report) {
  InputFile input(options.input.path);
  Staging staging;
  const auto convert = IsCheckpoint(input, options.input) ? ConvertCheckpoint : ConvertArray;
  Outcome outcome = convert(options, input, staging, report);
  staging.Commit();
  return outcome;
}

}  // namespace

JobSettings SettingsOf(const ConvertOptions& options, std::size_t max_threads) {
  return {options.cast, options.scale_rule.value_or(ScaleRule::kFloor),
          options.report || options.json, std::min<std::size_t>(options.threads, max_threads)};
}

void Convert(ConvertOptions options) {
  const auto start = std::chrono::steady_clock::now();
  options.input.path = FindInput(options.input.path);
  Report report(options, IsStandardOutput(options.output) ? std::cerr : std::cout);
  const Outcome outcome = ConvertAndCommit(options, report);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  report.Finish(outcome, seconds.count());
}

}  // namespace numcast::cli
