#include "engine/format_codec.h"

#include <algorithm>
#include <numeric>

#include "absl/base/attributes.h"
#include "engine/table_shape.h"
#include "kernels/cast/float_kernels.h"
#include "kernels/cast/general_kernels.h"
#include "kernels/cast/lookup_kernels.h"
#include "numcast/internal/cast_rules.h"
#include "numcast/internal/element_access.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

constexpr Format kF32 = FormatOf(Type::kF32);

// Whether the format's normal values, and the first of them even if it has none, are normal values
// of the type.
bool FitsLanes(const FloatFormat& format, Type type) {
  const Format lanes = FormatOf(type);
  return format.mantissa_bits <= lanes.mantissa_bits &&
         format.min_exponent() >= lanes.min_exponent() &&
         format.min_exponent() <= lanes.max_exponent() &&
         UnpackFormat(format, format.max_code()).exponent <= lanes.max_exponent() &&
         format.exponent_bits <= lanes.exponent_bits;
}

// Whether values can be rounded by sums: the lanes have a bit to drop, and a number whose last
// place is the format's least value.
bool RoundsBySums(const FloatFormat& format, const Format& lanes) {
  return format.has_zero && format.mantissa_bits < lanes.mantissa_bits &&
         format.min_exponent() + lanes.mantissa_bits <= lanes.max_exponent();
}

FormatParameters ParametersOf(const FloatFormat& format, const FormatOptions& options) {
  const RoundingRule rule = RuleFor(options.rounding);
  // Kernels take the parity from the code.
  return {format.mantissa_bits == 0 && !format.has_zero ? ForOdd(rule) : rule,
          {EdgesOf(format, options, false), EdgesOf(format, options, true)},
          format.mantissa_bits,
          format.min_exponent(),
          format.has_subnormals,
          format.has_zero,
          format.has_infinity,
          format.nans == NanCodes::kNegativeZero,
          format.sign_bit(),
          format.magnitude_mask(),
          PayloadMask(format),
          format.nans == NanCodes::kIeee ? format.mantissa_mask() : 0};
}

}  // namespace

FormatCodec::FormatCodec(Isa isa, const FloatFormat& format, const FormatOptions& options,
                         bool needs_f64)
    : isa_(isa),
      format_(format),
      rounding_(options.rounding == Rounding::kDefault ? Rounding::kNearestEven : options.rounding),
      parameters_(ParametersOf(format, options)),
      lanes_(!needs_f64 && FitsLanes(format, Type::kF32) ? Type::kF32 : Type::kF64),
      codes_(lanes_ == Type::kF64 || format.bits() > 16 ? Type::kU32
             : format.bits() > 8                        ? Type::kU16
                                                        : Type::kU8) {
  const FormatKernels* kernels = VectorKernels<FormatKernels>(isa);
  if (kernels == nullptr || !FitsLanes(format, lanes_)) return;
  FindRoundKernel(*kernels);
  const bool is_stochastic = rounding_ == Rounding::kStochastic;
  if (lanes_ == Type::kF64) {
    encode_ = kernels->from_f64[is_stochastic];
    decode_ = kernels->to_f64;
    return;
  }
  const int width = WidthIndex(format.bits());
  encode_ = kernels->from_f32[width][is_stochastic];
  decode_ = kernels->to_f32[width];
  // The faster kernels overflow by taking the lesser of two magnitudes.
  if (parameters_.edges[0].infinity > std::uint64_t{format.max_code()} + 1) return;
  if (IsHardwareMode(rounding_) && RoundsBySums(format, kF32)) {
    by_sums_ = kernels->by_sums[width][rounding_ != Rounding::kNearestEven];
  }
  if (format.has_subnormals) is_stochastic ? FindRandomKernel() : FindSmallFloatKernel();
}

void FormatCodec::FindRoundKernel(const FormatKernels& kernels) {
  const Format lanes = FormatOf(lanes_);
  if (!IsHardwareMode(rounding_) || !RoundsBySums(format_, lanes)) return;
  const auto in_lanes = [&](const Unpacked& value) {
    return PackFloat(lanes, value, RuleFor(Rounding::kNearestEven), Overflow::kDefault);
  };
  const auto value_of = [&](std::uint32_t code) { return in_lanes(UnpackFormat(format_, code)); };
  const int least_exponent = UnpackFormat(format_, format_.min_positive_code()).exponent;
  round_parameters_ = {
      parameters_.rule,
      lanes.mantissa_bits - format_.mantissa_bits,
      in_lanes(Normalize(false, 1, format_.min_exponent())),
      value_of(format_.max_code()),
      in_lanes(Normalize(false, 1, least_exponent + lanes.mantissa_bits)),
      {value_of(parameters_.edges[0].overflow), value_of(parameters_.edges[1].overflow)},
      format_.has_sign,
      format_.has_negative_zero(),
      format_.mantissa_bits != 0 || (lanes.bias - format_.bias) % 2 == 0};
  round_ = kernels.round[lanes_ == Type::kF64][rounding_ != Rounding::kNearestEven];
}

void FormatCodec::DescribeAsType() {
  const int mantissa_bits = format_.mantissa_bits;
  const auto& [positive, negative] = parameters_.edges;
  // Under a NaN that is -0, the code of an overflow is the sign bit itself.
  const auto magnitude = [&](std::uint32_t code) {
    return code == format_.sign_bit() ? code : code & format_.magnitude_mask();
  };
  const auto rebias = static_cast<std::uint32_t>(kF32.bias - format_.bias) << kF32.mantissa_bits;
  cast_.rule = parameters_.rule;
  cast_.float_target = {mantissa_bits,
                        format_.min_exponent(),
                        format_.sign_bit(),
                        format_.has_negative_zero() ? 0u : 1u,
                        0,
                        {positive.overflow, magnitude(negative.overflow)},
                        positive.infinity,
                        {positive.nan, negative.nan},
                        parameters_.payload_mask,
                        (positive.infinity << (kF32.mantissa_bits - mantissa_bits)) + rebias};
}

void FormatCodec::FindRandomKernel() {
  // The kernel lifts a subnormal by adding so much to its exponent.
  constexpr int kMostLift = 120;
  const int lift = 16 + format_.mantissa_bits - format_.min_exponent();
  if (format_.bits() > 16 || !format_.has_sign || !format_.has_zero || lift < 0 ||
      lift > kMostLift || format_.max_code() <= format_.mantissa_mask() ||
      UnpackFormat(format_, format_.max_code()).exponent >= kF32.max_exponent() ||
      parameters_.edges[0].overflow != parameters_.edges[0].infinity) {
    return;
  }
  DescribeAsType();
  at_random_ =
      VectorKernels<GeneralKernels>(isa_)->f32_to_float_at_random[WidthIndex(format_.bits())];
}

void FormatCodec::FindSmallFloatKernel() {
  // A value is first rounded to odd in bf16, which needs two spare bits below the least value.
  constexpr int kMostMantissaBits = 4, kMostExponent = 64;
  const int mantissa_bits = format_.mantissa_bits;
  if (format_.bits() > 8 || !format_.has_sign || mantissa_bits < 1 ||
      mantissa_bits > kMostMantissaBits ||
      format_.min_exponent() - mantissa_bits - 2 < kF32.min_exponent() ||
      UnpackFormat(format_, format_.max_code()).exponent > kMostExponent) {
    return;
  }
  DescribeAsType();
  const bool is_plain = rounding_ == Rounding::kNearestEven &&
                        parameters_.edges[0].overflow == parameters_.edges[0].infinity;
  small_ = VectorKernels<FloatKernels>(isa_)->Find(
      F32Source::kF32,
      {SinkResult::kSmallFloat, false, is_plain ? kNearestEvenRule : kAnyRule, mantissa_bits});
}

// Not inline, so that the other modes need no stack for random bits.
ABSL_ATTRIBUTE_NOINLINE void FormatCodec::EncodeAtRandom(const std::byte* values, std::byte* codes,
                                                         std::size_t count,
                                                         RandomStream random) const {
  constexpr std::size_t kStep = 1024;
  alignas(kLineBytes) std::uint16_t room[kStep + 2 * kBatchValues];
  for (std::size_t first = 0; first < count; first += kStep) {
    const std::size_t length = std::min(kStep, count - first);
    const std::byte* in = values + ByteSize(lanes_, first).value_or(0);
    std::byte* out = codes + ByteSize(codes_, first).value_or(0);
    const std::uint16_t* bits =
        FillRandom(isa_, {random.seed, random.first_index + first}, length, room);
    if (at_random_ != nullptr) {
      at_random_(in, out, length, cast_, bits, tuning.prefetch_distance);
    } else {
      encode_(in, out, length, parameters_, bits);
    }
  }
}

void FormatCodec::Encode(const std::byte* values, std::byte* codes, std::size_t count,
                         RandomStream random) const {
  if (small_.run != nullptr) {
    return small_.run(values, codes, count, cast_, nullptr, tuning.prefetch_distance);
  }
  if (by_sums_ != nullptr) {
    const FloatEnvironment environment(rounding_);
    if (by_sums_(values, codes, count, parameters_)) return;
  }
  if (encode_ != nullptr) {
    if (rounding_ == Rounding::kStochastic) return EncodeAtRandom(values, codes, count, random);
    return encode_(values, codes, count, parameters_, nullptr);
  }
  const Format lanes = FormatOf(lanes_);
  const ElementAccess reader(lanes_), writer(codes_);
  for (std::size_t i = 0; i < count; ++i) {
    const Unpacked value = UnpackFloat(lanes, reader.Read(values, i));
    writer.Write(codes, i,
                 PackFormat(format_, value, RuleAt(rounding_, random.seed, random.first_index + i),
                            parameters_.edges[value.negative]));
  }
}

void FormatCodec::RoundTrip(const std::byte* values, std::byte* out, std::size_t count,
                            RandomStream random, const std::optional<DecodeTable>& table,
                            std::byte* room) const {
  std::size_t done = 0;
  if (round_ != nullptr) {
    const FloatEnvironment environment(rounding_);
    done = round_(values, out, count, round_parameters_);
    if (done == count) return;
  }
  const std::size_t skipped = ByteSize(lanes_, done).value_or(0);
  Encode(values + skipped, room, count - done, {random.seed, random.first_index + done});
  Decode(room, out + skipped, count - done, table);
}

ABSL_ATTRIBUTE_NOINLINE std::optional<DecodeTable> FormatCodec::MakeTable() const {
  constexpr std::size_t kCodes = 256;
  std::optional<DecodeTable> table;
  if (codes_ != Type::kU8 || decode_ == nullptr ||
      format_.min_exponent() - format_.mantissa_bits < kF32.min_exponent()) {
    return table;
  }
  std::uint8_t codes[kCodes];
  std::uint32_t values[kCodes];
  std::iota(std::begin(codes), std::end(codes), std::uint8_t{0});
  // Not in the caller's mode, where a difference of zero could be -0.
  const FloatEnvironment environment;
  decode_(reinterpret_cast<const std::byte*>(codes), reinterpret_cast<std::byte*>(values), kCodes,
          parameters_);
  LookupTable& entries = table.emplace().entries;
  for (std::size_t code = 0; code < kCodes; ++code) {
    entries.words[code] = static_cast<std::uint16_t>(values[code] >> 16);
    entries.bytes[0][code] = static_cast<std::uint8_t>(values[code] >> 16);
    entries.bytes[1][code] = static_cast<std::uint8_t>(values[code] >> 24);
  }
  const TableShape shape = ShapeOf(entries, 0x8000);
  table->kernel = VectorKernels<LookupKernels>(isa_)->lookup[WidthIndex(32)][shape].run;
  // Narrower vectors search so large a table more slowly than they compute.
  if (shape == kAnyTable && isa_ < Isa::kAvx512) table.reset();
  return table;
}

void FormatCodec::Decode(const std::byte* codes, std::byte* values, std::size_t count,
                         const std::optional<DecodeTable>& table) const {
  if (table && lanes_ == Type::kF32) {
    CastParameters parameters = {};
    parameters.table = &table->entries;
    return table->kernel(codes, values, count, parameters, nullptr, tuning.prefetch_distance);
  }
  if (decode_ != nullptr) return decode_(codes, values, count, parameters_);
  const Format lanes = FormatOf(lanes_);
  const ElementAccess reader(codes_), writer(lanes_);
  for (std::size_t i = 0; i < count; ++i) {
    writer.Write(values, i,
                 PackFloat(lanes, UnpackFormat(format_, reader.Read(codes, i)),
                           RuleFor(Rounding::kNearestEven), Overflow::kDefault));
  }
}

}  // namespace numcast::internal
