#include "checkpoint/convert/tally.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "checkpoint/layouts/gguf.h"

namespace numcast::checkpoint {
namespace {

struct Kind {
  std::uint64_t Loss::*count;
  const char* noun;
  const char* fate;
  bool is_overflow;  // Naming an overflow policy accepts it.
};

constexpr Kind kKinds[] = {
    {&Loss::overflowed, "value", "overflowed", true},
    {&Loss::lost_infinities, "infinite value", "lost", true},
    {&Loss::lost_nans, "NaN", "became a number", false},
    {&Loss::became_nan, "value", "became NaN", false},
    {&Loss::lost_imaginary, "imaginary part", "dropped", false},
};

constexpr double kWorstRelativeError = 0.5;
static_assert(kWorstRelativeError == kScreenedRelativeError);

// Only a policy that keeps infinities from becoming NaN accepts their loss.
bool InfinitiesBecomeNan(const ConvertOptions& options) {
  return options.to.scheme || !options.overrides.empty() ||
         (HasNaN(PartType(options.to.type)) &&
          !Saturates(options.overflow.value_or(Overflow::kDefault)));
}

bool IsRefused(const Kind& kind, const ConvertOptions& options) {
  if (options.allow_loss) return false;
  if (kind.count == &Loss::lost_infinities && InfinitiesBecomeNan(options)) return true;
  return !kind.is_overflow || !options.overflow;
}

// The named scheme that comes closest to a plain type of 8 bits or fewer.
std::string_view ScaledFormatLike(PrimitiveType type) {
  for (const NamedScheme& named : kNamedSchemes) {
    if (named.scheme.element == type && named.scheme.codebook == nullptr) return named.name;
  }
  if (BitWidth(type) <= 4) return "mxfp4";
  return IsFloat(type) ? "mxfp8e4m3" : "mxint8";
}

}  // namespace

bool HasRefusedValues(const Loss& loss, const ConvertOptions& options) {
  return std::any_of(std::begin(kKinds), std::end(kKinds), [&](const Kind& kind) {
    return loss.*kind.count != 0 && IsRefused(kind, options);
  });
}

bool IsWeightedAndCoarse(const Importance& importance, const Storage& to) {
  return !importance.empty() && IsCoarse(to.format());
}

Tally::Tally(const ConvertOptions& options) : options_(options), by_kind_(std::size(kKinds)) {}

void Tally::Add(TensorReport tensor, bool judges_error) {
  const TensorInfo& source = tensor.source;
  report_.bytes_before += source.bytes;
  report_.bytes_after += tensor.bytes_after;
  if (tensor.left_alone) {
    ++report_.left_alone[*tensor.left_alone];
  } else {
    ++report_.converted;
    report_.values += source.values;
    report_.loss += tensor.loss;
    const auto is_source = [&](const Format& format) {
      return format.name() == source.format.name();
    };
    if (std::none_of(report_.from.begin(), report_.from.end(), is_source)) {
      report_.from.push_back(source.format);
    }
  }
  for (std::size_t i = 0; i < by_kind_.size(); ++i) {
    const std::uint64_t count = tensor.loss.*kKinds[i].count;
    if (count != 0) by_kind_[i].Add(source.name, Concat(" (", count, ")"));
  }
  if (const double error = tensor.loss.relative_error();
      judges_error && error > kWorstRelativeError) {
    // To name such a type for a GGUF model is to accept that error, as it is with llama-quantize.
    const bool is_accepted = report_.to_container == Container::kGguf && IsCoarse(tensor.to);
    (is_accepted ? coarse_ : inaccurate_).Add(source.name, absl::StrFormat(" (%.3g)", error));
  }
  if (options_.measure || options_.dry_run) report_.tensors.push_back(std::move(tensor));
}

std::vector<std::string> Tally::Faults(bool refused) const {
  std::vector<std::string> faults;
  for (std::size_t i = 0; i < by_kind_.size(); ++i) {
    const Kind& kind = kKinds[i];
    if (by_kind_[i].size() == 0 || IsRefused(kind, options_) != refused) continue;
    const bool turned_nan = kind.count == &Loss::lost_infinities && InfinitiesBecomeNan(options_);
    faults.push_back(Concat(Counted(report_.loss.*kind.count, kind.noun), " ",
                            turned_nan ? "became NaN" : kind.fate, " in ", by_kind_[i].ToString()));
  }
  if (inaccurate_.size() != 0 && options_.allow_loss != refused) {
    faults.push_back(Concat("the relative error is above one half in ", inaccurate_.ToString()));
  }
  return faults;
}

absl::Status Tally::Judge() const {
  const std::vector<std::string> faults = Faults(true);
  if (faults.empty()) return absl::OkStatus();

  const Format& to = options_.to;
  const Loss& loss = report_.loss;
  const bool is_checkpoint = !IsArray(report_.from_container);
  const bool is_out_of_range = loss.overflowed + loss.lost_infinities != 0;
  std::vector<std::string> ways;
  if (loss.lost_imaginary != 0) {
    ways.emplace_back("a complex type");
  } else if (to.scheme || (!is_out_of_range && inaccurate_.size() == 0)) {
    ways.emplace_back("a float type such as bf16");
  } else if (BitWidth(to.type) <= 8) {
    ways.push_back(Concat("a scaled format such as ", ScaledFormatLike(to.type)));
  } else {
    ways.emplace_back(to.type == PrimitiveType::kF16 ? "a wider range, as in bf16"
                                                     : "a wider type");
  }
  if (is_out_of_range && !to.scheme && !Saturates(options_.overflow.value_or(Overflow::kDefault))) {
    ways.emplace_back(Spell(option::kOverflow, "saturate"));
  }
  if (is_checkpoint) ways.emplace_back(Spell(option::kExclude));
  ways.emplace_back(Spell(option::kAllowLoss));
  return Error(absl::StatusCode::kOutOfRange, to.name(),
               " loses more than rounding: ", absl::StrJoin(faults, "; "), ". Use ",
               Listed(ways, "or"));
}

void Tally::NoteAcceptedLoss() {
  for (std::string& fault : Faults(false)) report_.notes.push_back(std::move(fault));
  if (coarse_.size() == 0) return;
  report_.notes.push_back(Concat("the relative error is above one half in ", coarse_.ToString(),
                                 "; such types suit only models that were trained for them"));
}

}  // namespace numcast::checkpoint
