// Chooses the steps of a route on the scalar back end. It has them for the usual casts, and leaves
// the others to RunScalar.
#include "engine/route.h"
#include "kernels/cast/plain_kernels.h"
#include "kernels/rows.h"
#include "numcast/scalar/convert.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

bool IsPlain(Encoding encoding) {
  return (IsFloat(encoding.type) || IsInteger(encoding.type)) &&
         encoding.order == ByteOrder::kNative;
}

class PlainPlanner {
 public:
  PlainPlanner(Route& route, const PlainKernels& kernels)
      : route_(route), kernels_(kernels), from_(route.from.type), to_(route.to.type) {}

  // False if the route lacks a step, also for want of memory.
  bool Plan() {
    if (!IsPlain(route_.from) || !IsPlain(route_.to) || route_.rounding == Rounding::kStochastic)
      return false;
    route_.parameters = ParametersFor(from_, to_, route_.rounding, route_.overflow);
    if (IsPacked(route_.from)) Add("unpack", PackingKernel(kernels_.unpack, route_.from));
    if (!ConvertValues()) return false;
    if (IsPacked(route_.to)) Add("pack", PackingKernel(kernels_.pack, route_.to));
    if (route_.step_count == 1 && route_.from_bits >= 8 && route_.to_bits >= 8) {
      route_.batch = 1;
      route_.longest_call = SIZE_MAX;
    }
    return true;
  }

 private:
  void Add(const char* name, CastKernel kernel) {
    route_.steps[route_.step_count++] = {{kernel}, name, 1};
  }

  bool IsNearest() const { return route_.rounding == Rounding::kNearestEven; }
  // Whether the result needs more than its exact value in a type with an infinity.
  bool ChangesSpecials() const { return Saturates(route_.overflow) && HasNaN(from_); }

  bool LookUp(Type result, int lane_bits) {
    if (!AddLookupTable(route_, from_, result)) return false;
    Add("look up", kernels_.look_up[WidthIndex(lane_bits)]);
    return true;
  }

  bool ConvertValues() {
    if (from_ == to_ && (IsPacked(route_.from) || IsPacked(route_.to))) return true;
    if (BitWidth(from_) <= 8 && BitWidth(to_) <= 16) return LookUp(to_, BitWidth(to_));
    return from_ != to_ && ToF32() && FromF32();
  }

  bool ToF32() {
    if (from_ == Type::kF32) return true;
    // bf16 holds every value of 8 bits or fewer.
    if (!Contains(kPlainSources, from_)) return BitWidth(from_) <= 8 && LookUp(Type::kBF16, 32);
    if (from_ != Type::kBF16) route_.float_use = FloatUse::kMode;
    if (BitWidth(from_) <= 16 || (to_ == Type::kF32 && IsNearest())) {
      Add("convert to f32", kernels_.to_f32[IndexOf(kPlainSources, from_)]);
      return true;
    }
    if (from_ != Type::kF64 || !IsFloat(to_) || BitWidth(to_) > 16) return false;
    Add("convert to f32", kernels_.f64_to_odd_f32);
    return true;
  }

  bool FromF32() {
    const int bits = BitWidth(to_);
    if (to_ == Type::kF32) return !ChangesSpecials();
    route_.float_use = FloatUse::kMode;
    if (to_ == Type::kF64) {
      Add("convert to f64", kernels_.to_f64);
      return !ChangesSpecials();
    }
    if (IsInteger(to_)) {
      const bool truncates = route_.rounding == Rounding::kTowardZero;
      if ((bits > 16 && to_ != Type::kS32) || route_.parameters.integer_target.wraps) return false;
      Add("round f32 lanes", kernels_.to_integer[WidthIndex(bits)][truncates]);
      return truncates || IsNearest();
    }
    Add("round f32 lanes",
        to_ == Type::kBF16 ? kernels_.to_bf16 : kernels_.to_small_float[WidthIndex(bits)]);
    return IsNearest() && HasSign(to_) &&
           (to_ != Type::kBF16 || route_.overflow == Overflow::kDefault);
  }

  Route& route_;
  const PlainKernels& kernels_;
  Type from_, to_;
};

}  // namespace

void PlanPlainRoute(Route& route) {
  const PlainKernels* kernels = PlainKernels::Find();
  if (kernels != nullptr && PlainPlanner(route, *kernels).Plan()) return;
  route.step_count = 0;
  route.float_use = FloatUse::kNone;
}

}  // namespace numcast::internal
