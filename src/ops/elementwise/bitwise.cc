#include "numcast/bitwise.h"

#include <algorithm>

#include "engine/errors.h"
#include "kernels/bits/bitwise_kernels.h"
#include "numcast/relational.h"
#include "ops/elementwise/call.h"
#include "ops/elementwise/codes.h"

namespace numcast {
namespace internal {
namespace {

BitParameters ParametersOf(Encoding lanes) {
  return {static_cast<std::size_t>(StorageBits(lanes)), ByteRuleOf(lanes)};
}

struct ScalarLogic {
  Logic logic;
  BitParameters parameters;
};

void LogicOnEachByte(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* out,
                     std::size_t count, const void* opaque) {
  const Logic logic = static_cast<const ScalarLogic*>(opaque)->logic;
  const BitParameters parameters = static_cast<const ScalarLogic*>(opaque)->parameters;
  const std::byte all = Clean(parameters.bytes, std::byte{0xff});
  for (std::size_t i = 0; i < count / 8 * parameters.storage_bits; ++i) {
    const auto read = [&](const std::byte* in) { return Clean(parameters.bytes, in[i]); };
    std::byte result = read(a);
    if (logic == Logic::kAnd) result &= read(b);
    if (logic == Logic::kOr) result |= read(b);
    if (logic == Logic::kXor) result ^= read(b);
    if (logic == Logic::kNot) result ^= all;
    if (logic == Logic::kBitSelect) result ^= (result ^ read(b)) & read(c);
    out[i] = result;
  }
}

// Bits do not move, so the work is done in the output's byte order and packing.
absl::Status RunLogic(Logic logic, const ElementwiseCall& call, Encoding out) {
  NUMCAST_RETURN_IF_ERROR(call.CheckOneType());
  if (logic != Logic::kBitSelect && !IsInteger(out.type) && out.type != PrimitiveType::kPred) {
    return call.Refuse("it takes integers and pred");
  }
  const BitParameters parameters = ParametersOf(out);
  const auto* kernels = VectorKernels<BitwiseKernels>(ActiveIsa());
  if (kernels == nullptr) {
    const ScalarLogic scalar = {logic, parameters};
    return call.Run(LogicOnEachByte, &scalar, out);
  }
  return call.Run(kernels->logic[static_cast<int>(logic)][parameters.bytes.ceiling == 1],
                  &parameters, out);
}

absl::Status RunCount(std::string_view name, BitCount what, const ArrayView& x,
                      const MutableArrayView& out) {
  const ElementwiseCall call(name, {x}, out);
  const PrimitiveType type = x.encoding.type;
  NUMCAST_RETURN_IF_ERROR(call.Check());
  if (!IsInteger(type)) return call.Refuse("it takes integers");
  const bool into_bytes = out.encoding.type == PrimitiveType::kU8;
  if (!into_bytes && out.encoding.type != type) {
    return call.Refuse(type == PrimitiveType::kU8 ? "the output must be u8"
                                                  : Concat("the output must be u8 or ", type));
  }

  const Encoding results = NativeOrder(out.encoding);
  const Lanes lanes(into_bytes ? PlainLanes(type) : results, results);
  const int width = BitWidth(type);
  const auto* kernels = VectorKernels<CountKernels>(ActiveIsa());
  if (kernels == nullptr) {
    return RunOnCodes(call, lanes, [&](std::uint64_t code, std::uint64_t) {
      return static_cast<std::uint64_t>(CountBits(what, width, code));
    });
  }
  const BitParameters parameters = ParametersOf(lanes.operands[0]);
  return call.Run(kernels->count[static_cast<int>(what)][Log2Width(width)][into_bytes], &parameters,
                  lanes);
}

UniformShift PlanUniformShift(Shift shift, Encoding lanes, std::uint64_t count) {
  const int width = BitWidth(lanes.type);
  const int storage_bits = StorageBits(lanes);
  const std::uint64_t all = LowBits(width);
  const std::uint64_t each = ~std::uint64_t{0} / LowBits(storage_bits);
  const auto last = static_cast<std::uint64_t>(width - 1);
  // The number of places, where the width stands for a part that is left out.
  std::uint64_t left = last + 1;
  std::uint64_t right = last + 1;
  if (shift == Shift::kLeft) {
    left = count;
  } else if (shift == Shift::kRightLogical) {
    right = count;
  } else if (shift == Shift::kRightArithmetic) {
    right = std::min(count, last);
  } else {
    left = (shift == Shift::kRotateLeft ? count : 0 - count) & last;
    right -= left;
  }
  return {static_cast<std::size_t>(storage_bits),
          static_cast<int>(left & last),
          static_cast<int>(right & last),
          each * ShiftCode(Shift::kLeft, width, all, left),
          each * ShiftCode(Shift::kRightLogical, width, all, right),
          each << last};
}

absl::Status RunShift(std::string_view name, Shift shift, const ArrayView& x,
                      const ArrayView& counts, const MutableArrayView& out) {
  const ElementwiseCall call(name, {x, counts}, out);
  NUMCAST_RETURN_IF_ERROR(call.CheckOneType());
  if (!IsInteger(x.encoding.type)) return call.Refuse("it takes integers");

  const Encoding lanes = NativeOrder(out.encoding);
  const int width = BitWidth(lanes.type);
  const auto* kernels = VectorKernels<BitwiseKernels>(ActiveIsa());
  if (kernels == nullptr) {
    return RunOnCodes(call, lanes, [&](std::uint64_t code, std::uint64_t count) {
      return ShiftCode(shift, width, code, count);
    });
  }
  if (counts.count == 1) {
    const UniformShift uniform =
        PlanUniformShift(shift, lanes, CodeReader(counts.encoding)(counts.bytes.data(), 0));
    return ElementwiseCall(name, {x}, out)
        .Run(kernels->uniform_shift[shift == Shift::kRightArithmetic], &uniform, lanes);
  }
  const BitParameters parameters = ParametersOf(lanes);
  return call.Run(kernels->shift[static_cast<int>(shift)][Log2Width(width)], &parameters, lanes);
}

}  // namespace
}  // namespace internal

using internal::BitCount;
using internal::Logic;
using internal::Shift;

absl::Status BitwiseAnd(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::RunLogic(Logic::kAnd, {"BitwiseAnd", {a, b}, out}, out.encoding);
}
absl::Status BitwiseOr(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::RunLogic(Logic::kOr, {"BitwiseOr", {a, b}, out}, out.encoding);
}
absl::Status BitwiseXor(ArrayView a, ArrayView b, MutableArrayView out) {
  return internal::RunLogic(Logic::kXor, {"BitwiseXor", {a, b}, out}, out.encoding);
}
absl::Status BitwiseNot(ArrayView x, MutableArrayView out) {
  return internal::RunLogic(Logic::kNot, {"BitwiseNot", {x}, out}, out.encoding);
}
absl::Status BitSelect(ArrayView if_clear, ArrayView if_set, ArrayView mask, MutableArrayView out) {
  return internal::RunLogic(Logic::kBitSelect, {"BitSelect", {if_clear, if_set, mask}, out},
                            out.encoding);
}

absl::Status PopulationCount(ArrayView x, MutableArrayView out) {
  return internal::RunCount("PopulationCount", BitCount::kPopulation, x, out);
}
absl::Status CountLeadingZeros(ArrayView x, MutableArrayView out) {
  return internal::RunCount("CountLeadingZeros", BitCount::kLeadingZeros, x, out);
}
absl::Status CountTrailingZeros(ArrayView x, MutableArrayView out) {
  return internal::RunCount("CountTrailingZeros", BitCount::kTrailingZeros, x, out);
}

absl::Status ShiftLeft(ArrayView x, ArrayView counts, MutableArrayView out) {
  return internal::RunShift("ShiftLeft", Shift::kLeft, x, counts, out);
}
absl::Status ShiftRightLogical(ArrayView x, ArrayView counts, MutableArrayView out) {
  return internal::RunShift("ShiftRightLogical", Shift::kRightLogical, x, counts, out);
}
absl::Status ShiftRightArithmetic(ArrayView x, ArrayView counts, MutableArrayView out) {
  return internal::RunShift("ShiftRightArithmetic", Shift::kRightArithmetic, x, counts, out);
}
absl::Status RotateLeft(ArrayView x, ArrayView counts, MutableArrayView out) {
  return internal::RunShift("RotateLeft", Shift::kRotateLeft, x, counts, out);
}
absl::Status RotateRight(ArrayView x, ArrayView counts, MutableArrayView out) {
  return internal::RunShift("RotateRight", Shift::kRotateRight, x, counts, out);
}

}  // namespace numcast
