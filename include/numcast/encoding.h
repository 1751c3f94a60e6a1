// How the values of a type lie in memory.
//
//   Encoding(PrimitiveType::kF32, ByteOrder::kBig)
//   Encoding(PrimitiveType::kS4, ByteOrder::kNative, Packing::kOnePerByte)
#ifndef NUMCAST_ENCODING_H_
#define NUMCAST_ENCODING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numcast/primitive_type.h"

namespace numcast {

// The parts of a complex number are ordered separately.
enum class ByteOrder : std::uint8_t {
  kLittle,
  kBig,
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  kNative = kBig,
#else
  kNative = kLittle,
#endif
};

// For pred and the types of fewer than 8 bits. Packed values form one stream of bits, so a 6-bit
// value can span two bytes. The spare bits of a last byte are written as zero.
enum class Packing : std::uint8_t {
  kDefault,     // kOnePerByte for pred, kLowFirst for the others.
  kOnePerByte,  // In the low bits. The high bits are ignored when read and written as zero.
  kLowFirst,    // The stream starts at the lowest bit of byte 0: u4 1, 2 is 0x21.
  kHighFirst,   // The stream starts at the highest bit of byte 0: u4 1, 2 is 0x12.
};

// Packing is ignored for types of 8 bits or more, and byte order for types of 8 bits or fewer.
struct Encoding {
  constexpr Encoding(PrimitiveType value_type, ByteOrder byte_order = ByteOrder::kNative,
                     Packing bit_packing = Packing::kDefault)
      : type(value_type), order(byte_order), packing(bit_packing) {}

  PrimitiveType type;
  ByteOrder order;
  Packing packing;
};

constexpr bool IsValid(ByteOrder order) { return order <= ByteOrder::kBig; }
constexpr bool IsValid(Packing packing) { return packing <= Packing::kHighFirst; }
constexpr bool IsValid(Encoding encoding) {
  return IsValid(encoding.type) && IsValid(encoding.order) && IsValid(encoding.packing);
}

// The one spelling of a layout: an ignored order is kNative, and the packing is never kDefault
// below 8 bits and always kDefault from there on.
constexpr Encoding Canonical(Encoding encoding) {
  const int bits = BitWidth(encoding.type);
  if (bits <= 8) encoding.order = ByteOrder::kNative;
  if (bits >= 8) {
    encoding.packing = Packing::kDefault;
  } else if (encoding.packing == Packing::kDefault) {
    encoding.packing =
        encoding.type == PrimitiveType::kPred ? Packing::kOnePerByte : Packing::kLowFirst;
  }
  return encoding;
}

// Encodings are equal if they describe the same layout.
constexpr bool operator==(Encoding a, Encoding b) {
  a = Canonical(a);
  b = Canonical(b);
  return a.type == b.type && a.order == b.order && a.packing == b.packing;
}
constexpr bool operator!=(Encoding a, Encoding b) { return !(a == b); }

// Whether several values share a byte.
constexpr bool IsPacked(Encoding encoding) {
  const Packing packing = Canonical(encoding).packing;
  return packing == Packing::kLowFirst || packing == Packing::kHighFirst;
}

// The bits that one element takes in an array.
constexpr int StorageBits(Encoding encoding) {
  return Canonical(encoding).packing == Packing::kOnePerByte ? 8 : BitWidth(encoding.type);
}

// The bytes that `count` elements take, or nothing if that overflows std::size_t.
constexpr std::optional<std::size_t> ByteSize(Encoding encoding, std::size_t count) {
  // Eight elements take `bits` bytes.
  const auto bits = static_cast<std::size_t>(StorageBits(encoding));
  const std::size_t rest = (count % 8 * bits + 7) / 8;
  if (count > SIZE_MAX / 128 && bits != 0 && count / 8 > (SIZE_MAX - rest) / bits) {
    return std::nullopt;
  }
  return count / 8 * bits + rest;
}

// "little", "low-first" and so on; "invalid" outside the enum.
constexpr std::string_view Name(ByteOrder order) {
  constexpr std::string_view kNames[] = {"little", "big"};
  return IsValid(order) ? kNames[static_cast<int>(order)] : "invalid";
}
constexpr std::string_view Name(Packing packing) {
  constexpr std::string_view kNames[] = {"default", "one-per-byte", "low-first", "high-first"};
  return IsValid(packing) ? kNames[static_cast<int>(packing)] : "invalid";
}

// The type and whatever differs from its default layout: "f32", "f32 big-endian", "s4 high-first".
// As a template, it is compiled only where it is called.
template <typename String = std::string>
String ToString(Encoding encoding) {
  encoding = Canonical(encoding);
  String text(Name(encoding.type));
  if (encoding.order != ByteOrder::kNative) {
    text.append(" ").append(Name(encoding.order)).append("-endian");
  }
  if (encoding.packing != Canonical(encoding.type).packing) {
    text.append(" ").append(Name(encoding.packing));
  }
  return text;
}

}  // namespace numcast

#endif  // NUMCAST_ENCODING_H_
