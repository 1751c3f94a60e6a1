// How messages show a user's text.
#include "numcast/internal/text.h"

#include <gtest/gtest.h>

#include <string>

namespace numcast::internal {
namespace {

TEST(Text, KeepsUtf8AndEscapesTheRest) {
  EXPECT_EQ(Quote("é 重み 😀"), "'é 重み 😀'");
  EXPECT_EQ(Printable(std::string("\0\t\n\r\x1b\x7f", 6)), R"(\x00\t\n\r\x1b\x7f)");
  // A C1 control, a line separator and a byte order mark.
  EXPECT_EQ(Printable("\xc2\x9b\xe2\x80\xa8\xef\xbb\xbf"), R"(\xc2\x9b\xe2\x80\xa8\xef\xbb\xbf)");
  // A lone byte, an overlong slash, a surrogate, a bad continuation and a character cut short.
  EXPECT_EQ(Printable("\x9b \xc0\xaf \xed\xa0\x80 \xc3( \xe3\x81"),
            R"(\x9b \xc0\xaf \xed\xa0\x80 \xc3( \xe3\x81)");
}

TEST(Text, CutsLongTextBetweenCharacters) {
  const std::string start(199, 'a');
  EXPECT_EQ(Quote(start + "b"), "'" + start + "b'");
  EXPECT_EQ(Quote(start + "éé"), "'" + start + "é...'");
}

}  // namespace
}  // namespace numcast::internal
