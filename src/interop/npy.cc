#include "numcast/npy.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_join.h"
#include "engine/errors.h"
#include "interop/npy_dictionary.h"
#include "numcast/framework_dtype.h"
#include "numcast/numpy_descriptor.h"

namespace numcast {
namespace {

using internal::Concat;
using internal::InvalidArgument;

// The magic, a major and a minor version byte, the text's length in little-endian, the text.
constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kVersionOffset = kMagic.size();
constexpr std::size_t kLengthOffset = kVersionOffset + 2;
constexpr std::size_t TextOffset(int major) { return kLengthOffset + (major == 1 ? 2 : 4); }

std::string_view AsText(absl::Span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

absl::Status Truncated(std::size_t size, std::size_t needed) {
  return InvalidArgument("truncated .npy header: it ends after ", size, " bytes, and needs ",
                         needed);
}

// Wide types that NumPy lacks are written as names, which mean little-endian. For their big-endian
// form, this returns the descriptor that ml_dtypes writes. It returns null for other types.
const char* BigEndianDescrOfNamed(PrimitiveType type) {
  if (type == PrimitiveType::kBF16) return ">V2";
  if (type == PrimitiveType::kC32) return ">c4";
  return type == PrimitiveType::kBC32 ? ">V4" : nullptr;
}

absl::StatusOr<std::string> DescrOf(Encoding encoding) {
  if (IsPacked(encoding)) {
    return InvalidArgument("a .npy file cannot hold packed ", encoding.type,
                           "; use one value per byte");
  }
  if (const char* big_endian = BigEndianDescrOfNamed(encoding.type); big_endian != nullptr) {
    if (encoding.order == ByteOrder::kBig) return std::string(big_endian);
  } else if (absl::StatusOr<std::string> text = FormatNumpyDescriptor(encoding); text.ok()) {
    return text;
  }
  NUMCAST_ASSIGN_OR_RETURN(const FrameworkDtype dtype, DtypeFor(Framework::kNumpy, encoding.type));
  return std::string(dtype.name);
}

}  // namespace

bool HasNpyMagic(absl::Span<const std::byte> bytes) {
  return AsText(bytes).substr(0, kMagic.size()) == kMagic;
}

absl::StatusOr<std::size_t> NpyHeaderSize(absl::Span<const std::byte> bytes) {
  const std::string_view start = AsText(bytes).substr(0, kMagic.size());
  if (start != kMagic.substr(0, start.size())) {
    return InvalidArgument("not a .npy file: it starts with ", internal::Quote(start),
                           start.substr(0, 2) == "PK" ? ", as a .npz archive does; unzip it" : "");
  }
  if (bytes.size() < kNpyPrefixSize) return Truncated(bytes.size(), kNpyPrefixSize);
  const int major = std::to_integer<int>(bytes[kVersionOffset]);
  const int minor = std::to_integer<int>(bytes[kVersionOffset + 1]);
  if (major < 1 || major > 3 || minor != 0) {
    return InvalidArgument("unknown .npy version ", major, ".", minor,
                           "; numcast reads 1.0, 2.0 and 3.0");
  }
  std::size_t length = 0;
  for (std::size_t i = TextOffset(major); i-- > kLengthOffset;) {
    length = length << 8 | std::to_integer<std::size_t>(bytes[i]);
  }
  if (length > kMaxNpyHeaderLength) {
    return InvalidArgument("the .npy header has ", length, " bytes, over the limit of ",
                           kMaxNpyHeaderLength >> 10, " KiB");
  }
  if (TextOffset(major) + length < kNpyPrefixSize) {
    return InvalidArgument("malformed .npy header: its length is ", length);
  }
  return TextOffset(major) + length;
}

absl::StatusOr<NpyHeader> ParseNpyHeader(absl::Span<const std::byte> bytes,
                                         std::optional<PrimitiveType> hint) {
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t size, NpyHeaderSize(bytes));
  if (bytes.size() < size) return Truncated(bytes.size(), size);
  const int major = std::to_integer<int>(bytes[kVersionOffset]);
  NUMCAST_ASSIGN_OR_RETURN(
      internal::NpyDictionary dictionary,
      internal::ParseNpyDictionary(AsText(bytes.first(size).subspan(TextOffset(major))),
                                   /*python2=*/major < 3));
  NUMCAST_ASSIGN_OR_RETURN(Encoding encoding, ParseNumpyDescriptor(dictionary.descr, hint));
  if (BigEndianDescrOfNamed(encoding.type) != nullptr &&
      DtypeFromName(Framework::kNumpy, dictionary.descr).ok()) {
    encoding.order = ByteOrder::kLittle;
  }
  NUMCAST_RETURN_IF_ERROR(ElementCount(encoding, dictionary.shape).status());
  return NpyHeader{encoding, dictionary.fortran_order, std::move(dictionary.shape)};
}

absl::StatusOr<std::vector<std::byte>> FormatNpyHeader(const NpyHeader& header) {
  const std::vector<std::int64_t>& shape = header.shape;
  NUMCAST_RETURN_IF_ERROR(ElementCount(header.encoding, shape).status());
  NUMCAST_ASSIGN_OR_RETURN(const std::string descr, DescrOf(header.encoding));
  std::string text =
      Concat("{'descr': '", descr, "', 'fortran_order': ", header.fortran_order ? "True" : "False",
             ", 'shape': (", absl::StrJoin(shape, ", "), shape.size() == 1 ? "," : "", "), }");

  // NumPy leaves room for the slowest dimension to grow in place, and then aligns the data.
  constexpr std::size_t kGrowthDigits = 21;
  constexpr std::size_t kAlignment = 64;
  if (!shape.empty()) {
    const std::int64_t slowest = header.fortran_order ? shape.back() : shape.front();
    text.append(kGrowthDigits - std::to_string(slowest).size(), ' ');
  }
  text.append(kAlignment - (TextOffset(1) + text.size() + 1) % kAlignment, ' ') += '\n';

  // kMaxRank sizes always fit version 1.0.
  const std::string file = Concat(kMagic, '\1', '\0', static_cast<char>(text.size() & 0xff),
                                  static_cast<char>(text.size() >> 8), text);
  const auto* start = reinterpret_cast<const std::byte*>(file.data());
  return std::vector<std::byte>(start, start + file.size());
}

}  // namespace numcast
