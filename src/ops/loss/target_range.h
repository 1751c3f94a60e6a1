// Which finite values overflow a conversion's target.
#ifndef NUMCAST_OPS_LOSS_TARGET_RANGE_H_
#define NUMCAST_OPS_LOSS_TARGET_RANGE_H_

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/unpacked.h"
#include "ops/quantize/formats.h"

namespace numcast::internal {

class TargetRange {
 public:
  TargetRange(PrimitiveType type, Rounding rounding);
  explicit TargetRange(const Formats& formats);

  // For a finite value or zero.
  bool Overflows(const Unpacked& value) const;

  // The double nearest to zero that overflows with this sign, or the infinity if none does.
  double FirstOverflow(bool negative) const;

 private:
  Format format_;  // Invalid for a scheme.
  RoundingRule rule_ = RuleFor(Rounding::kNearestEven);
  Unpacked first_overflow_;  // For a scheme.
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_LOSS_TARGET_RANGE_H_
