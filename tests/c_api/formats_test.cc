#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "numcast/c_api.h"

namespace {

bool FailsWith(numcast_status status, const char* text) {
  return status == NUMCAST_INVALID_ARGUMENT &&
         std::string(numcast_last_error()).find(text) != std::string::npos;
}

TEST(CFormats, ConvertArraysAndSingleValues) {
  numcast_float_format format;
  ASSERT_EQ(numcast_float_format_from_name("binary8p4se", &format), NUMCAST_OK);
  float values[] = {1.1f, 1000, -HUGE_VALF};
  std::uint8_t codes[3];
  const numcast_encoding f32 = {NUMCAST_TYPE_F32, 0, 0}, u8 = {NUMCAST_TYPE_U8, 0, 0};
  const numcast_array from = {f32, values, sizeof values, 3}, stored = {u8, codes, 3, 3};
  const numcast_mutable_array to = {u8, codes, 3, 3}, back = {f32, values, sizeof values, 3};
  const numcast_cast_options options = {sizeof options, NUMCAST_ROUNDING_DOWN,
                                        NUMCAST_SATURATION_PROPAGATE, 0, 0};
  ASSERT_EQ(numcast_to_codes(&from, &format, &to, &options), NUMCAST_OK);
  EXPECT_EQ(std::string(codes, codes + 3), "\x40\x7e\xff");
  ASSERT_EQ(numcast_from_codes(&stored, &format, &back, nullptr), NUMCAST_OK);
  EXPECT_EQ(values[1], 224);
  const numcast_float_format e3m2 = numcast_ieee_format(3, 2);
  ASSERT_EQ(numcast_round_trip(&from, &e3m2, &back, &options), NUMCAST_OK);
  EXPECT_EQ(values[1], 14);
  EXPECT_EQ(values[2], -HUGE_VALF);

  std::uint32_t code = 0;
  double value = 0;
  ASSERT_EQ(numcast_to_code(0.3, &e3m2, nullptr, &code), NUMCAST_OK);
  ASSERT_EQ(numcast_from_code(code, &e3m2, &value), NUMCAST_OK);
  EXPECT_EQ(code, 5u);
  EXPECT_EQ(value, 0.3125);
  ASSERT_EQ(numcast_round_trip_value(0.3, &e3m2, &options, &value), NUMCAST_OK);
  EXPECT_EQ(value, 0.25);

  const numcast_float_format wide = numcast_ieee_format(12, 2);
  EXPECT_TRUE(FailsWith(numcast_to_code(1, &wide, nullptr, &code), "exponent_bits"));
  EXPECT_TRUE(FailsWith(numcast_from_code(1, &wide, &value), "exponent_bits"));
  EXPECT_TRUE(FailsWith(numcast_round_trip(&from, nullptr, &back, nullptr), "format"));
  EXPECT_TRUE(FailsWith(numcast_cast(&from, &to, &options), "overflow"));
}

TEST(CFormats, AreElementsOfSchemes) {
  numcast_scheme scheme;
  char name[NUMCAST_SCHEME_NAME_CAPACITY];
  for (const char* given : {"int3-g64", "uint6-row", "binary8p4se-g32", "binary4p2sf-tensor"}) {
    ASSERT_EQ(numcast_scheme_from_name(given, &scheme), NUMCAST_OK);
    ASSERT_EQ(numcast_scheme_name(&scheme, name, sizeof name), NUMCAST_OK);
    EXPECT_STREQ(name, given);
  }
  EXPECT_TRUE(FailsWith(numcast_scheme_from_name("binary9p4se-row", &scheme), "up to 8 bits"));
  const numcast_float_format f16 = numcast_ieee_format(5, 10);
  EXPECT_TRUE(FailsWith(numcast_scheme_set_element_format(&scheme, &f16), "up to 8 bits"));
}

}  // namespace
