#include "numcast/cast.h"

#include <limits>

#include "absl/base/optimization.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "engine/route_cache.h"

namespace numcast {
namespace {

using internal::InvalidArgument;
using internal::Route;

// What lies after a caller's short row is not ours to fetch.
constexpr std::size_t kRowLookahead = 0;

// Each check has a quick test for the calls that pass, and a slow twin that finds the words.
ABSL_ATTRIBUTE_NOINLINE absl::Status WhyNoRoute(Encoding from, Encoding to, Rounding rounding,
                                                Overflow overflow) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("source", from));
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("target", to));
  NUMCAST_RETURN_IF_ERROR(internal::CheckCastOptions(to.type, {rounding, overflow}));
  return internal::NoMemoryForRoute();
}

absl::Status CheckViews(const ArrayView& from, const ArrayView& to) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckView("source", from));
  NUMCAST_RETURN_IF_ERROR(internal::CheckView("target", to));
  if (from.count != to.count) {
    return InvalidArgument("the source has ", from.count, " elements, but the target has ",
                           to.count);
  }
  return internal::CheckOverlap("the source", from, "the target", to);
}

// False for some views that are fine, such as empty ones and those of a cast in place.
NUMCAST_ALWAYS_INLINE bool ArePlainlyFine(const Route& route, const ArrayView& from,
                                          const MutableArrayView& to) {
  const auto in = reinterpret_cast<std::uintptr_t>(from.bytes.data());
  const auto out = reinterpret_cast<std::uintptr_t>(to.bytes.data());
  const std::size_t count = from.count;
  const std::size_t in_size = (count * route.from_bits + 7) / 8;
  const std::size_t out_size = (count * route.to_bits + 7) / 8;
  return count < std::numeric_limits<std::size_t>::max() / 128 && count == to.count &&
         in_size <= from.bytes.size() && out_size <= to.bytes.size() && in != 0 && out != 0 &&
         in - out >= out_size && out - in >= in_size;
}

absl::Status CheckAndRun(const Route& route, const ArrayView& from, const MutableArrayView& to,
                         internal::RandomStream random) {
  if (!ArePlainlyFine(route, from, to)) NUMCAST_RETURN_IF_ERROR(CheckViews(from, to));
  internal::RunRoute(route, from.bytes.data(), to.bytes.data(), from.count, random, kRowLookahead);
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_NOINLINE absl::Status PlanAndRun(const ArrayView& from, const MutableArrayView& to,
                                                const CastOptions& options) {
  const Route* route = internal::FindRoute(internal::ActiveIsa(), from.encoding, to.encoding,
                                           options.rounding, options.overflow);
  if (route == nullptr) {
    return WhyNoRoute(from.encoding, to.encoding, options.rounding, options.overflow);
  }
  return CheckAndRun(*route, from, to, {options.seed, options.first_index});
}

}  // namespace

absl::Status Cast(const ArrayView& from, const MutableArrayView& to, const CastOptions& options) {
  const Route* route = internal::CachedRouteOf(
      internal::RouteKey(internal::active_isa_if_known.load(std::memory_order_relaxed),
                         from.encoding, to.encoding, options.rounding, options.overflow));
  if (ABSL_PREDICT_FALSE(route == nullptr || !ArePlainlyFine(*route, from, to))) {
    return PlanAndRun(from, to, options);
  }
  internal::RunRoute(*route, from.bytes.data(), to.bytes.data(), from.count,
                     {options.seed, options.first_index}, kRowLookahead);
  return absl::OkStatus();
}

absl::StatusOr<CastPlan> CastPlan::Create(Encoding from, Encoding to, Rounding rounding,
                                          Overflow overflow) {
  const Route* route = internal::FindRoute(internal::ActiveIsa(), from, to, rounding, overflow);
  if (route == nullptr) return WhyNoRoute(from, to, rounding, overflow);
  return CastPlan(route);
}

absl::Status CastPlan::Run(const ArrayView& from, const MutableArrayView& to, std::uint64_t seed,
                           std::uint64_t first_index) const {
  NUMCAST_RETURN_IF_ERROR(internal::CheckPlannedEncoding("source", from.encoding, route_->from));
  NUMCAST_RETURN_IF_ERROR(internal::CheckPlannedEncoding("target", to.encoding, route_->to));
  return CheckAndRun(*route_, from, to, {seed, first_index});
}

void CastPlan::RunUnchecked(const void* from, void* to, std::size_t count) const {
  const auto* in = static_cast<const std::byte*>(from);
  auto* out = static_cast<std::byte*>(to);
  if (route_->float_use != internal::FloatUse::kMode) {
    return RunRow(*route_, in, out, count, {}, kRowLookahead);
  }
  RunRouteInItsEnvironment(*route_, in, out, count, kRowLookahead, {});
}

void CastPlan::RunUnchecked(const void* from, void* to, std::size_t count, std::uint64_t seed,
                            std::uint64_t first_index) const {
  RunRoute(*route_, static_cast<const std::byte*>(from), static_cast<std::byte*>(to), count,
           {seed, first_index}, kRowLookahead);
}

std::string CastPlan::Describe() const {
  std::string text = internal::Concat(route_->from, " to ", route_->to, ", ", route_->rounding,
                                      ", on ", internal::BackendName(route_->isa), ": ");
  if (route_->step_count == 0) return text + (route_->copies ? "copy" : "convert one at a time");
  for (std::size_t i = 0; i < route_->step_count; ++i) {
    text.append(i == 0 ? "" : ", ").append(route_->steps[i].name);
  }
  return text;
}

}  // namespace numcast
