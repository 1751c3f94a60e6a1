// Rounding is what the user asked for. Anything worse stops the conversion.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Losses : public Checkpoints {
 protected:
  Losses() { Write("out", "precious"); }

  void WriteArray(const std::vector<float>& values) const {
    Write("in", Npy("<f4", absl::StrCat("(", values.size(), ",)"), LittleEndian(values)));
  }
  void WriteMatrix(const std::vector<float>& values) const {
    Write("in", Safetensors({Floats("w", absl::StrCat("1,", values.size()), values)}));
  }
  void ExpectRefused(const std::string& options, const std::string& cause) const {
    ExpectRefusal("numcast convert in out " + options, 1, cause);
  }
};

TEST_F(Losses, RefusesToTurnWeightsIntoZeros) {
  const std::vector<float> weights = {0.02f, -0.01f, 0.04f, 0.003f};
  for (const bool is_array : {true, false}) {
    is_array ? WriteArray(weights) : WriteMatrix(weights);
    ExpectRefused("--to int8", "a scaled format such as mxint8");
    ExpectRefused("--to fp4", "a scaled format such as mxfp4");
  }
  EXPECT_EQ(Converted("in", "--to int8 --allow-loss"),
            Safetensors({{"w", "I8", "1,4", Bytes("00 00 00 00")}}));
  WriteMatrix({2e-8f, -1e-8f});
  ExpectRefused("--to f16", "the relative error is above one half in 'w' (1). Use a wider range");
}

TEST_F(Losses, DrawsTheLineAtOneHalfOfAWholeTensor) {
  // Of four equal values one is lost: the error is exactly one half.
  WriteArray({-1, 1, 1, 1});
  EXPECT_EQ(Converted("in", "--to u8 --overflow saturate"), Bytes("00 01 01 01"));
  WriteArray({-1.001f, 1, 1, 1});
  ExpectRefused("--to u8 --overflow saturate", "above one half");

  // Many chunks lose everything, and the last outweighs them, or does not.
  std::vector<float> values(300'000, 0.25);
  values.insert(values.end(), 100, 100);
  WriteArray(values);
  Output("numcast convert in /dev/null --to s8 && cat in | numcast convert - /dev/null --to s8");
  values.resize(300'001);
  WriteArray(values);
  ExpectRefused("--to s8", "'in' (0.808)");
  ExpectRefusal("cat in | numcast convert - out --to s8", 1, "(0.808)");
}

TEST_F(Losses, RefusesOverflowUnlessAPolicyIsNamed) {
  WriteMatrix({400, 465, 470, 300});
  ExpectRefused("--to f8e4m3fn",
                "2 values overflowed in 'w' (2). Use a scaled format such as "
                "mxfp8e4m3, --overflow saturate, --exclude or --allow-loss");
  EXPECT_THAT(Shell("numcast convert in out --to f8e4m3fn --overflow saturate").err,
              HasSubstr("note: 2 values overflowed"));
  EXPECT_EQ(Read("out"), Safetensors({{"w", "F8_E4M3", "1,4", Bytes("7c 7e 7e 79")}}));

  // The least magnitude that rounds past f16's range, the one before it, and an infinity.
  WriteArray({-65520, 65519.996f, INFINITY});
  ExpectRefused("--to f16", "1 value overflowed in 'in' (1). ");
  EXPECT_EQ(Converted("in", "--to f16 --overflow default --byte-order big"),
            Bytes("fc 00 7b ff 7c 00"));
  Write("in", Npy("<i4", "(1,)", LittleEndian(300, 4)));
  ExpectRefused("--to u8", "1 value overflowed");
}

TEST_F(Losses, RefusesToLoseOrMakeANan) {
  WriteArray({1, NAN});
  for (const char* options : {"--to s32", "--to fp4 --overflow saturate"}) {
    ExpectRefused(options, "1 NaN became a number");
    EXPECT_THAT(Output(absl::StrCat("numcast convert in /dev/null --allow-loss --json ", options)),
                HasSubstr(R"("lost_nans": 1)"));
  }
  Output("numcast convert in /dev/null --to f8e4m3fn");
  WriteArray({1, 0, -1});
  ExpectRefused("--to f8e8m0fnu --overflow saturate", "became NaN");
  WriteArray({1, INFINITY});
  ExpectRefused("--to f8e4m3fn --overflow default", "1 infinite value became NaN");
  ExpectRefused("--to s8", "1 infinite value lost");
  EXPECT_EQ(Converted("in", "--to f8e4m3fn --overflow saturate"), Bytes("38 7e"));
}

TEST_F(Losses, RefusesToDropAnImaginaryPart) {
  Write("in", Npy("<c8", "(2,)", LittleEndian({3, 4, 0, 1})));
  ExpectRefused("--to f32", "2 imaginary parts dropped");
  // The error is sqrt(17 / 26).
  EXPECT_THAT(Output("numcast convert in out --to f32 --json --allow-loss"),
              AllOf(HasSubstr(R"("relative_error": 0.8086)"), HasSubstr(R"("became_zero": 1,)"),
                    HasSubstr(R"("lost_imaginary": 2,)")));
  Write("in", Npy("<c8", "(1,)", LittleEndian({3, 0})));
  EXPECT_EQ(Converted("in", "--to s8"), Bytes("03"));
}

TEST_F(Losses, MeasuresWideIntegersExactly) {
  Write("in", Npy("<i8", "(1,)", LittleEndian((std::uint64_t{1} << 53) + 1, 8)));
  EXPECT_THAT(Output("numcast convert in out --to f64 --report"), HasSubstr(" 1.11e-16 "));
}

TEST_F(Losses, ReportsBesideARefusal) {
  // In fp8, 17 becomes 16: the error is 1 in a norm of sqrt(17^2 + 144^2) = 145.
  Write("in", Safetensors({Floats("exact", "1,1", {2}), Floats("bias", "1", {1}),
                           Floats("lossy", "1,6", {17, 144, 1e-20f, 0, 1000, NAN})}));
  const Result table = Shell("numcast convert in out --to f8e4m3fn --report >table; echo $?");
  EXPECT_EQ(table.out, "1\n");
  EXPECT_THAT(table.err, HasSubstr("1 value overflowed in 'lossy'"));
  EXPECT_THAT(Output("cat table"),
              HasSubstr("overflowed became zero\nlossy f32 6 0.0069 1 1\nexact f32 1 0 0 0\n"));
  const Result json = Shell("numcast convert in out --to f8e4m3fn --json");
  EXPECT_EQ(json.status, 1);
  EXPECT_THAT(json.out,
              AllOf(HasSubstr(R"({"name":"lossy","from":"f32","to":"f8e4m3fn","values":6,)"
                              R"("relative_error":0.006896551)"),
                    HasSubstr(R"("overflowed":1,"became_zero":1,"clipped":0,"became_nan":0,)"),
                    HasSubstr(R"({"name":"bias","from":"f32","reason":"of rank below 2")"),
                    HasSubstr("\n  \"values\": 7,")));
  EXPECT_EQ(Read("out"), "precious");
}

TEST_F(Losses, APipeGetsNoValueThatIsRefused) {
  std::vector<float> values(1'500'000, 1);
  values.push_back(1e30f);
  WriteArray(values);
  ExpectRefusal("numcast convert in - --to f16", 1, "overflowed");
  ExpectRefusal("numcast convert in /dev/fd/3 --to f16 3<>out", 1, "overflowed");
  const Result result = Shell("cat in | numcast convert - - --to f16 --byte-order big");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, Not(HasSubstr(Bytes("7c"))));
}

TEST_F(Losses, ADryRunShowsAllAndWritesNothing) {
  Write("in", Safetensors({Floats("w", "1,2", {17, 144}), Floats("bias", "1", {1})}));
  Write("a.npy", Npy("<f4", "(2,)", LittleEndian({17, 144})));
  const Files before = Snapshot();
  EXPECT_THAT(Output("numcast convert in new/ --to f8e4m3fn --dry-run"),
              AllOf(HasSubstr("\nw f32 2 0.0069 0 0 8 2\n"),
                    HasSubstr("\nbias f32 [1] 4 of rank below 2\n"),
                    HasSubstr("would write new/in\n"), HasSubstr("12 B to 6 B")));
  for (const char* command : {"numcast convert a.npy", "numcast convert a.npy a.npy",
                              "cat a.npy | numcast convert - -"}) {
    EXPECT_THAT(Output(absl::StrCat(command, " --to f8e4m3fn --dry-run")),
                HasSubstr(" f32 2 0.0069 0 0 8 2\n"));
  }
  // It ends as the conversion would, after showing why.
  for (const auto& [options, shown] : {std::tuple("--to s8", "\nw "), {"--to mxfp4", "shorter"}}) {
    const Result result = Shell(absl::StrCat("numcast convert in out --dry-run ", options));
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.out, HasSubstr(shown));
  }
  EXPECT_TRUE(Snapshot() == before);
}

}  // namespace
}  // namespace numcast::test
