#include "numcast/relational.h"

#include <cstring>
#include <string>
#include <utility>

#include "engine/errors.h"
#include "kernels/relational/relational_kernels.h"
#include "ops/elementwise/call.h"
#include "ops/elementwise/codes.h"
#include "platform/float_environment.h"

namespace numcast {
namespace internal {
namespace {

bool IsMaskWidth(PrimitiveType mask, PrimitiveType values) {
  return IsInteger(mask) &&
         (BitWidth(mask) == BitWidth(values) || BitWidth(mask) == StorageBits(PlainLanes(values)));
}

// The output types that a predicate allows, as text: "pred or s4 or s8".
std::string TruthTypes(PrimitiveType values) {
  std::string text = "pred";
  for (const PrimitiveType mask : kAllPrimitiveTypes) {
    if (IsSignedInteger(mask) && IsMaskWidth(mask, values)) text += Concat(" or ", mask);
  }
  return text;
}

absl::Status CheckTruthType(const ElementwiseCall& call, PrimitiveType values, PrimitiveType out) {
  if (out == PrimitiveType::kPred || (IsSignedInteger(out) && IsMaskWidth(out, values))) {
    return absl::OkStatus();
  }
  return call.Refuse(Concat("the output must be ", TruthTypes(values)));
}

// Predicates write bytes, which the driver widens into masks or packs into bits.
struct TruthBytes {
  explicit TruthBytes(Encoding out)
      : lanes(out.type == PrimitiveType::kPred ? out.type : PrimitiveType::kS8),
        yes(out.type == PrimitiveType::kPred ? 1 : 0xff) {}

  Encoding lanes;
  std::uint8_t yes;
};

CodeRange RangeOf(FloatClass set, PrimitiveType type) {
  const Format format = FormatOf(type);
  const std::uint64_t all = LowBits(format.bits);
  const std::uint64_t magnitude = format.magnitude_mask();
  const std::uint64_t max = format.max_code();
  const bool fnuz = format.specials == Specials::kNanIsNegativeZero;
  const auto between = [](std::uint64_t mask, std::uint64_t first, std::uint64_t last) {
    return CodeRange{mask, first, last - first};
  };
  const CodeRange nothing = between(0, 1, 1);
  switch (set) {
    case FloatClass::kFinite:
      // In an fnuz format the range wraps around, from the code after the NaN to the one before it.
      return fnuz ? between(all, max + 2, max) : between(magnitude, 0, max);
    case FloatClass::kInfinite:
      return format.has_infinity() ? between(magnitude, max + 1, max + 1) : nothing;
    case FloatClass::kNaN:
      if (fnuz) return between(all, format.nan_code(), format.nan_code());
      if (!format.has_nan()) return nothing;
      return between(magnitude, max + (format.has_infinity() ? 2 : 1), magnitude);
    case FloatClass::kNormal:
      return between(magnitude, MinNormalBits(type), max);
    case FloatClass::kSignBit:
      return format.has_sign() ? between(all, format.sign_bit() + (fnuz ? 1 : 0), all) : nothing;
  }
  return nothing;
}

// Turns a relation into one that has a kernel, by negating the result and swapping the operands.
Relation Simplify(Relation relation, bool is_float, CompareParameters& parameters) {
  unsigned outcomes = is_float ? relation : relation & kOrdered;
  // Integers have kernels for single outcomes only, and floats for every set of ordered ones.
  if (is_float ? (outcomes & kUnordered) != 0 : PopulationCount64(outcomes) > 1) {
    outcomes ^= is_float ? kOrdered | kUnordered : kOrdered;
    std::swap(parameters.truth.yes, parameters.truth.no);
  }
  parameters.swaps = (outcomes & kLessGreater) == kGreater;
  if (parameters.swaps) outcomes ^= kLessGreater;
  if (outcomes != 0) return static_cast<Relation>(outcomes);
  parameters.truth.yes = parameters.truth.no;
  return kEqual;
}

absl::Status Compare(std::string_view name, Relation relation, const ArrayView& a,
                     const ArrayView& b, const MutableArrayView& out) {
  const ElementwiseCall call(name, {a, b}, out);
  const PrimitiveType type = a.encoding.type;
  NUMCAST_RETURN_IF_ERROR(call.Check());
  if (b.encoding.type != type) return call.Refuse("the operands need one type; cast first");
  if (IsComplex(type)) return call.Refuse("it takes floats, integers and pred");
  NUMCAST_RETURN_IF_ERROR(CheckTruthType(call, type, out.encoding.type));

  const Format format = FormatOf(type == PrimitiveType::kPred ? PrimitiveType::kU8 : type);
  const TruthBytes truth(out.encoding);
  const Lanes lanes(PlainLanes(type), truth.lanes);
  const auto* kernels = VectorKernels<RelationalKernels>(ActiveIsa());
  if (kernels == nullptr) {
    return RunOnCodes(call, lanes, [&](std::uint64_t x, std::uint64_t y) {
      return CodesRelate(relation, format, x, y) ? truth.yes : 0u;
    });
  }

  CompareParameters parameters{};
  parameters.truth.yes = truth.yes;
  parameters.mask = format.is_float() ? format.magnitude_mask() : LowBits(format.bits);
  parameters.sign_bit = format.sign_bit();
  parameters.ceiling = ByteRuleOf(PlainLanes(type)).ceiling;
  const Relation simple = Simplify(relation, format.is_float(), parameters);
  const int width = WidthIndex(format.bits);
  if (!format.is_float()) {
    const auto& by_relation =
        BitWidth(type) < 8 ? kernels->narrow_integers : kernels->integers[width];
    return call.Run(by_relation[simple], &parameters, lanes);
  }
  parameters.nans = RangeOf(FloatClass::kNaN, type);
  const FloatEnvironment environment;
  return call.Run(kernels->floats[width][simple], &parameters, lanes);
}

absl::Status Classify(std::string_view name, FloatClass set, const ArrayView& x,
                      const MutableArrayView& out) {
  const ElementwiseCall call(name, {x}, out);
  const PrimitiveType type = x.encoding.type;
  NUMCAST_RETURN_IF_ERROR(call.Check());
  if (!IsFloat(type)) return call.Refuse("it takes floats");
  NUMCAST_RETURN_IF_ERROR(CheckTruthType(call, type, out.encoding.type));

  const TruthBytes truth(out.encoding);
  const Lanes lanes(PlainLanes(type), truth.lanes);
  const Format format = FormatOf(type);
  const auto* kernels = VectorKernels<RelationalKernels>(ActiveIsa());
  if (kernels == nullptr) {
    return RunOnCodes(call, lanes, [&](std::uint64_t code, std::uint64_t) {
      return CodeIsIn(set, format, code) ? truth.yes : 0u;
    });
  }
  const ClassParameters parameters = {RangeOf(set, type), {truth.yes, 0}};
  return call.Run(kernels->classify[WidthIndex(format.bits)], &parameters, lanes);
}

struct ScalarSelection {
  SelectParameters parameters;
  std::size_t value_bytes;
  ElementAccess condition;
};

// Serves the scalar back end, and also c128, which is too wide for any lane.
void SelectEach(const std::byte* if_false, const std::byte* if_true, const std::byte* condition,
                std::byte* out, std::size_t count, const void* opaque) {
  const auto& [parameters, size, access] = *static_cast<const ScalarSelection*>(opaque);
  for (std::size_t i = 0; i < count; ++i) {
    const bool chosen = (access.Read(condition, i) & parameters.true_bits) != 0;
    std::memmove(out + i * size, (chosen ? if_true : if_false) + i * size, size);
    if (size == 1) out[i] = Clean(parameters.bytes, out[i]);
  }
}

}  // namespace
}  // namespace internal

absl::Status Select(ArrayView if_false, ArrayView if_true, ArrayView condition,
                    MutableArrayView out) {
  using internal::Concat;
  const internal::ElementwiseCall call("Select", {if_false, if_true, condition}, out);
  const PrimitiveType type = if_false.encoding.type;
  const PrimitiveType mask = condition.encoding.type;
  NUMCAST_RETURN_IF_ERROR(call.Check());
  if (if_true.encoding.type != type) {
    return call.Refuse("the first two operands need one type; the condition comes third");
  }
  if (mask != PrimitiveType::kPred && !internal::IsMaskWidth(mask, type)) {
    return call.Refuse("the condition must be pred, or an integer as wide as the values");
  }
  if (out.encoding.type != type) return call.Refuse(Concat("the output must be ", type));

  // Values are only moved, so they can stay in the output's byte order.
  const Encoding values(type, out.encoding.order, Packing::kOnePerByte);
  const internal::Lanes lanes(values, values, internal::PlainLanes(mask), values);
  const internal::SelectParameters parameters = {
      mask == PrimitiveType::kPred ? 0xff : std::uint64_t{1} << (BitWidth(mask) - 1),
      internal::ByteRuleOf(values)};
  const auto* kernels = internal::VectorKernels<internal::RelationalKernels>(internal::ActiveIsa());
  if (kernels == nullptr || BitWidth(type) > 64) {
    const internal::ScalarSelection selection = {parameters,
                                                 static_cast<std::size_t>(StorageBits(values)) / 8,
                                                 internal::ElementAccess(lanes.operands[2])};
    return call.Run(internal::SelectEach, &selection, lanes);
  }
  return call.Run(kernels->select[internal::WidthIndex(BitWidth(type))][BitWidth(mask) > 8],
                  &parameters, lanes);
}

absl::Status IsEqual(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsEqual", internal::kEqual, a, b, out);
}
absl::Status IsNotEqual(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsNotEqual", internal::kNotEqual, a, b, out);
}
absl::Status IsGreater(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsGreater", internal::kGreater, a, b, out);
}
absl::Status IsGreaterEqual(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsGreaterEqual", internal::kGreaterEqual, a, b, out);
}
absl::Status IsLess(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsLess", internal::kLess, a, b, out);
}
absl::Status IsLessEqual(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsLessEqual", internal::kLessEqual, a, b, out);
}
absl::Status IsLessGreater(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsLessGreater", internal::kLessGreater, a, b, out);
}
absl::Status IsOrdered(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsOrdered", internal::kOrdered, a, b, out);
}
absl::Status IsUnordered(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::Compare("IsUnordered", internal::kUnordered, a, b, out);
}

absl::Status IsFinite(ArrayView x, MutableArrayView out) {
  return internal::Classify("IsFinite", internal::FloatClass::kFinite, x, out);
}
absl::Status IsInf(ArrayView x, MutableArrayView out) {
  return internal::Classify("IsInf", internal::FloatClass::kInfinite, x, out);
}
absl::Status IsNaN(ArrayView x, MutableArrayView out) {
  return internal::Classify("IsNaN", internal::FloatClass::kNaN, x, out);
}
absl::Status IsNormal(ArrayView x, MutableArrayView out) {
  return internal::Classify("IsNormal", internal::FloatClass::kNormal, x, out);
}
absl::Status SignBit(ArrayView x, MutableArrayView out) {
  return internal::Classify("SignBit", internal::FloatClass::kSignBit, x, out);
}

}  // namespace numcast
