// The public casts between strided tensors: their checks, and what a plan keeps.
#include <memory>
#include <optional>
#include <utility>

#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "numcast/tensor.h"
#include "ops/tensor/layout.h"
#include "ops/tensor/special_casts.h"
#include "ops/tensor/strided_cast.h"
#include "platform/float_environment.h"

namespace numcast {
namespace internal {

struct TensorRoute {
  TensorRoute(TensorLayout from_layout, TensorLayout to_layout)
      : from(std::move(from_layout)), to(std::move(to_layout)) {}

  const TensorLayout from, to;
  Layout source{from}, target{to};
  // One of these is set if there are elements.
  std::optional<StridedCast> cast;
  const Route* in_runs = nullptr;
};

namespace {

absl::Status CheckOptions(Encoding from, Encoding to, Rounding rounding, Overflow overflow) {
  return CastPlan::Create(from, to, rounding, overflow).status();
}

absl::Status WhyNoRoute(const StridedCast& cast, Rounding rounding, Overflow overflow) {
  NUMCAST_RETURN_IF_ERROR(CheckOptions(cast.from.encoding, cast.to.encoding, rounding, overflow));
  return NoMemoryForRoute();
}

// Leaves the floating-point mode as it was, and unless `may_set_flags` the flags too.
void Run(const StridedCast& cast, const std::byte* from, std::byte* to, RandomStream random,
         bool may_set_flags) {
  const FloatUse use = cast.route->float_use;
  if (use == FloatUse::kNone || (use == FloatUse::kFlags && may_set_flags)) {
    return cast.Run(from, to, random);
  }
  const FloatEnvironment environment(cast.route->processor_mode());
  cast.Run(from, to, random);
}

void RunInRuns(const Route& route, const Layout& source, const std::byte* from,
               const Layout& target, std::byte* to, RandomStream random) {
  const FloatEnvironment environment(route.processor_mode());
  CastInRuns(route, source, from, target, to, random);
}

void Run(const TensorRoute& route, const std::byte* from, std::byte* to, RandomStream random,
         bool may_set_flags) {
  if (route.cast) return Run(*route.cast, from, to, random, may_set_flags);
  if (route.in_runs != nullptr)
    RunInRuns(*route.in_runs, route.source, from, route.target, to, random);
}

absl::Status CheckArray(std::string_view role, const ArrayView& array, const Layout& layout) {
  NUMCAST_RETURN_IF_ERROR(CheckPlannedEncoding(role, array.encoding, layout.encoding));
  NUMCAST_RETURN_IF_ERROR(CheckView(role, array));
  return CheckBuffer(role, layout, UsedBytes(array));
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CastAnyTensor(const TensorView& from,
                                                   const MutableTensorView& to,
                                                   const CastOptions& options) {
  Layout source(from), target(to);
  NUMCAST_RETURN_IF_ERROR(Measure("source", source));
  NUMCAST_RETURN_IF_ERROR(CheckBuffer("source", source, from.bytes));
  NUMCAST_RETURN_IF_ERROR(Measure("target", target));
  NUMCAST_RETURN_IF_ERROR(CheckBuffer("target", target, to.bytes));
  NUMCAST_RETURN_IF_ERROR(MatchShapes(source, target));
  if (target.count == 0) {
    return CheckOptions(from.encoding, to.encoding, options.rounding, options.overflow);
  }
  NUMCAST_RETURN_IF_ERROR(CheckWritable(target));
  NUMCAST_RETURN_IF_ERROR(CheckApart(source, from.bytes.data(), target, to.bytes.data()));
  if (source.is_dense && target.is_dense && source.offset == 0 && target.offset == 0) {
    const auto count = static_cast<std::size_t>(target.count);
    return Cast(ArrayView(from.encoding, from.bytes, count),
                MutableArrayView(to.encoding, to.bytes, count), options);
  }
  if (source.shape != target.shape) {
    NUMCAST_RETURN_IF_ERROR(
        CheckOptions(from.encoding, to.encoding, options.rounding, options.overflow));
    const Route* route =
        FindRoute(ActiveIsa(), from.encoding, to.encoding, options.rounding, options.overflow);
    if (route == nullptr) return NoMemoryForRoute();
    RunInRuns(*route, source, from.bytes.data(), target, to.bytes.data(),
              {options.seed, options.first_index});
    return absl::OkStatus();
  }

  const StridedCast cast(source, target, options.rounding, options.overflow);
  if (cast.route == nullptr) return WhyNoRoute(cast, options.rounding, options.overflow);
  Run(cast, from.bytes.data(), to.bytes.data(), {options.seed, options.first_index},
      /*may_set_flags=*/false);
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

absl::Status Cast(const TensorView& from, const MutableTensorView& to, const CastOptions& options) {
  if (internal::CastSmallTensor(from, to, options)) return absl::OkStatus();
  return internal::CastAnyTensor(from, to, options);
}

absl::StatusOr<TensorCastPlan> TensorCastPlan::Create(const TensorLayout& from,
                                                      const TensorLayout& to, Rounding rounding,
                                                      Overflow overflow) {
  auto route = std::make_shared<internal::TensorRoute>(from, to);
  NUMCAST_RETURN_IF_ERROR(Measure("source", route->source));
  NUMCAST_RETURN_IF_ERROR(Measure("target", route->target));
  NUMCAST_RETURN_IF_ERROR(MatchShapes(route->source, route->target));
  NUMCAST_RETURN_IF_ERROR(internal::CheckOptions(from.encoding, to.encoding, rounding, overflow));
  if (route->target.count == 0) return TensorCastPlan(std::move(route));
  NUMCAST_RETURN_IF_ERROR(CheckWritable(route->target));
  if (route->source.shape == route->target.shape) {
    route->cast.emplace(route->source, route->target, rounding, overflow);
  } else {
    route->in_runs =
        internal::FindRoute(internal::ActiveIsa(), from.encoding, to.encoding, rounding, overflow);
  }
  if ((route->cast ? route->cast->route : route->in_runs) == nullptr)
    return internal::NoMemoryForRoute();
  return TensorCastPlan(std::move(route));
}

absl::Status TensorCastPlan::Run(ArrayView from, MutableArrayView to, std::uint64_t seed,
                                 std::uint64_t first_index) const {
  const internal::TensorRoute& route = *route_;
  NUMCAST_RETURN_IF_ERROR(internal::CheckArray("source", from, route.source));
  NUMCAST_RETURN_IF_ERROR(internal::CheckArray("target", to, route.target));
  if (route.target.count == 0) return absl::OkStatus();
  NUMCAST_RETURN_IF_ERROR(
      CheckApart(route.source, from.bytes.data(), route.target, to.bytes.data()));
  internal::Run(route, from.bytes.data(), to.bytes.data(), {seed, first_index},
                /*may_set_flags=*/false);
  return absl::OkStatus();
}

void TensorCastPlan::RunUnchecked(const void* from, void* to, std::uint64_t seed,
                                  std::uint64_t first_index) const {
  internal::Run(*route_, static_cast<const std::byte*>(from), static_cast<std::byte*>(to),
                {seed, first_index}, /*may_set_flags=*/true);
}

}  // namespace numcast
