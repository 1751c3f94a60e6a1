// Says what is wrong with a scheme.
#ifndef NUMCAST_OPS_QUANTIZE_SCHEME_CHECKS_H_
#define NUMCAST_OPS_QUANTIZE_SCHEME_CHECKS_H_

#include "absl/status/status.h"
#include "numcast/scheme.h"

namespace numcast::internal {

absl::Status CheckScheme(const Scheme& scheme);
// For a valid scheme: its rule suits its scales, and its zero points' type holds the computed ones.
absl::Status CheckComputable(const Scheme& scheme);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_SCHEME_CHECKS_H_
