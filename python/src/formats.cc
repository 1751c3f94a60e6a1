// Float formats that the user defines, and the round trip through one or through a type.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cmath>

#include "arrays.h"
#include "numcast/format_cast.h"
#include "numcast/scalar/format_codes.h"
#include "options.h"
#include "threads.h"

namespace numcast::python {
namespace {

FormatOptions FormatOptionsOf(nb::handle rounding, nb::handle overflow, nb::handle seed) {
  FormatOptions options =
      Parsed(overflow, "overflow", ParseOverflowOrSaturation).value_or(FormatOptions());
  options.rounding = RoundingOf(rounding);
  options.seed = WholeNumberOf(seed, "seed", 0);
  return options;
}

// Calls convert(from, to, options) for the pieces of two dense arrays.
template <typename Options, typename Convert>
void ConvertOnThreads(nb::handle x, nb::handle out, const Options& options, nb::handle most_threads,
                      const Convert& convert) {
  const ArrayView from = Array::ToRead(x).Flat();
  const MutableArrayView to = Array::ToWrite(out).Flat();
  const std::size_t threads =
      ThreadsFor(from.bytes.size() + to.bytes.size(), ThreadsOf(most_threads));
  RunFreely(to.count, [&] {
    if (threads == 1 || from.count != to.count || !CanSplit(from, to)) {
      return convert(from, to, options);
    }
    return InPieces(to.count, EvenShare(to.count, kGranule, threads), threads,
                    [&](std::size_t start, std::size_t size) {
                      Options own = options;
                      own.first_index = start;
                      return convert(Piece(from, start, size), Piece(to, start, size), own);
                    });
  });
}

void EncodeInto(nb::handle x, nb::handle record, nb::handle out, nb::handle rounding,
                nb::handle overflow, nb::handle seed, nb::handle threads) {
  const FloatFormat format = FloatFormatFrom(record);
  ConvertOnThreads(x, out, FormatOptionsOf(rounding, overflow, seed), threads,
                   [&](const auto& from, const auto& to, const FormatOptions& options) {
                     return ToCodes(from, format, to, options);
                   });
}

void DecodeInto(nb::handle codes, nb::handle record, nb::handle out, nb::handle threads) {
  const FloatFormat format = FloatFormatFrom(record);
  ConvertOnThreads(codes, out, CastOptions{Rounding::kNearestEven}, threads,
                   [&](const auto& from, const auto& to, const CastOptions& options) {
                     return FromCodes(from, format, to, options);
                   });
}

// `through` is a numcast.FloatFormat or the name of a type.
void RoundTripInto(nb::handle x, nb::handle through, nb::handle out, nb::handle rounding,
                   nb::handle overflow, nb::handle seed, nb::handle threads) {
  const FormatOptions options = FormatOptionsOf(rounding, overflow, seed);
  const auto run = [&](const auto& target, const auto& own_options) {
    ConvertOnThreads(x, out, own_options, threads,
                     [&](const auto& from, const auto& to, const auto& piece_options) {
                       return RoundTrip(from, target, to, piece_options);
                     });
  };
  if (!nb::isinstance<nb::str>(through)) return run(FloatFormatFrom(through), options);
  if (options.saturation != Saturation::kDefault) {
    return run(*Parsed(through, "to", ParseFloatFormat), options);
  }
  run(*Parsed(through, "to", ParseType),
      CastOptions{options.rounding, options.overflow, options.seed});
}

// The keywords of numcast.FloatFormat.
nb::dict FieldsOfName(nb::handle name) {
  const FloatFormat format = *Parsed(name, "name", ParseFloatFormat);
  nb::dict fields;
  fields["exponent_bits"] = format.exponent_bits;
  fields["mantissa_bits"] = format.mantissa_bits;
  fields["bias"] = format.bias;
  fields["has_sign"] = format.has_sign;
  fields["has_subnormals"] = format.has_subnormals;
  fields["has_zero"] = format.has_zero;
  fields["has_infinity"] = format.has_infinity;
  fields["nans"] = Name(format.nans);
  return fields;
}

// The fields of numcast.TypeInfo.
nb::dict Properties(nb::handle record) {
  const FloatFormat format = FloatFormatFrom(record);
  const auto value = [&](std::uint32_t code) { return FromCode<double>(code, format); };
  nb::dict fields;
  fields["name"] = ToString(format);
  fields["kind"] = "float";
  fields["bits"] = format.bits();
  fields["exponent_bits"] = format.exponent_bits;
  fields["mantissa_bits"] = format.mantissa_bits;
  fields["exponent_bias"] = format.bias;
  fields["has_sign"] = format.has_sign;
  fields["has_infinity"] = format.has_infinity;
  fields["has_nan"] = format.has_nan();
  fields["has_negative_zero"] = format.has_negative_zero();
  fields["lowest"] = value(format.has_sign ? format.sign_bit() | format.max_code() : 0);
  fields["max"] = value(format.max_code());
  fields["min_normal"] = std::ldexp(1.0, format.min_exponent());
  fields["min_positive"] = value(format.min_positive_code());
  return fields;
}

}  // namespace

FloatFormat FloatFormatFrom(nb::handle record) {
  const auto number = [&](const char* name) {
    int value = 0;
    if (!nb::try_cast(record.attr(name), value)) {
      Raise(PyExc_ValueError, name, " is far too large: ", nb::repr(record.attr(name)).c_str());
    }
    return value;
  };
  const auto flag = [&](const char* name) { return bool(nb::bool_(record.attr(name))); };
  const FloatFormat format = {
      number("exponent_bits"),
      number("mantissa_bits"),
      number("bias"),
      flag("has_sign"),
      flag("has_subnormals"),
      flag("has_zero"),
      flag("has_infinity"),
      Parsed(record.attr("nans"), "nans", ParseNanCodes).value_or(NanCodes::kIeee)};
  Check(CheckFloatFormat(format));
  return format;
}

void DefineFormats(nb::module_& module) {
  Define(module, "encode_into", EncodeInto);
  Define(module, "decode_into", DecodeInto);
  Define(module, "round_trip_into", RoundTripInto);
  Define(module, "format_properties", Properties);
  module.def("format_fields", FieldsOfName);
  module.def("is_p3109_name", IsP3109Name);
  module.def("parse_nans",
             [](std::string_view text) { return Name(ValueOf(ParseNanCodes(text))); });
}

}  // namespace numcast::python
