#include "numcast/cast.h"

#include <limits>

#include "absl/base/optimization.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "engine/route.h"

namespace numcast {
namespace {

using internal::InvalidArgument;
using internal::Route;

// Each check has a quick test for the calls that pass, and a slow twin that finds the words.
bool AreValid(Encoding from, Encoding to, Rounding rounding, Overflow overflow) {
  const auto valid = [](Encoding encoding) {
    return static_cast<std::size_t>(encoding.type) - 1 < kAllPrimitiveTypes.size() &&
           IsValid(encoding.order) && IsValid(encoding.packing);
  };
  return valid(from) && valid(to) && IsValid(rounding) && IsValid(overflow) &&
         (overflow != Overflow::kWrap || !IsFloat(PartType(to.type)));
}

ABSL_ATTRIBUTE_NOINLINE absl::Status WhyNoRoute(Encoding from, Encoding to, Rounding rounding,
                                                Overflow overflow) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("source", from));
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("target", to));
  NUMCAST_RETURN_IF_ERROR(internal::CheckCastOptions(to.type, {rounding, overflow}));
  return internal::NoMemoryForRoute();
}

const Route* RouteOrNull(Encoding from, Encoding to, Rounding rounding, Overflow overflow) {
  if (!AreValid(from, to, rounding, overflow)) return nullptr;
  return internal::FindRoute(internal::ActiveIsa(), from, to, rounding, overflow);
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckViews(const ArrayView& from, const ArrayView& to) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckView("source", from));
  NUMCAST_RETURN_IF_ERROR(internal::CheckView("target", to));
  if (from.count != to.count) {
    return InvalidArgument("the source has ", from.count, " elements, but the target has ",
                           to.count);
  }
  return internal::CheckOverlap("the source", from, "the target", to);
}

absl::Status CheckAndRun(const Route& route, const ArrayView& from, const MutableArrayView& to,
                         internal::RandomStream random) {
  const std::byte* in = from.bytes.data();
  std::byte* out = to.bytes.data();
  const std::size_t count = from.count;
  const std::size_t in_size = (count * route.from_bits + 7) / 8;
  const std::size_t out_size = (count * route.to_bits + 7) / 8;
  const bool plainly_fine = count < std::numeric_limits<std::size_t>::max() / 128 &&
                            count == to.count && in_size <= from.bytes.size() &&
                            out_size <= to.bytes.size() && in != nullptr && out != nullptr &&
                            !internal::Overlap(in, in_size, out, out_size);
  if (ABSL_PREDICT_FALSE(!plainly_fine)) NUMCAST_RETURN_IF_ERROR(CheckViews(from, to));
  internal::RunRoute(route, in, out, count, random);
  return absl::OkStatus();
}

// Cheaper than ==, and true for the usual spelling of a canonical encoding.
bool IsPlainly(Encoding given, Encoding planned) {
  return given.type == planned.type && given.order == planned.order &&
         given.packing == planned.packing;
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckPlanned(std::string_view role, Encoding given,
                                                  Encoding planned) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding(role, given));
  if (given == planned) return absl::OkStatus();
  return InvalidArgument("the ", role, " is ", given, ", but the plan is for ", planned);
}

}  // namespace

absl::Status Cast(ArrayView from, MutableArrayView to, const CastOptions& options) {
  const Route* route = RouteOrNull(from.encoding, to.encoding, options.rounding, options.overflow);
  if (route == nullptr) {
    return WhyNoRoute(from.encoding, to.encoding, options.rounding, options.overflow);
  }
  return CheckAndRun(*route, from, to, {options.seed, options.first_index});
}

absl::StatusOr<CastPlan> CastPlan::Create(Encoding from, Encoding to, Rounding rounding,
                                          Overflow overflow) {
  const Route* route = RouteOrNull(from, to, rounding, overflow);
  if (route == nullptr) return WhyNoRoute(from, to, rounding, overflow);
  return CastPlan(route);
}

absl::Status CastPlan::Run(ArrayView from, MutableArrayView to, std::uint64_t seed,
                           std::uint64_t first_index) const {
  if (!IsPlainly(from.encoding, route_->from)) {
    NUMCAST_RETURN_IF_ERROR(CheckPlanned("source", from.encoding, route_->from));
  }
  if (!IsPlainly(to.encoding, route_->to)) {
    NUMCAST_RETURN_IF_ERROR(CheckPlanned("target", to.encoding, route_->to));
  }
  return CheckAndRun(*route_, from, to, {seed, first_index});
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
