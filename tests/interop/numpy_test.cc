#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "interop/table.h"
#include "numcast/buffer_format.h"
#include "numcast/npy.h"
#include "numcast/numpy_descriptor.h"
#include "support/matchers.h"

namespace numcast {
namespace {

using T = PrimitiveType;
using Shape = std::vector<std::int64_t>;
using test::IsInvalid;
using test::IsOk;
constexpr ByteOrder kLittle = ByteOrder::kLittle;
constexpr ByteOrder kBig = ByteOrder::kBig;

Encoding Unpacked(T type, ByteOrder order = ByteOrder::kNative) {
  return {type, order, Packing::kOnePerByte};
}

std::string Text(const absl::StatusOr<Encoding>& encoding) {
  return encoding.ok() ? ToString(*encoding) : "error";
}

// NumPy's answer in a row of its tables, as it would be on this host.
std::string NumpyAnswer(const test::Row& row) {
  const std::optional<T> type = PrimitiveTypeFromName(row.at("primitive"));
  if (!type || row.at("class") != "numeric") return "error";
  if (row.at("platform").find("endian") != std::string::npos) return ToString(Unpacked(*type));
  return ToString(Unpacked(*type, row.at("str")[0] == '>' ? kBig : kLittle));
}

TEST(NumpyDescriptor, AgreesWithNumpy) {
  const std::set<std::string> quirks = {"f04",  "<f04", "f004", "i08",  "f+4",  "<i+4",
                                        "<f 4", "f 4",  "f  4", "f\t4", "f\n4", "()f4"};
  // What ml_dtypes writes, and its newest names.
  std::map<std::string, Encoding> extensions = {
      {"<V2", {T::kBF16, kLittle}}, {">V2", {T::kBF16, kBig}}, {"int1", Unpacked(T::kS1)},
      {"uint1", Unpacked(T::kU1)},  {"complex32", T::kC32},    {"<c4", {T::kC32, kLittle}},
      {">c4", {T::kC32, kBig}},     {"bcomplex32", T::kBC32}};
  for (const std::string prefix : {"", "=", "|", "<", ">"}) {
    extensions.emplace(prefix + "f1", T::kF8E5M2);
    extensions.emplace(prefix + "c4", T::kC32);
  }
  const std::vector<test::Row> rows = test::ReadTable("numpy_descriptors.tsv");
  ASSERT_GT(rows.size(), 500u);
  for (const test::Row& row : rows) {
    const std::string& text = row.at("descriptor");
    std::string expected = NumpyAnswer(row);
    if (quirks.count(text) != 0 || (text.size() == 1 && text[0] < ' ')) expected = "error";
    if (extensions.count(text) != 0) expected = ToString(extensions.at(text));
    if (const std::optional<T> type = PrimitiveTypeFromName(row.at("with_ml_dtypes"))) {
      expected = ToString(Unpacked(*type));
    }
    EXPECT_EQ(Text(ParseNumpyDescriptor(text)), expected) << text;
  }
}

TEST(NumpyDescriptor, VoidTakesItsTypeFromTheHint) {
  for (const char* text : {"|V2", "V2", "=V2", "V1", "<V1", ">V1", "|V1", "|V4"}) {
    EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor(text), "hint")) << text;
  }
  EXPECT_EQ(ParseNumpyDescriptor("|V2", T::kBF16).value(), T::kBF16);
  EXPECT_EQ(ParseNumpyDescriptor("<V1", T::kF8E4M3FN).value(), T::kF8E4M3FN);
  EXPECT_EQ(ParseNumpyDescriptor("|V1", T::kS4).value(), Unpacked(T::kS4));
  EXPECT_EQ(ParseNumpyDescriptor(">V4", T::kC32).value(), Encoding(T::kC32, kBig));
  EXPECT_EQ(ParseNumpyDescriptor("<V4", T::kBC32).value(), Encoding(T::kBC32, kLittle));
  EXPECT_EQ(ParseNumpyDescriptor("f4", T::kBF16).value(), T::kF32);
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("|V1", T::kBF16), "the hint bf16 has 2-byte"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("|V1", T{77}), "77"));
}

TEST(NumpyDescriptor, FourVoidBytesMayBeEitherComplexType) {
  for (const char* text : {"<V4", ">V4", "|V4", "V4"}) {
    EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor(text), "bcomplex32, of two bf16 parts")) << text;
    EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor(text), "c32, of two f16 parts")) << text;
  }
}

TEST(NumpyDescriptor, ErrorsSayWhatItIs) {
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("|O"), "object"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("f4,f4"), "structured"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("(2,3)f4"), "subarray"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("<U3"), "string"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("<M8[ns]"), "date"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("<f16"), "long double"));
  EXPECT_TRUE(IsInvalid(ParseNumpyDescriptor("<float32"), "no prefix"));
}

TEST(BufferFormat, AgreesWithNumpy) {
  const std::map<std::string, std::string> errors = {{"structured", "is a structure"},
                                                     {"subarray", "is a subarray"}};
  const std::vector<test::Row> rows = test::ReadTable("buffer_formats.tsv");
  ASSERT_GT(rows.size(), 200u);
  for (const test::Row& row : rows) {
    const std::string& text = row.at("format");
    // NumPy lacks Python's F and D, which mean its Zf and Zd.
    if (const std::size_t letter = text.find_first_of("FD"); letter < 2 && text[0] != 'Z') {
      const std::string twin = text.substr(0, letter) + (text[letter] == 'F' ? "Zf" : "Zd");
      EXPECT_EQ(Text(ParseBufferFormat(text)), Text(ParseBufferFormat(twin))) << text;
      continue;
    }
    // NumPy drops the Z of these, and with it half of each element.
    const bool misread = text.find("Ze") != text.npos || text == "Zi";
    EXPECT_EQ(Text(ParseBufferFormat(text)), misread ? "error" : NumpyAnswer(row)) << text;
    if (errors.count(row.at("class")) != 0) {
      EXPECT_TRUE(IsInvalid(ParseBufferFormat(text), errors.at(row.at("class"))));
    }
  }
  EXPECT_TRUE(IsInvalid(ParseBufferFormat(""), "''"));
  EXPECT_TRUE(IsInvalid(ParseBufferFormat("0f"), "subarray"));
  EXPECT_TRUE(IsInvalid(ParseBufferFormat("10f"), "subarray"));
}

TEST(BufferFormat, TakesPythonsComplexLetters) {
  EXPECT_EQ(ParseBufferFormat("<F").value(), Encoding(T::kC64, kLittle));
  EXPECT_EQ(ParseBufferFormat("<D").value(), Encoding(T::kC128, kLittle));
  EXPECT_EQ(ParseBufferFormat("!F").value(), Encoding(T::kC64, kBig));
  EXPECT_EQ(ParseBufferFormat(">D").value(), Encoding(T::kC128, kBig));
  EXPECT_EQ(ParseBufferFormat("F").value(), T::kC64);
  EXPECT_EQ(ParseBufferFormat("=1D").value(), T::kC128);
  EXPECT_TRUE(IsInvalid(ParseBufferFormat("2F"), "subarray"));
  EXPECT_TRUE(IsInvalid(ParseBufferFormat("fD"), "structure"));
  EXPECT_TRUE(IsInvalid(ParseBufferFormat("<G"), "not a number type"));
}

TEST(Formatting, WritesWhatXlaWrites) {
  std::vector<test::Row> rows = test::ReadTable("xla_descriptors.tsv");
  ASSERT_EQ(rows.size(), 32u);
  for (const test::Row& row : rows) {
    const T type = PrimitiveTypeFromName(row.at("primitive")).value();
    EXPECT_EQ(FormatNumpyDescriptor(Unpacked(type, kLittle)).value_or("-"),
              row.at("typestr_little_endian_host"));
    EXPECT_EQ(FormatNumpyDescriptor(Unpacked(type, kBig)).value_or("-"),
              row.at("typestr_big_endian_host"));
    EXPECT_EQ(FormatBufferFormat(type).value_or("-"), row.at("pep3118"));
    if (row.at("pep3118") == "-") continue;
    for (const ByteOrder order : {kLittle, kBig}) {
      EXPECT_EQ(ParseBufferFormat(FormatBufferFormat({type, order}).value()).value(),
                Encoding(type, order));
    }
  }
  for (const Encoding encoding :
       {Encoding(T::kC32), {T::kBC32}, {T::kF8E5M3FNU}, {T::kPred, kLittle, Packing::kLowFirst}}) {
    EXPECT_TRUE(IsInvalid(FormatNumpyDescriptor(encoding), std::string(Name(encoding.type))));
    EXPECT_TRUE(IsInvalid(FormatBufferFormat(encoding), std::string(Name(encoding.type))));
  }
}

std::vector<std::byte> Bytes(const std::string& text) {
  const auto* start = reinterpret_cast<const std::byte*>(text.data());
  return {start, start + text.size()};
}

std::vector<std::byte> File(const std::string& text, char major = 1) {
  std::string file = std::string("\x93NUMPY") + major + '\0';
  for (int i = 0; i < (major == 1 ? 2 : 4); ++i) file += static_cast<char>(text.size() >> 8 * i);
  return Bytes(file + text);
}

std::string Dictionary(const std::string& descr, const std::string& shape) {
  return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }";
}

std::string Ones(int rank) {
  std::string text = "(1";
  for (int i = 1; i < rank; ++i) text += ", 1";
  return text + ")";
}

// The sizes are those of np.save's headers.
TEST(Npy, WritesNumpysBytes) {
  const auto expect = [](const NpyHeader& header, std::string text, std::size_t size) {
    text.resize(size - 11, ' ');
    EXPECT_EQ(FormatNpyHeader(header).value(), File(text + '\n')) << text;
  };
  expect({{T::kF32, kLittle}, false, {2, 3}}, Dictionary("'<f4'", "(2, 3)"), 128);
  expect({{T::kS16, kBig}, false, {}}, Dictionary("'>i2'", "()"), 128);
  expect({T::kPred, true, {0}}, "{'descr': '|b1', 'fortran_order': True, 'shape': (0,), }", 128);
  expect({T::kU8, false, Shape(14, 1)}, Dictionary("'|u1'", Ones(14)), 128);
  expect({T::kU8, false, Shape(15, 1)}, Dictionary("'|u1'", Ones(15)), 192);
  expect({T::kU8, false, Shape(64, 1)}, Dictionary("'|u1'", Ones(64)), 320);
  expect({{T::kBF16, kLittle}, false, {3}}, Dictionary("'bfloat16'", "(3,)"), 128);
  expect({{T::kBF16, kBig}, false, {3}}, Dictionary("'>V2'", "(3,)"), 128);
  expect({{T::kC32, kLittle}, false, {3}}, Dictionary("'complex32'", "(3,)"), 128);
  expect({{T::kC32, kBig}, false, {3}}, Dictionary("'>c4'", "(3,)"), 128);
  expect({{T::kBC32, kLittle}, false, {3}}, Dictionary("'bcomplex32'", "(3,)"), 128);
  expect({{T::kBC32, kBig}, false, {3}}, Dictionary("'>V4'", "(3,)"), 128);
  expect({T::kF8E5M3FNU, false, {3}}, Dictionary("'float8_e5m3fnu'", "(3,)"), 128);
  expect({T::kF8E5M2, false, {3}}, Dictionary("'float8_e5m2'", "(3,)"), 128);
  expect({Unpacked(T::kS4), false, {3}}, Dictionary("'int4'", "(3,)"), 128);
}

TEST(Npy, ReadsWhatItWrites) {
  for (const T type : kAllPrimitiveTypes) {
    for (const ByteOrder order : {kLittle, kBig}) {
      for (const Shape& shape : {Shape{}, Shape{5}, Shape{2, 0, 3}, Shape{1 << 30, 1 << 20}}) {
        const NpyHeader header{Unpacked(type, order), shape.size() == 2, shape};
        const std::vector<std::byte> bytes = FormatNpyHeader(header).value();
        EXPECT_TRUE(HasNpyMagic(bytes));
        EXPECT_EQ(NpyHeaderSize({bytes.data(), kNpyPrefixSize}).value(), bytes.size());
        const bool is_void = type == T::kBC32 && order == kBig;
        const NpyHeader read =
            (is_void ? ParseNpyHeader(bytes, type) : ParseNpyHeader(bytes)).value();
        EXPECT_EQ(ToString(read.encoding), ToString(header.encoding));
        EXPECT_EQ(read.fortran_order, header.fortran_order);
        EXPECT_EQ(read.shape, shape);
      }
    }
  }
}

TEST(Npy, ReadsOtherWritersHeaders) {
  std::string longest = Dictionary("'f4'", "(2, 3)");
  longest.resize(kMaxNpyHeaderLength, ' ');
  for (const std::vector<std::byte>& file :
       {File(R"({"shape":(2,3,),"fortran_order":False,"descr":"float32"})"),
        File("{u'descr': u'f',\r\n 'fortran_order': False, 'shape': ( 2L, 3L )}\n", 2),
        File(Dictionary("'=f4'", "(2, 3)"), 3), File(longest, 2)}) {
    const absl::StatusOr<NpyHeader> header = ParseNpyHeader(file);
    ASSERT_TRUE(IsOk(header));
    EXPECT_EQ(header->encoding, T::kF32);
    EXPECT_EQ(header->shape, (Shape{2, 3}));
  }
  EXPECT_EQ(ParseNpyHeader(File(Dictionary("'<V1'", "()")), T::kU4).value().encoding,
            Unpacked(T::kU4));
}

TEST(Npy, RefusesBadHeaders) {
  const std::pair<std::vector<std::byte>, const char*> cases[] = {
      {Bytes("PK\3\4 and more bytes"), ".npz"},
      {Bytes("text"), "not a .npy file"},
      {File("{}", 4), "version 4.0"},
      {File("{"), "truncated"},
      {Bytes(std::string("\x93NUMPY\1\0\0\0data", 14)), "length is 0"},
      {File(std::string(kMaxNpyHeaderLength + 1, ' '), 2), "64 KiB"},
      {File(Dictionary("[('a', '<f4')]", "(2,)")), "structured"},
      {File(Dictionary("('<f4', (2,))", "(2,)")), "subarray"},
      {File(Dictionary("'|O'", "(2,)")), "object"},
      {File(Dictionary("'|V2'", "(2,)")), "hint"},
      {File(Dictionary("'<f4'", Ones(65))), "65 dimensions"},
      {File(Dictionary("'<f4'", "(4294967296, 4294967296)")), "overflows"},
      {File(Dictionary("'<f4'", "(2305843009213693952,)")), "overflows"},
      {File(Dictionary("'<f4'", "(18446744073709551617,)")), "overflows"},
      {File(Dictionary("'<f4'", "(-2,)")), "negative"},
      {File(Dictionary("'<f4'", "[2]")), "a tuple"},
      {File(Dictionary("'<f4'", "(2)")), "','"},
      {File(Dictionary("'<f4'", "(2, 3 4)")), "',' or ')'"},
      {File(Dictionary("'<f4'", "(True,)")), "a size"},
      {File(Dictionary("'<f4'", "(010,)")), "a size"},
      {File(Dictionary("'<f4'", "(2L,)"), 3), "'L,"},
      {File(Dictionary("'<f4'", "(), 'extra': 1")), "'extra'"},
      {File(Dictionary("'<f4'", "(), 'shape': (2,)")), "twice"},
      {File(Dictionary("'<f4'", "()") + "x"), "after the dictionary"},
      {File("{'descr': '<f4', 'fortran_order': 0, 'shape': ()}"), "True or False"},
      {File("{'descr': '<f4', 'shape': ()}"), "lacks 'fortran_order'"},
  };
  for (const auto& [file, message] : cases) EXPECT_TRUE(IsInvalid(ParseNpyHeader(file), message));

  const std::string text = Dictionary("'<f4'", "(2, 3)");
  const std::vector<std::byte> file = File(text);
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_TRUE(IsInvalid(ParseNpyHeader({file.data(), size}), "truncated")) << size;
  }
  for (std::size_t size = 2; size < text.size(); ++size) {
    EXPECT_TRUE(IsInvalid(ParseNpyHeader(File(text.substr(0, size))), "malformed")) << size;
  }
  EXPECT_TRUE(IsInvalid(FormatNpyHeader({T::kS4, false, {2}}), "packed s4"));
  EXPECT_TRUE(IsInvalid(FormatNpyHeader({T::kF32, false, Shape(65, 1)}), "65 dimensions"));
  EXPECT_TRUE(IsInvalid(FormatNpyHeader({T{}, false, {}}), "PrimitiveType"));
}

}  // namespace
}  // namespace numcast
