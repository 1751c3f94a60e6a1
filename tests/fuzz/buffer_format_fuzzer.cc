// The input is a format string of Python's buffer protocol.
#include <string>
#include <string_view>

#include "fuzz/properties.h"
#include "numcast/buffer_format.h"

namespace numcast::fuzz {
namespace {

void Check(std::string_view text) {
  if (text.size() >= kMaxBufferFormatLength) return;  // The checks add a character.
  const std::optional<Encoding> encoding = Checked(ParseBufferFormat(text));
  const std::string format(text);
  REQUIRE(Checked(ParseBufferFormat(std::string(format).insert(text.size() / 2, " "))) == encoding);
  REQUIRE(Checked(ParseBufferFormat("@" + format)) == encoding);
  if (!encoding) return;

  // One letter names the type, and the last prefix before it gives the byte order.
  constexpr std::string_view kLetters = "?bBhHiIlLqQnNefd";
  const std::size_t letter = text.find_first_of(kLetters);
  REQUIRE(letter != text.npos && letter == text.find_last_of(kLetters));
  REQUIRE(IsComplex(encoding->type) == (text.find('Z') != text.npos));
  const std::size_t prefix = text.find_last_of("@^=<>!", letter);
  const char order = prefix == text.npos ? '@' : text[prefix];
  REQUIRE(*encoding == Encoding(encoding->type, order == '<' ? ByteOrder::kLittle
                                                : order == '>' || order == '!'
                                                    ? ByteOrder::kBig
                                                    : ByteOrder::kNative));
  REQUIRE(!Checked(ParseBufferFormat(format + format)));

  const absl::StatusOr<std::string> written = FormatBufferFormat(*encoding);
  REQUIRE(written.ok());
  REQUIRE(Checked(ParseBufferFormat(*written)) == encoding);
}

}  // namespace
}  // namespace numcast::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  numcast::fuzz::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
