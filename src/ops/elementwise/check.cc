#include <string>

#include "engine/checks.h"
#include "engine/errors.h"
#include "ops/elementwise/call.h"

namespace numcast::internal {
namespace {

constexpr std::string_view kOutputRole = "the output";
constexpr std::string_view kOperandRoles[kMaxOperands] = {"the first operand", "the second operand",
                                                          "the third operand"};

}  // namespace

absl::Status ElementwiseCall::CheckViews() const {
  NUMCAST_RETURN_IF_ERROR(CheckView(kOutputRole, out_));
  for (std::size_t i = 0; i < operand_count_; ++i) {
    const ArrayView& operand = operands_[i];
    const std::string_view role = operand_count_ == 1 ? "the operand" : kOperandRoles[i];
    NUMCAST_RETURN_IF_ERROR(CheckView(role, operand));
    if (operand.count != out_.count && operand.count != 1) {
      return InvalidArgument(role, " has ", operand.count, " elements, but the output has ",
                             out_.count, "; only a count of 1 is broadcast");
    }
    NUMCAST_RETURN_IF_ERROR(CheckOverlap(role, operand, kOutputRole, out_));
  }
  return absl::OkStatus();
}

absl::Status ElementwiseCall::Check() const {
  const absl::Status status = CheckViews();
  return status.ok() ? status : Refuse(std::string(status.message()));
}

absl::Status ElementwiseCall::CheckOneType() const {
  NUMCAST_RETURN_IF_ERROR(Check());
  const PrimitiveType type = operands_[0].encoding.type;
  for (const ArrayView& operand : operands_) {
    if (operand.encoding.type != type) return Refuse("the operands need one type; cast first");
  }
  if (out_.encoding.type != type) return Refuse(Concat("the output must be ", type));
  return absl::OkStatus();
}

absl::Status ElementwiseCall::Refuse(std::string_view reason) const {
  std::string types;
  for (std::size_t i = 0; i < operand_count_; ++i) {
    types += Concat(i == 0 ? "" : ", ", operands_[i].encoding.type);
  }
  return InvalidArgument(name_, "(", types, ") into ", out_.encoding.type, ": ", reason);
}

}  // namespace numcast::internal
