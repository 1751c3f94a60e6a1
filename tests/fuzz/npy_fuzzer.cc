// The input is a .npy file. It is also tried as the text of a header, so that a mutation need not
// mend the length field.
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/properties.h"
#include "numcast/npy.h"

namespace numcast::fuzz {
namespace {

using Bytes = std::vector<std::byte>;

// A copy of the exact size, so that ASan sees a read past it.
Bytes BytesOf(std::string_view text) {
  const auto* start = reinterpret_cast<const std::byte*>(text.data());
  return {start, start + text.size()};
}

bool Gives(const absl::StatusOr<NpyHeader>& parsed, const NpyHeader& header) {
  return parsed.ok() && parsed->encoding == header.encoding &&
         parsed->fortran_order == header.fortran_order && parsed->shape == header.shape;
}

void CheckShape(const NpyHeader& header) {
  REQUIRE(header.shape.size() <= kMaxRank);
  long double bytes = StorageBits(header.encoding) / 8.0L;
  for (const std::int64_t size : header.shape) {
    REQUIRE(size >= 0);
    bytes *= static_cast<long double>(size);
  }
  REQUIRE(bytes <= PTRDIFF_MAX);
}

void Check(std::string_view file, std::optional<PrimitiveType> hint) {
  const absl::StatusOr<std::size_t> size = NpyHeaderSize(BytesOf(file.substr(0, kNpyPrefixSize)));
  const absl::StatusOr<NpyHeader> header = ParseNpyHeader(BytesOf(file), hint);
  if (size.ok()) REQUIRE(*size >= kNpyPrefixSize && *size <= kNpyPrefixSize + kMaxNpyHeaderLength);
  if (!header.ok()) return RequireCleanError(header.status());

  REQUIRE(size.ok() && *size <= file.size() && HasNpyMagic(BytesOf(file)));
  REQUIRE(Checked(header->encoding).has_value());
  CheckShape(*header);
  REQUIRE(Gives(ParseNpyHeader(BytesOf(file.substr(0, *size)), hint), *header));
  RequireCleanError(ParseNpyHeader(BytesOf(file.substr(0, *size - 1)), hint).status());

  const absl::StatusOr<Bytes> written = FormatNpyHeader(*header);
  REQUIRE(written.ok() && written->size() % 64 == 0);
  REQUIRE(Gives(ParseNpyHeader(*written), *header));
}

std::string FileWith(std::string_view text, char version) {
  std::string file = std::string("\x93NUMPY") + version + '\0';
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) file += static_cast<char>(text.size() >> 8 * i);
  return file.append(text);
}

}  // namespace
}  // namespace numcast::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace fuzz = numcast::fuzz;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  // Blanks change the length and so the hint, which may be invalid.
  const auto hint = numcast::PrimitiveType(size % (numcast::kAllPrimitiveTypes.size() + 1));
  fuzz::Check(text, std::nullopt);
  fuzz::Check(fuzz::FileWith(text, 1), std::nullopt);
  fuzz::Check(fuzz::FileWith(text, 3), hint);
  return 0;
}
