// The program on arrays that get a scheme, in version 2 of numcast's layout.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "numcast/cast.h"
#include "numcast/scheme.h"
#include "program.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using testing::HasSubstr;

// Worked out from docs/checkpoints.md. It must open for ever: never edit it.
std::string Version2File() {
  return Safetensors(
      {Floats("a.scales", "2,2", {1, 2, 0.5, 1}),
       {"a.elements", "U8", "2,2", Bytes("f0 0f f0 00")},
       {"a.zero_points", "U8", "2,2", Bytes("03 00 00 0f")}},
      R"({"numcast.version":"2","numcast.tensor.a":"{\"format\":\"uint4-g2\",\"shape\":[2,3]}"})");
}

TEST_F(Checkpoints, OpensVersion2) {
  Write("in", Version2File());
  EXPECT_EQ(Converted("in", "--to f32"),
            Safetensors({Floats("a", "2,3", {-3, 12, 30, 0, 7.5, -15})}));
}

TEST_F(Checkpoints, QuantizesAnArrayInEitherOrder) {
  for (const std::string& file :
       {Npy("<f4", "(2, 3)", LittleEndian({-3, 12, 30, 0, 7.5, -15})),
        Npy("<f4", "(2, 3)", LittleEndian({-3, 0, 12, 7.5, 30, -15}), "True")}) {
    Write("a.npy", file);
    Output("numcast convert a.npy out.safetensors --to uint4-g2 --scale-rule nearest");
    for (const char* part : {"a.elements", "a.scales", "a.zero_points"}) {
      EXPECT_EQ(Find(Read("out.safetensors"), part).data, Find(Version2File(), part).data) << part;
    }
    EXPECT_THAT(Read("out.safetensors"), HasSubstr(R"("numcast.version":"2")"));
  }
  ExpectRefusal("numcast convert a.npy out.npy --to nf4", 2, "OUT must end in .safetensors");
  ExpectRefusal("numcast convert a.npy out.safetensors --to int8-column", 2,
                "cannot hold int8-column");
}

// A scale that is rounded up would take the largest value past its type's range.
TEST_F(Checkpoints, KeepsTheLargestFiniteValueOfOneTileFinite) {
  struct Source {
    const char *dtype, *name;
    std::uint16_t largest;  // One more is infinity.
    std::uint16_t binade;   // So much less is half the value.
  };
  std::vector<std::string> schemes = {"fp8-tensor",   "fp8-row",     "fp8-128x128", "int8-tensor",
                                      "int8-row",     "int4-tensor", "int4-g32",    "uint4-g32",
                                      "uint8-tensor", "uint8-row"};
  for (const auto& [name, scheme] : kNamedSchemes) {
    if (HasScales(scheme)) schemes.emplace_back(name);
  }
  for (const Source& source :
       {Source{"F16", "f16", 0x7bff, 0x400}, Source{"BF16", "bf16", 0x7f7f, 0x80}}) {
    for (const std::string& scheme : schemes) {
      SCOPED_TRACE(absl::StrCat(source.name, " in ", scheme));
      const std::size_t columns = SchemeFromName(scheme)->tile.columns;
      const std::size_t count = columns == Tile::kAll ? 32 : columns;
      const std::string data = LittleEndian(source.largest, 2) + std::string(2 * count - 2, '\0');
      Write("in", Safetensors({{"w", source.dtype, absl::StrCat("1,", count), data}}));
      Output("numcast convert in small --to " + scheme);
      const std::string back =
          Find(Converted("small", absl::StrCat("--to ", source.name)), "w").data;
      ASSERT_EQ(back.size(), data.size());
      const int bits =
          static_cast<unsigned char>(back[0]) + 256 * static_cast<unsigned char>(back[1]);
      EXPECT_LE(bits, source.largest);
      EXPECT_GT(bits, source.largest - source.binade);
    }
  }
}

TEST_F(Checkpoints, QuantizesRowsOfHalfATile) {
  std::vector<float> values(std::size_t{64} * 16);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::ldexp(static_cast<float>(i % 16) - 8, static_cast<int>(i / 16));
  }
  Write("x.npy", Npy("<f4", "(64, 16)", LittleEndian(values)));
  const Result result = Shell("numcast convert x.npy q.safetensors --to mxfp8");
  EXPECT_THAT(result.out + result.err, HasSubstr("f32 to mxfp8e4m3"));
  EXPECT_TRUE(Find(Converted("q.safetensors", "--to f32"), "x").data == LittleEndian(values));
}

TEST_F(Checkpoints, KeepsTheTopOfF16FiniteUnderEveryDefaultRule) {
  // 65504, -65504, 60000 and 1.
  std::string halves;
  for (int i = 0; i < 64; ++i) halves += Bytes("ff 7b ff fb 53 7b 00 3c");
  Write("x.npy", Npy("<f2", "(2, 128)", halves));
  for (const char* name :
       {"mxfp4", "mxfp6e2m3", "mxfp6e3m2", "mxfp8", "mxfp8e5m2", "mxint8", "nvfp4", "nf4",
        "int4-g32", "uint4-g32", "fp8-row", "fp8-tensor", "int8-row"}) {
    Output(std::string("numcast convert x.npy q.safetensors --to ") + name);
    // The conversion back refuses a value that overflows.
    EXPECT_EQ(Shell("numcast convert q.safetensors back --to f16").status, 0) << name;
  }
  Output("numcast convert x.npy q.safetensors --to mxfp4 --scale-rule even");
  EXPECT_THAT(Shell("numcast convert q.safetensors back --to f16").err, HasSubstr("overflowed"));
}

TEST_F(Checkpoints, TakesOneScaleFromAllChunks) {
  std::vector<float> values(100'000, 2);
  values.front() = -10;
  values.back() = 500;
  Write("a.npy", Npy("<f4", "(100000,)", LittleEndian(values)));
  Output("numcast convert a.npy out.safetensors --to uint8-tensor");
  EXPECT_EQ(Find(Read("out.safetensors"), "a.scales").data, LittleEndian({2.0F}));
  EXPECT_TRUE(Find(Read("out.safetensors"), "a.elements").data ==
              Bytes("00") + std::string(99'998, '\6') + Bytes("ff"));
  EXPECT_TRUE(Find(Converted("out.safetensors", "--to f32"), "a").data == LittleEndian(values));
}

TEST_F(Checkpoints, GivesEveryNamedSchemeBackOnAnyNumberOfThreads) {
  std::vector<float> values(std::size_t{512} * 300);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(i * i % 1009) / 505 - 1;
  Write("a.npy", Npy("<f4", "(300, 512)", LittleEndian(values)));
  for (const NamedScheme& named : kNamedSchemes) {
    const std::string name(named.name);
    if (NeedsImportance(named.scheme)) {
      const Result refused = Shell("numcast convert a.npy one.safetensors --to " + name);
      EXPECT_NE(refused.status, 0) << name;
      EXPECT_THAT(refused.err, HasSubstr("importance")) << name;
      continue;
    }
    Output("numcast convert a.npy one.safetensors --threads 1 --to " + name);
    Output("numcast convert a.npy two.safetensors --threads 3 --to " + name);
    EXPECT_TRUE(Read("one.safetensors") == Read("two.safetensors")) << name;
    const std::string back = Find(Converted("one.safetensors", "--to f32"), "a").data;
    std::vector<float> found(values.size());
    ASSERT_TRUE(Cast(ArrayView({PrimitiveType::kF32, ByteOrder::kLittle},
                               {reinterpret_cast<const std::byte*>(back.data()), back.size()},
                               found.size()),
                     found)
                    .ok());
    double error = 0;
    for (std::size_t i = 0; i < values.size(); ++i) error += std::abs(found[i] - values[i]);
    // A misplaced row would be off by 2/3 on average.
    const Scheme& scheme = named.scheme;
    const bool is_coarse = !HasScales(scheme) && 2 * scheme.block_bytes < scheme.tile.columns;
    EXPECT_LT(error / static_cast<double>(values.size()), is_coarse ? 0.4 : 0.07) << name;
  }
}

TEST_F(Checkpoints, ReportsTheWorstTensorFirstAndEndsWithTheTotal) {
  // In f8e4m3fn 17 becomes 16. The norms are 145 and 17.
  Write("in", Safetensors({Floats("exact", "1,1", {0}), Floats("good", "1,2", {17, 144}),
                           Floats("bad", "1,1", {17})}));
  EXPECT_THAT(Output("numcast convert in out --to f8e4m3fn --report"),
              HasSubstr("\nbad f32 1 0.0588 0 0\ngood f32 2 0.0069 0 0\nexact f32 1 0 0 0\ntotal 4 "
                        "0.00969 0 0\n"));
}

}  // namespace
}  // namespace numcast::test
