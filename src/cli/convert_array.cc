// numcast convert, for .npy and raw files.
#include <algorithm>
#include <cstddef>

#include "cli/array_file.h"
#include "cli/convert.h"
#include "cli/error.h"
#include "cli/job.h"
#include "cli/names.h"

namespace numcast::cli {
namespace {

constexpr std::size_t kMaxThreads = 8;  // Keeps the buffers far below 64 MB.

bool WritesNpy(const ConvertOptions& options) {
  if (options.output_is_npy) return *options.output_is_npy;
  if (HasExtension(options.output, ".npy")) return true;
  if (const char* extension = FormatExtension(options.output)) {
    FailUsage("an array is written as .npy or as raw values, not as ", extension, "; rename ",
              options.output, " or use --format");
  }
  return false;
}

Encoding OutputEncoding(const ConvertOptions& options, bool is_npy) {
  const Packing packing = options.packing.value_or(Packing::kDefault);
  const Encoding encoding(options.to.type, options.order.value_or(ByteOrder::kNative),
                          is_npy && packing == Packing::kDefault ? Packing::kOnePerByte : packing);
  if (is_npy && IsPacked(encoding)) {
    FailUsage(".npy gives each value a byte; --packing ", Name(packing),
              " needs a raw output file");
  }
  return encoding;
}

std::string Describe(Encoding encoding, bool is_npy) {
  return is_npy ? ToString({encoding.type, encoding.order}) : Cat("raw ", ToString(encoding));
}

bool IsTransposed(const NpyHeader& header) {
  const auto is_long = [](std::int64_t size) { return size > 1; };
  return header.fortran_order &&
         std::count_if(header.shape.begin(), header.shape.end(), is_long) > 1;
}

// Converts a raw stream up to its end, and sets the job's count.
Loss RunToEnd(Job& job, JobSettings settings, InputFile& input, OutputFile& output,
              Progress& progress) {
  constexpr std::uint64_t kStep = 256 << 10;
  Loss loss;
  Job step = job;
  do {
    step.from.offset = DataSize(job.from.encoding, job.count);
    step.to.offset = job.to.offset + DataSize(job.to.encoding, job.count);
    settings.cast.first_index = job.count;
    const std::size_t size =
        input.Peek(step.from.offset, DataSize(job.from.encoding, kStep)).size();
    step.count = RawCount(input, job.from.encoding, step.from.offset + size) - job.count;
    loss += RunJobs({step}, settings, input, output, progress)[0];
    job.count += step.count;
  } while (step.count == kStep);
  return loss;
}

}  // namespace

Outcome ConvertArray(const ConvertOptions& options, InputFile& input, Staging& staging,
                     Report& report) {
  if (options.to.format || !options.include.empty() || !options.exclude.empty()) {
    FailUsage(options.to.format ? Cat(options.to.name(), " is") : "--include and --exclude are",
              " for safetensors checkpoints, but ", input.name(), " is not one");
  }
  const ArrayFile array = OpenArray(input, options.input);
  const bool writes_npy = WritesNpy(options);
  const Encoding from = array.header.encoding;
  const Encoding to = OutputEncoding(options, writes_npy);
  NpyHeader header = {to, array.header.fortran_order, array.header.shape};
  const auto header_bytes = [&] {
    return writes_npy ? Unwrap(FormatNpyHeader(header), options.output) : std::vector<std::byte>();
  };
  Job job = {{from, array.data_offset},
             {to, header_bytes().size()},
             array.count.value_or(0),
             input.name()};

  OutputFile output(options.output, options.input.path, staging);
  if (writes_npy && !array.count && output.is_stream()) {
    FailUsage("the .npy header goes first and needs the number of values; use --count");
  }
  if (!writes_npy && IsTransposed(header)) {
    Warn(Cat(input.name(), " is in Fortran order, so the first axis varies fastest in ",
             output.name()));
  }
  if (input.size()) output.Reserve(job.to.offset + DataSize(to, job.count));
  output.Write(0, header_bytes());

  Progress progress(DataSize(from, job.count));
  const JobSettings settings = SettingsOf(options, kMaxThreads);
  Loss loss;
  if (array.count) {
    loss = RunJobs({job}, settings, input, output, progress)[0];
  } else {
    loss = RunToEnd(job, settings, input, output, progress);
    // A header leaves room for its first dimension to grow.
    header.shape = {static_cast<std::int64_t>(job.count)};
    output.Write(0, header_bytes());
  }
  output.Close();
  progress.Hide();
  report.Add({job}, {loss});
  return {job.count, Describe(from, array.is_npy), Describe(to, writes_npy),
          DataSize(from, job.count)};
}

}  // namespace numcast::cli
