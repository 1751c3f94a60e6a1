#include "numcast/numpy_descriptor.h"

#include <cstdint>

#include "engine/checks.h"
#include "engine/errors.h"
#include "interop/type_letters.h"
#include "numcast/framework_dtype.h"

namespace numcast {
namespace {

using internal::Concat;
using internal::InvalidArgument;
using internal::Quote;

bool StartsWithOneOf(std::string_view text, std::string_view characters) {
  return !text.empty() && characters.find(text[0]) != text.npos;
}

Encoding Unpacked(PrimitiveType type, ByteOrder order = ByteOrder::kNative) {
  return Canonical({type, order, Packing::kOnePerByte});
}

int ItemSize(PrimitiveType type) { return StorageBits(Unpacked(type)) / 8; }

// "f4" and so on. Empty for the types that NumPy sees only as void.
std::string KindAndSize(PrimitiveType type) {
  const int size = ItemSize(type);
  if (type == PrimitiveType::kPred) return "b1";
  if (IsComplex(type)) return type == PrimitiveType::kBC32 ? "" : Concat('c', size);
  if (IsInteger(type) && BitWidth(type) >= 8) return Concat(HasSign(type) ? 'i' : 'u', size);
  const bool is_kind_f =
      type == PrimitiveType::kF8E5M2 || (IsFloat(type) && size > 1 && type != PrimitiveType::kBF16);
  return is_kind_f ? Concat('f', size) : "";
}

PrimitiveType TypeOfLetter(char letter) {
  switch (letter) {
    case 'p':
      return kPrimitiveTypeOf<std::intptr_t>;
    case 'P':
      return kPrimitiveTypeOf<std::uintptr_t>;
    default:
      return internal::FindTypeLetter(letter).native;
  }
}

// The type to suggest for a void descriptor, or the invalid one if none has its size.
PrimitiveType TypicalTypeOfVoid(std::string_view body) {
  using T = PrimitiveType;
  for (const T type : {T::kF8E4M3FN, T::kBF16, T::kC32, T::kC64, T::kC128}) {
    if (body == Concat('V', ItemSize(type))) return type;
  }
  return {};
}

// Says what a descriptor that is none of our types stands for.
absl::Status Refuse(std::string_view descriptor, std::string_view body) {
  const auto is_kind = [body](std::string_view kinds) {
    return StartsWithOneOf(body, kinds) && (body.size() == 1 || (body[1] >= '0' && body[1] <= '9'));
  };
  const char* what = "is not a NumPy number type that numcast has";
  if (StartsWithOneOf(body, "(0123456789")) {
    what = "is a subarray, not one number";
  } else if (body.find(',') != body.npos) {
    what = "is a structured dtype, not one number";
  } else if (is_kind("O") || body == "object" || body == "object_") {
    what = "is the object dtype, not a number";
  } else if (is_kind("SUT")) {
    what = "is a string dtype, not a number";
  } else if (is_kind("Mm")) {
    what = "is a date or duration, not a number";
  } else if (body == "g" || body == "G" || body == "f16" || body == "c32") {
    what = "is made of long doubles, which numcast lacks";
  }
  return InvalidArgument("descriptor ", Quote(descriptor), " ", what);
}

}  // namespace

absl::StatusOr<Encoding> ParseNumpyDescriptor(std::string_view descriptor,
                                              std::optional<PrimitiveType> hint) {
  if (hint) NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("hint", *hint));
  const char prefix = StartsWithOneOf(descriptor, "<>=|") ? descriptor[0] : '\0';
  const std::string_view body = descriptor.substr(prefix == '\0' ? 0 : 1);
  const ByteOrder order = prefix == '<'   ? ByteOrder::kLittle
                          : prefix == '>' ? ByteOrder::kBig
                                          : ByteOrder::kNative;
  if (body.empty()) return Refuse(descriptor, body);

  if (body.size() == 1 && IsValid(TypeOfLetter(body[0]))) {
    return Unpacked(TypeOfLetter(body[0]), order);
  }
  for (const PrimitiveType type : kAllPrimitiveTypes) {
    if (body == KindAndSize(type)) return Unpacked(type, order);
  }
  // NumPy itself gives void no byte order, so one that has it came from ml_dtypes.
  if (body == "V2" && (prefix == '<' || prefix == '>'))
    return Encoding(PrimitiveType::kBF16, order);

  if (const PrimitiveType typical = TypicalTypeOfVoid(body); IsValid(typical)) {
    if (!hint && body == "V4") {
      // ml_dtypes writes this for bcomplex32, so to suggest c32 alone would lead to wrong values.
      return InvalidArgument("descriptor ", Quote(descriptor),
                             " fits bc32, which is ml_dtypes' bcomplex32, of two bf16 parts, and "
                             "c32, of two f16 parts; name one as the hint");
    }
    if (!hint) {
      return InvalidArgument("descriptor ", Quote(descriptor),
                             " fits several types; name one, such as ", typical, ", as the hint");
    }
    if (ItemSize(*hint) != ItemSize(typical)) {
      return InvalidArgument("descriptor ", Quote(descriptor), " has ", ItemSize(typical),
                             "-byte elements, but the hint ", *hint, " has ", ItemSize(*hint),
                             "-byte ones");
    }
    return Unpacked(*hint, order);
  }

  const absl::StatusOr<FrameworkDtype> named = DtypeFromName(Framework::kNumpy, body);
  if (!named.ok()) return Refuse(descriptor, body);
  if (prefix != '\0') {
    return InvalidArgument("descriptor ", Quote(descriptor), " is a name, which takes no prefix");
  }
  return Unpacked(named->encoding.type);
}

absl::StatusOr<std::string> FormatNumpyDescriptor(Encoding encoding) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("", encoding));
  const PrimitiveType type = encoding.type;
  // Plain NumPy refuses the `f1` and `c4` that ml_dtypes writes.
  const std::string body = type == PrimitiveType::kBF16 ? "V2" : KindAndSize(type);
  if (body.empty() || body == "f1" || body == "c4") {
    return InvalidArgument(type, " has no NumPy type string; use its name in ml_dtypes");
  }
  if (IsPacked(encoding)) return InvalidArgument("NumPy has no descriptor for packed ", type);
  return Concat(ItemSize(type) == 1 ? '|' : encoding.order == ByteOrder::kBig ? '>' : '<', body);
}

}  // namespace numcast
