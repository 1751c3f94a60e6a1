// The program on checkpoints in block formats.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_replace.h"
#include "numcast/cast.h"
#include "program.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using testing::HasSubstr;

// A file of version 1, worked out from docs/checkpoints.md. It must open for ever: never edit it.
std::string Version1File() {
  const std::string header =
      R"({"__metadata__":{"format":"pt","numcast.version":"1",)"
      R"("numcast.tensor.a":"{\"format\":\"mxfp4\",\"shape\":[2,3],\"scale_rule\":\"floor\"}",)"
      R"("numcast.tensor.b":"{\"format\":\"nvfp4\",\"shape\":[1,2]}",)"
      R"("numcast.tensor.c":"{\"format\":\"mxfp6e2m3\",\"shape\":[1,2]}",)"
      R"("numcast.tensor.d":"{\"format\":\"mxfp6e3m2\",\"shape\":[1,1]}",)"
      R"("numcast.tensor.e":"{\"format\":\"mxfp8e4m3\",\"shape\":[1,1]}",)"
      R"("numcast.tensor.f":"{\"format\":\"mxfp8e5m2\",\"shape\":[1,1]}",)"
      R"("numcast.tensor.g":"{\"format\":\"mxint8\",\"shape\":[1,1]}"},)"
      R"("a.elements":{"dtype":"U8","shape":[2,2],"data_offsets":[4,8]},)"
      R"("a.scales":{"dtype":"U8","shape":[2,1],"data_offsets":[8,10]},)"
      R"("b.elements":{"dtype":"U8","shape":[1,1],"data_offsets":[10,11]},)"
      R"("b.scales":{"dtype":"U8","shape":[1,1],"data_offsets":[11,12]},)"
      R"("b.tensor_scale":{"dtype":"F32","shape":[],"data_offsets":[0,4]},)"
      R"("c.elements":{"dtype":"U8","shape":[1,3],"data_offsets":[12,15]},)"
      R"("c.scales":{"dtype":"U8","shape":[1,1],"data_offsets":[15,16]},)"
      R"("d.elements":{"dtype":"U8","shape":[1,3],"data_offsets":[16,19]},)"
      R"("d.scales":{"dtype":"U8","shape":[1,1],"data_offsets":[19,20]},)"
      R"("e.elements":{"dtype":"U8","shape":[1,1],"data_offsets":[20,21]},)"
      R"("e.scales":{"dtype":"U8","shape":[1,1],"data_offsets":[21,22]},)"
      R"("f.elements":{"dtype":"U8","shape":[1,1],"data_offsets":[22,23]},)"
      R"("f.scales":{"dtype":"U8","shape":[1,1],"data_offsets":[23,24]},)"
      R"("g.elements":{"dtype":"U8","shape":[1,1],"data_offsets":[24,25]},)"
      R"("g.scales":{"dtype":"U8","shape":[1,1],"data_offsets":[25,26]}})";
  return WithHeader(header, Bytes("00 00 00 3f  21 07 f4 03 7f 80  a7 40  c8 0f 00 7f  "
                                  "1f 00 00 7e  7e 7f  bc 81  a0 80"));
}

TEST_F(Checkpoints, OpensVersion1) {
  Write("in", Version1File());
  EXPECT_EQ(
      Converted("in", "--to f32"),
      Safetensors({Floats("a", "2,3", {0.5, 1, 6, 4, -12, 3}), Floats("b", "1,2", {6, -1}),
                   Floats("c", "1,2", {1, -7.5}), Floats("d", "1,1", {14}),
                   Floats("e", "1,1", {448}), Floats("f", "1,1", {-4}), Floats("g", "1,1", {-3})},
                  R"({"format":"pt"})"));
  EXPECT_THAT(Output("numcast info in"), HasSubstr("\na mxfp4 [2, 3] 6\nb nvfp4 [1, 2] 6\n"));
}

TEST_F(Checkpoints, RefusesADamagedScheme) {
  for (const auto& [good, bad, cause] : {
           std::tuple(R"(version":"1")", R"(version":"3")", "newer numcast"),
           {"numcast.version", "numcast_version", "no numcast.version"},
           {"mxint8", "mxint9", "'mxint9'"},
           {"[2,3]", "[2,5]", "'a.elements', of type u8 and shape [2, 3]"},
           {"[2,3]", "[2,0]", "positive"},
           {"g.scales", "g.scalez", "'g.scales'"},
           {"F32", "I32", "'b.tensor_scale'"},
           {"?", "\xbf", "scale of 'b' is -0.5"},
       }) {
    Write("in", absl::StrReplaceAll(Version1File(), {{good, bad}}));
    ExpectRefusal("numcast convert in out --to f32", 1, cause);
  }
}

TEST_F(Checkpoints, QuantizesMatricesAndRestoresThem) {
  const Stored bias = Floats("bias", "2", {0.1f, 1}), empty = Floats("empty", "0,2", {});
  const Stored ids = {"ids", "U8", "1,2", "ab", 1};
  const std::string original =
      Safetensors({Floats("w", "2,3", {0.5, 1, 6, 4, -12, 3}), bias, empty, ids});
  Write("in", original);
  const std::string quantized = Safetensors(
      {{"w.elements", "U8", "2,2", Bytes("21 07 f4 03"), 1},
       {"w.scales", "U8", "2,1", Bytes("7f 80"), 1},
       bias,
       empty,
       ids},
      R"({"numcast.version":"2",)"
      R"("numcast.tensor.w":"{\"format\":\"mxfp4\",\"shape\":[2,3],\"scale_rule\":\"finite-even\"}"})");
  EXPECT_EQ(Converted("in", "--to MXFP4 --include w"), quantized);
  EXPECT_EQ(Converted("out", "--to mxfp4 --scale-rule ceil"), quantized);
  EXPECT_EQ(Converted("out", "--to f32 --exclude w"), quantized);
  Converted("out", "--to mxfp8 --include w");
  EXPECT_THAT(Output("numcast info out"), HasSubstr("\nw mxfp8e4m3 [2, 3] 8\n"));
  EXPECT_EQ(Converted("out", "--to f32"), original);
}

// What the library makes of the whole tensor in one call. Its own tests compare it with an oracle.
std::vector<float> RoundTrip(std::vector<float> values, const Scheme& format, FlatCase options) {
  std::vector<std::byte> element_bytes(values.size()), scale_bytes(values.size());
  const MutableArrayView elements(format.element, absl::MakeSpan(element_bytes), values.size());
  const MutableArrayView scales(format.scale, absl::MakeSpan(scale_bytes),
                                ScaleCount(format, values.size(), options.row_length));
  if (format == kNvFp4) options.tensor_scale = *NvFp4TensorScale(values);
  EXPECT_TRUE(QuantizeFlat(format, values, elements, scales, options).ok());
  EXPECT_TRUE(DequantizeFlat(format, elements, scales, values, options).ok());
  return values;
}

TEST_F(Checkpoints, PiecesOfRowsGiveTheResultOfTheWhole) {
  for (const Scheme& format : kMxAndNvSchemes) {
    const bool is_mx = format != kNvFp4;
    FlatCase options;
    options.scale_rule = is_mx ? ScaleRule::kRceil : ScaleRule::kNearest;
    std::vector<Stored> before, after;
    for (const auto& [rows, length] :
         {std::pair<std::size_t, std::size_t>(2, 33001), {1000, 37}, {600, 64}, {5, 1}}) {
      std::vector<float> values = Noise(rows * length);
      values.back() = 100;
      options.row_length = length;
      const std::string shape = absl::StrCat(rows, ",1,", length);
      before.push_back(Floats(shape, shape, values));
      after.push_back(Floats(shape, shape, RoundTrip(values, format, options)));
    }
    Write("in", Safetensors(before));
    Converted("in", "--include '*' --to " + ToString(format) +
                        (is_mx ? " --scale-rule rceil" : " --scale-rule nearest"));
    Output("cp out blocks");
    EXPECT_TRUE(Converted("blocks", "--to f32") == Safetensors(after)) << ToString(format);
    EXPECT_TRUE(Converted("blocks", "--to f32 --report") == Safetensors(after)) << ToString(format);
  }
}

TEST_F(Checkpoints, ThreadsChangeNoByte) {
  const std::vector<float> values = Noise(2'200'000), few = Noise(64);
  Write("in", Safetensors({Floats("a", "1,64", few), Floats("w", "2200,1000", values),
                           Floats("b", "1,64", few)}));
  const std::string options = "--to nvfp4 --rounding stochastic --threads ";
  const std::string expected = Converted("in", options + "1");
  EXPECT_TRUE(Converted("in", options + "3") == expected);

  // Equal tensors get different random bits.
  const std::string pair = Converted("in", "--to f8e5m2 --rounding stochastic --exclude w");
  EXPECT_NE(pair.substr(pair.size() - 128, 64), pair.substr(pair.size() - 64));
}

TEST_F(Checkpoints, ReportsWhatBlocksLost) {
  // The first row becomes 6, 0, 0. Its error is sqrt(1 + 2^-6) in a norm of sqrt(49 + 2^-6).
  Write("in", Safetensors({Floats("w", "2,3", {7, 0.125, 0, 1, -INFINITY, NAN}),
                           {"huge", "F64", "1,1", LittleEndian(0x5000000000000000, 8)}}));
  const std::string command = "numcast convert in out --to mxfp4 --scale-rule floor --include '*'";
  ExpectRefusal(command, 1, "1 value became NaN in 'w' (1)");
  ExpectRefusal(command, 1, "1 value overflowed in 'huge' (1)");
  EXPECT_THAT(Output(command + " --allow-loss --report"),
              HasSubstr("clipped became NaN lost infinities\nw f32 6 0.144 0 1 1 1 1\n"
                        "huge f64 1 1 1 0 0 0 0\n"));
  ExpectRefusal("numcast convert out back --to f32", 1, "1 value overflowed");
  EXPECT_EQ(Shell("numcast convert out back --to f16 --include w").err, "");
}

TEST_F(Checkpoints, RefusesANameThatCollides) {
  for (const char* shape : {"1", "1,1"}) {
    Write("in", Safetensors({Floats("w", "1,1", {1}), Floats("w.scales", shape, {1})}));
    ExpectRefusal("numcast convert in out --to mxfp4 --include 'w*'", 1, "'w.scales' collides");
  }
  Output("numcast convert in out --to mxfp4 --include w.scales");
}

}  // namespace
}  // namespace numcast::test
