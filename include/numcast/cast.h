// Converts arrays from any encoding to any other, each value rounded once.
//
//   std::vector<float> floats = ...;
//   std::vector<BFloat16> halves(floats.size());
//   absl::Status status = Cast(floats, halves);
//
// No value is an error; docs/value-rules.md says what each one becomes. The results do not depend
// on the CPU or on the caller's floating-point mode, which is left as it was found.
#ifndef NUMCAST_CAST_H_
#define NUMCAST_CAST_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"
#include "numcast/rounding.h"

namespace numcast {
namespace internal {
struct Route;
}  // namespace internal

// `to` may be the same memory as `from` if their elements take equally many bits.
//
// Returns InvalidArgument, with `to` untouched, for a buffer that is too short, unequal counts, any
// other overlap, an enum value out of range, a size that overflows, or kWrap with a float or
// complex target.
NUMCAST_API absl::Status Cast(const ArrayView& from, const MutableArrayView& to,
                              const CastOptions& options = {});

// A cast prepared once, for many runs. It is cheap to copy, and threads can share it.
class NUMCAST_API CastPlan {
 public:
  // Fails for an enum value out of range, and for kWrap with a float or complex target.
  static absl::StatusOr<CastPlan> Create(Encoding from, Encoding to,
                                         Rounding rounding = Rounding::kDefault,
                                         Overflow overflow = Overflow::kDefault);

  // Fails as Cast does, and if a view's encoding is not the plan's. A run that succeeds allocates
  // nothing and takes no lock.
  absl::Status Run(const ArrayView& from, const MutableArrayView& to, std::uint64_t seed = 0,
                   std::uint64_t first_index = 0) const;

  // For a row in a hot loop. The caller vouches for what Run checks: both arrays hold `count`
  // elements, and are apart or the same. The result does not depend on the caller's rounding and
  // flush modes, but the call may set sticky exception flags, and expects exceptions to be masked.
  void RunUnchecked(const void* from, void* to, std::size_t count) const;

  // The same with the random stream of kStochastic, for which the other passes 0 and 0.
  void RunUnchecked(const void* from, void* to, std::size_t count, std::uint64_t seed,
                    std::uint64_t first_index) const;

  // The route, for people: "f32 big-endian to bf16, nearest-even, on avx2: swap bytes, round f32
  // lanes". The wording may change.
  std::string Describe() const;

 private:
  explicit CastPlan(const internal::Route* route) : route_(route) {}

  const internal::Route* route_;
};

}  // namespace numcast

#endif  // NUMCAST_CAST_H_
