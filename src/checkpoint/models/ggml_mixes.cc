// The tables follow src/llama-quant.cpp of llama.cpp, as of December 2026.
#include "checkpoint/models/ggml_mixes.h"

#include <optional>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "engine/spelling.h"

namespace numcast::checkpoint {
namespace {

constexpr Mix kMixes[] = {{"q8_0", 7, "q8_0"},        {"q6_k", 18, "q6_k"},
                          {"q5_1", 9, "q5_1"},        {"q5_0", 8, "q5_0"},
                          {"q5_k_m", 17, "q5_k"},     {"q5_k_s", 16, "q5_k"},
                          {"q4_1", 3, "q4_1"},        {"q4_0", 2, "q4_0"},
                          {"q4_k_m", 15, "q4_k"},     {"q4_k_s", 14, "q4_k"},
                          {"iq4_nl", 25, "iq4_nl"},   {"iq4_xs", 30, "iq4_xs"},
                          {"q3_k_m", 12, "q3_k"},     {"q3_k_l", 13, "q3_k"},
                          {"q3_k_s", 11, "q3_k"},     {"iq3_s", 26, "iq3_s"},
                          {"iq3_m", 27, "iq3_s"},     {"iq3_xs", 22, "iq3_s"},
                          {"iq3_xxs", 23, "iq3_xxs"}, {"q2_k", 10, "q2_k"},
                          {"q2_k_s", 21, "q2_k"},     {"iq2_m", 29, "iq2_s"},
                          {"iq2_xs", 20, "iq2_xs"},   {"iq2_s", 28, "iq2_xs"},
                          {"iq2_xxs", 19, "iq2_xxs"}, {"iq1_m", 31, "iq1_m"},
                          {"iq1_s", 24, "iq1_s"},     {"tq2_0", 37, "tq2_0"},
                          {"tq1_0", 36, "tq1_0"},     {"q2_0", 41, "q2_0"},
                          {"q1_0", 40, "q1_0"},       {"mxfp4_moe", 38, "ggml-mxfp4"}};

constexpr std::pair<const char*, const char*> kAliases[] = {
    {"q3_k", "q3_k_m"}, {"q4_k", "q4_k_m"}, {"q5_k", "q5_k_m"}};

// What a rule can ask. A tensor is number i of the n that have its duty.
enum Fact : unsigned {
  kAlways = 0,
  kWeighted = 1 << 0,  // There is importance, for any tensor.
  kUnweighted = 1 << 1,
  kGrouped = 1 << 2,       // Four or more heads share their keys and values.
  kFourExperts = 1 << 3,   // Or more.
  kEightExperts = 1 << 4,  // Exactly.
  kFalcon = 1 << 5,
  kSeventyBillion = 1 << 6,
  kOfExperts = 1 << 7,
  kUndivided = 1 << 8,  // The base type's blocks do not divide its rows.
  kFirstTwo = 1 << 9,
  kFirstFour = 1 << 10,
  kFirstSixteenth = 1 << 11,
  kFirstEighth = 1 << 12,
  kMiddle = 1 << 13,    // In neither the first eighth nor the last.
  kFavoured = 1 << 14,  // Not in the middle, or every third one there.
  // In a mixture of experts, i is otherwise the number of the tensor's layer.
  kFirstEighthByCount = 1 << 15,
};

struct Rule {
  std::optional<Duty> duty;  // Or any.
  const char* mixes;         // Or null for all.
  unsigned facts;            // All must hold.
  const char* type;          // Or null for the base type.
};

constexpr const char* kSmallest = "iq1_s iq1_m iq2_xxs iq2_xs iq2_s iq2_m";

// The first that applies counts.
constexpr Rule kRules[] = {
    {Duty::kOutput, "q8_0 mxfp4_moe", kAlways, "q8_0"},
    {Duty::kOutput, nullptr, kFalcon, "q8_0"},
    {Duty::kOutput, nullptr, kUndivided, "q8_0"},
    {Duty::kOutput, kSmallest, kAlways, "q5_k"},
    {Duty::kOutput, "iq3_xxs", kAlways, "q5_k"},
    {Duty::kOutput, nullptr, kAlways, "q6_k"},

    {{}, "mxfp4_moe", kOfExperts, nullptr},
    {{}, "mxfp4_moe", kAlways, "q8_0"},
    {Duty::kDelicate, nullptr, kAlways, "q8_0"},

    {Duty::kEmbedding, "iq1_s iq1_m iq2_xxs iq2_xs", kAlways, "q2_k"},
    {Duty::kEmbedding, "iq2_s iq2_m iq3_xxs", kAlways, "iq3_s"},
    {Duty::kEmbedding, "tq1_0 tq2_0 q2_0", kAlways, "q4_k"},

    {Duty::kValue, kSmallest, kGrouped, "q4_k"},
    {Duty::kValue, kSmallest, kFourExperts, "q4_k"},
    {Duty::kValue, "iq2_s iq2_m", kAlways, "iq3_s"},
    {Duty::kValue, kSmallest, kAlways, "q2_k"},
    {Duty::kKey, kSmallest, kEightExperts, "q4_k"},
    {Duty::kDown, "iq2_s iq2_m", kFirstEighthByCount, "iq3_s"},
    {Duty::kDown, kSmallest, kFirstEighthByCount, "q2_k"},
    {Duty::kAttentionOutput, kSmallest, kEightExperts, "q5_k"},
    {Duty::kAttentionOutput, "iq1_s iq1_m", kAlways, "iq2_xxs"},
    {Duty::kAttentionOutput, "iq2_s iq2_m", kAlways, "iq3_s"},
    {{}, kSmallest, kAlways, nullptr},

    {Duty::kValue, nullptr, kEightExperts, "q8_0"},
    {Duty::kValue, "q4_k_m q5_k_m", kFavoured, "q6_k"},
    {Duty::kValue, "q2_k q3_k_s q3_k_m q4_k_s q4_k_m iq3_m", kSeventyBillion, "q5_k"},
    {Duty::kValue, "q2_k_s iq3_xxs iq3_xs iq3_s", kSeventyBillion | kGrouped, "q5_k"},
    {Duty::kValue, "q2_k q2_k_s iq3_xxs iq3_xs iq3_s", kGrouped, "q4_k"},
    {Duty::kValue, "q2_k", kAlways, "q3_k"},
    {Duty::kValue, "iq3_xxs", kUnweighted, "iq3_s"},
    {Duty::kValue, "q3_k_m", kFirstTwo, "q5_k"},
    {Duty::kValue, "q3_k_m iq3_m", kAlways, "q4_k"},
    {Duty::kValue, "q3_k_l", kAlways, "q5_k"},
    {Duty::kValue, "iq4_nl iq4_xs", kGrouped, "q5_k"},
    {Duty::kValue, "q4_k_s", kFirstFour, "q5_k"},

    {Duty::kKey, nullptr, kEightExperts, "q8_0"},
    {Duty::kKey, "iq3_xs", kAlways, "iq3_xxs"},
    {Duty::kKey, "iq3_xxs", kAlways, "iq2_s"},
    {Duty::kQuery, "iq3_xs", kAlways, "iq3_xxs"},
    {Duty::kQuery, "iq3_xxs", kAlways, "iq2_s"},

    {Duty::kAttentionOutput, "q3_k_l", kFalcon, "q4_k"},
    {Duty::kAttentionOutput, nullptr, kFalcon, nullptr},
    {Duty::kAttentionOutput,
     "q2_k q3_k_s q3_k_m q4_k_s q4_k_m iq3_xxs iq3_xs iq3_s iq3_m iq4_nl iq4_xs", kEightExperts,
     "q5_k"},
    {Duty::kAttentionOutput, nullptr, kEightExperts, nullptr},
    {Duty::kAttentionOutput, "q2_k", kAlways, "q3_k"},
    {Duty::kAttentionOutput, "iq3_xxs", kAlways, "iq3_s"},
    {Duty::kAttentionOutput, "q3_k_m iq3_m", kAlways, "q4_k"},
    {Duty::kAttentionOutput, "q3_k_l", kAlways, "q5_k"},

    {Duty::kUp, "iq3_xs", kMiddle, "iq3_xxs"},
    {Duty::kGate, "iq3_xs", kMiddle, "iq3_xxs"},

    {Duty::kDown, "q3_k_m", kFirstSixteenth, "q5_k"},
    {Duty::kDown, "q3_k_m", kFalcon | kFavoured, "q4_k"},
    {Duty::kDown, "q3_k_l", kFalcon, "q4_k"},
    {Duty::kDown, "q4_k_m", kFalcon | kFirstSixteenth, "q6_k"},
    {Duty::kDown, "q4_k_m", kFalcon | kFavoured, "q5_k"},
    {Duty::kDown, "q3_k_m q4_k_s", kFalcon, nullptr},
    {Duty::kDown, "q2_k", kAlways, "q3_k"},
    {Duty::kDown, "q2_k_s iq3_m", kFirstEighth, "q4_k"},
    {Duty::kDown, "iq3_m", kEightExperts | kFavoured, "q4_k"},
    {Duty::kDown, "iq3_xxs", kUnweighted | kFirstEighth, "q4_k"},
    {Duty::kDown, "iq3_xxs", kUnweighted, "q3_k"},
    {Duty::kDown, "q3_k_m", kAlways, "q4_k"},
    {Duty::kDown, "q3_k_l", kAlways, "q5_k"},
    {Duty::kDown, "q4_k_m q5_k_m", kFavoured, "q6_k"},
    {Duty::kDown, "iq4_nl iq4_xs", kUnweighted | kFirstEighth, "q5_k"},
    {Duty::kDown, "q4_k_s", kFirstEighth, "q5_k"},
    {Duty::kDown, "q4_0", kWeighted | kFirstEighth, "q4_1"},
    {Duty::kDown, "q5_0", kWeighted | kFirstEighth, "q5_1"},
};

// The architectures and numbers of layers that llama.cpp calls 70B.
constexpr std::pair<const char*, std::uint64_t> kSeventyBillionModels[] = {
    {"llama", 80}, {"llama-embed", 80}, {"qwen2", 80}, {"deci", 80}, {"olmo", 80}, {"jais2", 68}};

bool Lists(const char* words, const std::string& word) {
  return absl::c_linear_search(absl::StrSplit(words, ' '), word);
}

bool IsSeventyBillion(const GgufModel& model) {
  // Without shared heads, a llama of that depth is the older 65B.
  if (absl::StartsWith(model.architecture, "llama") && model.heads == model.value_heads)
    return false;
  return absl::c_any_of(kSeventyBillionModels, [&](const auto& row) {
    return model.architecture == row.first && model.layers == row.second;
  });
}

}  // namespace

const Mix* FindMix(std::string_view name) {
  const std::string squeezed = internal::Squeezed(name);
  for (const auto& [alias, meant] : kAliases) {
    if (internal::Squeezed(alias) == squeezed) return FindMix(meant);
  }
  for (const Mix& mix : kMixes) {
    if (internal::Squeezed(mix.name) == squeezed) return &mix;
  }
  return nullptr;
}

unsigned MixChooser::FactsOf(const Tensor& tensor, Duty duty) {
  const std::uint64_t count = seen_[duty]++;
  const bool goes_by_layer = duty != Duty::kValue && model_.experts > 1;
  const std::uint64_t i = goes_by_layer ? BlockOf(tensor.name).value_or(count) : count;
  const std::uint64_t n = duty == Duty::kValue ? model_.value_tensors : model_.layers;
  const bool is_in_middle = i >= n / 8 && i < 7 * n / 8;
  const GgmlType& base =
      *absl::c_find_if(kGgmlTypes, [&](const GgmlType& type) { return type.name == mix_.base; });
  const std::pair<Fact, bool> facts[] = {
      {kWeighted, has_importance_},
      {kUnweighted, !has_importance_},
      {kGrouped, model_.value_heads != 0 && model_.heads / model_.value_heads >= 4},
      {kFourExperts, model_.experts >= 4},
      {kEightExperts, model_.experts == 8},
      {kFalcon, model_.architecture == "falcon"},
      {kSeventyBillion, IsSeventyBillion(model_)},
      {kOfExperts,
       absl::StrContains(tensor.name, "_exps.") || absl::StrContains(tensor.name, "_chexps.")},
      {kUndivided, static_cast<std::uint64_t>(tensor.shape.back()) % base.block_values != 0},
      {kFirstTwo, i < 2},
      {kFirstFour, i < 4},
      {kFirstSixteenth, i < n / 16},
      {kFirstEighth, i < n / 8},
      {kMiddle, is_in_middle},
      {kFavoured, !is_in_middle || (i - n / 8) % 3 == 2},
      {kFirstEighthByCount, count < n / 8}};
  unsigned all = 0;
  for (const auto& [fact, holds] : facts) all |= holds ? fact : kAlways;
  return all;
}

const char* MixChooser::Next(const Tensor& tensor) {
  const Duty duty = model_.GivesLogits(tensor.name) ? Duty::kOutput : model_.DutyOf(tensor.name);
  const unsigned facts = FactsOf(tensor, duty);
  for (const Rule& rule : kRules) {
    if (rule.duty.value_or(duty) == duty && (rule.facts & ~facts) == 0 &&
        (rule.mixes == nullptr || Lists(rule.mixes, mix_.name))) {
      return rule.type != nullptr ? rule.type : mix_.base;
    }
  }
  return mix_.base;
}

bool ComesBefore(const Tensor& a, const Tensor& b) {
  return std::forward_as_tuple(BlockOf(a.name), a.name) <
         std::forward_as_tuple(BlockOf(b.name), b.name);
}

Format FallBack(const Format& format, std::uint64_t row_length) {
  if (!format.scheme || row_length % format.scheme->tile.columns == 0) return format;
  const GgmlType* type = FindGgmlType(format.scheme->ggml_type);
  const std::optional<Scheme> next =
      type != nullptr ? SchemeFromName(type->fallback) : std::nullopt;
  return next ? FallBack(*next, row_length) : PrimitiveType::kF16;
}

bool NeedsImportance(const std::string& type) { return Lists("iq1_s iq2_xxs iq2_xs", type); }

bool NeedsImportance(const std::string& type, Duty duty, const Mix* mix) {
  if (NeedsImportance(type)) return true;
  if (duty == Duty::kOutput || duty == Duty::kEmbedding) return false;
  return Lists("iq1_m iq2_s iq3_xxs", type) || (type == "q2_k" && mix == FindMix("q2_k_s"));
}

}  // namespace numcast::checkpoint
