// Asks the scalar layer for every number that a kernel needs, so that the two cannot disagree.
#include <new>

#include "engine/route.h"
#include "kernels/rows.h"
#include "numcast/scalar/convert.h"

namespace numcast::internal {
namespace {

std::uint32_t CeilingOf(const Format& to, Overflow overflow) {
  constexpr Format kF32 = FormatOf(PrimitiveType::kF32);
  if (to.bits > 16) return 0;
  const std::uint64_t rebias = static_cast<std::uint64_t>(kF32.bias - to.bias)
                               << kF32.mantissa_bits;
  return static_cast<std::uint32_t>(
      (InfinityMagnitude(to, overflow) << (kF32.mantissa_bits - to.mantissa_bits)) + rebias);
}

FloatTarget DescribeFloat(const Format& to, Rounding mode, Overflow overflow) {
  const auto pack = [&](Category category, bool negative, std::uint64_t payload = 0) {
    return PackFloat(to, {category, negative, 0, payload}, RuleFor(mode), overflow);
  };
  return {
      to.mantissa_bits,
      to.min_exponent(),
      to.sign_bit(),
      to.has_negative_zero() ? 0u : 1u,
      pack(Category::kZero, false),
      {OverflowMagnitude(to, false, mode, overflow), OverflowMagnitude(to, true, mode, overflow)},
      InfinityMagnitude(to, overflow),
      {pack(Category::kNaN, false), pack(Category::kNaN, true)},
      pack(Category::kNaN, false, ~std::uint64_t{0}) ^ pack(Category::kNaN, false),
      CeilingOf(to, overflow)};
}

IntegerTarget DescribeInteger(PrimitiveType from, PrimitiveType to, Overflow overflow) {
  const auto bound = [&](std::uint64_t code, PrimitiveType wide) {
    if (IsFloat(from)) return ConvertBits(to, wide, code);
    return ConvertBits(from, wide,
                       ConvertBits(to, from, code, Rounding::kDefault, Overflow::kSaturate));
  };
  const auto as = [to](PrimitiveType type, std::uint64_t code) {
    return ConvertBits(to, type, code, Rounding::kUp);
  };
  return {Wraps(FormatOf(from), overflow),
          LowBits(BitWidth(to)),
          bound(LowestBits(to), PrimitiveType::kS64),
          bound(MaxBits(to), PrimitiveType::kU64),
          static_cast<std::uint32_t>(as(PrimitiveType::kF32, LowestBits(to))),
          static_cast<std::uint32_t>(as(PrimitiveType::kF32, MaxBits(to))),
          as(PrimitiveType::kF64, LowestBits(to)),
          as(PrimitiveType::kF64, MaxBits(to))};
}

}  // namespace

CastParameters ParametersFor(PrimitiveType from, PrimitiveType to, Rounding rounding,
                             Overflow overflow) {
  const Format target = FormatOf(to);
  const Rounding mode = ResolveRounding(target, rounding);
  CastParameters parameters = {};
  parameters.rule = RuleFor(mode);
  if (target.is_float()) {
    parameters.float_target = DescribeFloat(target, mode, overflow);
  } else {
    parameters.integer_target = DescribeInteger(from, to, overflow);
  }
  return parameters;
}

bool AddLookupTable(Route& route, PrimitiveType from, PrimitiveType result) {
  route.table.reset(new (std::nothrow) LookupTable);
  if (route.table == nullptr) return false;
  LookupTable& table = *route.table;
  const Overflow overflow = result == PartType(route.to.type) ? route.overflow : Overflow::kDefault;
  for (std::size_t code = 0; code < 256; ++code) {
    const std::uint64_t entry = ConvertBits(from, result, code, route.rounding, overflow);
    table.words[code] = static_cast<std::uint16_t>(entry);
    table.bytes[0][code] = static_cast<std::uint8_t>(entry);
    table.bytes[1][code] = static_cast<std::uint8_t>(entry >> 8);
  }
  route.parameters.table = &table;
  return true;
}

CastKernel PackingKernel(const PackingKernels& kernels, Encoding encoding) {
  return kernels[IndexOf(kPackedBits, BitWidth(encoding.type))]
                [encoding.packing == Packing::kHighFirst];
}

}  // namespace numcast::internal
