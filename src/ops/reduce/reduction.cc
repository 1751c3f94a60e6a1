#include "numcast/reduction.h"

#include <string>

#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/internal/element_access.h"
#include "numcast/relational.h"
#include "ops/reduce/folds.h"

namespace numcast {
namespace internal {
namespace {

PrimitiveType ResultType(Fold fold, PrimitiveType type) {
  if (fold == Fold::kMaxMagnitude) return MagnitudeType(type);
  if (fold != Fold::kSum) return type;
  if (IsComplex(type)) return PrimitiveType::kC128;
  if (IsFloat(type)) return PrimitiveType::kF64;
  return HasSign(type) ? PrimitiveType::kS64 : PrimitiveType::kU64;
}

absl::Status CheckOperand(Fold fold, const ArrayView& x) {
  NUMCAST_RETURN_IF_ERROR(CheckView("the operand", x));
  const PrimitiveType type = x.encoding.type;
  if (fold == Fold::kSum || IsInteger(type) || type == PrimitiveType::kPred) {
    return absl::OkStatus();
  }
  const bool is_extreme = fold == Fold::kMin || fold == Fold::kMax || fold == Fold::kMaxMagnitude;
  if (!is_extreme) return InvalidArgument("it takes integers and pred");
  return IsFloat(type) ? absl::OkStatus() : InvalidArgument("it takes floats, integers and pred");
}

absl::Status CheckArguments(Fold fold, const ArrayView& x, const MutableArrayView& out) {
  NUMCAST_RETURN_IF_ERROR(CheckOperand(fold, x));
  NUMCAST_RETURN_IF_ERROR(CheckView("the output", out));
  const PrimitiveType result = ResultType(fold, x.encoding.type);
  if (out.encoding.type != result) return InvalidArgument("the output must be ", result);
  if (out.count != 1) return InvalidArgument("the output must have 1 element, not ", out.count);
  return absl::OkStatus();
}

absl::Status Reduce(std::string_view name, Fold fold, const ArrayView& x,
                    const MutableArrayView& out) {
  const PrimitiveType type = x.encoding.type;
  if (const absl::Status status = CheckArguments(fold, x, out); !status.ok()) {
    return InvalidArgument(name, "(", type, ") into ", out.encoding.type, ": ",
                           std::string(status.message()));
  }
  const ElementAccess access(out.encoding);
  if (fold == Fold::kSum && IsFloat(PartType(type))) {
    NUMCAST_ASSIGN_OR_RETURN(const auto parts, SumFloats(x));
    access.Write(out.bytes.data(), 0, parts[0]);
    if (IsComplex(type)) access.Write(out.bytes.data(), 1, parts[1]);
  } else {
    NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t code, FoldArray(fold, x));
    out.bytes[0] = std::byte{0};  // For the spare bits of a packed result.
    access.Write(out.bytes.data(), 0, code);
  }
  return absl::OkStatus();
}

absl::Status CheckLoneOperand(std::string_view name, Fold fold, const ArrayView& x) {
  const absl::Status status = CheckOperand(fold, x);
  if (status.ok()) return status;
  return InvalidArgument(name, "(", x.encoding.type, "): ", std::string(status.message()));
}

absl::StatusOr<bool> FoldTopBits(std::string_view name, Fold fold, const ArrayView& mask) {
  NUMCAST_RETURN_IF_ERROR(CheckLoneOperand(name, fold, mask));
  const std::uint64_t top_bit = LowBits(BitWidth(mask.encoding.type)) / 2 + 1;
  NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t code, FoldArray(fold, mask, top_bit));
  return (code & top_bit) != 0;
}

}  // namespace
}  // namespace internal

using internal::Fold;

absl::Status ReduceMin(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceMin", Fold::kMin, x, out);
}
absl::Status ReduceMax(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceMax", Fold::kMax, x, out);
}
absl::Status ReduceMaxMagnitude(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceMaxMagnitude", Fold::kMaxMagnitude, x, out);
}
absl::Status ReduceSum(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceSum", Fold::kSum, x, out);
}
absl::Status ReduceAnd(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceAnd", Fold::kAnd, x, out);
}
absl::Status ReduceOr(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceOr", Fold::kOr, x, out);
}
absl::Status ReduceXor(ArrayView x, MutableArrayView out) {
  return internal::Reduce("ReduceXor", Fold::kXor, x, out);
}

absl::StatusOr<std::uint64_t> CountSetBits(ArrayView x) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckLoneOperand("CountSetBits", Fold::kSetBits, x));
  return internal::FoldArray(Fold::kSetBits, x);
}

absl::StatusOr<bool> Any(ArrayView mask) { return internal::FoldTopBits("Any", Fold::kOr, mask); }
absl::StatusOr<bool> All(ArrayView mask) { return internal::FoldTopBits("All", Fold::kAnd, mask); }

}  // namespace numcast
