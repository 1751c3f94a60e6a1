// numcast convert: runs the conversion and says what happened.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "cli/error.h"
#include "cli/process.h"

namespace numcast::cli {
namespace {

// On standard error, if that is a terminal.
class ProgressBar {
 public:
  // A total of 0 is unknown.
  void Draw(std::uint64_t done, std::uint64_t total) const {
    if (!is_shown_ || done == 0) return;
    std::string bar, left;
    if (total != 0) {
      constexpr std::size_t kWidth = 30;
      const double share = static_cast<double>(std::min(done, total)) / static_cast<double>(total);
      bar.assign(static_cast<std::size_t>(share * kWidth), '#');
      bar.resize(kWidth, '.');
      bar = Concat('[', bar, "] ", static_cast<int>(share * 100), "%  ");
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
      const auto seconds =
          static_cast<std::int64_t>(std::ceil(elapsed.count() * (1 - share) / share));
      left = absl::StrFormat(", %d:%02d left", seconds / 60, seconds % 60);
    }
    std::cerr << Concat(kEraseLine, bar, FormatBytes(done), left);
  }

  void Erase() const {
    if (is_shown_) std::cerr << kEraseLine;
  }

 private:
  static constexpr const char* kEraseLine = "\r\x1b[K";

  const bool is_shown_ = ErrorsGoToTerminal();
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

std::string SpellAsFlag(const checkpoint::Option& option, std::string_view value) {
  const std::string name = absl::StrReplaceAll(
      Concat(option.identifier),
      {{"source_type", "from"}, {"source_", "from-"}, {"overrides", "for"}, {"_", "-"}});
  return Concat("--", name, value.empty() ? "" : " ", value);
}

void Convert(ConvertCommand command) {
  checkpoint::ConvertOptions& options = command.options;
  options.spelling = SpellAsFlag;
  std::ostream& out = IsStandardOutput(command.output) && !options.dry_run ? std::cerr : std::cout;
  const ProgressBar bar;
  options.measure = command.report || command.json;
  options.progress = [&](std::uint64_t done, std::uint64_t total) {
    bar.Draw(done, total);
    return !WasSignalled();
  };
  // A report that cannot be delivered is a failure, so it comes before any file is replaced.
  options.review = [&](const checkpoint::Report& report) {
    if (!options.measure && !options.dry_run) return absl::OkStatus();
    bar.Erase();
    if (command.json) {
      out << ToJson(report);
    } else {
      PrintReport(command, report, out);
      if (options.dry_run) out << ClosingLine(command, report) << '\n';
    }
    return Flush(out);
  };

  PrepareToConvert();
  const auto start = std::chrono::steady_clock::now();
  absl::StatusOr<checkpoint::Report> report =
      checkpoint::Convert(command.input, command.output, options);
  bar.Erase();
  if (!report.ok() && WasSignalled()) DieOfSignal();
  Check(report.status());

  // The output is in place, so nothing from here on may fail the command.
  report->seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  PrintNotes(report->notes);
  if (!command.json && !options.dry_run) out << ClosingLine(command, *report) << std::endl;
}

}  // namespace numcast::cli
