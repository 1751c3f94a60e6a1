// A scheme worked out into rules, for arrays of given encodings. Encoder and Decoder add the
// kernels of each direction. All three are complete when they are made.
#ifndef NUMCAST_OPS_QUANTIZE_FORMATS_H_
#define NUMCAST_OPS_QUANTIZE_FORMATS_H_

#include <cstddef>
#include <memory>
#include <optional>

#include "engine/format_codec.h"
#include "engine/route.h"
#include "kernels/quantize/decode_kernels.h"
#include "kernels/quantize/ggml/codecs.h"
#include "numcast/internal/tile_rules.h"
#include "numcast/quantize.h"

namespace numcast::internal {

// Whether f32 holds every value of a real type.
constexpr bool FitsF32(PrimitiveType type) {
  return BitWidth(type) <= 16 || type == PrimitiveType::kF32;
}

constexpr std::uint32_t F32Code(const Unpacked& value) {
  return static_cast<std::uint32_t>(PackFloat(FormatOf(PrimitiveType::kF32), value,
                                              RuleFor(Rounding::kNearestEven), Overflow::kDefault));
}

// Whether the elements lie within the range of the built-in ones, as the kernels in f32 assume.
constexpr bool HasModerateElements(const TileRules& rules) {
  constexpr int kLeastExponent = -17, kMostExponent = 15;
  return !rules.has_format ||
         (rules.format.min_exponent() - rules.mantissa_bits >= kLeastExponent &&
          rules.highest.exponent >= 0 && rules.highest.exponent <= kMostExponent);
}

// Whether the kernels that take a scale for each tile can find the element nearest to a quotient.
constexpr bool HasUsualElements(const TileRules& rules) {
  return !rules.has_format || (HasModerateElements(rules) && rules.format.has_subnormals);
}

// Where ONNX's linear quantization departs from a scheme's rules. It also keeps the NaN quotients
// of a NaN scale.
struct OnnxRules {
  PrimitiveType precision;
  bool saturates, rounds_elements_to_f32;
};

// What converts the elements of a FloatFormat. It lives on the heap, since calls have little stack
// to spare.
struct ElementCodecs {
  ElementCodecs(Isa isa, const FloatFormat& format, Rounding rounding, bool decodes)
      : in_f32(isa, format, ElementOptions(rounding), /*needs_f64=*/false),
        in_f64(isa, format, ElementOptions(rounding), /*needs_f64=*/true),
        table(decodes ? in_f32.MakeTable() : std::nullopt) {}

  const FormatCodec& In(PrimitiveType lanes) const {
    return lanes == PrimitiveType::kF64 ? in_f64 : in_f32;
  }

  FormatCodec in_f32, in_f64;
  std::optional<DecodeTable> table;
};

// What Formats are made from. The scheme has been checked.
struct FormatChoices {
  const Scheme& scheme;
  Encoding values;
  PartEncodings parts;
  float tensor_scale = 1;
  Isa isa = ActiveIsa();
  const OnnxRules* onnx = nullptr;
  // Those of a plan, whose calls must not allocate their own.
  std::shared_ptr<const ElementCodecs> element_codecs = nullptr;
};

struct Formats {
  explicit Formats(const FormatChoices& choices);

  FormatChoices WithTensorScale(float tensor_scale) const {
    return {scheme,  values,        {elements, scales, zero_points}, tensor_scale, isa,
            nullptr, element_codecs};
  }

  bool has_zero_points() const { return rules.zero_point != ZeroPoint::kNone; }
  PartBits bits() const {
    return {static_cast<std::uint8_t>(value_bits), static_cast<std::uint8_t>(element_bits),
            static_cast<std::uint8_t>(zero_point_bits)};
  }
  bool IsOneTile(std::size_t rows, std::size_t columns) const {
    return has_plain_tiles && rows <= scheme.tile.rows && columns <= scheme.tile.columns;
  }
  // The least magnitude that counts as an overflow: the power of two above the largest value.
  Unpacked FirstOverflow() const;

  Scheme scheme;
  TileRules rules;
  Encoding values, elements, scales, zero_points;
  std::size_t value_bits, element_bits, scale_bits, zero_point_bits;  // As they are stored.
  bool has_f32_values;                                                // In the host's byte order.
  Isa isa;
  std::shared_ptr<const ElementCodecs> element_codecs;  // Null without a FloatFormat.

  // For blocks that hold their own scales. They have 2^block_shift values, and no rules.
  const GgmlCodec* codec = nullptr;
  int block_shift = 0;

  // These are set only for a scheme with scales, on a back end that has kernels.
  const DecodeKernels* decode_kernels = nullptr;
  ElementParameters element = {};
  // Native f32 scales, and no zero points or ones of a byte: a single tile needs no reader for
  // them.
  bool has_plain_tiles = false;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_FORMATS_H_
