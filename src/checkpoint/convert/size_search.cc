#include "checkpoint/convert/size_search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "checkpoint/convert/chunk_reader.h"
#include "checkpoint/layouts/gguf.h"
#include "checkpoint/models/ggml_mixes.h"
#include "numcast/internal/threads.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kTypes[] = {"iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "q2_k", "iq3_xxs",
                                  "iq3_s", "q3_k",  "iq4_xs",  "iq4_nl", "q4_k",  "q4_0", "q4_1",
                                  "q5_k",  "q5_0",  "q5_1",    "q6_k",   "q8_0"};

// A type that is so many bits below the goal is not worth the time that trying it takes.
constexpr double kMostBitsBelowGoal = 2.5;

// A sample has about so many values, in rows at equal distances.
constexpr std::uint64_t kSampleValues = 32 << 10, kLeastSampleRows = 16;
constexpr std::uint64_t kLongestSampleRow = 64 << 10;

struct Candidate {
  Format format;
  std::uint64_t bytes;
  double harm = 0;  // An estimate of the divergence that it causes.
};

// Each is larger and does less harm than the one before.
using Candidates = std::vector<Candidate>;

std::uint64_t RowLength(const Tensor& tensor) {
  return static_cast<std::uint64_t>(tensor.shape.back());
}

// One thread's means to try types.
class Sampler {
 public:
  explicit Sampler(Inputs& inputs) : reader_(inputs) {}

  // The start of a row, which lasts until the next call.
  absl::StatusOr<absl::Span<const float>> ReadRow(const Tensor& tensor, std::uint64_t row) {
    const std::uint64_t length = RowLength(tensor);
    const Job job = {tensor.storage, Storage::Plain(PrimitiveType::kF32),
                     tensor.count,   tensor.name,
                     length,         tensor.count / length};
    values_.resize(static_cast<std::size_t>(std::min(length, kLongestSampleRow)));
    NUMCAST_ASSIGN_OR_RETURN(
        const ArrayView stored,
        reader_.ReadValues(job, {row, 0, 1, values_.size()}, 1, Rounding::kDefault));
    NUMCAST_RETURN_IF_ERROR(Cast(stored, absl::MakeSpan(values_)));
    // The conversion itself reports these.
    for (float& value : values_) value = std::isfinite(value) ? value : 0;
    return absl::MakeConstSpan(values_);
  }

  // Sets each candidate's harm to the mean square of the error that it gives to one output of the
  // layer. Returns the mean square of the output itself.
  absl::StatusOr<double> Try(const Tensor& tensor, Importance importance, Candidates& candidates) {
    const std::uint64_t length = RowLength(tensor), rows = tensor.count / length;
    const std::uint64_t tried = std::min(rows, std::max(kSampleValues / length, kLeastSampleRows));
    const double share = 1 / static_cast<double>(tried);
    double signal = 0;
    for (std::uint64_t i = 0; i < tried; ++i) {
      const std::uint64_t row = rows / tried * i + rows / tried / 2;
      NUMCAST_ASSIGN_OR_RETURN(const absl::Span<const float> values, ReadRow(tensor, row));
      Importance own;
      if (!importance.empty()) {
        const std::uint64_t height = rows / (importance.count / length);
        own = {importance.weights + row / height * length, values.size()};
      }
      decoded_.assign(values.size(), 0);
      signal += share * SquaredError(own);
      for (Candidate& candidate : candidates) {
        NUMCAST_RETURN_IF_ERROR(RoundTrip(*candidate.format.scheme, own));
        candidate.harm += share * SquaredError(own);
      }
    }
    return signal;
  }

 private:
  absl::Status RoundTrip(const Scheme& scheme, Importance importance) {
    const MatrixShape shape = {1, values_.size()};
    NUMCAST_ASSIGN_OR_RETURN(const QuantizedSize sizes, QuantizedSizes(scheme, shape));
    const MutableArrayView blocks = blocks_.View(PrimitiveType::kU8, sizes.elements.count);
    QuantizeOptions options;
    options.importance = importance;
    NUMCAST_RETURN_IF_ERROR(
        Quantize(scheme, absl::MakeConstSpan(values_), shape, {blocks}, options));
    return Dequantize(scheme, {blocks}, shape, absl::MakeSpan(decoded_));
  }

  double SquaredError(Importance inputs) const {
    double sum = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const double error =
          double{values_[i]} - (std::isfinite(decoded_[i]) ? double{decoded_[i]} : 0);
      sum += (inputs.empty() ? 1 : double{inputs.weights[i]}) * error * error;
    }
    return sum;
  }

  ChunkReader reader_;
  Buffer blocks_;
  std::vector<float> values_, decoded_;
};

Candidates CandidatesFor(const Tensor& tensor, Duty duty, bool has_importance, double least_bits) {
  Candidates candidates;
  for (const char* name : kTypes) {
    const std::optional<Scheme> scheme = SchemeFromName(name);
    if (!scheme || RowLength(tensor) % scheme->tile.columns != 0) continue;
    if (!has_importance && NeedsImportance(name, duty, nullptr)) continue;
    const std::uint64_t bytes = SizeAs(tensor, *scheme);
    if (8 * static_cast<double>(bytes) >= least_bits * static_cast<double>(tensor.count))
      candidates.push_back({*scheme, bytes});
  }
  return candidates;
}

void DropUseless(Candidates& candidates) {
  std::sort(candidates.begin(), candidates.end(), [](const auto& a, const auto& b) {
    return std::tie(a.bytes, a.harm, a.format.scheme->ggml_type) <
           std::tie(b.bytes, b.harm, b.format.scheme->ggml_type);
  });
  for (Candidate& candidate : std::exchange(candidates, {})) {
    if (candidates.empty() || candidate.harm < candidates.back().harm)
      candidates.push_back(std::move(candidate));
  }
}

// The squares of a norm's normalized values average 1. Models give their largest gains to the
// values that are largest already, so each square is taken to be in proportion to its gain's.
std::vector<float> MeanSquaresAfterNorm(absl::Span<const float> gains) {
  double mean = 0;
  for (const double gain : gains) mean += gain * gain / static_cast<double>(gains.size());
  std::vector<float> squares;
  for (const double gain : gains) {
    const double square = gain * gain;
    squares.push_back(mean > 0 ? static_cast<float>(std::min(square * square / mean, 1e20)) : 1);
  }
  return squares;
}

class Search {
 public:
  Search(const SizeGoal& goal, const GgufModel& model, const ImportanceTable& importance)
      : goal_(goal), model_(model), importance_(importance), candidates_(goal.open.size()) {}

  absl::Status EstimateImportance(Inputs& inputs) {
    const Tensor* norm = goal_.output_norm;
    if (norm == nullptr || RowLength(*norm) > kLongestSampleRow) return absl::OkStatus();
    Sampler sampler(inputs);
    for (const Tensor* tensor : goal_.open) {
      if (!model_.GivesLogits(tensor->name) || RowLength(*tensor) != RowLength(*norm) ||
          importance_.Has(tensor->name))
        continue;
      NUMCAST_ASSIGN_OR_RETURN(const absl::Span<const float> gains, sampler.ReadRow(*norm, 0));
      estimates_[tensor->name] = MeanSquaresAfterNorm(gains);
    }
    return absl::OkStatus();
  }

  absl::Status TryTypes(Inputs& inputs, double least_bits, Call& call) {
    const std::size_t threads =
        call.options.threads != 0 ? call.options.threads : internal::AvailableCores();
    return internal::ShareTasks(
        candidates_.size(), std::min<std::size_t>(threads, 64), [&](internal::Tasks& tasks) {
          Sampler sampler(inputs);
          for (std::size_t i = 0; tasks.Take(i);) {
            NUMCAST_RETURN_IF_ERROR(call.progress.Advance(0));
            NUMCAST_ASSIGN_OR_RETURN(candidates_[i], Rate(*goal_.open[i], least_bits, sampler));
          }
          return absl::OkStatus();
        });
  }

  std::uint64_t LeastBytes() const {
    std::uint64_t bytes = goal_.fixed_bytes;
    for (const Candidates& own : candidates_) bytes += own.front().bytes;
    return bytes;
  }

  // From the smallest types on, it takes the step that removes the most harm for a byte.
  SizeChoice Spend(std::uint64_t spare_bytes) const {
    std::vector<std::size_t> chosen(candidates_.size()), next(candidates_.size());
    std::priority_queue<std::pair<double, std::size_t>> steps;  // The gain, and the tensor.
    const auto find_step = [&](std::size_t i) {
      const Candidates& own = candidates_[i];
      const Candidate& now = own[chosen[i]];
      double best = 0;
      for (std::size_t k = chosen[i] + 1; k < own.size() && own[k].bytes - now.bytes <= spare_bytes;
           ++k) {
        const double gain =
            (now.harm - own[k].harm) / static_cast<double>(own[k].bytes - now.bytes);
        if (gain <= best) continue;
        best = gain;
        next[i] = k;
      }
      if (best > 0) steps.emplace(best, i);
    };
    for (std::size_t i = 0; i < chosen.size(); ++i) find_step(i);
    while (!steps.empty()) {
      const std::size_t i = steps.top().second;
      steps.pop();
      const std::uint64_t cost = candidates_[i][next[i]].bytes - candidates_[i][chosen[i]].bytes;
      if (cost <= spare_bytes) {
        spare_bytes -= cost;
        chosen[i] = next[i];
      }
      find_step(i);
    }
    std::vector<Format> formats;
    formats.reserve(chosen.size());
    for (std::size_t i = 0; i < chosen.size(); ++i)
      formats.push_back(candidates_[i][chosen[i]].format);
    return {formats, estimates_};
  }

 private:
  absl::StatusOr<Candidates> Rate(const Tensor& tensor, double least_bits, Sampler& sampler) const {
    NUMCAST_ASSIGN_OR_RETURN(Importance importance, importance_.Of(tensor));
    if (const auto found = estimates_.find(tensor.name); found != estimates_.end())
      importance = found->second;
    const Duty duty = model_.DutyOf(tensor.name);
    Candidates candidates = CandidatesFor(tensor, duty, !importance.empty(), least_bits);
    if (candidates.empty())
      return Candidates{{PrimitiveType::kF16, SizeAs(tensor, PrimitiveType::kF16)}};

    NUMCAST_ASSIGN_OR_RETURN(const double signal, sampler.Try(tensor, importance, candidates));
    double factor = signal > 0 ? model_.SensitivityOf(tensor.name) / signal : 0;
    // Noise in the logits causes a divergence of up to half its variance.
    if (model_.GivesLogits(tensor.name) && !importance.empty()) factor = 0.5;
    for (Candidate& candidate : candidates) candidate.harm *= factor;
    DropUseless(candidates);
    return candidates;
  }

  const SizeGoal& goal_;
  const GgufModel& model_;
  const ImportanceTable& importance_;
  std::vector<Candidates> candidates_;  // Of each open tensor.
  std::map<std::string, std::vector<float>> estimates_;
};

}  // namespace

std::uint64_t SizeAs(const Tensor& tensor, const Format& format) {
  const GgufType& type = *GgufTypeOf(FallBack(format, RowLength(tensor)));
  return tensor.count / type.block_values * type.block_bytes;
}

absl::StatusOr<SizeChoice> SearchForSize(const SizeGoal& goal, const GgufModel& model,
                                         const ImportanceTable& importance,
                                         const Checkpoint& checkpoint, Call& call) {
  NUMCAST_ASSIGN_OR_RETURN(InputFile first, checkpoint.OpenFile(0));
  Inputs inputs(first);
  for (std::size_t part = 1; part < checkpoint.gguf_parts().size(); ++part) {
    NUMCAST_ASSIGN_OR_RETURN(InputFile file, checkpoint.OpenFile(part));
    inputs.Add(static_cast<std::uint16_t>(part + 1), std::move(file));
  }
  const auto values = static_cast<double>(goal.values);
  const auto room = static_cast<std::uint64_t>(std::min(goal.bits * values / 8, 0x1p63));
  Search search(goal, model, importance);
  NUMCAST_RETURN_IF_ERROR(search.EstimateImportance(inputs));
  // Tensors of fixed types may leave the others much less than the goal.
  for (const double least_bits : {std::min(goal.bits, 8.0) - kMostBitsBelowGoal, 0.0}) {
    NUMCAST_RETURN_IF_ERROR(search.TryTypes(inputs, least_bits, call));
    if (search.LeastBytes() <= room) return search.Spend(room - search.LeastBytes());
  }
  const double least = std::ceil(800 * static_cast<double>(search.LeastBytes()) / values) / 100;
  return Refusal(
      Spell(option::kBits), " is too low: the smallest types for ", checkpoint.path(), " take ",
      absl::StrFormat("%.2f", least), " bits a value",
      importance.empty() ? Concat(", or maybe less with ", Spell(option::kImportance)) : "");
}

}  // namespace numcast::checkpoint
