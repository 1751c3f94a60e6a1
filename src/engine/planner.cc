// Chooses the steps of a route. Every step before the one that rounds in the requested mode is
// exact or rounds to odd with bits to spare, so the result is as if rounded once.
#include <algorithm>
#include <iterator>
#include <new>
#include <utility>

#include "engine/binade_tables.h"
#include "engine/route.h"
#include "engine/table_shape.h"
#include "kernels/cast/float_kernels.h"
#include "kernels/cast/general_kernels.h"
#include "kernels/cast/lookup_kernels.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/lossless.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// The bits of the lane that holds an unpacked value.
int LaneBits(Type type) { return std::max(BitWidth(type), 8); }
int LaneIndex(Type type) { return WidthIndex(BitWidth(type)); }

int Precision(Type type) { return IsFloat(type) ? MantissaBits(type) + 1 : BitWidth(type); }

// How each type that has a loader fills f32 lanes. Both ways are exact where f32 holds its values.
struct Loader {
  Type type;
  F32Source in_processor_mode, to_odd;
};
constexpr Loader kLoaders[] = {
    {Type::kF16, F32Source::kF16, F32Source::kF16},
    {Type::kBF16, F32Source::kBF16, F32Source::kBF16},
    {Type::kF32, F32Source::kF32, F32Source::kF32},
    {Type::kF64, F32Source::kF64, F32Source::kF64ToOdd},
    {Type::kS8, F32Source::kS8, F32Source::kS8},
    {Type::kU8, F32Source::kU8, F32Source::kU8},
    {Type::kS16, F32Source::kS16, F32Source::kS16},
    {Type::kU16, F32Source::kU16, F32Source::kU16},
    {Type::kS32, F32Source::kS32, F32Source::kS32ToOdd},
    {Type::kU32, F32Source::kU32, F32Source::kU32ToOdd},
    {Type::kS64, F32Source::kS64, F32Source::kS64ToOdd},
    {Type::kU64, F32Source::kU64, F32Source::kU64ToOdd},
};

// std::size(kLoaders) if there is none. A narrow integer with its high bits clear is a u8.
constexpr std::size_t LoaderOf(Type type) {
  if (IsUnsignedInteger(type) && BitWidth(type) < 8) type = Type::kU8;
  std::size_t row = 0;
  while (row < std::size(kLoaders) && kLoaders[row].type != type) ++row;
  return row;
}

// Whether the kernels can cast to and from a real type.
constexpr bool HasKernels(Type type) {
  const Format format = FormatOf(type);
  if (format.bits > 8) return LoaderOf(type) < std::size(kLoaders);
  if (format.bits < 8 && !Contains(kPackedBits, format.bits)) return false;
  if (!format.is_float()) return true;
  // A small float is widened through bf16, and a value on its way to one is rounded to odd there.
  constexpr Format kBF16 = FormatOf(Type::kBF16);
  if (format.max_exponent() > kBF16.max_exponent()) return false;
  if (!format.has_zero()) return format.bias == kBF16.bias;
  return format.min_exponent() - format.mantissa_bits - 2 >= kBF16.min_exponent() &&
         Contains(kF32Sinks, {SinkResult::kSmallFloat, false, kAnyRule, format.mantissa_bits});
}

template <std::size_t... kIndex>
constexpr bool AllHaveKernels(std::index_sequence<kIndex...>) {
  return (HasKernels(PartType(kAllPrimitiveTypes[kIndex])) && ...);
}
static_assert(AllHaveKernels(std::make_index_sequence<kAllPrimitiveTypes.size()>()),
              "a type has no vector kernels; see docs/extending.md");

class Planner {
 public:
  explicit Planner(Route& route)
      : route_(route),
        layout_(*route.kernels),
        floats_(*VectorKernels<FloatKernels>(route.isa)),
        general_(*VectorKernels<GeneralKernels>(route.isa)),
        lookups_(*VectorKernels<LookupKernels>(route.isa)),
        type_(PartType(route.from.type)),
        target_(PartType(route.to.type)),
        parts_(IsComplex(route.from.type) ? 2 : 1),
        stochastic_(route.rounding == Rounding::kStochastic),
        hardware_mode_(IsHardwareMode(route.rounding)),
        saturates_(Saturates(route.overflow)) {}

  bool Plan() {
    const Encoding from = route_.from;
    const Encoding to = route_.to;
    route_.parameters = ParametersFor(type_, target_, route_.rounding, route_.overflow);
    NoteWidth(route_.from_bits);

    if (IsPacked(from)) Add("unpack", PackingKernel(layout_.unpack, from), 8);
    if (from.order != ByteOrder::kNative) SwapBytes(type_);
    if (target_ == Type::kPred) {
      ToPred();
    } else {
      if (IsComplex(from.type) && !IsComplex(to.type)) {
        parts_ = 1;
        Add("take real parts", layout_.take_real_parts[LaneIndex(type_)], BitWidth(type_));
      }
      ConvertValues();
      ClearNaNSigns();
    }
    if (IsComplex(to.type) && !IsComplex(from.type)) {
      Add("add imaginary parts", layout_.add_imaginary_parts[LaneIndex(target_)],
          BitWidth(to.type));
      parts_ = 2;
    }
    if (to.order != ByteOrder::kNative) SwapBytes(target_);
    if (IsPacked(to)) Add("pack", PackingKernel(layout_.pack, to), 8);
    route_.copies = route_.step_count == 0;
    ChooseBatch();
    return !out_of_memory_;
  }

 private:
  void NoteWidth(std::size_t element_bits) {
    while (std::size_t{8} << route_.widest_log2 < element_bits) ++route_.widest_log2;
  }

  void Add(const char* name, CastKernel kernel, int result_bits) {
    Add(name, KernelPair{kernel}, result_bits);
  }

  void Add(const char* name, KernelPair kernel, int result_bits) {
    route_.steps[route_.step_count++] = {kernel, name, parts_};
    NoteWidth(parts_ * static_cast<std::size_t>(result_bits));
    has_bytes_ = has_bytes_ || result_bits == 8;
  }

  void AddUsingFloatUnit(const char* name, CastKernel kernel, int result_bits) {
    route_.float_use = FloatUse::kMode;
    Add(name, kernel, result_bits);
  }

  void ChooseBatch() {
    const bool has_bytes = has_bytes_ || route_.from_bits <= 8;
    route_.batch = std::max(kHalfBatchValues, has_bytes ? layout_.vector_bytes : 0);
    if (route_.step_count == 1 && route_.steps[0].values_per_element == 1 &&
        route_.random_values_per_element == 0) {
      route_.longest_call = kLongestRow;
    }
  }

  // The build of a kernel that has one for stochastic rounding and one for the other modes.
  RuleKind Rule() {
    if (!stochastic_) return kAnyRule;
    route_.random_values_per_element = parts_;
    return kStochasticRule;
  }

  void SwapBytes(Type type) {
    Add("swap bytes", layout_.swap_bytes[LaneIndex(type)], BitWidth(type));
  }

  void TestBits(std::uint64_t mask, int bits) {
    route_.parameters.nonzero_mask = mask;
    Add("compare with zero", layout_.to_pred[WidthIndex(bits)], 8);
  }

  void ToPred() {
    const Format format = FormatOf(type_);
    if (type_ == Type::kPred) return NormalizePred();
    if (format.is_float() && !format.has_negative_zero()) return LookUp(Type::kPred, 8);
    const std::uint64_t mask = format.is_float() ? format.magnitude_mask() : LowBits(format.bits);
    if (parts_ == 1) return TestBits(mask, format.bits);
    if (format.bits < 64) {
      parts_ = 1;
      return TestBits(mask | mask << format.bits, 2 * format.bits);
    }
    // c128 fits no lane: test each part, then each pair of results. The mask suits both.
    TestBits(mask, 64);
    parts_ = 1;
    TestBits(mask, 16);
  }

  void NormalizePred() {
    if (!IsPacked(route_.from)) TestBits(0xff, 8);
  }

  // Whether the bytes in flight have no bits set above the value's.
  bool IsClean() const { return BitWidth(type_) >= 8 || IsPacked(route_.from); }

  // Converts each byte to `result`, in a lane of `lane_bits`. An intermediate result is exact.
  void LookUp(Type result, int lane_bits) {
    out_of_memory_ = !AddLookupTable(route_, type_, result);
    if (out_of_memory_) return;
    LookupTable& table = *route_.table;
    const TableShape shape = ShapeOf(table, lane_bits == 8 ? 0x80 : 0x8000);
    const CastKernel from_nibbles = lookups_.lookup_nibbles[WidthIndex(lane_bits)];
    if (from_nibbles != nullptr && route_.step_count == 1 && route_.from_bits == 4 &&
        route_.from.packing == Packing::kLowFirst) {
      route_.step_count = 0;  // It does the unpacking too.
      Add("unpack and look up", from_nibbles, lane_bits);
    } else {
      Add("look up", lookups_.lookup[WidthIndex(lane_bits)][shape], lane_bits);
    }
    type_ = lane_bits == 32 ? Type::kF32 : result;
  }

  // From type_ to target_, in unpacked lanes of the host's byte order.
  void ConvertValues() {
    if (type_ == Type::kPred) {
      // The range is cut to the source's, so clamping makes 1 of any other byte than 0.
      if (IsInteger(target_) && BitWidth(target_) >= 8) return ResizeInteger(false, 8, true);
      NormalizePred();
      type_ = Type::kU1;
    }
    const bool to_integer = IsInteger(target_);
    if (type_ == target_ && !(saturates_ && HasInfinity(type_))) {
      if (IsClean() || IsPacked(route_.to)) return;
      return LookUp(target_, 8);
    }
    if (BitWidth(type_) <= 8) {
      const bool has_no_fraction =
          KeepsEveryValue(type_, target_) || (IsInteger(type_) && to_integer);
      const bool fits_table = BitWidth(target_) <= 16 && (!stochastic_ || has_no_fraction);
      // Arithmetic on whole-byte integers beats a table of 256 entries.
      const bool arithmetic_wins =
          IsInteger(type_) && BitWidth(type_) == 8 && (to_integer || BitWidth(target_) > 8);
      if (fits_table && !arithmetic_wins) return LookUp(target_, LaneBits(target_));
      if (IsFloat(type_)) {
        LookUp(Type::kBF16, 32);  // bf16 holds every float of 8 bits or fewer.
      } else if (BitWidth(type_) < 8 && (HasSign(type_) || !IsClean())) {
        LookUp(HasSign(type_) ? Type::kS8 : Type::kU8, 8);
      }
    }
    if (type_ == target_) return SaturateInfinity();
    if (!to_integer) return ToFloat();
    if (IsFloat(type_)) return FloatToInteger();
    ResizeInteger(HasSign(type_), LaneBits(type_), saturates_);
  }

  void ResizeInteger(bool is_signed, int lane_bits, bool clamps) {
    if (!clamps && lane_bits == BitWidth(target_)) return;
    Add(clamps ? "clamp integers" : "resize integers",
        layout_.resize_integer[is_signed][WidthIndex(lane_bits)][LaneIndex(target_)][clamps],
        LaneBits(target_));
  }

  // Narrows the lanes in which a general kernel left its codes.
  void NarrowCodes(int lane_bits) {
    route_.parameters.integer_target.mask = LowBits(BitWidth(target_));
    ResizeInteger(false, lane_bits, false);
  }

  // For targets with bf16's range or more, which only a source with an infinity can exceed.
  bool SaturatesInfinity() const { return saturates_ && HasInfinity(PartType(route_.from.type)); }

  void SaturateInfinity() {
    if (!SaturatesInfinity()) return;
    Add("saturate", layout_.saturate_infinity[LaneIndex(target_)], BitWidth(target_));
  }

  // What rounds to a float of 8 bits or fewer takes its NaNs from the parameters or a table.
  void ClearNaNSigns() {
    if (!route_.clears_nan_signs() ||
        (BitWidth(target_) <= 8 && PartType(route_.from.type) != target_))
      return;
    Add("clear the signs of NaNs", layout_.clear_nan_signs[LaneIndex(target_)], BitWidth(target_));
  }

  bool FitsF32() const { return Precision(type_) <= Precision(Type::kF32); }

  // Exact if FitsF32. Otherwise it rounds to odd, or in the processor's mode.
  F32Source SourceOf(bool to_odd) const {
    const Loader& loader = kLoaders[LoaderOf(type_)];
    if (!to_odd) return loader.in_processor_mode;
    const bool tiny_matters = route_.rounding == Rounding::kToOdd || !HasSign(target_);
    return type_ == Type::kF64 && tiny_matters ? F32Source::kF64ToOddNeverZero : loader.to_odd;
  }

  bool HasKernel(F32Source source, const F32Sink& sink) const {
    return floats_.Find(source, sink).run != nullptr;
  }

  // One fused kernel if there is one, else two with f32 between them.
  void ThroughF32(F32Source source, const F32Sink& sink, int result_bits) {
    if (source == F32Source::kF32 && sink == F32Sink{SinkResult::kF32}) return;
    if (!HasKernel(source, sink)) {
      ThroughF32(source, {SinkResult::kF32}, 32);
      source = F32Source::kF32;
    }
    const char* name = sink.result == SinkResult::kF32   ? "convert to f32"
                       : sink.result == SinkResult::kF64 ? "convert to f64"
                                                         : "round f32 lanes";
    const FusedKernel kernel = floats_.Find(source, sink);
    route_.float_use = Both(route_.float_use, kernel.float_use);
    Add(name, kernel, result_bits);
  }

  // Exact, except that 64-bit integers round to odd.
  void WidenToF64() {
    if (FitsF32()) {
      ThroughF32(SourceOf(false), {SinkResult::kF64}, 64);
    } else if (type_ != Type::kF64) {
      const auto& kernels =
          BitWidth(type_) == 32 ? general_.int32_to_f64 : general_.int64_to_odd_f64;
      AddUsingFloatUnit("convert to f64", kernels[HasSign(type_)], 64);
    }
    type_ = Type::kF64;
  }

  // The kernels for every mode and target, from f32 or f64 lanes.
  void RoundByRule(const CastKernel (&kernels)[2][kRuleKinds], bool in_f64) {
    if (in_f64) {
      WidenToF64();
    } else {
      ThroughF32(SourceOf(true), {SinkResult::kF32}, 32);
    }
    const int lane_bits = in_f64 ? 64 : 32;
    Add(in_f64 ? "round f64 lanes by rule" : "round f32 lanes by rule", kernels[in_f64][Rule()],
        lane_bits);
    NarrowCodes(lane_bits);
  }

  void FloatToInteger() {
    const int bits = BitWidth(target_);
    const bool in_f64 = type_ == Type::kF64 || bits == 64;
    if (IsCommonMode(route_.rounding) && route_.overflow != Overflow::kWrap) {
      const bool sign = HasSign(target_);
      SinkResult result = sign ? SinkResult::kS32 : SinkResult::kU32;
      if (bits == 16) result = SinkResult::kInt16;
      if (bits <= 8) result = SinkResult::kByte;
      if (target_ == Type::kS32 && route_.rounding == Rounding::kTowardZero && !in_f64 &&
          HasKernel(SourceOf(false), {SinkResult::kTruncatedS32})) {
        result = SinkResult::kTruncatedS32;
      }
      if (!in_f64) return ThroughF32(SourceOf(false), {result}, LaneBits(target_));
      WidenToF64();
      if (bits < 32 || target_ == Type::kS32) {
        return AddUsingFloatUnit("round f64 lanes", general_.f64_through_s32[LaneIndex(target_)],
                                 LaneBits(target_));
      }
      AddUsingFloatUnit("round f64 lanes", general_.f64_to_int64[sign], 64);
      return NarrowCodes(64);
    }
    if (bits <= 8 && !in_f64 && route_.overflow != Overflow::kWrap) {
      ThroughF32(SourceOf(false), {SinkResult::kF32}, 32);
      return AddUsingFloatUnit("round f32 lanes by rule", general_.f32_to_bytes[Rule()], 8);
    }
    RoundByRule(general_.to_integer, in_f64);
  }

  void ToFloat() {
    const bool from_int64 = IsInteger(type_) && BitWidth(type_) == 64;
    if (target_ == Type::kF64) {
      if (!from_int64) {
        WidenToF64();
        return SaturateInfinity();
      }
      const bool sign = HasSign(type_);
      return AddUsingFloatUnit("round to f64",
                               hardware_mode_ ? general_.int64_to_f64[sign]
                                              : general_.int64_to_f64_by_rule[sign][Rule()],
                               64);
    }
    if (target_ == Type::kF32) {
      if (!FitsF32() && !hardware_mode_) return RoundByRule(general_.to_float, true);
      return ThroughF32(SourceOf(false), {SinkResult::kF32, SaturatesInfinity()}, 32);
    }
    ToNarrowFloat();
  }

  // False if there is no such kernel for the back end or the target.
  bool RoundByBinade() {
    if (lookups_.round_f32.run == nullptr) return false;
    route_.binades.reset(new (std::nothrow) BinadeTables);
    if (route_.binades == nullptr ||
        !FillBinadeTables(target_, route_.rounding, route_.overflow, *route_.binades)) {
      return false;
    }
    route_.parameters.binades = route_.binades.get();
    const bool from_bf16 = type_ == Type::kBF16;
    if (!from_bf16) ThroughF32(SourceOf(true), {SinkResult::kF32}, 32);
    Add("round through tables", from_bf16 ? lookups_.round_bf16 : lookups_.round_f32, 8);
    return true;
  }

  // To 16 bits or fewer.
  void ToNarrowFloat() {
    // A stochastic result depends on 16 bits of the fraction, which rounding to odd would not keep.
    const bool in_f64 = stochastic_ && !FitsF32();
    if (!FormatOf(target_).has_zero()) return RoundByRule(general_.to_power_of_two, in_f64);
    // The kernels and tables for small floats have 7 bits for a magnitude.
    if (!HasSign(target_)) return RoundByRule(general_.to_unsigned_float, in_f64);
    const auto rule = [this] {
      return route_.rounding == Rounding::kNearestEven ? kNearestEvenRule : Rule();
    };
    if (target_ == Type::kBF16 && !in_f64) {
      return ThroughF32(SourceOf(true), {SinkResult::kBF16, SaturatesInfinity(), rule()}, 16);
    }
    if (target_ == Type::kF16 && hardware_mode_) {
      const F32Sink modeless = {SinkResult::kF16, saturates_, rule()};
      const F32Sink in_mode = {SinkResult::kF16, saturates_, kAnyRule};
      if (HasKernel(SourceOf(true), modeless)) return ThroughF32(SourceOf(true), modeless, 16);
      if (HasKernel(F32Source::kF32, in_mode)) return ThroughF32(SourceOf(true), in_mode, 16);
      if (HasKernel(F32Source::kF32, modeless)) return ThroughF32(SourceOf(true), modeless, 16);
    }
    if (BitWidth(target_) <= 8 && !stochastic_) {
      if (RoundByBinade()) return;
      return ThroughF32(SourceOf(true),
                        {SinkResult::kSmallFloat, false, rule(), MantissaBits(target_)}, 8);
    }
    if (in_f64 || Rule() != kStochasticRule) return RoundByRule(general_.to_float, in_f64);
    ThroughF32(SourceOf(false), {SinkResult::kF32}, 32);
    AddUsingFloatUnit("round f32 lanes at random",
                      general_.f32_to_float_at_random[LaneIndex(target_)], LaneBits(target_));
  }

  Route& route_;
  const LayoutKernels& layout_;
  const FloatKernels& floats_;
  const GeneralKernels& general_;
  const LookupKernels& lookups_;
  Type type_;  // Of the values in flight.
  const Type target_;
  std::size_t parts_;
  const bool stochastic_;
  const bool hardware_mode_;
  const bool saturates_;
  bool has_bytes_ = false;  // Whether some step writes byte lanes.
  bool out_of_memory_ = false;
};

}  // namespace

bool PlanRoute(Route& route) {
  route.from_bits = static_cast<std::size_t>(StorageBits(route.from));
  route.to_bits = static_cast<std::size_t>(StorageBits(route.to));
  const Type type = route.from.type;
  const bool has_spare_bits = static_cast<int>(route.from_bits) != BitWidth(type);
  route.copies = route.from == route.to && !has_spare_bits && !route.clears_nan_signs() &&
                 !(Saturates(route.overflow) && HasInfinity(type));
  route.kernels = VectorKernels<LayoutKernels>(route.isa);
  if (route.isa == Isa::kScalar && !route.copies) PlanPlainRoute(route);
  return route.copies || route.kernels == nullptr || Planner(route).Plan();
}

}  // namespace numcast::internal
