#include "ops/quantize/scalar_values.h"

#include "engine/element_access.h"
#include "kernels/cast/random_bits.h"
#include "numcast/scalar/operations.h"

namespace numcast::internal {
namespace {

constexpr int kPrecision = MantissaBits(PrimitiveType::kF64) + 1;

}  // namespace

Unpacked Product(const Unpacked& a, const Unpacked& b) { return UnpackedProduct(a, b, kPrecision); }

Unpacked Quotient(const Unpacked& a, const Unpacked& b) {
  return UnpackedQuotient(a, b, kPrecision);
}

Unpacked ValueOfCode(PrimitiveType type, std::uint64_t code) {
  return Unpack(FormatOf(type), code);
}

std::uint64_t CodeOfValue(PrimitiveType type, const Unpacked& value, const RoundingRule& rule,
                          Overflow overflow) {
  const Format format = FormatOf(type);
  return format.is_float() ? PackFloat(format, value, rule, overflow)
                           : PackInteger(format, value, rule, /*wrap=*/false);
}

RoundingRule RuleAt(Rounding rounding, RandomStream random, std::size_t index) {
  return rounding == Rounding::kStochastic
             ? StochasticRule(RandomBits(random.seed, random.first_index + index))
             : RuleFor(rounding);
}

Unpacked ReadValue(const ArrayView& view, std::size_t index) {
  return ValueOfCode(view.encoding.type,
                     ElementAccess(view.encoding).Read(view.bytes.data(), index));
}

void WriteCode(const MutableArrayView& view, std::size_t index, std::uint64_t code) {
  ElementAccess(view.encoding).Write(view.bytes.data(), index, code);
  if (index + 1 == view.count) {
    ClearSpareBits(view.bytes.data(), view.count,
                   static_cast<std::size_t>(StorageBits(view.encoding)), view.encoding.packing);
  }
}

}  // namespace numcast::internal
