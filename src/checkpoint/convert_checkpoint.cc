// Converts safetensors checkpoints.
#include <optional>
#include <unordered_map>
#include <utility>

#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/plan.h"
#include "checkpoint/run.h"
#include "numcast/framework_dtype.h"

namespace numcast::checkpoint {
namespace {

constexpr std::size_t kMaxThreads = 64;

absl::Status CheckOptions(const ConvertOptions& options) {
  if (options.container.value_or(Container::kSafetensors) != Container::kSafetensors ||
      options.packing || options.order.value_or(ByteOrder::kLittle) != ByteOrder::kLittle) {
    return BadRequest(
        "--format, --packing and --byte-order are for arrays; safetensors has one layout");
  }
  if (options.to.blocks || DtypeFor(Framework::kSafetensors, options.to.type).ok()) {
    return absl::OkStatus();
  }
  std::vector<std::string> floats;
  for (const FrameworkDtype& dtype : AllDtypes(Framework::kSafetensors)) {
    if (IsFloat(dtype.encoding.type)) floats.emplace_back(Name(dtype.encoding.type));
  }
  return BadRequest("safetensors has no type for ", options.to.name(), "; its floats are ",
                    Listed(floats, "or"));
}

// Finds a name that two shards would have, as a tensor's or as a part's. It keeps only hashes:
// among a million names, two are equal by chance in one checkpoint of 30 million.
class SharedNames {
 public:
  explicit SharedNames(const Checkpoint& checkpoint) : checkpoint_(checkpoint) {}

  absl::Status Add(const Plan& plan, std::size_t number) {
    const auto add = [&](const std::string& name) {
      const std::size_t other = files_.emplace(HashOf(name), number).first->second;
      if (other == number) return absl::OkStatus();
      return Refusal(checkpoint_.files()[number].path, ": the name ", Quote(name),
                     " collides with its duplicate in ", checkpoint_.files()[other].path);
    };
    for (const Tensor& tensor : plan.file.tensors) NUMCAST_RETURN_IF_ERROR(add(tensor.name));
    for (const Entry& entry : plan.file.header.entries) NUMCAST_RETURN_IF_ERROR(add(entry.name));
    return absl::OkStatus();
  }

 private:
  const Checkpoint& checkpoint_;
  std::unordered_map<std::uint64_t, std::size_t> files_;
};

class Converter {
 public:
  Converter(Call& call, const Checkpoint& checkpoint, const Destination& destination)
      : call_(call), checkpoint_(checkpoint), destination_(destination), selection_(call.options) {}

  // Writes nothing, so that a fault in the last shard is found at once.
  absl::Status Prepare(const Neighbours& neighbours) {
    NUMCAST_RETURN_IF_ERROR(selection_.Survey(call_.system, checkpoint_));
    call_.notes.insert(call_.notes.end(), checkpoint_.notes().begin(), checkpoint_.notes().end());
    SharedNames names(checkpoint_);
    const auto check = [&](std::size_t number, Plan& plan) {
      call_.notes.insert(call_.notes.end(), plan.file.notes.begin(), plan.file.notes.end());
      for (const Plan::Origin& origin : plan.origins) bytes_to_read_ += origin.bytes;
      if (checkpoint_.index() && !checkpoint_.files()[number].is_apart) {
        NUMCAST_RETURN_IF_ERROR(names.Add(plan, number));
      }
      return neighbours.CheckFile(destination_.files[number], plan.file.header);
    };
    NUMCAST_RETURN_IF_ERROR(VisitPlans([](std::string_view) {}, check));
    return selection_.CheckPatterns(destination_.replaces_input, call_.notes);
  }

  absl::Status CheckSelection() const { return selection_.CheckResult(checkpoint_.path()); }

  absl::Status Pass(Outputs& outputs, const JobSettings& settings, Tally& tally) {
    tally.report().from_container = tally.report().to_container = Container::kSafetensors;
    settings.progress.Start(bytes_to_read_);
    const auto write_file = [&](std::size_t number, Plan& plan) {
      NUMCAST_ASSIGN_OR_RETURN(OutputFile* const output, outputs.Open(destination_.files[number]));
      if (!tally.Judge().ok()) output->Mute();
      NUMCAST_RETURN_IF_ERROR(WriteFile(plan, *output, settings, tally));
      return outputs.Finish(*output);
    };
    if (!checkpoint_.index()) return VisitPlans([](std::string_view) {}, write_file);
    NUMCAST_ASSIGN_OR_RETURN(OutputFile* const index, outputs.Open(destination_.index));
    BufferedWriter writer(*index);
    NUMCAST_RETURN_IF_ERROR(VisitPlans(std::ref(writer), write_file));
    NUMCAST_RETURN_IF_ERROR(writer.Flush());
    return outputs.Finish(*index);
  }

 private:
  absl::Status VisitPlans(const TextSink& write_index,
                          const std::function<absl::Status(std::size_t, Plan&)>& visit) {
    std::optional<IndexWriter> index;
    if (checkpoint_.index()) index.emplace(checkpoint_.path(), write_index);
    std::uint64_t total_size = 0;
    for (std::size_t i = 0; i < checkpoint_.files().size(); ++i) {
      NUMCAST_RETURN_IF_ERROR(call_.progress.Advance(0));
      if (!plan_ || checkpoint_.files().size() > 1) {
        plan_.reset();
        NUMCAST_ASSIGN_OR_RETURN(plan_, PlanFile(checkpoint_, i, call_.options, selection_));
      }
      NUMCAST_RETURN_IF_ERROR(visit(i, *plan_));
      if (!index || checkpoint_.files()[i].is_apart) continue;
      total_size += plan_->file.header.data_size;
      const std::string shard = NameOf(destination_.files[i]);
      for (const Entry& entry : plan_->file.header.entries) index->Add(entry.name, shard);
    }
    return index ? index->Finish(*checkpoint_.index(), total_size) : absl::OkStatus();
  }

  static absl::Status WriteFile(Plan& plan, OutputFile& output, const JobSettings& settings,
                                Tally& tally) {
    const Header& header = plan.file.header;
    NUMCAST_RETURN_IF_ERROR(output.Reserve(header.data_offset + header.data_size));
    BufferedWriter writer(output);
    NUMCAST_RETURN_IF_ERROR(WriteHeader(header, std::ref(writer)));
    NUMCAST_RETURN_IF_ERROR(writer.Flush());
    NUMCAST_ASSIGN_OR_RETURN(
        const std::vector<Loss> losses,
        RunJobs(JobsOf(plan), settings, kMaxThreads, *plan.file.input, output));
    auto loss = losses.begin();
    for (std::size_t i = 0; i < plan.origins.size(); ++i) {
      const Plan::Origin& origin = plan.origins[i];
      const Tensor& tensor = plan.file.tensors[i];
      tally.Add({{tensor.name, tensor.shape, origin.storage.format(), tensor.count, origin.bytes},
                 tensor.storage.format(),
                 SizeOf(tensor),
                 origin.left_alone,
                 origin.left_alone ? Loss() : *loss++});
    }
    return absl::OkStatus();
  }

  Call& call_;
  const Checkpoint& checkpoint_;
  const Destination& destination_;
  Selection selection_;
  std::optional<Plan> plan_;  // Of the last file visited.
  std::uint64_t bytes_to_read_ = 0;
};

}  // namespace

absl::StatusOr<Report> ConvertCheckpoint(Call& call, InputFile& input) {
  NUMCAST_RETURN_IF_ERROR(CheckOptions(call.options));
  const bool takes_folder = call.input_was_folder && !HasExtension(call.output, ".json");
  NUMCAST_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                           Checkpoint::Open(call.system, input, call.input, takes_folder));
  Destination destination = {"", std::vector<std::string>(checkpoint.files().size())};
  Neighbours neighbours;
  if (!call.output.empty()) {
    NUMCAST_ASSIGN_OR_RETURN(destination, ChooseDestination(call.system, checkpoint, call.output));
    NUMCAST_ASSIGN_OR_RETURN(neighbours, Neighbours::Check(call.system, destination));
  }
  Converter converter(call, checkpoint, destination);
  NUMCAST_RETURN_IF_ERROR(converter.Prepare(neighbours));

  Conversion conversion;
  conversion.pass = [&](Outputs& outputs, const JobSettings& settings, Tally& tally) {
    return converter.Pass(outputs, settings, tally);
  };
  conversion.needs_file = "a checkpoint is written to a file, not to a pipe or standard output";
  conversion.refusal = converter.CheckSelection();
  return Run(call, input, destination, conversion);
}

}  // namespace numcast::checkpoint
