// numcast convert, for safetensors checkpoints.
#include <filesystem>
#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/buffered_writer.h"
#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/destination.h"
#include "cli/checkpoint/plan.h"
#include "cli/checkpoint/safetensors.h"
#include "cli/convert.h"
#include "numcast/framework_dtype.h"

namespace numcast::cli {
namespace {

constexpr std::size_t kMaxThreads = 64;

void CheckOptions(const ConvertOptions& options) {
  if (options.output_is_npy || options.packing ||
      options.order.value_or(ByteOrder::kLittle) != ByteOrder::kLittle) {
    FailUsage("--format, --packing and --byte-order are for arrays; safetensors has one layout");
  }
  if (options.to.format || DtypeFor(Framework::kSafetensors, options.to.type).ok()) return;
  std::vector<std::string> floats;
  for (const FrameworkDtype& dtype : AllDtypes(Framework::kSafetensors)) {
    if (IsFloat(dtype.encoding.type)) floats.emplace_back(Name(dtype.encoding.type));
  }
  FailUsage("safetensors has no type for ", options.to.name(), "; its floats are ",
            Alternatives(floats));
}

class Converter {
 public:
  Converter(const ConvertOptions& options, InputFile& input, Staging& staging, Report& report)
      : options_(options),
        checkpoint_(input, options.input),
        destination_(ChooseDestination(checkpoint_, options.output)),
        selection_(options),
        staging_(staging),
        report_(report) {}

  Outcome Run() {
    // A first pass writes nothing, so that a fault in the last shard is found at once.
    VisitPlans([](std::string_view) {},
               [&](std::size_t, InputFile&, const Plan& plan) { Tally(plan); });
    selection_.CheckPatterns(destination_.replaces_input);

    staging_.CreateFolder(destination_.folder);
    Progress progress(outcome_.bytes_read);
    const auto write_file = [&](std::size_t number, InputFile& input, const Plan& plan) {
      WriteFile(destination_.files[number], input, plan, progress);
    };
    if (checkpoint_.index()) {
      OutputFile index(destination_.index, checkpoint_.path(), staging_, Links::kReplace);
      BufferedWriter writer(index);
      VisitPlans(std::ref(writer), write_file);
      writer.Flush();
      index.Close();
    } else {
      VisitPlans([](std::string_view) {}, write_file);
    }
    outcome_.from = types_.empty() ? "nothing" : absl::StrJoin(types_, " and ");
    outcome_.to = options_.to.name();
    if (types_.empty()) Warn(Cat("no tensor was converted to ", outcome_.to));
    return outcome_;
  }

 private:
  template <typename Visit>
  void VisitPlans(const TextSink& write_index, Visit visit) {
    std::optional<IndexWriter> index;
    if (checkpoint_.index()) index.emplace(checkpoint_.path(), write_index);
    std::uint64_t total_size = 0;
    for (std::size_t i = 0; i < checkpoint_.files().size(); ++i) {
      InputFile input(checkpoint_.files()[i]);
      const Plan plan = PlanFile(checkpoint_, i, input, options_, selection_);
      visit(i, input, plan);
      if (!index) continue;
      total_size += plan.header.data_size;
      const std::string shard = std::filesystem::path(destination_.files[i]).filename();
      for (const Tensor& tensor : plan.header.tensors) {
        for (const Part& part : PartsOf(tensor)) index->Add(tensor.name + part.suffix, shard);
      }
    }
    if (index) index->Finish(*checkpoint_.index(), total_size);
  }

  void Tally(const Plan& plan) {
    outcome_.tensors += plan.header.tensors.size();
    outcome_.converted_tensors += plan.conversions;
    outcome_.bytes_read += plan.bytes_read;
    for (std::size_t i = 0; i < plan.conversions; ++i) {
      outcome_.values += plan.jobs[i].count;
      types_.emplace(plan.jobs[i].from.name());
    }
  }

  void WriteFile(const std::string& path, InputFile& input, const Plan& plan, Progress& progress) {
    // A shard's name comes from the index, so a link by that name must not lead the write away.
    OutputFile output(path, input.name(), staging_,
                      checkpoint_.index() ? Links::kReplace : Links::kFollow);
    if (output.is_stream()) FailUsage("a checkpoint is written to a file, not to ", output.name());
    output.Reserve(plan.header.data_offset + plan.header.data_size);
    BufferedWriter writer(output);
    WriteHeader(plan.header, std::ref(writer));
    writer.Flush();
    const std::vector<Loss> losses =
        RunJobs(plan.jobs, SettingsOf(options_, kMaxThreads), input, output, progress);
    output.Close();
    progress.Hide();
    report_.Add(absl::MakeConstSpan(plan.jobs).first(plan.conversions), losses);
  }

  const ConvertOptions& options_;
  const Checkpoint checkpoint_;
  const Destination destination_;
  Selection selection_;
  Staging& staging_;
  Report& report_;
  Outcome outcome_;
  std::set<std::string> types_;
};

}  // namespace

Outcome ConvertCheckpoint(const ConvertOptions& options, InputFile& input, Staging& staging,
                          Report& report) {
  CheckOptions(options);
  return Converter(options, input, staging, report).Run();
}

}  // namespace numcast::cli
