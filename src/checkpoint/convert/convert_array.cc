// Converts .npy and raw files.
#include <algorithm>
#include <cstddef>

#include "checkpoint/containers/array_file.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

constexpr std::size_t kMaxThreads = 8;  // Keeps the buffers far below 64 MB.

absl::StatusOr<Container> OutputContainer(const Call& call, const ArrayFile& array,
                                          bool replaces_input) {
  if (!IsArray(call.options.container.value_or(Container::kRaw))) {
    return BadRequest("an array is written as .npy or as raw values");
  }
  if (call.options.container) return *call.options.container;
  if (HasExtension(call.output, ".npy")) return Container::kNpy;
  if (replaces_input || call.output.empty()) return array.container;
  if (const char* extension = FormatExtension(call.output)) {
    return BadRequest("an array is written as .npy or as raw values, not as ", extension,
                      "; rename ", call.output, " or use ", Spell(option::kFormat));
  }
  return Container::kRaw;
}

absl::StatusOr<Encoding> OutputEncoding(const ConvertOptions& options, Container container) {
  const bool is_npy = container == Container::kNpy;
  const Packing packing = options.packing.value_or(Packing::kDefault);
  const Encoding encoding(options.to.type, options.order.value_or(ByteOrder::kNative),
                          is_npy && packing == Packing::kDefault ? Packing::kOnePerByte : packing);
  if (!is_npy || !IsPacked(encoding)) return encoding;
  return BadRequest(".npy gives each value a byte; ", Spell(option::kPacking, Name(packing)),
                    " needs a raw output file");
}

bool IsTransposed(const NpyHeader& header) {
  const auto is_long = [](std::int64_t size) { return size > 1; };
  return header.fortran_order &&
         std::count_if(header.shape.begin(), header.shape.end(), is_long) > 1;
}

class ArrayConverter {
 public:
  ArrayConverter(InputFile& input, const ArrayFile& array, Container container, Encoding to,
                 const std::string& path)
      : input_(input), array_(array), container_(container), to_(to), path_(path) {}

  absl::Status Pass(Outputs& outputs, const JobSettings& settings, Tally& tally) const {
    const Encoding from = array_.header.encoding;
    NpyHeader header = {to_, array_.header.fortran_order, array_.header.shape};
    NUMCAST_ASSIGN_OR_RETURN(std::vector<std::byte> header_bytes, BytesOf(header));
    Job job = {Storage::Plain(from, array_.data_offset), Storage::Plain(to_, header_bytes.size()),
               array_.count.value_or(0), input_.name()};
    NUMCAST_ASSIGN_OR_RETURN(OutputFile* const output, outputs.Open(path_));
    if (input_.size()) {
      NUMCAST_RETURN_IF_ERROR(output->Reserve(header_bytes.size() + DataSize(to_, job.count)));
    }
    NUMCAST_RETURN_IF_ERROR(output->Write(0, header_bytes));

    settings.progress.Start(DataSize(from, job.count));
    Loss loss;
    if (array_.count) {
      NUMCAST_ASSIGN_OR_RETURN(loss, RunJob(job, settings, *output));
      NUMCAST_RETURN_IF_ERROR(CheckEnd(input_, array_));
    } else {
      NUMCAST_ASSIGN_OR_RETURN(loss, RunToEnd(job, settings, *output));
      // A header leaves room for its first dimension to grow.
      header.shape = {static_cast<std::int64_t>(job.count)};
      NUMCAST_ASSIGN_OR_RETURN(header_bytes, BytesOf(header));
      NUMCAST_RETURN_IF_ERROR(output->Write(0, header_bytes));
    }
    tally.report().from_container = array_.container;
    tally.report().to_container = container_;
    tally.report().from_encoding = from;
    tally.report().to_encoding = to_;
    tally.Add({{input_.name(), header.shape, from.type, job.count, DataSize(from, job.count)},
               to_.type,
               DataSize(to_, job.count),
               std::nullopt,
               loss});
    return outputs.Finish(*output);
  }

 private:
  absl::StatusOr<std::vector<std::byte>> BytesOf(const NpyHeader& header) const {
    if (container_ != Container::kNpy) return std::vector<std::byte>();
    return InFile(path_, FormatNpyHeader(header));
  }

  absl::StatusOr<Loss> RunJob(const Job& job, const JobSettings& settings,
                              OutputFile& output) const {
    Inputs inputs(input_);
    NUMCAST_ASSIGN_OR_RETURN(const auto losses,
                             RunJobs({job}, settings, kMaxThreads, inputs, output));
    return losses[0];
  }

  // Converts a raw stream up to its end, and sets the job's count.
  absl::StatusOr<Loss> RunToEnd(Job& job, JobSettings settings, OutputFile& output) const {
    constexpr std::uint64_t kStep = 256 << 10;
    const Encoding from = job.from.encoding;
    Loss total;
    Job step = job;
    do {
      const std::uint64_t offset = DataSize(from, job.count);
      step.from.Set(kElements, offset);
      step.to.Set(kElements, job.to.At(kElements).offset + DataSize(to_, job.count));
      settings.first_index = job.count;
      NUMCAST_ASSIGN_OR_RETURN(
          const auto bytes, input_.Peek(offset, static_cast<std::size_t>(DataSize(from, kStep))));
      NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t end,
                               RawCount(input_, from, offset + bytes.size()));
      step.count = end - job.count;
      NUMCAST_ASSIGN_OR_RETURN(const Loss loss, RunJob(step, settings, output));
      total += loss;
      job.count = end;
    } while (step.count == kStep);
    return total;
  }

  InputFile& input_;
  const ArrayFile& array_;
  const Container container_;
  const Encoding to_;
  const std::string& path_;
};

}  // namespace

absl::StatusOr<Report> ConvertArray(Call& call, InputFile& input) {
  const ConvertOptions& options = call.options;
  if (!options.include.empty() || !options.exclude.empty() || !options.overrides.empty() ||
      !options.unscaled.empty()) {
    return BadRequest(Spell(option::kInclude), ", ", Spell(option::kExclude), ", ",
                      Spell(option::kOverrides), " and ", Spell(option::kUnscaled),
                      " are for checkpoints, but ", input.name(), " is not one");
  }
  NUMCAST_ASSIGN_OR_RETURN(const ArrayFile array, OpenArray(input, call.input));
  if (input.size()) NUMCAST_RETURN_IF_ERROR(CheckEnd(input, array));
  NUMCAST_ASSIGN_OR_RETURN(const Destination destination,
                           ChooseDestination(call.system, input, call.output));
  NUMCAST_ASSIGN_OR_RETURN(const Container container,
                           OutputContainer(call, array, destination.replaces_input));
  NUMCAST_ASSIGN_OR_RETURN(const Encoding to, OutputEncoding(options, container));
  NUMCAST_RETURN_IF_ERROR(CheckCount(to, array.count.value_or(0)));
  if (destination.replaces_input && call.input.count && input.size() &&
      DataSize(array.header.encoding, *array.count) < *input.size()) {
    return BadRequest(Spell(option::kCount), " in place would lose the rest of ", input.name(),
                      "; write to another file");
  }
  if (container == Container::kRaw && IsTransposed(array.header)) {
    call.notes.push_back(Printable(Concat(
        input.name(), " is in Fortran order, so the first axis varies fastest in the raw values")));
  }

  const ArrayConverter converter(input, array, container, to, call.output);
  Conversion conversion;
  conversion.pass = [&](Outputs& outputs, const JobSettings& settings, Tally& tally) {
    return converter.Pass(outputs, settings, tally);
  };
  if (container == Container::kNpy && !array.count) {
    conversion.needs_file = Concat(
        "the .npy header goes first and needs the number of values; use ", Spell(option::kCount));
  }
  return Run(call, input, destination, conversion);
}

}  // namespace numcast::checkpoint
