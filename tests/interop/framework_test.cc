#include <gtest/gtest.h>

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "interop/table.h"
#include "numcast/framework_dtype.h"
#include "numcast/onnx_cast.h"
#include "support/matchers.h"

namespace numcast {
namespace {

using T = PrimitiveType;
using test::IsInvalid;
using test::IsOk;

// DLPack's are written "type code:bits".
std::optional<int> CodeOf(const std::string& text) {
  if (text == "-") return std::nullopt;
  const std::size_t colon = text.find(':');
  return std::stoi(text) | (colon == text.npos ? 0 : std::stoi(text.substr(colon + 1)) << 8);
}

// Where the table leaves storage open, this is the choice in docs/frameworks.md.
Encoding EncodingOf(const test::Row& row) {
  const T type = PrimitiveTypeFromName(row.at("primitive")).value();
  const std::string& framework = row.at("framework");
  const std::string& storage = row.at("storage");
  const bool packed = storage.find("packed") == 0 || storage == "pairs-low-first" ||
                      (framework == "cuda" && BitWidth(type) == 4);
  return {
      type,
      framework == "onnx" || framework == "safetensors" ? ByteOrder::kLittle : ByteOrder::kNative,
      packed ? Packing::kLowFirst : Packing::kOnePerByte};
}

void ExpectMatches(const absl::StatusOr<FrameworkDtype>& dtype, const test::Row& row) {
  ASSERT_TRUE(IsOk(dtype));
  EXPECT_EQ(dtype->name, row.at("name"));
  EXPECT_EQ(dtype->code, CodeOf(row.at("code")));
  EXPECT_EQ(ToString(dtype->encoding), ToString(EncodingOf(row)));
  EXPECT_EQ(dtype->values_per_element, row.at("storage") == "pairs-low-first" ? 2 : 1);
}

TEST(FrameworkDtype, EveryRowHolds) {
  const std::set<std::string> without_width = {"kDLInt", "kDLUInt", "kDLFloat", "kDLComplex"};
  const std::vector<test::Row> rows = test::ReadTable("dtypes.tsv");
  ASSERT_EQ(rows.size(), 579u);
  std::set<std::pair<Framework, T>> canonical;
  for (const test::Row& row : rows) {
    const std::string& name = row.at("name");
    SCOPED_TRACE(row.at("framework") + " " + name + " " + row.at("code"));
    const Framework framework = FrameworkFromName(row.at("framework")).value();
    const std::optional<int> code = CodeOf(row.at("code"));
    if (row.at("role") == "unsupported") {
      EXPECT_TRUE(IsInvalid(DtypeFromName(framework, name), name));
      EXPECT_TRUE(!code || IsInvalid(DtypeFromCode(framework, *code), name));
      continue;
    }
    if (without_width.count(name) == 0) ExpectMatches(DtypeFromName(framework, name), row);
    if (code && name != "CUDA_R_8F_UE4M3") ExpectMatches(DtypeFromCode(framework, *code), row);
    if (row.at("role") == "canonical") {
      ExpectMatches(DtypeFor(framework, EncodingOf(row).type), row);
      canonical.emplace(framework, EncodingOf(row).type);
    }
  }
  ASSERT_EQ(AllFrameworks().size(), 15u);
  for (const Framework framework : AllFrameworks()) {
    EXPECT_EQ(FrameworkFromName(Name(framework)), framework);
    for (const T type : kAllPrimitiveTypes) {
      if (canonical.count({framework, type}) != 0) continue;
      EXPECT_TRUE(IsInvalid(DtypeFor(framework, type), std::string(Name(type)))) << Name(framework);
    }
  }
}

TEST(FrameworkDtype, AliasesAgreeWithTheirCode) {
  for (const Framework framework : AllFrameworks()) {
    for (const FrameworkDtype& dtype : AllDtypes(framework)) {
      if (!dtype.code) continue;
      const FrameworkDtype by_code = DtypeFromCode(framework, *dtype.code).value();
      EXPECT_EQ(by_code.encoding, dtype.encoding) << dtype.name;
      EXPECT_EQ(by_code.values_per_element, dtype.values_per_element) << dtype.name;
    }
  }
  EXPECT_EQ(DtypeFromName(Framework::kTorch, "torch.float").value().encoding, T::kF32);
  EXPECT_EQ(DtypeFromName(Framework::kTorch, "torch.bit").value().code, 30);
}

TEST(FrameworkDtype, TakesTheFrameworksOwnEnum) {
  enum Plain { kDtHalf = 19 };
  enum class Scoped : signed char { kBFloat16 = 15 };
  EXPECT_EQ(DtypeFromCode(Framework::kTensorFlow, kDtHalf).value().encoding, T::kF16);
  EXPECT_EQ(DtypeFromCode(Framework::kTorch, Scoped::kBFloat16).value().encoding, T::kBF16);
}

TEST(FrameworkDtype, ErrorsNameTheCause) {
  for (const Framework framework : AllFrameworks()) {
    EXPECT_TRUE(IsInvalid(DtypeFromCode(framework, 9999), "9999"));
    EXPECT_TRUE(IsInvalid(DtypeFromCode(framework, -1), "-1"));
    EXPECT_TRUE(IsInvalid(DtypeFromName(framework, "x\n"), "'x\\n'"));
    EXPECT_TRUE(IsInvalid(DtypeFor(framework, T{}), "0 is not a valid PrimitiveType"));
  }
  EXPECT_TRUE(
      IsInvalid(DtypeFromName(Framework::kDlpack, "kDLInt"), "1, 2, 4, 8, 16, 32, 64 bits"));
  EXPECT_TRUE(IsInvalid(DtypeFromName(Framework::kDlpack, "kDLFloat"), "of 16, 32, 64 bits"));
  EXPECT_TRUE(IsInvalid(DtypeFromCode(Framework::kDlpack, 17 | 8 << 8), "type code 17, 8 bits"));
  EXPECT_TRUE(IsInvalid(DtypeFromCode(Framework::kTensorFlow, 101), "is a reference"));
  EXPECT_TRUE(IsInvalid(DtypeFromCode(Framework::kGgml, 39), "block-quantized"));
  EXPECT_TRUE(IsInvalid(DtypeFromCode(Framework{99}, 1), "99 is not a valid Framework"));
  EXPECT_EQ(Name(Framework{}), "invalid");
  EXPECT_EQ(FrameworkFromName("invalid"), std::nullopt);
  EXPECT_TRUE(AllDtypes(Framework{}).empty());
}

TEST(OnnxCastOptions, RoundsToNearestOnlyBelowEightBits) {
  const auto cast = [](T to) {
    const std::vector<float> floats = {1.5f, 2.7f, -0.6f, 2.5f};
    std::byte bytes[4];
    const MutableArrayView narrow(to, absl::MakeSpan(bytes), 4);
    std::vector<std::int32_t> values(4);
    EXPECT_TRUE(test::IsOk(Cast(floats, narrow, OnnxCastOptions(to).value())));
    EXPECT_TRUE(test::IsOk(Cast(narrow, values)));
    return values;
  };
  using Values = std::vector<std::int32_t>;
  EXPECT_EQ(cast(T::kS4), Values({2, 3, -1, 2}));
  EXPECT_EQ(cast(T::kU4), Values({2, 3, 15, 2}));
  EXPECT_EQ(cast(T::kS2), Values({-2, -1, -1, -2}));
  EXPECT_EQ(cast(T::kU2), Values({2, 3, 3, 2}));
  EXPECT_EQ(cast(T::kS8), Values({1, 2, 0, 2}));
}

TEST(OnnxCastOptions, AppliesEachAttributeWhereItCounts) {
  const struct {
    T to;
    bool saturate;
    const char* round_mode;
    Rounding rounding;
    Overflow overflow;
  } cases[] = {
      {T::kF8E4M3FN, true, "up", Rounding::kDefault, Overflow::kSaturate},
      {T::kF8E5M2FNUZ, false, "down", Rounding::kDefault, Overflow::kDefault},
      {T::kF8E8M0FNU, true, "up", Rounding::kUp, Overflow::kSaturate},
      {T::kF8E8M0FNU, true, "down", Rounding::kDown, Overflow::kSaturate},
      {T::kF8E8M0FNU, false, "nearest", Rounding::kNearestAway, Overflow::kDefault},
      {T::kF16, true, "up", Rounding::kDefault, Overflow::kDefault},
      {T::kF4E2M1FN, true, "up", Rounding::kDefault, Overflow::kDefault},
      {T::kS8, true, "up", Rounding::kDefault, Overflow::kWrap},
      {T::kU4, false, "up", Rounding::kNearestEven, Overflow::kWrap},
      {T::kPred, true, "up", Rounding::kDefault, Overflow::kDefault},
  };
  for (const auto& c : cases) {
    const CastOptions options = OnnxCastOptions(c.to, c.saturate, c.round_mode).value();
    EXPECT_EQ(options.rounding, c.rounding) << Name(c.to);
    EXPECT_EQ(options.overflow, c.overflow) << Name(c.to);
  }
  EXPECT_EQ(OnnxCastOptions(T::kF8E8M0FNU).value().rounding, Rounding::kUp);
  EXPECT_TRUE(IsInvalid(OnnxCastOptions(T::kF8E8M0FNU, true, "even"), "'even'"));
  EXPECT_TRUE(IsInvalid(OnnxCastOptions(T::kC64), "c64"));
  EXPECT_TRUE(IsInvalid(OnnxCastOptions(T::kF8E3M4), "f8e3m4"));
}

}  // namespace
}  // namespace numcast
