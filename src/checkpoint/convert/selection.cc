#include "checkpoint/convert/selection.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "checkpoint/layouts/gguf.h"
#include "checkpoint/layouts/gguf_records.h"
#include "checkpoint/models/ggml_mixes.h"
#include "checkpoint/models/layer_names.h"

namespace numcast::checkpoint {
namespace {

// A layer's name is split into words, each of which takes memory.
constexpr std::size_t kMaxNameBytes = 1 << 20;

// A user who asks for a scheme would not expect these.
constexpr Reason kNotedReasons[] = {
    Reason::kNotLinear,      Reason::kConv1D,  Reason::kUndivided,     Reason::kKeptByLoader,
    Reason::kFusedWithDense, Reason::kStacked, Reason::kNeededUnpacked};

std::uint64_t RowLength(const Tensor& tensor) {
  return static_cast<std::uint64_t>(tensor.shape.back());
}

double BytesPerValue(const Format& format) {
  const GgufType& type = *GgufTypeOf(format);
  return static_cast<double>(type.block_bytes) / static_cast<double>(type.block_values);
}

// Its bytes, in any order.
absl::StatusOr<std::uint32_t> ReadTensorScale(const Checkpoint& checkpoint, std::size_t number,
                                              const Tensor& tensor) {
  const Place place = tensor.storage.At(kTensorScale);
  NUMCAST_ASSIGN_OR_RETURN(InputFile file,
                           checkpoint.OpenFile(place.file == 0 ? number : place.file - 1U));
  std::uint32_t bits = 0;
  NUMCAST_RETURN_IF_ERROR(
      file.Read(place.offset, {reinterpret_cast<std::byte*>(&bits), sizeof bits}));
  return bits;
}

}  // namespace

std::string_view Name(Reason reason) {
  switch (reason) {
    case Reason::kNotChosen:
      return "left out by a pattern";
    case Reason::kNotFloat:
      return "not of a float type";
    case Reason::kAlreadyInFormat:
      return "already in that format";
    case Reason::kLowRank:
      return "of rank below 2";
    case Reason::kEmpty:
      return "without values";
    case Reason::kShortRows:
      return "with rows shorter than a block";
    case Reason::kEmbeddingHeadOrRouter:
      return "of an embedding, head or router";
    case Reason::kKeptWide:
      return "kept wide in a narrow model";
    case Reason::kOtherQuantization:
      return "quantized by another tool";
    case Reason::kNotLinear:
      return "not known as a Linear layer's weight";
    case Reason::kConv1D:
      return "of a Conv1D layer";
    case Reason::kUndivided:
      return "of a size that the blocks do not divide";
    case Reason::kKeptByGgml:
      return "that llama.cpp needs as they are";
    case Reason::kWouldGrow:
      return "that would grow";
    case Reason::kKeptByLoader:
      return "that a loader needs dense";
    case Reason::kFusedWithDense:
      return "that a loader fuses with a dense one";
    case Reason::kStacked:
      return "of stacked experts that a loader needs dense";
    case Reason::kNeededUnpacked:
      return "that transformers loads in this model only as floats, such as fp8-row";
  }
  return "invalid";
}

Selection::Selection(const ConvertOptions& options, const Targets& targets, const Survey& survey,
                     const ImportanceTable& importance, GgufRecipe* recipe)
    : targets_(targets),
      survey_(survey),
      recipe_(recipe),
      weighting_(importance, targets, recipe),
      patterns_(options),
      has_includes_(!options.include.empty()),
      has_unscaled_(!options.unscaled.empty()) {
  if (targets.loader != nullptr) rules_.emplace(targets, survey.dense);
  if (!survey.foreign.ok()) return;
  undoes_quantization_ = survey.foreign->is_only_cache();
  for (const auto& [stored, tensor] : survey.foreign->tensors()) {
    undoes_quantization_ =
        undoes_quantization_ || patterns_.TargetOf(tensor.name) || patterns_.TargetOf(stored);
  }
}

absl::Status Selection::Preview(const Checkpoint& checkpoint) {
  if (!rules_) return absl::OkStatus();
  for (std::size_t number = 0; number < checkpoint.files().size(); ++number) {
    if (checkpoint.files()[number].is_apart) continue;
    NUMCAST_ASSIGN_OR_RETURN(Contents file, checkpoint.ReadWholeFile(number));
    if (undoes_quantization_) survey_.foreign->Join(file.tensors, file.header.metadata);
    for (const Tensor& tensor : file.tensors) {
      if (tensor.name.size() > kMaxNameBytes) {
        return BadInput(file.input->name(), ": the name ", Quote(tensor.name),
                        " is over the limit of ", kMaxNameBytes, " bytes for a quantized model");
      }
      const std::optional<std::size_t> target = patterns_.TargetOf(tensor.name);
      if (!target || !targets_.formats[*target].scheme) continue;
      const Format& to = targets_.formats[*target];
      std::optional<std::uint32_t> tensor_scale;
      if (to.scheme->has_tensor_scale && rules_->HasCoding(tensor, *to.scheme)) {
        NUMCAST_ASSIGN_OR_RETURN(tensor_scale, ReadTensorScale(checkpoint, number, tensor));
      }
      const std::optional<Reason> reason = FindReason(tensor, to, false);
      rules_->See(tensor, to, reason && reason != Reason::kAlreadyInFormat, tensor_scale);
    }
  }
  rules_->Settle();
  return absl::OkStatus();
}

bool Selection::IsClaimed(const Tensor& tensor) const {
  if (tensor.storage.coding) return false;
  const OtherQuantization& others = survey_.other_tools;
  return others.Claims(tensor.name) ||
         ((survey_.declaration || survey_.has_unread_account) && others.NeedsScale(tensor));
}

Decision Selection::Choose(const Tensor& tensor, const Format& wanted, bool is_apart) {
  const bool falls_back = targets_.container == Container::kGguf && !tensor.shape.empty();
  const Format to = falls_back ? FallBack(wanted, RowLength(tensor)) : wanted;
  const std::optional<Reason> reason = FindReason(tensor, to, is_apart);
  if (to.scheme == wanted.scheme || (reason && reason != Reason::kAlreadyInFormat))
    return {to, reason};
  const double before = BytesPerValue(tensor.storage.format());
  if (!has_includes_ && BytesPerValue(wanted) <= before && BytesPerValue(to) > before)
    return {to, Reason::kWouldGrow};
  fallbacks_[Concat(to.name(), ", since ", wanted.name())].Add(tensor.name);
  return {to, reason};
}

absl::StatusOr<Decision> Selection::Judge(const Tensor& tensor, bool is_apart) {
  std::optional<std::size_t> target = patterns_.TargetOf(tensor.name);
  const bool follows_recipe = recipe_ != nullptr && target == targets_.formats.size() - 1;
  if (follows_recipe && recipe_->LeavesOut(tensor.name)) target.reset();
  Decision decision = {targets_.formats[target.value_or(0)], Reason::kNotChosen};
  const bool is_claimed = IsClaimed(tensor);
  if (is_claimed && (target || !has_includes_)) NUMCAST_RETURN_IF_ERROR(survey_.foreign.status());
  // Integers that an include happens to match are only copied.
  const bool is_wanted = target && (!has_includes_ || IsFloat(tensor.storage.encoding.type));
  if (is_claimed && (undoes_quantization_ || is_wanted)) {
    decision.left_alone = Reason::kOtherQuantization;
  } else if (target) {
    decision =
        Choose(tensor, follows_recipe ? recipe_->TypeOf(tensor.name) : targets_.formats[*target],
               is_apart);
  }
  patterns_.Record(tensor.name, decision.left_alone);
  if (IsOpaque(tensor) && (!decision.left_alone || targets_.container != Container::kGguf)) {
    return Refusal("tensor ", Quote(tensor.name), " has ggml's type ",
                   tensor.storage.format().name(),
                   ", which numcast can only copy to another GGUF; leave it out with ",
                   Spell(option::kExclude), ", or start from the 16-bit file");
  }
  if (decision.left_alone) {
    left_alone_[*decision.left_alone].Add(tensor.name);
    if (rules_ && decision.left_alone == Reason::kAlreadyInFormat) return decision;
    if (rules_ && tensor.storage.coding && decision.left_alone == Reason::kStacked) {
      return Refusal("the experts in ", Quote(tensor.name), " are in ",
                     tensor.storage.format().name(), ", and would become dense and larger, since ",
                     "no loader takes this stack in ", decision.to.name(), " and this layout; ",
                     "keep the model as it is, or convert it ", Spell(option::kTo, "bf16"),
                     " first");
    }
    // The output has no place for it as it is.
    const bool must_change = IsForeign(tensor) || DependsOnGgufRecords(tensor) ||
                             (survey_.is_model && tensor.storage.coding);
    if (!must_change) return decision;
    return Decision{tensor.storage.coding ? survey_.dense : tensor.storage.encoding.type};
  }
  ++converted_;
  if (decision.to.scheme) ++quantized_;
  return decision;
}

std::optional<Reason> Selection::FindReason(const Tensor& tensor, const Format& to, bool is_apart) {
  if (!tensor.storage.coding && !IsFloat(tensor.storage.encoding.type)) return Reason::kNotFloat;
  const bool is_gguf = targets_.container == Container::kGguf;
  if (is_gguf && !has_includes_) {
    if (const auto reason = recipe_->model().WhyKept(tensor)) return reason;
  }
  const bool keeps_layout = is_gguf || (to.scheme && tensor.layout == targets_.layout);
  if (keeps_layout && tensor.storage.format().name() == to.name()) return Reason::kAlreadyInFormat;
  if (to.scheme) {
    if (tensor.shape.empty()) return Reason::kLowRank;
    if (tensor.count == 0) return Reason::kEmpty;
  }
  const bool has_defaults = !has_includes_ && !is_gguf && !survey_.is_array;
  if (has_defaults) {
    if (const auto reason = ApplyDefaults(tensor, to)) return reason;
  }
  if (!to.scheme) return std::nullopt;
  if (rules_) {
    if (is_apart) return Reason::kNotLinear;
    if (const auto reason = rules_->FindReason(tensor, to, patterns_.SpellOut(tensor.name)))
      return reason;
    if (rules_->CanKeep(tensor, *to.scheme)) return Reason::kAlreadyInFormat;
    if (tensor.shape.size() == 3) return std::nullopt;  // A stack is stored in another shape.
  }
  if (!HasScales(*to.scheme) && RowLength(tensor) % to.scheme->tile.columns != 0)
    return Reason::kUndivided;
  if (has_defaults && WouldGrow(tensor, *to.scheme)) return Reason::kWouldGrow;
  return std::nullopt;
}

// To ask for elements as wide as the source's is to ask for a larger tensor, but not for one whose
// scales and padding outweigh its values.
bool Selection::WouldGrow(const Tensor& tensor, const Scheme& scheme) const {
  Tensor quantized = {"", tensor.shape, tensor.count, {}, targets_.layout, ""};
  const Coding coding = targets_.layout->CodingOf(scheme, survey_.dense);
  quantized.storage = Storage::Quantized(std::make_shared<Coding>(coding));
  std::uint64_t after = 0;
  for (const Part& part : PartsOf(quantized)) {
    // A record of the shape counts with the header.
    if (part.role != kShape) after += part.size();
  }
  const std::uint64_t before =
      std::max(SizeOf(tensor), tensor.storage.coding ? DataSize(survey_.dense, tensor.count) : 0);
  return after > before && after > 2 * RowBytes(quantized.storage, tensor.count, false);
}

std::optional<Reason> Selection::ApplyDefaults(const Tensor& tensor, const Format& to) const {
  const int from_bits = BitWidth(tensor.storage.encoding.type), to_bits = BitWidth(to.type);
  if ((to.scheme || to_bits <= 8) && tensor.shape.size() < 2) return Reason::kLowRank;
  if (to.scheme) {
    if (IsEmbeddingHeadOrRouter(tensor.name) && !patterns_.SpellOut(tensor.name))
      return Reason::kEmbeddingHeadOrRouter;
    const Tile& tile = to.scheme->tile;
    const bool has_groups = tile.rows == 1 && tile.columns != Tile::kAll;
    if (targets_.loader == nullptr && has_groups && RowLength(tensor) < tile.columns)
      return Reason::kShortRows;
  }
  if (survey_.is_mostly_narrow && from_bits > 16 && to_bits < from_bits) return Reason::kKeptWide;
  return std::nullopt;
}

std::string Selection::WayOut(Reason reason) const {
  if (reason == Reason::kUndivided) return "; smaller blocks may fit them";
  if (reason != Reason::kStacked || targets_.unstacks_experts) return "";
  if (targets_.family->Has("mxfp4-experts"))
    return Concat("; ", Spell(option::kTo, "mxfp4"), " alone quantizes them");
  if (!targets_.family->Has("unstacks-for-vllm")) return "";
  return Concat("; ", Spell(option::kLoader, "vllm"), " quantizes them for that loader alone");
}

void Selection::NoteExceptions(std::vector<std::string>& notes) const {
  for (const auto& [reason, names] : left_alone_) {
    if (!absl::c_linear_search(kNotedReasons, reason)) continue;
    notes.push_back(Concat("left dense: ", Counted(names.size(), "tensor"), " ", reason, ": ",
                           names.ToString(), WayOut(reason)));
  }
  for (const auto& [why, names] : fallbacks_) {
    notes.push_back(Concat(Counted(names.size(), "tensor"), " got ", why,
                           " does not divide their rows: ", names.ToString()));
  }
}

absl::Status Selection::CheckOtherTools(const std::string& path) const {
  std::vector<std::string> signs;
  const std::optional<Declaration>& declared = survey_.declaration;
  const auto others = left_alone_.find(Reason::kOtherQuantization);
  const bool is_known = survey_.foreign.ok() && !survey_.foreign->tensors().empty();
  const bool keeps_it = (has_includes_ || has_unscaled_ || is_known) && targets_.loader == nullptr;
  if (declared && (others != left_alone_.end() || (!undoes_quantization_ && !keeps_it))) {
    signs.push_back(Concat(declared->path, " has a ", declared->key,
                           declared->method.empty() ? "" : " of " + Quote(declared->method),
                           declared->obstacle));
  }
  if (others != left_alone_.end())
    signs.push_back(Concat("its weights and scales include ", others->second.ToString()));
  if (signs.empty()) return absl::OkStatus();
  return Refusal(path, " was quantized by another tool, in a way that numcast does not know: ",
                 Listed(signs, "and"),
                 "; as plain floats they would be wrong. If it is one shard, name its folder. Else "
                 "dequantize it with that tool first, or choose only its other tensors with ",
                 Spell(option::kInclude), ". If these do hold plain values, name them with ",
                 Spell(option::kUnscaled));
}

absl::Status Selection::CheckResult(const std::string& path) const {
  NUMCAST_RETURN_IF_ERROR(CheckOtherTools(path));
  const std::uint64_t done = targets_.loader != nullptr ? quantized_ : converted_;
  if (done != 0 || targets_.only_copies || left_alone_.count(Reason::kAlreadyInFormat) != 0)
    return absl::OkStatus();
  std::vector<std::string> reasons;
  bool has_default = false;
  for (const auto& [reason, names] : left_alone_) {
    reasons.push_back(
        Concat(Counted(names.size(), "tensor"), " ", reason, " (", names.ToString(1), ")"));
    has_default |=
        reason != Reason::kNotChosen && reason != Reason::kNotFloat && reason != Reason::kUndivided;
  }
  std::string way_out = has_default && !has_includes_
                            ? Concat("; ", Spell(option::kInclude), " overrides the defaults")
                            : "";
  if (targets_.loader != nullptr) {
    way_out = Concat(
        "; loaders quantize only Linear layers, in whole blocks. Use smaller blocks, a float type "
        "such as bf16, or ",
        Spell(option::kLayout, "numcast"));
  }
  return Refusal("nothing is left to convert to ", targets_.formats.back().name(), ": ", path,
                 " has ", reasons.empty() ? "no tensors" : Listed(reasons, "and"), way_out);
}

}  // namespace numcast::checkpoint
