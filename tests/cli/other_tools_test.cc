// The program on the quantized checkpoints of other tools.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "numcast/scheme.h"
#include "program.h"

namespace numcast::test {
namespace {

// In f8e4m3fn: 1, 2, -1.5 and 0.5.
std::string Fp8Codes() { return Bytes("38 40 bc 30"); }

TEST_F(Checkpoints, AppliesFp8ScalesOfEachShapeAndName) {
  const Stored weight = {"l.weight", "F8_E4M3", "2,2", Fp8Codes()};
  const auto expect = [&](const std::vector<Stored>& others, const std::vector<float>& values) {
    std::vector<Stored> tensors = others;
    tensors.push_back(weight);
    Write("in", Safetensors(tensors));
    EXPECT_EQ(Converted("in", "--to f32"), Safetensors({Floats("l.weight", "2,2", values)}))
        << others[0].name;
  };
  expect({Floats("l.weight_scale", "", {3}), Floats("l.input_scale", "", {9})}, {3, 6, -4.5, 1.5});
  expect({Halves("l.weight_scale", "2,1", {1, 4})}, {1, 2, -6, 2});
  expect({Floats("l.weight_scale_inv", "1,1", {2})}, {2, 4, -3, 1});
  expect({Floats("l.scale_weight", "1", {2}), {"scaled_fp8", "F8_E4M3", "0", ""}}, {2, 4, -3, 1});
}

TEST_F(Checkpoints, RoundsAScaledValueOnce) {
  // 1.5 times this is just above 1 + 2^-8, a tie of bf16 on which the product in f32 would land.
  Write("in", Safetensors({Floats("l.weight_scale", "", {0x1.56aaacp-1F}),
                           {"l.weight", "F8_E4M3", "1,1", Bytes("3c")}}));
  EXPECT_EQ(Find(Converted("in", "--to bf16"), "l.weight").data, Bytes("81 3f"));
}

// The rows are too long for a chunk to hold 128 of them, and the edge tiles are short.
TEST_F(Checkpoints, ReadsAndWritesTilesWithScalesInAnotherShard) {
  constexpr std::size_t kRows = 130, kColumns = 8300, kAcross = 65;
  std::string codes;
  std::vector<float> scales, values;
  for (std::size_t i = 0; i < kAcross * 2 * 2; ++i)
    scales.push_back(std::ldexp(1.0F, static_cast<int>(i % 23)));
  for (std::size_t row = 0; row < 2 * kRows; ++row) {
    for (std::size_t column = 0; column < kColumns; ++column) {
      const bool is_largest = (row + column) % 7 == 0;
      codes += is_largest ? '\x7e' : '\xbc';
      values.push_back((is_largest ? 448 : -1.5F) *
                       scales[(row / kRows * 2 + row % kRows / 128) * kAcross + column / 128]);
    }
  }
  Write("m/a.safetensors", Safetensors({{"l.weight", "F8_E4M3", "2,130,8300", codes}}));
  Write("m/b.safetensors",
        Safetensors({Floats("l.weight_scale_inv", "2,2,65", scales), Floats("norm", "1", {1})}));
  Write("m/model.safetensors.index.json",
        R"({"weight_map": {"l.weight": "a.safetensors", "l.weight_scale_inv": "b.safetensors"}})");
  Write("m/config.json",
        R"({"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}})");
  Output("numcast convert m dense --to bf16");
  EXPECT_TRUE(Find(Read("dense/a.safetensors"), "l.weight").data == ReferenceBf16(values));
  EXPECT_EQ(Read("dense/b.safetensors"), Safetensors({Floats("norm", "1", {1})}));
  EXPECT_EQ(Read("dense/config.json"), "{\n  \"torch_dtype\": \"bfloat16\"\n}\n");

  const std::string again =
      Converted("dense/a.safetensors", "--to fp8-128x128 --scale-rule nearest");
  EXPECT_TRUE(Find(again, "l.weight.elements").data == codes);
  EXPECT_EQ(Find(again, "l.weight.scales").data, LittleEndian(scales));
  ExpectRefusal("numcast convert m/a.safetensors one --to bf16", 1,
                "If it is one shard, name its folder");
}

TEST_F(Checkpoints, DividesByAGlobalScale) {
  std::vector<float> values(16);
  values[0] = 0x1.555556p-1F;  // 1 * 2 / 3
  values[1] = -4;
  Write("in", Safetensors({Floats("l.weight_global_scale", "1", {3}),
                           {"l.weight_packed", "U8", "1,8", Bytes("f2 00 00 00 00 00 00 00")},
                           {"l.weight_scale", "F8_E4M3", "1,1", Bytes("40")}}));
  EXPECT_EQ(Converted("in", "--to f32"), Safetensors({Floats("l.weight", "1,16", values)}));
}

TEST_F(Checkpoints, ReadsModelOptsNvfp4OnlyIfItIsDeclared) {
  std::vector<float> values(16);
  values[0] = 6;  // 1 * 2 * 3
  values[1] = -36;
  std::vector<Stored> tensors = {Floats("l.weight_scale_2", "", {3}),
                                 Floats("l.input_scale", "", {5}),
                                 {"l.weight", "U8", "1,8", Bytes("f2 00 00 00 00 00 00 00")},
                                 {"l.weight_scale", "F8_E4M3", "1,1", Bytes("40")}};
  Write("in", Safetensors(tensors));
  ExpectRefusal("numcast convert in out --to f32", 1, "quantized by another tool");
  for (const char* settings :
       {R"("quant_algo": "NVFP4")",
        R"("quant_algo": "MIXED_PRECISION", "quantized_layers": {"l": {"quant_algo": "NVFP4"}})"}) {
    Write("hf_quant_config.json", absl::StrCat(R"({"quantization": {)", settings, "}}"));
    EXPECT_EQ(Converted("in", "--to f32"), Safetensors({Floats("l.weight", "1,16", values)}));
  }
  Write("in",
        Safetensors(tensors,
                    R"({"_quantization_metadata":"{\"layers\":{\"l\":{\"format\":\"nvfp4\"}}}"})"));
  ExpectRefusal("numcast convert in out --to f32", 1, "quantized by another tool");
  tensors.erase(tensors.begin());
  Write("in", Safetensors(tensors));
  ExpectRefusal("numcast convert in out --to f32", 1, "lacks 'l.weight_scale_2'");
}

// They are [experts, inputs, outputs], and are quantized along their inputs.
TEST_F(Checkpoints, ReadsModelOptsStackedExperts) {
  Write("in", Safetensors({Floats("e.up_proj_weight_scale", "1,2", {3, 5}),
                           {"e.up_proj", "F8_E4M3", "1,2,2", Fp8Codes()}}));
  EXPECT_EQ(Converted("in", "--to f32"),
            Safetensors({Floats("e.up_proj", "1,2,2", {3, 10, -4.5, 2.5})}));

  // Each byte holds 1 and then -6. The scales are 1, 2, 4 and so on.
  std::vector<float> values;
  values.reserve(128);
  for (int i = 0; i < 128; ++i)
    values.push_back(std::ldexp(i / 2 % 2 == 0 ? 3.0F : -18.0F, i / 32 * 2 + i % 2));
  Write("hf_quant_config.json", R"({"quantization": {"quant_algo": "NVFP4"}})");
  Write("in", Safetensors({Floats("e.up_proj_weight_scale_2", "", {3}),
                           {"e.up_proj", "U8", "2,16,2", std::string(64, '\xf2')},
                           {"e.up_proj_weight_scale", "F8_E4M3", "2,2,2",
                            Bytes("38 40 48 50 58 60 68 70")}}));
  EXPECT_EQ(Converted("in", "--to f32"), Safetensors({Floats("e.up_proj", "2,32,2", values)}));
}

TEST_F(Checkpoints, TakesAModelWithOnlyAQuantizedCacheForAPlainOne) {
  const Stored weight = Halves("l.k_proj.weight", "1,2", {1, 2});
  Write("m/model.safetensors", Safetensors({Floats("l.k_scale", "", {3}), weight}));
  for (
      const auto& [file, text] :
      {std::pair(
           "config.json",
           R"({"quantization_config": {"quant_method": "compressed-tensors", "config_groups": null, "kv_cache_scheme": {"num_bits": 8}}})"),
       {"config.json",
        R"({"quantization_config": {"quant_method": "modelopt", "kv_cache_scheme": {"num_bits": 8}}})"},
       {"hf_quant_config.json",
        R"({"quantization": {"quant_algo": null, "kv_cache_quant_algo": "FP8"}})"}}) {
    Write("m/config.json", "{}");
    Write(absl::StrCat("m/", file), text);
    Output("numcast convert m out --to bf16");
    EXPECT_EQ(Read("out/model.safetensors"), Safetensors({weight})) << text;
    EXPECT_EQ(Output("cat out/*.json"), "{\n \"torch_dtype\": \"bfloat16\"\n}\n");
  }
}

TEST_F(Checkpoints, TransposesTheExpertsOfGptOss) {
  // Two experts of two rows, which each start with 1 and -6.
  std::string blocks(64, '\0');
  std::vector<float> values(128);
  for (std::size_t row = 0; row < 4; ++row) {
    blocks[16 * row] = '\xf2';
    values[row / 2 * 64 + row % 2] = static_cast<float>(1 << row);
    values[row / 2 * 64 + row % 2 + 2] = -6 * static_cast<float>(1 << row);
  }
  Write("in", Safetensors({{"e.down_proj_blocks", "U8", "2,2,1,16", blocks},
                           {"e.down_proj_scales", "U8", "2,2,1", Bytes("7f 80 81 82")}}));
  EXPECT_EQ(Converted("in", "--to f32"), Safetensors({Floats("e.down_proj", "2,32,2", values)}));
}

TEST_F(Checkpoints, ReadsNf4BlocksThatCrossRows) {
  const auto write = [&](const std::string& state) {
    Write("in", Safetensors({Floats("l.weight.absmax", "2", {2, 3}),
                             Floats("l.weight.quant_map", "16", {kNf4Codebook, kNf4Codebook + 16}),
                             {"l.weight", "U8", "3,1", Bytes("f0 7f 0f")},
                             {"l.weight.quant_state.bitsandbytes__nf4", "U8",
                              std::to_string(state.size()), state}}));
  };
  write(R"({"blocksize": 4, "shape": [2, 3]})");
  EXPECT_EQ(Converted("in", "--to f32"),
            Safetensors({Floats("l.weight", "2,3", {2, -2, 0, 2, -3, 3})}));
  Output("numcast convert in rows --to fp8-row --scale-rule nearest");
  EXPECT_EQ(Find(Read("rows"), "l.weight.elements").data, Bytes("7e fe 00 79 fe 7e"));
  write(R"({"blocksize": 4, "shape": [2, 30]})");
  ExpectRefusal("numcast convert in out --to f32", 1,
                "'l.weight', of type u8 and shape [3, 1], does not hold [2, 30]");
  write("[4]");
  ExpectRefusal("numcast convert in out --to f32", 1, "bitsandbytes__nf4");
}

TEST_F(Checkpoints, NamesAScaleThatDoesNotFit) {
  const Stored weight = {"l.weight", "F8_E4M3", "2,2", Fp8Codes(), 1};
  const auto expect = [&](const std::vector<Stored>& tensors, const std::string& cause) {
    Write("m/model.safetensors", Safetensors(tensors));
    ExpectRefusal("numcast convert m out --to bf16", 1, cause);
  };
  expect({Floats("l.weight_scale", "3", {1, 1, 1}), weight},
         "'l.weight_scale', of type f32 and shape [3], does not have a scale for each");
  expect({{"l.weight_scale", "I32", "", Bytes("01 00 00 00")}, weight},
         "does not have a type of scales");
  expect({Floats("l.weight_scale", "", {1}), Floats("l.weight_zero_point", "", {1}), weight},
         "'l.weight_zero_point'");
  Write("m/config.json",
        R"({"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}})");
  expect({Floats("l.weight_scale_inv", "2,1", {1, 1}), weight}, "each of the config's tiles");
  expect({Floats("l.weight_scale_inv", "1,1", {1}),
          weight,
          {"k.weight", "F8_E4M3", "2,2", Fp8Codes(), 2}},
         "'k.weight' has no scale");
  Write("m/config.json", R"({"quantization_config": {"quant_method": "gptq"}})");
  expect({Floats("l.weight_scale", "", {1}), weight}, "quantization_config of 'gptq'");
}

}  // namespace
}  // namespace numcast::test
