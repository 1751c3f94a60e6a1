#include "cli/report.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "cli/checkpoint/json.h"
#include "numcast/backend.h"

namespace numcast::cli {
namespace {

constexpr const char* kJsonStart = "{\"tensors\": [";

std::string JsonFields(std::uint64_t values, const Loss& loss) {
  const double error = loss.relative_error();
  return absl::StrFormat(
      R"("values": %d, "relative_error": %s, "overflowed": %d, "became_zero": %d, )"
      R"("clipped": %d, "became_nan": %d)",
      values, std::isfinite(error) ? absl::StrFormat("%.9g", error) : "null", loss.overflowed,
      loss.became_zero, loss.clipped, loss.became_nan);
}

}  // namespace

void Report::Add(absl::Span<const Job> jobs, absl::Span<const Loss> losses) {
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Loss& loss = losses[i];
    if (loss.overflowed != 0 && total_.overflowed == 0) first_overflow_ = Quoted(jobs[i].name);
    if (loss.became_nan != 0 && total_.became_nan == 0) first_nan_ = Quoted(jobs[i].name);
    total_ += loss;
    if (options_.json) PrintJson(jobs[i], loss);
  }
  if (options_.report && !options_.json && !jobs.empty()) PrintRows(jobs, losses);
}

void Report::PrintRows(absl::Span<const Job> jobs, absl::Span<const Loss> losses) {
  // The last two columns are for block formats.
  const auto trimmed = [&](Row cells) {
    if (!options_.to.format) cells.resize(cells.size() - 2);
    return cells;
  };
  const auto row = [&](std::size_t i) {
    const Loss& loss = losses[i];
    return trimmed({std::string(jobs[i].name), std::string(jobs[i].from.name()),
                    std::to_string(jobs[i].count), absl::StrFormat("%.3g", loss.relative_error()),
                    std::to_string(loss.overflowed), std::to_string(loss.became_zero),
                    std::to_string(loss.clipped), std::to_string(loss.became_nan)});
  };
  PrintTable(trimmed({"tensor", "from", "values", "relative error", "overflowed", "became zero",
                      "clipped", "became NaN"}),
             jobs.size(), row, out_);
  out_ << std::endl;
}

void Report::PrintJson(const Job& job, const Loss& loss) {
  out_ << (std::exchange(has_rows_, true) ? "," : kJsonStart)
       << "\n  {\"name\": " << AsciiJsonString(job.name) << R"(, "from": ")" << job.from.name()
       << R"(", "to": ")" << job.to.name() << "\", " << JsonFields(job.count, loss) << '}';
}

void Report::Warnings(bool names_tensor) const {
  const auto first_in = [&](const std::string& name) {
    return names_tensor ? Cat(", first in ", name) : "";
  };
  const Target& to = options_.to;
  if (total_.overflowed != 0) {
    const bool became_special =
        !to.format && HasNaN(to.type) && options_.cast.overflow != Overflow::kSaturate;
    Warn(Cat(Counted(total_.overflowed, "value"), " overflowed the range of ", to.name(),
             first_in(first_overflow_),
             became_special ? "; --overflow saturate keeps them finite" : ""));
  }
  if (total_.became_nan != 0) {
    Warn(Cat(Counted(total_.became_nan, "value"), " became NaN with a block that holds an infinity",
             " or a NaN", first_in(first_nan_), "; --exclude keeps a tensor as it is"));
  }
}

void Report::Finish(const Outcome& outcome, double seconds) {
  if (options_.json) {
    out_ << (has_rows_ ? "" : kJsonStart) << "\n], " << JsonFields(outcome.values, total_)
         << R"(, "backend": ")" << Name(ActiveBackend()) << R"(", "seconds": )" << seconds << '}'
         << std::endl;
  }
  Warnings(outcome.tensors != 0);
  if (options_.json) return;
  out_ << Counted(outcome.values, "value");
  if (outcome.tensors != 0) {
    out_ << " in " << outcome.converted_tensors << " of " << Counted(outcome.tensors, "tensor");
  }
  out_ << ", " << outcome.from << " to " << outcome.to << ", " << Name(ActiveBackend()) << ", "
       << FormatBytes(static_cast<double>(outcome.bytes_read) / seconds) << "/s\n";
}

}  // namespace numcast::cli
