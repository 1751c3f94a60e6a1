// The program on type names and single numbers.
#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST_F(Program, TakesTypeNamesAsPeopleTypeThem) {
  for (const auto& [typed, name] : {
           std::pair("BF16", "bf16"),
           {"bfloat16", "bf16"},
           {"Float32", "f32"},
           {"fp16", "f16"},
           {"half", "f16"},
           {"torch.float8_e4m3fn", "f8e4m3fn"},
           {"float8_e4m3", "f8e4m3"},
           {"torch.float", "f32"},
           {"np.float", "f64"},
           {"jnp.int4", "s4"},
           {"i32", "s32"},
           {"FP8-E5M2", "f8e5m2"},
           {"e2m1", "f4e2m1fn"},
           {"fp4", "f4e2m1fn"},
           {"bool", "pred"},
       }) {
    EXPECT_THAT(Output(std::string("numcast explain 1 --to ") + typed),
                HasSubstr(std::string("1 as ") + name + " ("));
  }
  for (const auto& [typed, cause] : {
           std::pair("fp8", "f8e5m2, f8e4m3, f8e4m3fn,"),
           {"e4m3", "f8e4m3, f8e4m3fn,"},
           {"F8_E4M3", "f8e4m3, f8e4m3fn,"},
           {"float", "f32 or f64"},
           {"f4", "f32 or f4e2m1fn"},
           {"fp17", "names no type"},
           {"''", "names no type"},
       }) {
    ExpectRefusal(std::string("numcast explain 1 --to ") + typed, 2, cause);
  }
}

TEST_F(Program, ExplainRoundsTheTypedNumberOnce) {
  EXPECT_EQ(Output("numcast explain 0.1 --to f8e4m3fn"),
            "0.1 as f8e4m3fn (bits: 1 sign, 4 exponent, 3 mantissa; bias 7)\n\n"
            " value error hex bits\n"
            "below 0.09375 -0.00625 0x1c 0 0011 100\n"
            "above 0.1015625 +0.0015625 0x1d 0 0011 101\n\n"
            "nearest-even (default) 0.1015625 +0.0015625 0x1d 0 0011 101\n"
            "nearest-away 0.1015625 +0.0015625 0x1d 0 0011 101\n"
            "toward-zero 0.09375 -0.00625 0x1c 0 0011 100\n"
            "up 0.1015625 +0.0015625 0x1d 0 0011 101\n"
            "down 0.09375 -0.00625 0x1c 0 0011 100\n"
            "to-odd 0.1015625 +0.0015625 0x1d 0 0011 101\n\n"
            "stochastic rounding gives the value above with probability 0.8\n");
  for (const auto& [arguments, row] : {
           // The nearest double is the tie 1.0625.
           std::pair("1.06250000000000000000001 --to e4m3fn", "(default) 1.125 "),
           {"1.0625 --to e4m3fn", "(default) 1 -0.0625 "},
           {"0.1 --to f64", "+5.551115123...e-18 0x3fb999999999999a "},
           {"0.1 --to f64", "-8.326672684...e-18 0x3fb9999999999999 "},
           {"1e-400 --to f16", "\nup 5.9604644775390625e-8 "},
           {"-1e400 --to f64", "\ntoward-zero -1.79769313486231570814527...e308 "},
           {"9007199254740992.5 --to s64", "nearest-away 9007199254740993 +0.5 "},
           {"18446744073709551615.5 --to u64", "\nup 18446744073709551615 "},
           {"300.5 --to u8 --overflow wrap", "\nup 45 "},
           {"-.5 --to s4", "\ndown -1 -0.5 0xf 1111"},
           {"-3 --to u8", "below none\nabove 0 "},
           {"465 --to e4m3fn", "above none\n\nnearest-even (default) nan "},
           {"-inf --to e4m3fn --overflow saturate", "(default) -448 0xfe "},
           {"-1 --to e5m3", "below none\nabove 0 +1 0x00 00000 000"},
           {"0x1.8p1 --to e8m0", "below 2 -1 0x80 10000000\nabove 4 "},
       }) {
    EXPECT_THAT(Output(std::string("numcast explain ") + arguments), HasSubstr(row));
  }
}

TEST_F(Program, TakesTheNamesOfP3109) {
  for (const auto& [arguments, row] : {
           std::pair("explain 0.1 --to Binary8p4se",
                     "as binary8p4se (bits: 1 sign, 4 exponent, 3 mantissa; bias 8)"),
           {"explain 0.1 --to binary8p4se", "above 0.1015625 +0.0015625 0x25 0 0100 101\n"},
           {"explain 300 --to binary8p4se",
            "above inf 0x7f 0 1111 111\n\nnearest-even (default) inf "},
           {"explain 300 --to binary8p4se --overflow sat-propagate", "(default) 224 -76 0x7e "},
           {"explain 9 --to binary4p2sf --overflow sat-none",
            "above none\n\nnearest-even (default) 3 "},
           {"explain -1 --to binary8p4ue", "below none\nabove 0 +1 0x00 00000 000"},
           {"info binary8p4se", "binary8p4se 8 -224 224 0.0078125 0.000976562 4 3 inf nan"},
       }) {
    EXPECT_THAT(Output(std::string("numcast ") + arguments), HasSubstr(row));
  }
  ExpectRefusal("numcast explain 1 --to binary16p1se", 2, "exponent_bits");
  ExpectRefusal("numcast explain 1 --to s8 --overflow sat-none", 2, "not a real float");
}

TEST_F(Program, DtypeShowsEveryFramework) {
  EXPECT_THAT(Output("numcast dtype onnx:22"),
              AllOf(StartsWith("s4 (onnx INT4)\n"), HasSubstr("\nonnx INT4 22 4 bits, low-first\n"),
                    HasSubstr("\ntensorflow DT_INT4 29 8 bits, one-per-byte\n"),
                    HasSubstr("\ndlpack kDLInt 0:4 "), HasSubstr("\nsafetensors -\n")));
  EXPECT_THAT(Output("numcast dtype bfloat16"),
              AllOf(HasSubstr("\nsafetensors BF16 - 16 bits, little-endian\n"),
                    HasSubstr("\nxla BF16 16 16 bits, host order\n")));
  EXPECT_THAT(Output("numcast dtype fp4"), HasSubstr(" 45 4 bits, low-first, 2 to an element\n"));
  for (const auto& [typed, start] : {
           std::pair("DT_QUINT8", "u8 (tensorflow DT_QUINT8)\n"),
           {"cuda_r_16bf", "bf16 (cuda CUDA_R_16BF)\n"},
           {"torch.float", "f32 (torch torch.float)\n"},
           {"nvinfer1::DataType::kBF16", "bf16 (tensorrt kBF16)\n"},
           {"ONNX:17", "f8e4m3fn (onnx FLOAT8E4M3FN)\n"},
           {"dlpack:2:32", "f32 (dlpack kDLFloat)\n"},
           {"arrow:C", "u8 (arrow C)\n"},
           {"numpy:u8", "u64 (numpy descriptor u8)\n"},
       }) {
    EXPECT_THAT(Output(std::string("numcast dtype ") + typed), StartsWith(start));
  }
  ExpectRefusal("numcast dtype DT_STRING", 2, "DT_STRING");
  ExpectRefusal("numcast dtype tf:7", 2, "DT_STRING");
  ExpectRefusal("numcast dtype onnx:999", 2, "999");
  ExpectRefusal("numcast dtype caffe:1", 2, "tensorflow");
}

TEST_F(Program, DtypeShowsEachMeaning) {
  EXPECT_THAT(Output("numcast dtype u8"),
              AllOf(StartsWith("'u8' has 2 meanings"), HasSubstr("\nu8 (xla U8, safetensors U8)\n"),
                    HasSubstr("\nu64 (numpy descriptor u8)\n")));
  EXPECT_THAT(Output("numcast dtype i8"), AllOf(HasSubstr("\ns8 (safetensors I8, mlir i8)\n"),
                                                HasSubstr("\ns64 (numpy descriptor i8)\n")));
  EXPECT_THAT(Output("numcast dtype E4M3"),
              AllOf(HasSubstr("\nf8e4m3 (xla F8E4M3, "),
                    HasSubstr("\nf8e4m3fn (safetensors F8_E4M3, ggml GGML_TYPE_F8_E4M3, ")));
}

}  // namespace
}  // namespace numcast::test
