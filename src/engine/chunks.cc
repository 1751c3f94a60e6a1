#include "engine/chunks.h"

namespace numcast::internal {

absl::Status ChunkCast::PlanRoute(Encoding from, Encoding to, Rounding rounding,
                                  Overflow overflow) {
  to_bits_ = static_cast<std::size_t>(StorageBits(to));
  route_ = FindRoute(ActiveIsa(), from, to, rounding, overflow);
  if (route_ == nullptr) return NoMemoryForRoute();
  if (route_->copies) route_ = nullptr;
  return absl::OkStatus();
}

}  // namespace numcast::internal
