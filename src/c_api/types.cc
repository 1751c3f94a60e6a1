// The C functions for types, and for their spellings in NumPy and other frameworks.
#include <string>

#include "c_api/arguments.h"
#include "engine/errors.h"
#include "numcast/backend.h"
#include "numcast/buffer_format.h"
#include "numcast/numpy_descriptor.h"
#include "numcast/scalar/lossless.h"
#include "numcast/version.h"

namespace numcast::c_api {
namespace {

using internal::InvalidArgument;

// Here and below, a name is a whole string literal, so its data() ends with a zero byte.
numcast_type_info InfoOf(PrimitiveType type) {
  return {Name(type).data(),     BitWidth(type),       static_cast<numcast_type>(PartType(type)),
          IsInteger(type),       IsFloat(type),        IsComplex(type),
          ExponentBits(type),    MantissaBits(type),   ExponentBias(type),
          HasSign(type),         HasInfinity(type),    HasNaN(type),
          HasNegativeZero(type), MaxBits(type),        LowestBits(type),
          MinNormalBits(type),   MinPositiveBits(type)};
}

absl::StatusOr<std::size_t> SizeOf(Encoding encoding, std::size_t count) {
  if (const std::optional<std::size_t> size = ByteSize(encoding, count)) return *size;
  return InvalidArgument("the size of ", count, " elements of ", encoding, " overflows");
}

absl::StatusOr<numcast_encoding> Exported(const absl::StatusOr<Encoding>& encoding) {
  if (!encoding.ok()) return encoding.status();
  return ToC(*encoding);
}

absl::StatusOr<numcast_dtype> Exported(const absl::StatusOr<FrameworkDtype>& dtype) {
  if (!dtype.ok()) return dtype.status();
  return numcast_dtype{dtype->name.data(), dtype->code.has_value(), dtype->code.value_or(0),
                       ToC(dtype->encoding), dtype->values_per_element};
}

template <typename Key>
absl::Status StoreDtype(Arguments& in, absl::StatusOr<FrameworkDtype> (*find)(Framework, Key),
                        numcast_framework framework, Key key, numcast_dtype* dtype) {
  return in.Store(
      "dtype", dtype, [&](Framework valid) { return Exported(find(valid, key)); },
      in.Enum<Framework>("framework", framework));
}

numcast_status Format(absl::StatusOr<std::string> (*format)(Encoding),
                      const numcast_encoding* encoding, char* text, std::size_t capacity) {
  const auto write = [&](Encoding valid) -> absl::Status {
    NUMCAST_ASSIGN_OR_RETURN(const std::string result, format(valid));
    return CopyText(result, text, capacity);
  };
  return Call([&](Arguments& in) {
    in.Present("text", text);
    return in.Then(write, in.Layout("encoding", encoding));
  });
}

}  // namespace
}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

const char* numcast_version() { return NUMCAST_VERSION_STRING; }

const char* numcast_active_backend() { return Name(ActiveBackend()).data(); }

numcast_status numcast_set_backend(const char* name) {
  const auto set = [&] {
    for (int number = 0; number <= static_cast<int>(Backend::kReference); ++number) {
      const auto backend = static_cast<Backend>(number);
      if (Name(backend) == name) return SetBackend(backend);
    }
    return internal::InvalidArgument("there is no back end ", internal::Quote(name));
  };
  return Call([&](Arguments& in) {
    in.Present("name", name);
    return in.Then(set);
  });
}

int32_t numcast_type_count() { return kAllPrimitiveTypes.size(); }

numcast_status numcast_type_from_name(const char* name, numcast_type* type) {
  return LookUp(ParseType, "type", name, type);
}

numcast_status numcast_get_type_info(numcast_type type, numcast_type_info* info) {
  return Call([&](Arguments& in) {
    return in.Store("info", info, InfoOf, in.Enum<PrimitiveType>("type", type));
  });
}

numcast_status numcast_keeps_every_value(numcast_type from, numcast_type to, int32_t* result) {
  return Call([&](Arguments& in) {
    return in.Store("result", result, KeepsEveryValue, in.Enum<PrimitiveType>("from", from),
                    in.Enum<PrimitiveType>("to", to));
  });
}

numcast_status numcast_common_type(numcast_type a, numcast_type b, numcast_type* type) {
  const auto number = [](PrimitiveType first, PrimitiveType second) {
    return static_cast<numcast_type>(CommonType(first, second).value_or(PrimitiveType{}));
  };
  return Call([&](Arguments& in) {
    return in.Store("type", type, number, in.Enum<PrimitiveType>("a", a),
                    in.Enum<PrimitiveType>("b", b));
  });
}

numcast_status numcast_byte_size(const numcast_encoding* encoding, size_t count, size_t* size) {
  return Call([&](Arguments& in) {
    return in.Store("size", size, SizeOf, in.Layout("encoding", encoding), count);
  });
}

numcast_status numcast_parse_numpy_descriptor(const char* descriptor, numcast_type hint,
                                              numcast_encoding* encoding) {
  return Call([&](Arguments& in) {
    std::optional<PrimitiveType> type;
    if (hint != 0) type = in.Enum<PrimitiveType>("hint", hint);
    const auto parse = [&](std::string_view text) {
      return Exported(ParseNumpyDescriptor(text, type));
    };
    return in.Store("encoding", encoding, parse, in.Text("descriptor", descriptor));
  });
}

numcast_status numcast_format_numpy_descriptor(const numcast_encoding* encoding, char* text,
                                               size_t capacity) {
  return Format(FormatNumpyDescriptor, encoding, text, capacity);
}

numcast_status numcast_parse_buffer_format(const char* format, numcast_encoding* encoding) {
  const auto parse = [](std::string_view text) { return Exported(ParseBufferFormat(text)); };
  return Call([&](Arguments& in) {
    return in.Store("encoding", encoding, parse, in.Text("format", format));
  });
}

numcast_status numcast_format_buffer_format(const numcast_encoding* encoding, char* text,
                                            size_t capacity) {
  return Format(FormatBufferFormat, encoding, text, capacity);
}

numcast_status numcast_framework_from_name(const char* name, numcast_framework* framework) {
  return LookUp(ParseFramework, "framework", name, framework);
}

numcast_status numcast_dtype_from_code(numcast_framework framework, int32_t code,
                                       numcast_dtype* dtype) {
  return Call(
      [&](Arguments& in) { return StoreDtype<int>(in, DtypeFromCode, framework, code, dtype); });
}

numcast_status numcast_dtype_from_name(numcast_framework framework, const char* name,
                                       numcast_dtype* dtype) {
  return Call([&](Arguments& in) {
    return StoreDtype(in, DtypeFromName, framework, in.Text("name", name), dtype);
  });
}

numcast_status numcast_dtype_for(numcast_framework framework, numcast_type type,
                                 numcast_dtype* dtype) {
  return Call([&](Arguments& in) {
    return StoreDtype(in, DtypeFor, framework, in.Enum<PrimitiveType>("type", type), dtype);
  });
}
