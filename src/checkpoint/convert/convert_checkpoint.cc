// Converts models, safetensors and GGUF checkpoints, and arrays that get a scheme.
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "checkpoint/containers/folder.h"
#include "checkpoint/convert/model_folder.h"
#include "checkpoint/convert/plan.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/models/gguf_parts.h"
#include "checkpoint/models/model_output.h"
#include "checkpoint/models/other_files.h"

namespace numcast::checkpoint {
namespace {

constexpr std::size_t kMaxThreads = 64;

absl::StatusOr<Container> OutputContainer(const Call& call, const Checkpoint& checkpoint) {
  const bool stays_gguf =
      checkpoint.container() == Container::kGguf && !HasExtension(call.output, ".safetensors");
  const Container container = stays_gguf ? Container::kGguf : Container::kSafetensors;
  const ConvertOptions& options = call.options;
  if (options.container.value_or(container) == container && !options.packing &&
      options.order.value_or(ByteOrder::kLittle) == ByteOrder::kLittle) {
    return container;
  }
  return BadRequest(Spell(option::kFormat), ", ", Spell(option::kPacking), " and ",
                    Spell(option::kByteOrder), " are for arrays; ",
                    stays_gguf ? "GGUF" : "safetensors", " has one layout");
}

// Starts the survey with the config beside the weights.
absl::Status FindModel(const Call& call, const Checkpoint& checkpoint, Survey& survey) {
  if (checkpoint.container() != Container::kSafetensors || checkpoint.path() == "-")
    return absl::OkStatus();
  const bool takes_model =
      call.input_was_folder && (call.is_in_pipeline || GivesFolder(call.system, call.output));
  const std::string folder = FolderOf(checkpoint.path());
  absl::StatusOr<std::optional<Config>> config = Config::Read(call.system, folder);
  // No loader opens an adapter that is quantized.
  if (config.ok() && !*config && takes_model && !HasScheme(call.options) &&
      IndexName(NameOf(checkpoint.path())).stem == "adapter_model")
    config = Config::Read(call.system, folder, kAdapterConfigName);
  if (!config.ok())
    return takes_model || call.options.include.empty() ? config.status() : absl::OkStatus();
  survey.config = *std::move(config);
  survey.is_model = takes_model && survey.config;
  return absl::OkStatus();
}

absl::StatusOr<ImportanceTable> OpenImportance(const Call& call, const Survey& survey) {
  std::optional<Family> family;
  if (HasImportance(call.options) && survey.config) {
    absl::StatusOr<Family> found = Family::Of(*survey.config, call.options.like);
    if (found.ok()) family = *std::move(found);
  }
  return ImportanceTable::Open(call.system, call.options, std::move(family));
}

absl::Status KeepApartFromImportance(const Call& call, const Destination& destination) {
  if (!call.options.importance_file) return absl::OkStatus();
  const FileStatus importance = call.system.Find(*call.options.importance_file);
  for (const std::string& file : destination.files) {
    if (!file.empty() && importance.IsSameFile(call.system.Find(file)))
      return BadRequest(file, " holds the importance; choose another name for the output");
  }
  return absl::OkStatus();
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
  Converter(Call& call, const Checkpoint& checkpoint, const Destination& destination,
            Selection& selection, ModelFolder* model)
      : call_(call),
        checkpoint_(checkpoint),
        destination_(destination),
        selection_(selection),
        model_(model) {}

  // Writes nothing, so that a fault in the last shard is found at once.
  absl::Status Prepare(const Neighbours& neighbours) {
    call_.notes.insert(call_.notes.end(), checkpoint_.notes().begin(), checkpoint_.notes().end());
    SharedNames names(checkpoint_);
    std::unordered_map<std::uint64_t, std::size_t> first_files;  // By group.
    std::uint64_t gguf_tensors = 0;
    const auto check = [&](std::size_t number, Plan& plan) {
      call_.notes.insert(call_.notes.end(), plan.file.notes.begin(), plan.file.notes.end());
      gguf_tensors += plan.file.gguf.tensors.size();
      for (const Plan::Origin& origin : plan.origins) {
        bytes_to_read_ += origin.bytes;
        if (origin.group != 0 &&
            first_files.emplace(origin.group, number).first->second != number) {
          late_members_[number].insert(origin.group);
        }
      }
      for (const Tensor& tensor : plan.file.tensors) {
        has_numcast_layout_ |= tensor.layout == &NumcastLayout();
      }
      if (!checkpoint_.files()[number].is_apart) {
        if (checkpoint_.index()) NUMCAST_RETURN_IF_ERROR(names.Add(plan, number));
        if (model_ != nullptr) model_->See(plan.file.tensors);
      }
      return neighbours.CheckFile(destination_.files[number], plan.file.header);
    };
    NUMCAST_RETURN_IF_ERROR(VisitPlans([](std::string_view) {}, check));
    if (GgufRecipe* recipe = selection_.recipe()) recipe->set_tensor_count(gguf_tensors);
    selection_.NoteExceptions(call_.notes);
    NUMCAST_RETURN_IF_ERROR(selection_.weighting().Conclude(call_.notes));
    return call_.is_in_pipeline ? absl::OkStatus() : selection_.CheckPatterns();
  }

  absl::Status Pass(Outputs& outputs, JobSettings settings, Tally& tally) {
    tally.report().from_container = checkpoint_.container();
    tally.report().to_container = selection_.targets().container;
    if (model_ != nullptr) tally.report().loaders = model_->loaders();
    GroupStatistics groups;
    settings.groups = &groups;
    NUMCAST_RETURN_IF_ERROR(SurveyLateMembers(settings));
    NUMCAST_RETURN_IF_ERROR(WriteWeights(outputs, settings, tally));
    return model_ != nullptr && tally.Judge().ok() ? model_->Write(outputs, settings.progress)
                                                   : absl::OkStatus();
  }

  bool has_numcast_layout() const { return has_numcast_layout_; }  // After Prepare.
  std::uint64_t bytes_to_read() const { return bytes_to_read_; }
  void CloseInputs() { plan_.reset(); }

 private:
  // A shared scale is needed with a group's first shard.
  absl::Status SurveyLateMembers(const JobSettings& settings) {
    for (const auto& [number, groups] : late_members_) {
      plan_.reset();
      NUMCAST_ASSIGN_OR_RETURN(Plan plan, PlanFile(checkpoint_, number, selection_));
      std::vector<Job> jobs;
      for (Job& job : JobsOf(plan)) {
        if (groups.count(job.group) != 0) jobs.push_back(std::move(job));
      }
      NUMCAST_ASSIGN_OR_RETURN(Inputs inputs, InputsOf(plan, checkpoint_));
      NUMCAST_RETURN_IF_ERROR(SurveyGroups(jobs, settings, kMaxThreads, inputs));
    }
    return absl::OkStatus();
  }

  absl::Status WriteWeights(Outputs& outputs, const JobSettings& settings, Tally& tally) {
    const auto write_file = [&](std::size_t number, Plan& plan) {
      FileStatus source = plan.file.input->status();
      if (checkpoint_.files().size() == 1) {
        for (const std::string& part : checkpoint_.gguf_parts()) {
          const FileStatus own = BehindLink(call_.system, part, call_.system.Find(part));
          source.access.mode &= own.access.ModeFor(source.access.group);
        }
      }
      NUMCAST_ASSIGN_OR_RETURN(OutputFile* const output,
                               outputs.Open(destination_.files[number], {source}));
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

  absl::Status VisitPlans(const TextSink& write_index,
                          const std::function<absl::Status(std::size_t, Plan&)>& visit) {
    std::optional<IndexWriter> index;
    if (checkpoint_.index()) index.emplace(checkpoint_.path(), write_index);
    std::uint64_t total_size = 0;
    for (std::size_t i = 0; i < checkpoint_.files().size(); ++i) {
      NUMCAST_RETURN_IF_ERROR(call_.progress.Advance(0));
      if (!plan_ || checkpoint_.files().size() > 1) {
        plan_.reset();
        NUMCAST_ASSIGN_OR_RETURN(plan_, PlanFile(checkpoint_, i, selection_));
      }
      NUMCAST_RETURN_IF_ERROR(visit(i, *plan_));
      if (!index || checkpoint_.files()[i].is_apart) continue;
      total_size += plan_->file.header.data_size;
      const std::string shard = NameOf(destination_.files[i]);
      for (const Entry& entry : plan_->file.header.entries) index->Add(entry.name, shard);
    }
    return index ? index->Finish(*checkpoint_.index(), total_size) : absl::OkStatus();
  }

  absl::Status WriteFile(Plan& plan, OutputFile& output, const JobSettings& settings,
                         Tally& tally) const {
    NUMCAST_RETURN_IF_ERROR(WriteFrame(plan, selection_.targets().container, output));
    NUMCAST_ASSIGN_OR_RETURN(Inputs inputs, InputsOf(plan, checkpoint_));
    NUMCAST_ASSIGN_OR_RETURN(const std::vector<Loss> losses,
                             RunJobs(JobsOf(plan), settings, kMaxThreads, inputs, output));
    auto loss = losses.begin();
    for (std::size_t i = 0; i < plan.origins.size(); ++i) {
      const Plan::Origin& origin = plan.origins[i];
      const Tensor& tensor = plan.file.tensors[i];
      tally.report().has_numcast_layout |= tensor.layout == &NumcastLayout();
      tally.Add({{tensor.name, tensor.shape, origin.storage.format(), tensor.count, origin.bytes},
                 tensor.storage.format(),
                 SizeOf(tensor),
                 origin.left_alone,
                 origin.left_alone ? Loss() : *loss++},
                !IsWeightedAndCoarse(origin.importance, tensor.storage));
    }
    return absl::OkStatus();
  }

  Call& call_;
  const Checkpoint& checkpoint_;
  const Destination& destination_;
  Selection& selection_;
  ModelFolder* model_;  // Null unless a whole model is written.
  // By file: the groups that began in an earlier one.
  std::map<std::size_t, std::set<std::uint64_t>> late_members_;
  std::optional<Plan> plan_;  // Of the last file visited.
  std::uint64_t bytes_to_read_ = 0;
  bool has_numcast_layout_ = false;
};

}  // namespace

bool GivesFolder(const FileSystem& system, const std::string& output) {
  const FileStatus there = system.Find(output);
  return output != "-" &&
         (there.exists() ? there.kind == FileStatus::kFolder : FormatExtension(output) == nullptr);
}

absl::StatusOr<Report> WithPrepared(
    Call& call, InputFile& input,
    const std::function<absl::StatusOr<Report>(const Prepared&)>& use) {
  const bool takes_folder = call.input_was_folder && !HasExtension(call.output, ".json");
  NUMCAST_ASSIGN_OR_RETURN(
      const Checkpoint checkpoint,
      Checkpoint::Open(call.system, input, call.input, takes_folder, call.options.gguf.keep_split));
  NUMCAST_ASSIGN_OR_RETURN(const Container container, OutputContainer(call, checkpoint));
  Survey survey;
  NUMCAST_RETURN_IF_ERROR(FindModel(call, checkpoint, survey));
  NUMCAST_ASSIGN_OR_RETURN(
      const Targets targets,
      Targets::Choose(call.options, container, survey.is_model ? &*survey.config : nullptr));

  Destination destination = {"", std::vector<std::string>(checkpoint.files().size())};
  Neighbours neighbours;
  if (!call.output.empty()) {
    NUMCAST_ASSIGN_OR_RETURN(
        destination, ChooseDestination(call.system, checkpoint,
                                       survey.is_model ? Join(call.output, "") : call.output));
    NUMCAST_RETURN_IF_ERROR(call.options.gguf.keep_split
                                ? NameGgufParts(call.system, checkpoint, destination)
                                : KeepApartFromGgufParts(call.system, checkpoint, destination));
    NUMCAST_ASSIGN_OR_RETURN(neighbours, Neighbours::Check(call.system, destination));
  }
  // A config beside numcast's layout would make a loader make up the weights.
  survey.is_model &= call.options.layout != OutputLayout::kNumcast;
  NUMCAST_RETURN_IF_ERROR(survey.Take(call.system, checkpoint, call.options));
  NUMCAST_ASSIGN_OR_RETURN(const ImportanceTable importance, OpenImportance(call, survey));
  NUMCAST_RETURN_IF_ERROR(KeepApartFromImportance(call, destination));
  std::optional<GgufRecipe> recipe;
  if (container == Container::kGguf) {
    NUMCAST_ASSIGN_OR_RETURN(GgufRecipe made,
                             GgufRecipe::Make(call, checkpoint, targets, importance));
    recipe.emplace(std::move(made));
  }
  Selection selection(call.options, targets, survey, importance, recipe ? &*recipe : nullptr);
  if (call.earlier != nullptr) selection.Continue(*call.earlier);
  NUMCAST_RETURN_IF_ERROR(selection.Preview(checkpoint));
  std::optional<ModelFolder> model;
  if (survey.is_model) model.emplace(call, checkpoint, selection);
  Converter converter(call, checkpoint, destination, selection, model ? &*model : nullptr);
  NUMCAST_RETURN_IF_ERROR(converter.Prepare(neighbours));
  absl::Status refusal = call.is_in_pipeline ? selection.CheckOtherTools(checkpoint.path())
                                             : selection.CheckResult(checkpoint.path());
  if (refusal.ok() && model) refusal = model->Check();
  if (refusal.ok() && !call.output.empty()) {
    if (model) {
      NUMCAST_RETURN_IF_ERROR(model->Prepare(destination));
    } else if (container == Container::kSafetensors) {
      const BareWeights weights = {survey.config, converter.has_numcast_layout(),
                                   survey.other_tools.ClaimsAny(), selection.undoes_quantization()};
      NUMCAST_RETURN_IF_ERROR(CheckConfigBeside(call.system, checkpoint, destination, weights));
    }
  }

  Conversion conversion;
  conversion.pass = [&](Outputs& outputs, const JobSettings& settings, Tally& tally) {
    return converter.Pass(outputs, settings, tally);
  };
  conversion.close_inputs = [&] { converter.CloseInputs(); };
  conversion.needs_file = "a checkpoint is written to a file, not to a pipe or standard output";
  conversion.refusal = std::move(refusal);
  return use({destination, selection, converter.bytes_to_read(), std::move(conversion)});
}

absl::StatusOr<Report> ConvertCheckpoint(Call& call, InputFile& input) {
  return WithPrepared(call, input, [&](const Prepared& prepared) {
    Conversion conversion = prepared.conversion;
    conversion.pass = [&](Outputs& outputs, const JobSettings& settings, Tally& tally) {
      settings.progress.Start(prepared.bytes_to_read);
      return prepared.conversion.pass(outputs, settings, tally);
    };
    return Run(call, input, prepared.destination, conversion);
  });
}

}  // namespace numcast::checkpoint
