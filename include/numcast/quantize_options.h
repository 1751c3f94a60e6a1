// How the bytes of a quantized matrix are chosen, and how the work is shared out. A reader of the
// matrix needs none of this.
#ifndef NUMCAST_QUANTIZE_OPTIONS_H_
#define NUMCAST_QUANTIZE_OPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scheme.h"

namespace numcast {

// ggml has two encoders for three of its types. All other schemes get the same bytes from both.
enum class GgmlEncoder : std::uint8_t {
  kFile,  // The one that llama-quantize writes files with.
  // The one that ggml runs on x86 for activations and its cache. For q8_0 and q8_1 it multiplies
  // by 127 / amax and sends ties to even. For iq4_nl it has no search, and is many times as fast.
  kX86,
};

constexpr bool IsValid(GgmlEncoder encoder) { return encoder <= GgmlEncoder::kX86; }
constexpr std::string_view Name(GgmlEncoder encoder) {
  constexpr std::string_view kNames[] = {"file", "x86"};
  return IsValid(encoder) ? kNames[static_cast<int>(encoder)] : "invalid";
}

// How much an error in each column counts, such as the mean square of the inputs that a layer's
// weights meet there. A row runs along the elements, so in a transposed scheme it is a column of
// the values. There is one weight for each column, or that many for each matrix of a stack in turn.
// Weights are finite and not negative. The call only borrows them, and a plan keeps a copy.
struct Importance {
  constexpr Importance() = default;
  constexpr Importance(const float* data, std::size_t size) : weights(data), count(size) {}
  template <typename Floats, typename = decltype(std::data(std::declval<const Floats&>()))>
  constexpr Importance(const Floats& floats) : Importance(std::data(floats), std::size(floats)) {}

  constexpr bool empty() const { return count == 0; }

  const float* weights = nullptr;
  std::size_t count = 0;
};

struct QuantizeOptions {
  // These two replace the scheme's own.
  std::optional<ScaleRule> scale_rule = std::nullopt;
  std::optional<QuotientRule> quotient = std::nullopt;
  // How a quotient is rounded to an element. The default is nearest-even, for integers too.
  Rounding rounding = Rounding::kDefault;
  // A positive and finite number to use in place of a computed tensor scale.
  std::optional<float> tensor_scale = std::nullopt;
  // For kStochastic, as in CastOptions. Elements are counted in their own order, without gaps.
  std::uint64_t seed = 0;
  std::uint64_t first_index = 0;
  GgmlEncoder ggml_encoder = GgmlEncoder::kFile;
  // It weights the errors of ScaleRule::kSearch, which is then the default rule, and of ggml's
  // encoders. As in ggml, a type whose encoder has no search ignores it.
  Importance importance = {};
  // A floor and a ceiling for each computed scale as it is stored, so before any tensor scale. They
  // are rounded inward to the scales' type, and hold even where a value then overflows. They do not
  // go with ggml's types, zero points or the search.
  std::optional<float> min_scale = std::nullopt;
  std::optional<float> max_scale = std::nullopt;
};

// The rule that a call with these options follows.
constexpr ScaleRule ScaleRuleOf(const Scheme& scheme, const QuantizeOptions& options) {
  const bool weighs = !options.importance.empty() && HasScales(scheme);
  return options.scale_rule.value_or(weighs ? ScaleRule::kSearch : scheme.scale_rule);
}

// What a scale for a whole tensor needs to know of the values. GatherStatistics gives those of a
// part of the values, and Merged adds the parts up, in any order.
struct Statistics {
  // The extremes of the finite values. For a scheme without zero points, they are the largest
  // magnitude with each sign.
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  bool all_finite = true;
  PrimitiveType type = PrimitiveType{};  // The values' type, which must not overflow.
};

// One of `count` calls that together do what one call does, with the same bytes. They all get the
// whole arrays, and may run in any order or at once. A slice can be empty, since none cuts a tile.
struct Slice {
  std::size_t index = 0;
  std::size_t count = 1;
  // The merged statistics of the whole tensor. Without them, each slice reads all the values to
  // find a tensor scale, and one slice does all the work of a tile that covers the tensor.
  std::optional<Statistics> statistics = std::nullopt;
};

// Whether slices, or the pieces of a tensor that comes in a stream, gain from Slice::statistics.
// The search for a tile's scale needs the tile's values themselves.
constexpr bool NeedsStatistics(const Scheme& scheme, const QuantizeOptions& options = {}) {
  return (scheme.has_tensor_scale && !options.tensor_scale) ||
         (HasOneTile(scheme) && ScaleRuleOf(scheme, options) != ScaleRule::kSearch);
}

}  // namespace numcast

#endif  // NUMCAST_QUANTIZE_OPTIONS_H_
