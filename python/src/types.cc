// Names and properties of types, and their dtypes in each framework.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "absl/base/casts.h"
#include "arrays.h"
#include "numcast/backend.h"
#include "numcast/framework_dtype.h"
#include "numcast/onnx_cast.h"
#include "numcast/scalar/lossless.h"
#include "options.h"

namespace numcast::python {
namespace {

using Text = std::string_view;

PrimitiveType TypeNamed(Text name) { return ValueOf(ParseType(name)); }

nb::object Limit(PrimitiveType type, std::uint64_t code) {
  const PrimitiveType part = PartType(type);
  if (IsFloat(part)) {
    return nb::float_(absl::bit_cast<double>(ConvertBits(part, PrimitiveType::kF64, code)));
  }
  const std::uint64_t extended = ConvertBits(part, PrimitiveType::kU64, code);
  return HasSign(part) ? nb::int_(static_cast<std::int64_t>(extended)) : nb::int_(extended);
}

nb::dict Properties(Text name) {
  const PrimitiveType type = TypeNamed(name);
  nb::dict fields;
  fields["name"] = Name(type);
  fields["kind"] = IsComplex(type)   ? "complex"
                   : IsFloat(type)   ? "float"
                   : IsInteger(type) ? "integer"
                                     : "bool";
  fields["bits"] = BitWidth(type);
  fields["exponent_bits"] = ExponentBits(type);
  fields["mantissa_bits"] = MantissaBits(type);
  fields["exponent_bias"] = ExponentBias(type);
  fields["has_sign"] = HasSign(type);
  fields["has_infinity"] = HasInfinity(type);
  fields["has_nan"] = HasNaN(type);
  fields["has_negative_zero"] = HasNegativeZero(type);
  fields["lowest"] = Limit(type, LowestBits(type));
  fields["max"] = Limit(type, MaxBits(type));
  fields["min_normal"] = Limit(type, MinNormalBits(type));
  fields["min_positive"] = Limit(type, MinPositiveBits(type));
  return fields;
}

nb::tuple Fields(const absl::StatusOr<FrameworkDtype>& found) {
  const FrameworkDtype dtype = ValueOf(found);
  return nb::make_tuple(dtype.name, dtype.code, Name(dtype.encoding.type), IsPacked(dtype.encoding),
                        dtype.values_per_element);
}

Text RoundingName(nb::handle name) { return Name(RoundingOf(name)); }

template <typename Items, typename NameOf>
nb::tuple NamesOf(const Items& items, NameOf name_of) {
  nb::list names;
  for (const auto& item : items) names.append(name_of(item));
  return nb::tuple(names);
}

}  // namespace

void DefineTypes(nb::module_& module) {
  const auto name = [](auto item) { return Name(item); };
  module.attr("TYPES") = NamesOf(kAllPrimitiveTypes, name);
  module.attr("FRAMEWORKS") = NamesOf(AllFrameworks(), name);
  module.attr("SCHEMES") = NamesOf(kNamedSchemes, [](const NamedScheme& row) { return row.name; });
  module.def("backend", [] { return Name(ActiveBackend()); });
  module.def("parse_type", [](Text text) { return Name(TypeNamed(text)); });
  module.def("parse_target", [](Text text) {
    const checkpoint::Format format = ValueOf(checkpoint::ParseFormat(text));
    if (format.mix != nullptr) return format.name();
    return format.scheme ? ToString(*format.scheme) : std::string(Name(format.type));
  });
  Define(module, "parse_rounding", RoundingName);
  module.def("type_of", [](nb::handle dtype) { return Name(EncodingOfDtype(dtype).type); });
  module.def("numpy_dtype", [](Text text) { return NumpyDtype(TypeNamed(text)); });
  module.def("properties", Properties);
  module.def("keeps_every_value",
             [](Text from, Text to) { return KeepsEveryValue(TypeNamed(from), TypeNamed(to)); });
  module.def("common_type", [](Text a, Text b) {
    const std::optional<PrimitiveType> type = CommonType(TypeNamed(a), TypeNamed(b));
    return type ? std::optional(Name(*type)) : std::nullopt;
  });
  module.def("dtype_for", [](Text framework, Text type) {
    return Fields(DtypeFor(ValueOf(ParseFramework(framework)), TypeNamed(type)));
  });
  module.def("dtype_from_name", [](Text framework, Text text) {
    return Fields(DtypeFromName(ValueOf(ParseFramework(framework)), text));
  });
  module.def("dtype_from_code", [](Text framework, int code) {
    return Fields(DtypeFromCode(ValueOf(ParseFramework(framework)), code));
  });
  module.def("onnx_cast_options", [](Text type, bool saturate, Text round_mode) {
    const CastOptions options = ValueOf(OnnxCastOptions(TypeNamed(type), saturate, round_mode));
    return nb::make_tuple(Name(options.rounding), Name(options.overflow));
  });
}

}  // namespace numcast::python
