// Tells the user what a conversion lost, and how it went.
#include <algorithm>
#include <ostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "numcast/backend.h"

namespace numcast::cli {
namespace {

using checkpoint::Container;
using checkpoint::Report;
using checkpoint::TensorReport;

struct Column {
  const char* title;
  std::uint64_t Loss::*count;
  bool is_shown;  // Even if it holds only zeros.
};

std::vector<Column> LossColumns(const Report& report, bool has_scheme) {
  std::vector<Column> columns;
  for (const Column& column : {Column{"overflowed", &Loss::overflowed, true},
                               {"became zero", &Loss::became_zero, true},
                               {"clipped", &Loss::clipped, has_scheme},
                               {"became NaN", &Loss::became_nan, has_scheme},
                               {"lost NaNs", &Loss::lost_nans, false},
                               {"lost infinities", &Loss::lost_infinities, false},
                               {"lost imaginary", &Loss::lost_imaginary, false}}) {
    if (column.is_shown || report.loss.*column.count != 0) columns.push_back(column);
  }
  return columns;
}

// The worst first, and then their total.
void PrintConverted(const ConvertCommand& command, const Report& report,
                    std::vector<const TensorReport*> tensors, std::ostream& out) {
  const auto badness = [](const TensorReport* tensor) {
    const Loss& loss = tensor->loss;
    return std::pair(loss.overflowed + loss.became_nan + loss.lost_nans + loss.lost_infinities,
                     loss.relative_error());
  };
  // Equals keep the order of their file.
  std::sort(tensors.begin(), tensors.end(),
            [&](auto* a, auto* b) { return std::pair(badness(a), b) > std::pair(badness(b), a); });
  TensorReport total = {{"total", {}, {}, report.values}, {}, 0, {}, report.loss};
  bool has_scheme = false, has_other_target = false;
  for (const TensorReport* tensor : tensors) {
    total.source.bytes += tensor->source.bytes;
    total.bytes_after += tensor->bytes_after;
    has_scheme |= tensor->to.scheme != nullptr;
    has_other_target |= tensor->to.name() != command.options.to.name();
  }
  if (!IsArray(report.from_container)) tensors.push_back(&total);

  const std::vector<Column> columns = LossColumns(report, has_scheme);
  const bool with_sizes = command.options.dry_run;
  Row titles = {"tensor", "from", "values", "relative error"};
  if (has_other_target) titles.insert(titles.begin() + 2, "to");
  for (const Column& column : columns) titles.emplace_back(column.title);
  if (with_sizes) titles.insert(titles.end(), {"bytes before", "bytes after"});
  const auto row_at = [&](std::size_t i) {
    const TensorReport& tensor = *tensors[i];
    const auto name = [&](const checkpoint::Format& format) {
      return &tensor == &total ? "" : format.name();
    };
    Row row = {tensor.source.name, name(tensor.source.format), Concat(tensor.source.values),
               absl::StrFormat("%.3g", tensor.loss.relative_error())};
    if (has_other_target) row.insert(row.begin() + 2, name(tensor.to));
    for (const Column& column : columns) row.push_back(Concat(tensor.loss.*column.count));
    if (with_sizes)
      row.insert(row.end(), {Concat(tensor.source.bytes), Concat(tensor.bytes_after)});
    return row;
  };
  PrintTable(titles, tensors.size(), row_at, out);
  out << '\n';
}

void PrintLeftAlone(const std::vector<const TensorReport*>& tensors, std::ostream& out) {
  const auto row_at = [&](std::size_t i) -> Row {
    const checkpoint::TensorInfo& source = tensors[i]->source;
    return {source.name, Concat(source.format.name()), Concat(source.shape), Concat(source.bytes),
            Concat(*tensors[i]->left_alone)};
  };
  PrintTable({"left alone", "type", "shape", "bytes", "reason"}, tensors.size(), row_at, out);
  out << '\n';
}

std::string ArrayType(Container container, Encoding encoding) {
  if (container == Container::kRaw) return Concat("raw ", encoding);
  return ToString({encoding.type, encoding.order});
}

std::string TargetName(const checkpoint::ConvertOptions& options) {
  return options.gguf.bits ? absl::StrFormat("at most %g bits a value", *options.gguf.bits)
                           : options.to.name();
}

// "5 values in 2 of 3 tensors, f16 and f32 to bf16"
std::string WhatWasConverted(const ConvertCommand& command, const Report& report) {
  const std::string values = Counted(report.values, "value");
  if (IsArray(report.from_container) && IsArray(report.to_container)) {
    return Concat(values, ", ", ArrayType(report.from_container, report.from_encoding), " to ",
                  ArrayType(report.to_container, report.to_encoding));
  }
  std::uint64_t tensors = report.converted;
  for (const auto& [reason, count] : report.left_alone) tensors += count;
  std::vector<std::string> types;
  types.reserve(report.from.size());
  for (const checkpoint::Format& format : report.from) types.emplace_back(format.name());
  std::sort(types.begin(), types.end());
  return Concat(values, " in ", report.converted, " of ", Counted(tensors, "tensor"), ", ",
                types.empty() ? "nothing" : Listed(types, "and"), " to ",
                TargetName(command.options));
}

}  // namespace

void PrintReport(const ConvertCommand& command, const Report& report, std::ostream& out) {
  const bool is_dry_run = command.options.dry_run;
  std::vector<const TensorReport*> converted, left_alone;
  for (const TensorReport& tensor : report.tensors) {
    (tensor.left_alone ? left_alone : converted).push_back(&tensor);
  }
  if (!converted.empty()) PrintConverted(command, report, std::move(converted), out);
  if (!is_dry_run) return;
  if (!left_alone.empty()) PrintLeftAlone(left_alone, out);
  for (const std::string& file : report.files) out << "would write " << Printable(file) << '\n';
}

std::string ClosingLine(const ConvertCommand& command, const Report& report) {
  const char* const start = command.options.dry_run ? "dry run: " : "";
  if (command.options.to.name() == "copy" && report.converted == 0) {
    return Concat(start, "copied ", FormatBytes(report.bytes_after));
  }
  std::string line =
      Concat(start, WhatWasConverted(command, report), ", ", FormatBytes(report.bytes_before),
             " to ", FormatBytes(report.bytes_after), ", ", ActiveBackend(), ", ",
             FormatBytes(static_cast<double>(report.bytes_before) / report.seconds), "/s");
  const char* separator = "; left alone: ";
  for (const auto& [reason, count] : report.left_alone) {
    line += Concat(separator, count, " ", reason);
    separator = "; ";
  }
  std::vector<std::string> loaders;
  loaders.reserve(report.loaders.size());
  for (const checkpoint::Loader loader : report.loaders) loaders.emplace_back(Name(loader));
  if (!loaders.empty()) line += Concat(". Opens in ", Listed(loaders, "and"), ".");
  if (report.has_numcast_layout) {
    line += ". Model loaders cannot open numcast's layout until it is converted back.";
  }
  return line;
}

}  // namespace numcast::cli
