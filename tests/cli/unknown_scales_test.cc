// The program on fp8 and integer weights whose scales it may not know.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr char kOne = '\x38';  // In f8e4m3fn.

class Scales : public Checkpoints {
 protected:
  // 448 and -224.
  static Stored Codes(const std::string& name) { return {name, "F8_E4M3", "1,2", Bytes("7e f6")}; }
  static Stored Scale(const std::string& name) { return Floats(name, "", {0x1p-10F}); }
  static Stored Ones(std::size_t rows, std::size_t columns) {
    return {"l.weight", "F8_E4M3", absl::StrCat(rows, ",", columns),
            std::string(rows * columns, kOne)};
  }
  // Metadata with one key, whose value is that JSON.
  static std::string Header(const std::string& key, const std::string& json) {
    return absl::StrCat("{\"", key, "\":\"", absl::StrReplaceAll(json, {{"\"", "\\\""}}), "\"}");
  }
  static Stored Account(const std::string& json) {
    return {"l.comfy_quant", "U8", absl::StrCat(json.size()), json};
  }

  void ExpectRefused(const std::string& cause, const std::string& options = "") const {
    ExpectRefusal("numcast convert in refused --to bf16 " + options, 1, cause);
  }
};

TEST_F(Scales, OfMistralAndOfStackedExpertsAreApplied) {
  Write("in", Safetensors({Scale("wq.qscale_weight"), Scale("wq.qscale_act"), Codes("wq.weight")}));
  EXPECT_EQ(Converted("in", "--to bf16"),
            Safetensors({Halves("wq.weight", "1,2", {0.4375, -0.21875})}));

  const Stored experts = {"e.down_proj", "F8_E4M3", "2,2,1", std::string(4, kOne)};
  const Stored parameter = Floats("b.q_scale", "2", {1, 2});
  for (const char* scale : {"e.down_proj_weight_scale", "e.down_proj_scale_inv"}) {
    Write("in",
          Safetensors({Floats(scale, "2,1,1", {3, 5}), Scale("e.down_proj_activation_scale"),
                       Scale("attn.k_scale"), Scale("attn.v_proj.v_scale"), parameter, experts}));
    EXPECT_THAT(Output("numcast convert in out --to f32 --report"),
                AllOf(HasSubstr("e.down_proj fp8-2x1 "), Not(HasSubstr("18446"))));
    EXPECT_EQ(Read("out"), Safetensors({parameter, Floats("e.down_proj", "2,2,1", {3, 3, 5, 5})}));
  }
}

TEST_F(Scales, OfAnyOtherNameAreRefused) {
  const std::pair<const char*, const char*> names[] = {{"l.weight", "l.fp8_scale"},
                                                       {"l.weight", "l.scale_inv"},
                                                       {"l._weight_qdata", "l._weight_scale"},
                                                       {"l.weight", "l.gamma"},
                                                       {"l.weight", "l.exponent_bias"},
                                                       {"l.weight", "l.weight_bias"},
                                                       {"l.weight", "l.weight.s"},
                                                       {"l.weight", "l.weight_quantizer._amax"},
                                                       {"l.weight", "l.scaler.weight"},
                                                       {"l.weight", "l_weight_scale"},
                                                       {"m.l.weight", "scales.m.l.weight"},
                                                       {"m.l.weight", "amax/m/l"},
                                                       {"m.l.weight", "m.l_scale_inv"},
                                                       {"l/kernel", "l/alpha"},
                                                       {"e.down_proj", "e.down_factor"},
                                                       {"weight", "s"},
                                                       {"w", "w_s"},
                                                       {"w", "SCALING"}};
  for (const auto& [weight, scale] : names) {
    Write("in", Safetensors({Scale(scale), Codes(weight)}));
    ExpectRefused(absl::StrCat("'", scale, "' and '", weight, "'"));
    ExpectRefused("--unscaled", "--allow-loss --include '*'");
    EXPECT_EQ(Find(Converted("in", absl::StrCat("--to bf16 --unscaled ", weight)), weight).data,
              ReferenceBf16({448, -224}));
  }
  for (const Stored& weight : {Stored{"l.weight", "I8", "1,2", "ab"},
                               {"l.weight", "U8", "2", "ab"},
                               {"l.codes", "U8", "1,2", "ab"},
                               {"l.packed_weight", "I32", "1,1", "abcd"}}) {
    Write("in", Safetensors({Scale("l.step"), weight}));
    ExpectRefused("'l.step'");
  }
  Write("in", Safetensors({Codes("l.weight"), Codes("l.s")}));
  ExpectRefused("'l.s'");
  Write("in", Safetensors({Scale("l.weight_scale"), Scale("l.smooth"), Codes("l.weight")}));
  ExpectRefused("'l.smooth'");
}

TEST_F(Scales, OfAnyNameAreSeenInAnotherShard) {
  Write("m/a.safetensors", Safetensors({Codes("l.weight")}));
  Write("m/b.safetensors", Safetensors({Scale("l.s")}));
  Write("m/model.safetensors.index.json",
        R"({"weight_map": {"l.weight": "a.safetensors", "l.s": "b.safetensors"}})");
  ExpectRefusal("numcast convert m out --to bf16", 1, "'l.weight' and 'l.s'");
  ExpectRefusal("numcast convert m/a.safetensors out --to bf16", 1, "'l.weight'");
}

TEST_F(Scales, AreNotSeenInBiasesNormsAndBuffers) {
  std::vector<Stored> tensors;
  for (const char* name :
       {"l.bias", "l.layer_norm_weight", "l.norm.weight", "l.lora_A.weight", "q_norm.scale",
        "attn.in_proj_bias", "attn.out_proj.bias", "logit_scale", "mixer.D", "mixer.dt_bias",
        "e.down_proj_bias", "gate.e_score_correction_bias", "h.attn.masked_bias", "conv.weight_g",
        "embeddings.alpha", "swin.logit_scale", "upscale.l.weight", "scales.k.weight"}) {
    tensors.push_back(Floats(name, "1", {1}));
  }
  for (const char* name :
       {"embeddings.position_ids", "swin.relative_position_index", "embeddings.lookup"}) {
    tensors.push_back({name, "I64", "1,1", LittleEndian(7, 8)});
  }
  tensors.push_back({"bn.num_batches_tracked", "I64", "", LittleEndian(7, 8)});
  for (const char* name : {"h.attn.bias", "embeddings.causal_mask"})
    tensors.push_back({name, "U8", "1,1", "\1"});
  const std::vector<std::string> weights = {"l.weight",
                                            "attn.in_proj_weight",
                                            "attn.out_proj.weight",
                                            "text_projection",
                                            "pos_embed",
                                            "mixer.A_log",
                                            "e.down_proj",
                                            "e.gate_up_proj",
                                            "gate.weight",
                                            "conv.weight_v",
                                            "block.scale_shift_table",
                                            "swin.relative_position_bias_table"};
  for (const std::string& name : weights) tensors.push_back(Codes(name));
  Write("in", Safetensors(tensors));
  const std::string out = Converted("in", "--to bf16");
  for (const std::string& name : weights)
    EXPECT_EQ(Find(out, name).data, ReferenceBf16({448, -224})) << name;
}

TEST_F(Scales, WhoseTileIsOpenNeedItStated) {
  const Stored scales = Floats("l.weight_scale_inv", "2,2", {1, 2, 3, 4});
  const auto expect = [&](std::size_t size, std::size_t tile, const std::string& options) {
    std::vector<float> values;
    values.reserve(size * size);
    for (std::size_t i = 0; i < size * size; ++i)
      values.push_back((i / size < tile ? 1.0F : 3.0F) + (i % size < tile ? 0.0F : 1.0F));
    EXPECT_TRUE(Find(Converted("in", "--to f32 " + options), "l.weight").data ==
                LittleEndian(values));
  };
  for (const auto& [size, tile] : {std::pair(96U, 64U), {192U, 96U}, {192U, 128U}, {130U, 100U}}) {
    Write("in", Safetensors({scales, Ones(size, size)}));
    ExpectRefused("with --from-tile");
    ExpectRefused("with --from-tile", "--from-tile 16x16");
    expect(size, tile, absl::StrCat("--from-tile ", tile, "x", tile));
  }
  Write("in", Safetensors({scales, Ones(256, 256)}));
  expect(256, 128, "");
  ExpectRefusal("numcast convert in out --to f32 --from-tile 16x16", 2, "of no tensor");
  ExpectRefusal("numcast convert in out --to f32 --from-tile 0x16", 2, "at least one row");
  ExpectRefusal("numcast convert in out --to f32 --from-tile 128", 2, "ROWSxCOLUMNS");

  // Scales of rows or groups that were stored transposed.
  for (const auto& [shape, count] : {std::pair("1,4", 4U), {"2,4", 8U}}) {
    Write("in", Safetensors({Floats("l.weight_scale", shape, Noise(count)), Ones(4, 64)}));
    ExpectRefused("with --from-tile");
  }

  Write("in", Safetensors({scales, Ones(96, 96)}));
  Write("config.json", R"({"quantization_config": {"quant_method": "compressed-tensors",
      "a": {"weights": {"block_structure": [48, 48]}},
      "b": {"weights": {"block_structure": [64, 64]}}}})");
  ExpectRefused("with --from-tile");
  ExpectRefused("has another tile in", "--from-tile 50x50");
  expect(96, 64, "--from-tile 64x64");
}

TEST_F(Scales, AreDeclaredInTheHeaderOrInOtherFiles) {
  const std::vector<Stored> tiled = {Floats("l.weight_scale", "1,2", {2, 3}), Ones(1, 6)};
  const std::string config = R"({"quant_method": "fp8", "weight_block_size": [4, 4]})";
  const std::string values = LittleEndian({2, 2, 2, 2, 3, 3});
  Write("in", Safetensors(tiled, Header("quantization_config", config)));
  EXPECT_THAT(Converted("in", "--to f32"), AllOf(HasSubstr(values), Not(HasSubstr("quant"))));
  Write("in", Safetensors({Codes("l.weight")}, Header("quantization_config", config)));
  ExpectRefused("in has a quantization_config of 'fp8'");
  ExpectRefused("in has a quantization_config of 'fp8'", "--include '*'");
  Write("in", Safetensors({Codes("l.weight")}, Header("quantization_config", "{")));
  ExpectRefused("metadata 'quantization_config' is not valid JSON");

  Write("in", Safetensors(tiled));
  Write("quantization_config.json", config);
  EXPECT_THAT(Converted("in", "--to f32"), HasSubstr(values));
  Write("quantization_config.json", absl::StrReplaceAll(config, {{"4", "4.0"}}));
  EXPECT_THAT(Converted("in", "--to f32"), HasSubstr(values));
  for (const char* side : {"\"4\"", "null", "NaN", "4.5", "0"}) {
    Write("quantization_config.json", absl::StrReplaceAll(config, {{"4", side}}));
    ExpectRefused("weight_block_size does not give a tile");
  }
  Output("rm quantization_config.json");
  for (const auto& [file, text] :
       {std::pair("hf_quant_config.json", R"({"quantization": {"quant_algo": "FP8"}})"),
        {"params.json", R"({"dim": 2, "quantization": {"qformat_weight": "fp8_e4m3"}})"}}) {
    Write(file, text);
    Write("in", Safetensors({Codes("l.weight")}));
    ExpectRefused(absl::StrCat(file, " has a quantization of"));
    Write("in", Safetensors({Scale("l.weight_scale"), Codes("l.weight")}));
    EXPECT_THAT(Converted("in", "--to f32"), HasSubstr(LittleEndian({0.4375, -0.21875})));
    Output(absl::StrCat("rm ", file));
  }
  Write("hf_quant_config.json", R"({"quantization": {"quant_algo": "W4A8_AWQ"}})");
  ExpectRefused("of 'W4A8_AWQ'");
  Write("in", Safetensors({Halves("l.weight", "1,1", {1})}));
  Converted("in", "--to f32");
}

TEST_F(Scales, AreNotLeftDeclaredOnceTheyAreApplied) {
  Write("m/consolidated.safetensors", Safetensors({Scale("l.qscale_weight"), Codes("l.weight")}));
  Write("m/params.json", R"({"dim": 2, "quantization": {"qformat_weight": "fp8_e4m3"}})");
  ExpectRefusal("numcast convert m m --to bf16", 1,
                "params.json says that its weights are quantized");
  Write("m/config.json", "{}");
  ExpectRefusal("numcast convert m m --to bf16", 1,
                "params.json says that its weights are quantized");
  Output("numcast convert m out --to bf16");
  EXPECT_EQ(Read("out/params.json"), "{\n  \"dim\": 2\n}\n");
}

// The second chunk starts inside a block of scales, and ends in the next.
TEST_F(Scales, OfComfyUiAreInTheOrderOfTensorCores) {
  constexpr std::size_t kRows = 160, kGroups = 10, kPaddedRows = 256, kPaddedGroups = 12;
  const auto exponent = [](std::size_t row, std::size_t group) {
    return static_cast<int>((row * 7 + group * 3) % 61) - 30;
  };
  std::string bytes;
  for (std::size_t top = 0; top < kPaddedRows; top += 128) {
    for (std::size_t left = 0; left < kPaddedGroups; left += 4) {
      for (std::size_t i = 0; i < 512; ++i)
        bytes += static_cast<char>(127 + exponent(top + i / 16 + i / 4 % 4 * 32, left + i % 4));
    }
  }
  std::vector<float> values;
  for (std::size_t i = 0; i < kRows * kGroups; ++i)
    values.insert(values.end(), 32, std::ldexp(1.0F, exponent(i / kGroups, i % kGroups)));
  const std::string expected = Safetensors({Floats("l.weight", "160,320", values)});
  const Stored weight = Ones(kRows, 32 * kGroups);
  const auto listing = [](const std::string& layer, const std::string& settings) {
    return Header("_quantization_metadata",
                  absl::StrCat(R"({"layers": {")", layer, "\": ", settings, "}}"));
  };
  for (const char* dtype : {"U8", "F8_E8M0"}) {
    const Stored scales = {"l.weight_scale", dtype, "256,12", bytes};
    Write("in", Safetensors({weight, scales}, listing("l", R"({"format": "mxfp8"})")));
    EXPECT_TRUE(Find(Converted("in", "--to f32"), "l.weight").data == LittleEndian(values));
    Write("in", Safetensors({weight, scales, Account(R"({"format": "mxfp8"})")}));
    EXPECT_TRUE(Converted("in", "--to f32") == expected);
  }

  const Stored fitting = {"l.weight_scale", "F8_E8M0", "128,4", bytes.substr(0, 512)};
  Write("in", Safetensors({Ones(128, 128), fitting}, listing("other", R"({"format": "mxfp8"})")));
  ExpectRefused("'l.weight'");
  Write("in", Safetensors({Codes("l.weight")}, listing("l", R"({"format": "float8_e4m3fn"})")));
  ExpectRefused("'l.weight'");
  for (const char* settings :
       {R"({"format": "float8_e4m3fn", "convrot": true})", R"({"format": "new"})"}) {
    Write("in", Safetensors({Scale("l.weight_scale"), Codes("l.weight"), Account(settings)}));
    ExpectRefused("'l.weight'");
  }
  Write("in", Safetensors({Scale("l.weight_scale"), Codes("l.weight")},
                          listing("l", R"({"format": "float8_e4m3fn", "convrot": false})")));
  EXPECT_THAT(Converted("in", "--to f32"), HasSubstr(LittleEndian({0.4375, -0.21875})));
}

}  // namespace
}  // namespace numcast::test
