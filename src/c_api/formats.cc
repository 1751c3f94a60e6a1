// The C functions for float formats that the caller defines.
#include <cstddef>

#include "c_api/arguments.h"
#include "engine/errors.h"
#include "numcast/format_cast.h"
#include "numcast/scalar/format_codes.h"

namespace numcast::c_api {
namespace {

numcast_float_format FormatToC(const FloatFormat& format) {
  const auto number = [](auto value) { return static_cast<std::int32_t>(value); };
  return {format.exponent_bits,
          format.mantissa_bits,
          format.bias,
          number(format.has_sign),
          number(format.has_subnormals),
          number(format.has_zero),
          number(format.has_infinity),
          number(format.nans)};
}

FormatOptions FormatOptionsOf(Arguments& in, const numcast_cast_options* given) {
  numcast_cast_options known =
      in.Options(given, offsetof(numcast_cast_options, first_index) + sizeof(uint64_t));
  known.struct_size = sizeof known;
  Saturation saturation = Saturation::kDefault;
  if (known.overflow >= NUMCAST_SATURATION_NONE && known.overflow <= NUMCAST_SATURATION_FINITE) {
    saturation = static_cast<Saturation>(known.overflow - NUMCAST_SATURATION_NONE + 1);
    known.overflow = NUMCAST_OVERFLOW_DEFAULT;
  }
  const CastOptions options = Options(in, &known);
  return {options.rounding, options.overflow, saturation, options.seed, options.first_index};
}

absl::StatusOr<std::uint32_t> CodeOf(double value, const FloatFormat& format,
                                     const FormatOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckFloatFormat(format));
  if (options.overflow != Overflow::kWrap) return ToCode(value, format, options);
  return internal::InvalidArgument("overflow policy wrap is not for a float format");
}

absl::StatusOr<double> ValueOf(std::uint32_t code, const FloatFormat& format) {
  NUMCAST_RETURN_IF_ERROR(CheckFloatFormat(format));
  return FromCode<double>(code, format);
}

absl::StatusOr<double> RoundedValue(double value, const FloatFormat& format,
                                    const FormatOptions& options) {
  NUMCAST_ASSIGN_OR_RETURN(const std::uint32_t code, CodeOf(value, format, options));
  return FromCode<double>(code, format);
}

}  // namespace

FloatFormat FormatOf(Arguments& in, const numcast_float_format* given) {
  if (!in.Present("format", given)) return {};
  return {given->exponent_bits,
          given->mantissa_bits,
          given->bias,
          given->has_sign != 0,
          given->has_subnormals != 0,
          given->has_zero != 0,
          given->has_infinity != 0,
          in.Enum<NanCodes>("nans", given->nans)};
}

}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

numcast_float_format numcast_ieee_format(int32_t exponent_bits, int32_t mantissa_bits) {
  return FormatToC({exponent_bits, mantissa_bits});
}

numcast_status numcast_float_format_from_name(const char* name, numcast_float_format* format) {
  const auto find = [](std::string_view text) -> absl::StatusOr<numcast_float_format> {
    NUMCAST_ASSIGN_OR_RETURN(const FloatFormat found, ParseFloatFormat(text));
    return FormatToC(found);
  };
  return Call(
      [&](Arguments& in) { return in.Store("format", format, find, in.Text("name", name)); });
}

numcast_status numcast_to_codes(const numcast_array* values, const numcast_float_format* format,
                                const numcast_mutable_array* codes,
                                const numcast_cast_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(ToCodes, in.Array("values", values), FormatOf(in, format),
                   in.Array("codes", codes), FormatOptionsOf(in, options));
  });
}

numcast_status numcast_from_codes(const numcast_array* codes, const numcast_float_format* format,
                                  const numcast_mutable_array* values,
                                  const numcast_cast_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(FromCodes, in.Array("codes", codes), FormatOf(in, format),
                   in.Array("values", values), Options(in, options));
  });
}

numcast_status numcast_round_trip(const numcast_array* values, const numcast_float_format* format,
                                  const numcast_mutable_array* out,
                                  const numcast_cast_options* options) {
  const auto run = [](const auto&... arguments) { return RoundTrip(arguments...); };
  return Call([&](Arguments& in) {
    return in.Then(run, in.Array("values", values), FormatOf(in, format), in.Array("out", out),
                   FormatOptionsOf(in, options));
  });
}

numcast_status numcast_to_code(double value, const numcast_float_format* format,
                               const numcast_cast_options* options, uint32_t* code) {
  return Call([&](Arguments& in) {
    return in.Store("code", code, CodeOf, value, FormatOf(in, format),
                    FormatOptionsOf(in, options));
  });
}

numcast_status numcast_from_code(uint32_t code, const numcast_float_format* format, double* value) {
  return Call(
      [&](Arguments& in) { return in.Store("value", value, ValueOf, code, FormatOf(in, format)); });
}

numcast_status numcast_round_trip_value(double value, const numcast_float_format* format,
                                        const numcast_cast_options* options, double* result) {
  return Call([&](Arguments& in) {
    return in.Store("result", result, RoundedValue, value, FormatOf(in, format),
                    FormatOptionsOf(in, options));
  });
}
