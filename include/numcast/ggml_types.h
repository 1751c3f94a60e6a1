// ggml's block types, one row each. A block holds its own scales. Its fields have no padding
// between them, and are little-endian on every host. Here q is an element.
//
//   Type        Fields                                                Value
//   q4_0        f16 d, 16 nibble bytes                                d (q - 8)
//   q4_1        f16 d, f16 m, 16 nibble bytes                         d q + m
//   q5_0        f16 d, 4 high bytes, 16 nibble bytes                  d (q - 16)
//   q5_1        f16 d, f16 m, 4 high bytes, 16 nibble bytes           d q + m
//   q8_0        f16 d, s8 q[32]                                       d q
//   q8_1        f16 d, f16 sum, s8 q[32]                              d q
//   q2_k        16 factor bytes, 64 pair bytes, f16 d, f16 dmin       d a q - dmin b
//   q3_k        32 high bytes, 64 pair bytes, 12 factor bytes, f16 d  d (a - 32) (q - 4)
//   q4_k        f16 d, f16 dmin, 12 factor bytes, 128 nibble bytes    d a q - dmin b
//   q5_k        as q4_k, with 32 high bytes before the nibble bytes   d a q - dmin b
//   q6_k        128 nibble bytes, 64 high bytes, s8 a[16], f16 d      d a (q - 32)
//   q8_k        f32 d, s8 q[256], s16 sums[16]                        d q
//   iq4_nl      f16 d, 16 nibble bytes                                d level[q]
//   iq4_xs      f16 d, u16 tops, 4 factor bytes, 128 nibble bytes     d (a - 32) level[q]
//   tq1_0       52 trit bytes, f16 d                                  d (q - 1)
//   tq2_0       64 pair bytes, f16 d                                  d (q - 1)
//   q1_0        f16 d, 128 bits, the lowest of each byte first        d (2 q - 1)
//   q2_0        f16 d, 64 pairs of bits, likewise                     d (q - 1)
//   ggml-mxfp4  u8 e, 16 nibble bytes                                 2^(e - 127) e2m1(q)
//   ggml-nvfp4  e4m3 s[4], 32 nibble bytes                            s e2m1(q)
//
// Each a, b or s serves one group of values: 32 in q4_k, q5_k and iq4_xs, and 16 in the others. The
// levels are -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89 and 113. As in
// ggml, the e2m1 code 8 decodes as +0, and the sign bit of s is ignored.
//
// Element i has its low four bits in one half of a nibble byte. Divisions round down.
//
//   Type          Nibble byte             In its high half if
//   blocks of 32  i % 16                  i >= 16
//   iq4_xs        16 (i / 32) + i % 16    i / 16 is odd
//   ggml-nvfp4    8 (i / 16) + i % 8      i / 8 is odd
//   q4_k, q5_k    32 (i / 64) + i % 32    i / 32 is odd
//   q6_k          64 (i / 128) + i % 64   i / 64 is odd
//
// Its fifth bit is bit i % 8 of high byte i / 8 in q5_0 and q5_1, and bit i / 32 of high byte i %
// 32 in q5_k. The latter is the place of its third bit in q3_k. Its two bits in a pair byte start
// at bit 2 (i / 32 % 4) of byte 32 (i / 128) + i % 32. So do its two top bits in the high bytes of
// q6_k.
//
// The trit bytes are spans of 32, 16 and 4 bytes, for 160, 80 and 16 elements. In a span of w
// bytes, element n w + m is (byte m times 3^n, modulo 256) times 3, divided by 256.
//
// Factor byte j of q2_k has a[j] in its low half and b[j] in its high half. In q3_k, half j / 8 of
// factor byte j % 8 has the low four bits of a[j], and its top two start at bit 2 (j / 4) of factor
// byte 8 + j % 4. In iq4_xs, they are in half j % 2 of factor byte j / 2, and at bit 2 j of `tops`.
//
// The factors a and b of q4_k and q5_k have six bits. For j from 0 to 3:
//
//   Factor byte  Low bits                  High bits
//   j            a[j]                      the top two of a[j + 4]
//   j + 4        b[j]                      the top two of b[j + 4]
//   j + 8        the low four of a[j + 4]  the low four of b[j + 4]
//
// The seven grid types store their 256 values as 32 runs of 8. A run is one row of a fixed grid of
// levels, or two rows of 4 in iq3_xxs and iq3_s. Each factor s serves 16 or 32 values. A value is
// d (2 s + 1) times its level, negated if its sign bit is set. A number in brackets is a count of
// bits, and each series starts at the lowest bit.
//
//   Type     Fields                                                     Levels
//   iq2_xxs  f16 d, 8 times: 4 rows(8), 4 signs(7), s(4)                (8, 25, 43) / 8
//   iq2_xs   f16 d, 32 times: row(9), signs(7); 16 s(4)                 the same
//   iq2_s    f16 d, 32 rows(8), 32 signs(8), 32 tops(2), 16 s(4)        the same
//   iq3_xxs  f16 d, 64 rows(8), 8 times: 4 signs(7), s(4)               1, 3, ..., 13, 15.5
//   iq3_s    f16 d, 64 rows(8), 64 tops(1), 32 signs(8), 8 s(4)         1, 3, ..., 15
//   iq1_s    f16 d, 32 rows(8), 8 times: 4 tops(3), s(3), flag          -1, 0, 1
//   iq1_m    32 rows(8), 32 times: top(3), flag; 4 times: 4 s(3), d(4)  the same
//
// A top holds the high bits of a row's number. Seven signs get an eighth that makes the number of
// set bits even. iq1_s and iq1_m have no signs. They add 1/8 to each level, or subtract it where
// the flag is set.
//
// A block's values are defined in f32, where finite values never decode as infinity or NaN. Any
// other type gets the cast of that f32.
#ifndef NUMCAST_GGML_TYPES_H_
#define NUMCAST_GGML_TYPES_H_

#include <cstddef>
#include <string_view>

namespace numcast {

struct GgmlType {
  std::string_view name;        // Of its scheme.
  std::string_view enumerator;  // In ggml's enum ggml_type.
  int code;                     // The enumerator's value, which GGUF files hold too.
  std::size_t block_values, block_bytes;
  int reach = 0;       // No block holds a value of 2^reach or more.
  int file_type = -1;  // What GGUF's general.file_type calls a model of this type.
  // The type that llama.cpp uses for rows that are not whole blocks. If there is none, or if its
  // blocks do not divide the row either, it uses f16.
  std::string_view fallback = {};
};

// From ggml.h and llama.h of llama.cpp, as of December 2026.
inline constexpr GgmlType kGgmlTypes[] = {
    {"q4_0", "GGML_TYPE_Q4_0", 2, 32, 18, 19, 2},
    {"q4_1", "GGML_TYPE_Q4_1", 3, 32, 20, 20, 3},
    {"q5_0", "GGML_TYPE_Q5_0", 6, 32, 22, 20, 8},
    {"q5_1", "GGML_TYPE_Q5_1", 7, 32, 24, 21, 9},
    {"q8_0", "GGML_TYPE_Q8_0", 8, 32, 34, 23, 7},
    {"q8_1", "GGML_TYPE_Q8_1", 9, 32, 36, 23},
    {"q2_k", "GGML_TYPE_Q2_K", 10, 256, 84, 22, 10, "q4_0"},
    {"q3_k", "GGML_TYPE_Q3_K", 11, 256, 110, 23, 12, "q4_0"},
    {"q4_k", "GGML_TYPE_Q4_K", 12, 256, 144, 26, 15, "q5_0"},
    {"q5_k", "GGML_TYPE_Q5_K", 13, 256, 176, 27, 17, "q5_1"},
    {"q6_k", "GGML_TYPE_Q6_K", 14, 256, 210, 28, 18, "q8_0"},
    {"q8_k", "GGML_TYPE_Q8_K", 15, 256, 292, 128},
    {"iq2_xxs", "GGML_TYPE_IQ2_XXS", 16, 256, 66, 24, 19, "iq4_nl"},
    {"iq2_xs", "GGML_TYPE_IQ2_XS", 17, 256, 74, 24, 20, "iq4_nl"},
    {"iq3_xxs", "GGML_TYPE_IQ3_XXS", 18, 256, 98, 25, 23, "iq4_nl"},
    {"iq1_s", "GGML_TYPE_IQ1_S", 19, 256, 50, 21, 24, "iq4_nl"},
    {"iq4_nl", "GGML_TYPE_IQ4_NL", 20, 32, 18, 23, 25},
    {"iq3_s", "GGML_TYPE_IQ3_S", 21, 256, 110, 25, 26, "iq4_nl"},
    {"iq2_s", "GGML_TYPE_IQ2_S", 22, 256, 82, 24, 28, "iq4_nl"},
    {"iq4_xs", "GGML_TYPE_IQ4_XS", 23, 256, 136, 28, 30, "iq4_nl"},
    {"iq1_m", "GGML_TYPE_IQ1_M", 29, 256, 56, 21, 31, "iq4_nl"},
    {"tq1_0", "GGML_TYPE_TQ1_0", 34, 256, 54, 16, 36, "q4_0"},
    {"tq2_0", "GGML_TYPE_TQ2_0", 35, 256, 66, 17, 37, "q4_0"},
    {"ggml-mxfp4", "GGML_TYPE_MXFP4", 39, 32, 17, 128, 38},
    {"ggml-nvfp4", "GGML_TYPE_NVFP4", 40, 64, 36, 12, 39},
    {"q1_0", "GGML_TYPE_Q1_0", 41, 128, 18, 16, 40},
    {"q2_0", "GGML_TYPE_Q2_0", 42, 64, 18, 17, 41, "q4_0"},
};

// Null if no row has the code.
constexpr const GgmlType* FindGgmlType(int code) {
  for (const GgmlType& type : kGgmlTypes) {
    if (type.code == code) return &type;
  }
  return nullptr;
}

}  // namespace numcast

#endif  // NUMCAST_GGML_TYPES_H_
