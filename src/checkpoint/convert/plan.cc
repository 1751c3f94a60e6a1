#include "checkpoint/convert/plan.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "absl/strings/match.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/convert/grid.h"
#include "checkpoint/convert/unstack.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/gguf.h"
#include "checkpoint/layouts/gguf_records.h"

namespace numcast::checkpoint {
namespace {

Job JobOf(const Plan::Origin& origin, const Tensor& tensor) {
  const Storage &from = origin.storage, &to = tensor.storage;
  // Each tensor gets random bits of its own, whichever file it is in.
  Job job = {from,
             to,
             tensor.count,
             tensor.name,
             0,
             0,
             HashOf(tensor.name),
             origin.group,
             origin.importance};
  const bool has_factors = from.factors == Storage::kFactorForEachMatrix;
  const bool has_rows = to.coding || has_factors || from.is_transposed ||
                        (from.coding && !from.coding->scheme.tile.crosses_rows);
  if (!has_rows || tensor.count == 0) return job;
  const auto has_tall_tiles = [](const Storage& side) {
    return side.coding && side.coding->scheme.tile.rows != 1;
  };
  const bool has_weights_for_each =
      job.importance.count > static_cast<std::uint64_t>(tensor.shape.back());
  const bool has_matrices =
      tensor.shape.size() > 2 && (has_factors || has_weights_for_each || from.is_transposed ||
                                  has_tall_tiles(from) || has_tall_tiles(to));
  job.row_length = static_cast<std::uint64_t>(tensor.shape.back());
  job.height = has_matrices ? static_cast<std::uint64_t>(tensor.shape[tensor.shape.size() - 2])
                            : job.count / job.row_length;
  return job;
}

absl::Status CheckShape(const Job& job, const Tensor& to, const std::string& file) {
  const auto refuse = [&](const auto&... why) {
    return Refusal(file, ": tensor ", Quote(to.name), " of shape ", to.shape, " has ", why...,
                   "; leave it out with ", Spell(option::kExclude));
  };
  // PyTorch holds fp4 in pairs along the last axis, and loads no file that has another.
  if (!to.storage.coding && BitWidth(to.storage.encoding.type) == 4 &&
      (to.shape.empty() || to.shape.back() % 2 != 0)) {
    return refuse("an odd last dimension, and loaders take ", to.storage.encoding.type,
                  " in pairs");
  }
  const bool crosses_matrices = job.from.coding && job.from.coding->scheme.tile.crosses_rows &&
                                job.row_length != 0 && job.height * job.row_length != job.count;
  if (!Grid(job).fits() || crosses_matrices) {
    return refuse("tiles that are over the limit of ", Grid::kMaxChunkValues,
                  " values, or do not line up");
  }
  // A plain tensor has no padding.
  const std::uint64_t row_length = job.row_length, run = row_length != 0 ? row_length : to.count;
  for (const Storage& side : {job.from, job.to}) {
    if (side.coding || PaddedCount(side.encoding, run) == run) continue;
    return refuse(row_length != 0 ? "rows of " : "", Counted(run, "value"),
                  ", which do not fill whole bytes of ", side.encoding.type);
  }
  return absl::OkStatus();
}

// Hashes of the file's own data, from the SAI Model Spec and from kohya's scripts.
void DropStaleHashes(Metadata& metadata) {
  const auto is_hash = [](const auto& pair) {
    return absl::StartsWith(pair.first, "modelspec.hash_") || pair.first == "sshs_model_hash" ||
           pair.first == "sshs_legacy_hash";
  };
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_hash), metadata.end());
}

// Adds tensors to a plan, as they are to be written.
class Planner {
 public:
  Planner(Selection& selection, Plan& plan)
      : selection_(selection), targets_(selection.targets()), plan_(plan) {}

  absl::Status Add(Tensor tensor, const Decision& decision) {
    const LoaderRules* rules = selection_.rules();
    const bool is_kept = decision.left_alone == Reason::kAlreadyInFormat;
    if (rules == nullptr || !decision.to.scheme || (decision.left_alone && !is_kept))
      return AddOne(std::move(tensor), decision);
    if (const std::optional<Unstacking> unstacking = rules->UnstackingOf(tensor)) {
      has_new_names_ = true;
      NUMCAST_ASSIGN_OR_RETURN(std::deque<Tensor> weights,
                               Unstack(tensor, *unstacking, plan_.origins.size(), file()));
      for (Tensor& weight : weights) NUMCAST_RETURN_IF_ERROR(AddOne(std::move(weight), decision));
      return absl::OkStatus();
    }
    if (targets_.loader->HoldsOnlyStacks()) {
      std::swap(tensor.shape[1], tensor.shape[2]);
      tensor.storage.is_transposed = !tensor.storage.is_transposed;
    }
    return AddOne(std::move(tensor), decision);
  }

  absl::Status CheckNames() const {
    if (!has_new_names_) return absl::OkStatus();
    std::unordered_set<std::string_view> names;
    for (const Tensor& tensor : plan_.file.tensors) {
      if (!names.insert(tensor.name).second)
        return BadInput(file(), " has ", Quote(tensor.name), " twice: also in a stack of experts");
    }
    return absl::OkStatus();
  }

 private:
  const std::string& file() const { return plan_.file.input->name(); }

  absl::Status AddOne(Tensor stored, const Decision& decision) {
    Tensor& tensor = plan_.file.tensors.emplace_back(std::move(stored));
    Plan::Origin& origin = plan_.origins.emplace_back(
        Plan::Origin{tensor.storage, SizeOf(tensor), decision.left_alone});
    NUMCAST_ASSIGN_OR_RETURN(
        origin.importance,
        selection_.weighting().For(tensor, origin.left_alone ? nullptr : &decision.to));
    if (origin.left_alone) {
      // ggml's blocks are the same bytes in numcast's layout, and so are the parts of another
      // tool's tensor that a loader's layout keeps.
      if (tensor.layout == &GgufLayout() || (targets_.loader != nullptr && tensor.storage.coding))
        MakeQuantized(tensor, *targets_.layout, tensor.storage.coding);
      return absl::OkStatus();
    }
    if (const Scheme* scheme = decision.to.scheme.get()) {
      MakeQuantized(tensor, *targets_.layout,
                    codings_.Share(targets_.layout->CodingOf(*scheme, selection_.survey().dense)));
      if (targets_.family && scheme->has_tensor_scale)
        origin.group = targets_.family->ScaleGroupOf(LayerOf(tensor.name).value_or(""));
      if (const GgufRecipe* recipe = selection_.recipe();
          recipe != nullptr && recipe->GetsScale(tensor.name, decision.to))
        tensor.storage.factors = Storage::kOneFactor;
    } else {
      MakePlain(tensor, decision.to.type);
    }
    return CheckShape(JobOf(origin, tensor), tensor, file());
  }

  Selection& selection_;
  const Targets& targets_;
  Plan& plan_;
  Codings codings_;
  bool has_new_names_ = false;
};

// A tensor that is kept has no job of its own to write its shape.
absl::Status WriteKeptShapes(const Plan& plan, BufferedWriter& writer) {
  for (std::size_t i = 0; i < plan.origins.size(); ++i) {
    const Tensor& tensor = plan.file.tensors[i];
    if (!plan.origins[i].left_alone || !tensor.storage.Has(kShape)) continue;
    const std::array<std::int64_t, 2> shape = {tensor.shape[0], tensor.shape[1]};
    std::array<std::byte, sizeof shape> bytes;
    NUMCAST_RETURN_IF_ERROR(
        Cast(absl::MakeConstSpan(shape), MutableArrayView({PrimitiveType::kS64, ByteOrder::kLittle},
                                                          absl::MakeSpan(bytes), shape.size())));
    writer.Write(tensor.storage.At(kShape).offset, bytes);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> PlanFile(const Checkpoint& checkpoint, std::size_t number,
                              Selection& selection) {
  const Targets& targets = selection.targets();
  const Survey& survey = selection.survey();
  Plan plan;
  NUMCAST_ASSIGN_OR_RETURN(plan.file, checkpoint.ReadWholeFile(number));
  if (selection.undoes_quantization())
    survey.foreign->Join(plan.file.tensors, plan.file.header.metadata);
  const std::string& name = plan.file.input->name();
  std::deque<Tensor>& tensors = plan.file.tensors;
  if (checkpoint.container() == Container::kGguf && targets.container != Container::kGguf)
    NUMCAST_RETURN_IF_ERROR(ApplyGgufRecords(plan.file.gguf, tensors, name));
  const GgufRecipe* recipe = selection.recipe();
  if (recipe != nullptr) recipe->pruning().Apply(tensors);
  plan.origins.reserve(tensors.size());
  Planner planner(selection, plan);
  for (std::deque<Tensor> stored = std::exchange(tensors, {}); !stored.empty();
       stored.pop_front()) {
    NUMCAST_ASSIGN_OR_RETURN(const Decision decision,
                             selection.Judge(stored.front(), checkpoint.files()[number].is_apart));
    NUMCAST_RETURN_IF_ERROR(planner.Add(std::move(stored.front()), decision));
  }
  NUMCAST_RETURN_IF_ERROR(planner.CheckNames());
  if (recipe != nullptr) {
    NUMCAST_RETURN_IF_ERROR(LayOut(tensors, recipe->KeysOf(number), plan.file.gguf, name));
    return plan;
  }
  DropStaleHashes(plan.file.header.metadata);
  NUMCAST_RETURN_IF_ERROR(SplitIntoParts(tensors, plan.file.header, name));
  NUMCAST_RETURN_IF_ERROR(LayOut(plan.file.header, name));
  CopyOffsets(plan.file.header, tensors);
  return plan;
}

absl::Status WriteFrame(Plan& plan, Container container, OutputFile& output) {
  BufferedWriter writer(output);
  if (container == Container::kSafetensors) {
    const Header& header = plan.file.header;
    NUMCAST_RETURN_IF_ERROR(output.Reserve(header.data_offset + header.data_size));
    NUMCAST_RETURN_IF_ERROR(WriteHeader(header, std::ref(writer)));
    NUMCAST_RETURN_IF_ERROR(WriteKeptShapes(plan, writer));
    return writer.Flush();
  }
  const GgufHeader& header = plan.file.gguf;
  NUMCAST_RETURN_IF_ERROR(output.Reserve(header.file_size));
  NUMCAST_ASSIGN_OR_RETURN(const Source original, SourceOf(*plan.file.input));
  NUMCAST_RETURN_IF_ERROR(WriteGguf(header, original, std::ref(writer)));
  const std::vector<std::byte> zeros(static_cast<std::size_t>(header.alignment));
  for (const GgufTensor& tensor : header.tensors) {
    const std::uint64_t end = tensor.offset + tensor.size();
    writer.Write(end, {zeros.data(), static_cast<std::size_t>((0 - end) % header.alignment)});
  }
  return writer.Flush();
}

std::vector<Job> JobsOf(const Plan& plan) {
  const std::deque<Tensor>& tensors = plan.file.tensors;
  std::vector<Job> jobs;
  jobs.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!plan.origins[i].left_alone) jobs.push_back(JobOf(plan.origins[i], tensors[i]));
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!plan.origins[i].left_alone) continue;
    for (const Part& part : PartsOf(tensors[i])) {
      if (part.role == kShape) continue;
      const auto bytes_of = [&](const Storage& storage) {
        const Place place = storage.At(part.role);
        Storage bytes = Storage::Plain(PrimitiveType::kU8);
        bytes.Set({kElements, place.file, place.offset});
        return bytes;
      };
      jobs.push_back({bytes_of(plan.origins[i].storage), bytes_of(tensors[i].storage), part.size(),
                      tensors[i].name});
    }
  }
  return jobs;
}

absl::StatusOr<Inputs> InputsOf(Plan& plan, const Checkpoint& checkpoint) {
  Inputs inputs(*plan.file.input);
  for (const Plan::Origin& origin : plan.origins) {
    for (const Place& place : origin.storage.places) {
      if (inputs.Has(place.file)) continue;
      NUMCAST_ASSIGN_OR_RETURN(InputFile file, checkpoint.OpenFile(place.file - 1U));
      inputs.Add(place.file, std::move(file));
    }
  }
  return inputs;
}

}  // namespace numcast::checkpoint
