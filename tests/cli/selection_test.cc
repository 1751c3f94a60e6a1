// Which tensors the program converts if the user does not say.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Choices : public Checkpoints {
 protected:
  static Stored Ones(const std::string& name, const std::string& shape, std::size_t count) {
    return Floats(name, shape, std::vector<float>(count, 1));
  }

  // What info says of the output.
  std::string Listed(const std::string& options) const {
    Converted("in", options);
    return Output("numcast info out");
  }

  const Stored fp8_ = {"l.weight", "F8_E4M3", "1,2", Bytes("7e f6")};  // 448 and -224.
};

TEST_F(Choices, NarrowTargetsLeaveVectorsAlone) {
  const Stored variances = Floats("bn.running_var", "2", {500, 1e4});
  Write("in", Safetensors({variances, Floats("conv.weight", "1,2", {1, 2})}));
  EXPECT_THAT(Output("numcast convert in out --to f8e4m3fn"),
              AllOf(HasSubstr("16 B to 10 B"), HasSubstr("left alone: 1 of rank below 2"),
                    Not(HasSubstr("loaders"))));
  EXPECT_EQ(Read("out"),
            Safetensors({variances, {"conv.weight", "F8_E4M3", "1,2", Bytes("38 40")}}));
  EXPECT_THAT(Listed("--to f16"), HasSubstr("running_var f16"));
  EXPECT_THAT(Listed("--to f8e5m2 --include '*var'"), HasSubstr("running_var f8e5m2"));
  EXPECT_THAT(Listed("--to mxfp8 --include '*var'"), HasSubstr("running_var mxfp8e4m3 [2]"));
  Output("numcast convert out in --to bf16 --include '*'");
}

TEST_F(Choices, BlockFormatsLeaveEmbeddingsHeadsAndRoutersAlone) {
  const std::vector<std::string> kept = {"model.embed_tokens.weight",
                                         "embeddings.word_embeddings.weight",
                                         "wte.weight",
                                         "transformer.wpe.weight",
                                         "shared.weight",
                                         "pos_embed",
                                         "lm_head.weight",
                                         "output.weight",
                                         "fc.weight",
                                         "classifier.weight",
                                         "layers.0.mlp.gate.weight",
                                         "layers.0.mlp.router.weight",
                                         "layers.0.mlp.shared_expert_gate.weight"};
  const std::vector<std::string> converted = {"layers.0.mlp.gate_proj.weight",
                                              "layers.0.mlp.shared_expert.up_proj.weight",
                                              "layer.0.attention.output.dense.weight",
                                              "h.0.mlp.c_fc.weight",
                                              "blocks.0.mlp.fc.weight",
                                              "embedding_model.layers.0.q_proj.weight"};
  std::vector<Stored> entries;
  for (const auto& names : {kept, converted}) {
    for (const std::string& name : names) entries.push_back(Ones(name, "1,32", 32));
  }
  Write("in", Safetensors(entries));
  EXPECT_THAT(Output("numcast convert in out --to mxfp4"),
              HasSubstr("13 of an embedding, head or router. Model loaders cannot open"));
  const std::string listed = Output("numcast info out");
  for (const std::string& name : kept) EXPECT_THAT(listed, HasSubstr('\n' + name + " f32"));
  for (const std::string& name : converted) EXPECT_THAT(listed, HasSubstr('\n' + name + " mxfp4"));
  EXPECT_THAT(Listed("--to mxfp4 --include '*'"), Not(HasSubstr(" f32")));
  EXPECT_THAT(Listed("--to f8e4m3fn"), Not(HasSubstr(" f32")));
}

TEST_F(Choices, BlockFormatsLeaveShortRowsAlone) {
  const Stored convolution = {"conv.weight", "F16", "16,16,1,1", std::string(512, '<')};
  Write("in", Safetensors({convolution}));
  ExpectRefusal("numcast convert in out --to mxfp6e2m3", 1,
                "1 tensor with rows shorter than a block ('conv.weight'); --include overrides");
  Write("in", Safetensors({convolution, Halves("short", "1,31", std::vector<float>(31, 1)),
                           Halves("whole", "1,32", std::vector<float>(32, 1))}));
  EXPECT_THAT(Listed("--to mxfp6e2m3"),
              AllOf(HasSubstr("weight f16"), HasSubstr("short bf16"), HasSubstr("whole mxfp6")));
  EXPECT_THAT(Listed("--to nvfp4"), HasSubstr("short nvfp4"));
}

TEST_F(Choices, NoDefaultMakesATensorLarger) {
  const auto halves = [](const char* name, const char* shape, std::size_t count) {
    return Stored{name, "F16", shape, std::string(2 * count, '<')};
  };
  Write("in", Safetensors({halves("wide", "64,64,3,3", 36864), halves("point", "64,64,1,1", 4096),
                           halves("column", "64,1", 64), halves("linear", "64,64", 4096)}));
  for (const char* target : {"int8-row", "fp8-128x128", "uint8-row", "int16-row"}) {
    EXPECT_THAT(Listed(absl::StrCat("--to ", target)),
                AllOf(HasSubstr("point f16"), HasSubstr(absl::StrCat("linear ", target))));
  }
  EXPECT_THAT(Listed("--to int8-row"), AllOf(HasSubstr("wide f16"), HasSubstr("column f16")));
  EXPECT_LT(Read("out").size(), Read("in").size());
  EXPECT_THAT(Listed("--to fp8-tensor"), Not(HasSubstr(" f16")));
  EXPECT_THAT(Listed("--to int8-row --include '*'"), Not(HasSubstr(" f16")));
}

TEST_F(Choices, APatternThatCannotTakeEffectIsAnError) {
  Write("m/model.safetensors",
        Safetensors({Ones("m.embed_tokens.weight", "1,32", 32), Ones("m.q_proj.weight", "1,32", 32),
                     Ones("m.k_proj.weight", "1,32", 32), Ones("m.q_proj.bias", "1", 1)}));
  Write("m/config.json", R"({"model_type": "llama"})");
  const std::pair<const char*, const char*> cases[] = {
      {"--for '*embed_tokens.weight=int8-row'", "'m.embed_tokens.weight' is a tensor of an embed"},
      {"--include '*_proj.weight' --include '*embed*'", "--include '*embed*' cannot take effect"},
      {"--for '*.bias=int8-row'", "of rank below 2"},
      {"--for '*_proj*=int8-row' --for '*k_proj*=fp8-row'", "'*_proj*', which comes first"},
      {"--for '*k_proj*=int8-row' --exclude '*k_*'", "left out by a pattern"},
      {"--for 'k_proj=int8-row'", "matches no tensor"},
      {"--unscaled x", "matches no tensor"}};
  for (const auto& [options, cause] : cases)
    ExpectRefusal(absl::StrCat("numcast convert m out --to mxfp4 ", options), 2, cause);

  Output("mv m/model.safetensors in");
  EXPECT_THAT(Listed("--to mxfp4 --for '*embed_tokens.weight=int8-row'"),
              HasSubstr("embed_tokens.weight int8-row"));
  EXPECT_THAT(Listed("--to mxfp4 --for 'm.*=int8-row'"), HasSubstr("embed_tokens.weight f32"));
}

TEST_F(Choices, AWideTensorInANarrowModelStaysWide) {
  std::vector<float> biases(256);
  for (std::size_t i = 0; i < biases.size(); ++i) biases[i] = 6.82f + static_cast<float>(i) / 1062;
  const Stored bias = Floats("router.bias", "256", biases);
  const Stored weight = Halves("w", "2,256", Noise(512));
  Write("in", Safetensors({bias, weight}));
  EXPECT_EQ(Converted("in", "--to bf16"), Read("in"));
  EXPECT_THAT(Listed("--to f16"), AllOf(HasSubstr("bias f32"), HasSubstr("w f16")));
  EXPECT_THAT(Listed("--to f64"), HasSubstr("bias f64"));
  EXPECT_THAT(Listed("--to bf16 --include '*'"), HasSubstr("bias bf16"));

  // Quantizing and restoring keeps the distinction, and makes none in a wide model.
  Write("in", Safetensors({bias, weight, Halves("embed", "2,256", Noise(512))}));
  Output("numcast convert in in --to mxfp4");
  EXPECT_THAT(Listed("--to bf16"), HasSubstr("bias f32"));
  Write("in", Safetensors({bias, Floats("w", "2,256", Noise(512))}));
  Output("numcast convert in in --to mxfp4");
  EXPECT_THAT(Listed("--to bf16"), HasSubstr("bias bf16"));

  // The whole checkpoint counts, not each shard.
  Write("m/a.safetensors", Safetensors({bias}));
  Write("m/b.safetensors", Safetensors({weight}));
  Write("m/model.safetensors.index.json",
        R"({"weight_map": {"router.bias": "a.safetensors", "w": "b.safetensors"}})");
  Output("numcast convert m m --to f16");
  EXPECT_EQ(Read("m/a.safetensors"), Safetensors({bias}));
}

TEST_F(Choices, RefusesAQuantizationThatItDoesNotKnow) {
  const auto bytes = [](const char* name, const char* dtype = "U8") {
    return Stored{name, dtype, "1,4", std::string(dtype[1] == '3' ? 16 : 4, 'w')};
  };
  const auto scale = [](const char* name) { return Floats(name, "1,1", {1e-4f}); };
  for (std::vector<Stored> entries : std::vector<std::vector<Stored>>{
           {fp8_, scale("l.weight_scale"), scale("l.weight_scale_2")},
           {bytes("l.weight", "I8"), scale("l.weight_scale")},
           {{"l.weight", "BF16", "2,1", Bytes("77 3f 87 25")},
            bytes("l.weight.quant_state.bitsandbytes__nf4")},
           {bytes("l.down_proj_blocks"), bytes("l.down_proj_scales")},
           {bytes("l.qweight", "I32"), scale("l.scales")},
           {bytes("l.weight", "U32"), scale("l.scales"), scale("l.biases")},
           {bytes("l.weight", "I8"), scale("l.SCB")},
       }) {
    entries.push_back({"norm", "F16", "1", Bytes("00 3c")});
    Write("in", Safetensors(entries));
    for (const char* target : {"bf16", "f16 --allow-loss", "f8e4m3fn", "mxfp4"}) {
      ExpectRefusal(absl::StrCat("numcast convert in out --to ", target), 1,
                    "numcast does not know: its weights and scales include 'l.");
    }
    EXPECT_THAT(Listed("--to bf16 --exclude 'l.*'"), HasSubstr("norm bf16"));
  }
}

TEST_F(Choices, TakesPlainModelsWithSimilarNames) {
  Write("in", Safetensors({fp8_, Ones("logit_scale", "", 1), Ones("norm.scale", "1", 1),
                           Ones("norm.weight", "1", 1), Ones("b.layer_scale", "1", 1)}));
  EXPECT_THAT(Listed("--to bf16"), HasSubstr("6 values, 12 B"));
}

TEST_F(Choices, FindsAScaleInAnotherShard) {
  Write("m/a.safetensors", Safetensors({fp8_}));
  Write("m/b.safetensors", Safetensors({Floats("l.weight_scale_inv", "1,1", {0.5})}));
  Write("m/model.safetensors.index.json",
        R"({"weight_map": {"l.weight": "a.safetensors", "l.weight_scale_inv": "b.safetensors"}})");
  Output("numcast convert m whole --to bf16");
  EXPECT_EQ(Read("whole/a.safetensors"), Safetensors({Halves("l.weight", "1,2", {224, -112})}));
  ExpectRefusal("numcast convert m/a.safetensors out --to bf16", 1, "another tool");
  ExpectRefusal("numcast convert m/a.safetensors out --to bf16 --include l.weight", 1,
                "another tool");
  Output("numcast convert m/a.safetensors out --to bf16 --unscaled l.weight");
  EXPECT_EQ(Read("out"), Safetensors({Halves("l.weight", "1,2", {448, -224})}));
}

TEST_F(Choices, BelievesTheConfig) {
  Write("m/model.safetensors", Safetensors({fp8_}));
  for (const char* config :
       {R"({"quantization_config": {"quant_method": "fp8"}})",
        "\xef\xbb\xbf{\"limit\": [-Infinity, NaN],\r\n"
        R"("text_config": {"quantization_config": {"x": {}, "quant_method": "fp8"}}})"}) {
    Write("m/config.json", config);
    ExpectRefusal("numcast convert m out --to bf16", 1, "quantization_config of 'fp8'");
  }
  Write("m/config.json", "{");
  ExpectRefusal("numcast convert m out --to bf16", 1, "config.json is not valid JSON");
  Output("numcast convert m/model.safetensors one --to bf16 --include '*'");
  Write("m/config.json", R"({"quantization_config": null, "a": {"quantization": {}}, "b": 1})");
  Output("numcast convert m out --to bf16");
}

TEST_F(Choices, NothingToConvertIsAnError) {
  Write("in", Safetensors({}));
  ExpectRefusal("numcast convert in out --to bf16", 1, "in has no tensors");
  Write("in", Safetensors({{"ids", "I8", "1", "a"}, Ones("w", "1", 1)}));
  ExpectRefusal("numcast convert in out --to bf16 --exclude w", 1,
                "1 tensor left out by a pattern ('w') and 1 tensor not of a float type ('ids')");
}

}  // namespace
}  // namespace numcast::test
