#include "c_api/arguments.h"

#include <algorithm>
#include <cstring>

#include "engine/errors.h"
#include "numcast/shape.h"

namespace numcast::c_api {

using internal::InvalidArgument;

void Arguments::RefuseNull(const char* name) {
  Refuse(InvalidArgument(name, " is a null pointer"));
}

void Arguments::RefuseNumber(const char* name, const char* member, std::int32_t number) {
  Refuse(InvalidArgument(name, member, ": ", number, " is not one of its enumerators"));
}

Encoding Arguments::Layout(const char* name, const numcast_encoding* encoding) {
  if (!Present(name, encoding)) return PrimitiveType{};
  ByteOrder order = ByteOrder::kNative;
  if (encoding->order == NUMCAST_BYTE_ORDER_LITTLE) {
    order = ByteOrder::kLittle;
  } else if (encoding->order == NUMCAST_BYTE_ORDER_BIG) {
    order = ByteOrder::kBig;
  } else if (encoding->order != NUMCAST_BYTE_ORDER_NATIVE) {
    RefuseNumber(name, "'s byte order", encoding->order);
  }
  return {Enum<PrimitiveType>(name, encoding->type, "'s type"), order,
          Enum<Packing>(name, encoding->packing, "'s packing")};
}

ArrayView Arguments::Array(const char* name, const numcast_array* array) {
  if (!Present(name, array)) return {PrimitiveType{}, {}, 0};
  return {Layout(name, &array->encoding),
          {static_cast<const std::byte*>(array->data), array->size},
          array->count};
}

MutableArrayView Arguments::Array(const char* name, const numcast_mutable_array* array) {
  if (!Present(name, array)) return {PrimitiveType{}, {}, 0};
  return {Layout(name, &array->encoding),
          {static_cast<std::byte*>(array->data), array->size},
          array->count};
}

absl::Span<const std::int64_t> Arguments::Shape(std::size_t rank, const std::int64_t* sizes) {
  if (rank > kMaxRank) {
    Refuse(InvalidArgument("a shape has ", rank, " dimensions, over the limit of ", kMaxRank));
    return {};
  }
  return {sizes, rank == 0 || Present("a shape", sizes) ? rank : 0};
}

void Arguments::ReadOptions(const void* given, std::size_t first_size, void* known,
                            std::size_t known_size) {
  const std::size_t size = *static_cast<const std::size_t*>(given);
  if (size < first_size || size > NUMCAST_MAX_OPTIONS_SIZE) {
    return Refuse(InvalidArgument("the options' struct_size is ", size,
                                  "; set it to the size of the struct, which is ", known_size));
  }
  const auto* bytes = static_cast<const char*>(given);
  const std::size_t shared = std::min(size, known_size);
  if (std::any_of(bytes + shared, bytes + size, [](char byte) { return byte != 0; })) {
    return Refuse(
        absl::UnimplementedError(internal::Concat("the options set a member past the ", known_size,
                                                  " bytes that this version of numcast knows")));
  }
  std::memcpy(known, given, shared);
}

CastOptions Options(Arguments& in, const numcast_cast_options* given) {
  constexpr std::size_t kFirstSize = offsetof(numcast_cast_options, first_index) + sizeof(uint64_t);
  const numcast_cast_options options = in.Options(given, kFirstSize);
  return {in.Enum<Rounding>("rounding", options.rounding),
          in.Enum<Overflow>("overflow", options.overflow), options.seed, options.first_index};
}

absl::Status CopyText(const std::string& text, char* out, std::size_t capacity) {
  if (text.size() >= capacity) {
    return InvalidArgument("'", text, "' needs ", text.size() + 1, " bytes, but the buffer has ",
                           capacity);
  }
  std::memcpy(out, text.c_str(), text.size() + 1);
  return absl::OkStatus();
}

numcast_encoding ToC(Encoding encoding) {
  encoding = Canonical(encoding);
  numcast_byte_order order = NUMCAST_BYTE_ORDER_NATIVE;
  if (encoding.order != ByteOrder::kNative) {
    order = encoding.order == ByteOrder::kBig ? NUMCAST_BYTE_ORDER_BIG : NUMCAST_BYTE_ORDER_LITTLE;
  }
  return {static_cast<numcast_type>(encoding.type), order,
          static_cast<numcast_packing>(encoding.packing)};
}

}  // namespace numcast::c_api
