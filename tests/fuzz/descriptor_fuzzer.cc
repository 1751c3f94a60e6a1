// The input is a NumPy descriptor.
#include <string>
#include <string_view>

#include "fuzz/properties.h"
#include "numcast/numpy_descriptor.h"

namespace numcast::fuzz {
namespace {

// A hint never changes a type that the text names, and fills in only one of the size it gives.
void CheckHints(std::string_view text, std::optional<Encoding> plain) {
  using T = PrimitiveType;
  for (const T hint : {T::kS4, T::kF16, T::kC32, T::kU64, T::kC128}) {
    const std::optional<Encoding> hinted = Checked(ParseNumpyDescriptor(text, hint));
    if (plain) {
      REQUIRE(hinted == plain);
    } else if (hinted) {
      REQUIRE(hinted->type == hint);
      REQUIRE(text.substr(text.find_first_not_of("<>=|")) ==
              "V" + std::to_string(StorageBits(*hinted) / 8));
    }
  }
}

void Check(std::string_view text) {
  const std::optional<Encoding> encoding = Checked(ParseNumpyDescriptor(text));
  CheckHints(text, encoding);
  if (!encoding) return;

  if (text[0] == '<') {
    REQUIRE(*encoding == Encoding(encoding->type, ByteOrder::kLittle, Packing::kOnePerByte));
    REQUIRE(Checked(ParseNumpyDescriptor(">" + std::string(text.substr(1)))) ==
            Encoding(encoding->type, ByteOrder::kBig, Packing::kOnePerByte));
  }
  REQUIRE(!Checked(ParseNumpyDescriptor(std::string(text) + '\0')));
  REQUIRE(!Checked(ParseNumpyDescriptor(std::string(text) + ",f4")));

  const absl::StatusOr<std::string> written = FormatNumpyDescriptor(*encoding);
  if (!written.ok()) return RequireCleanError(written.status());
  REQUIRE(Checked(ParseNumpyDescriptor(*written)) == encoding);
}

}  // namespace
}  // namespace numcast::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  numcast::fuzz::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
