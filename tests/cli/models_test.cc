// The program on a model's folder. The layouts are those that llmcompressor and transformers write.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "model_files.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Models, PacksIntegersAsCompressedTensorsDoes) {
  WriteModel({Halves("l.o_proj.weight", "1,10", {14, -14, 0, 2, 4, 6, -2, -4, 8, -8}),
              Layer("embed_tokens", 1)});
  Output("numcast convert m out --to int4-row --scale-rule nearest");
  EXPECT_EQ(Kind("l.o_proj.weight_packed"), "I32 [1,2]");
  EXPECT_EQ(Data("l.o_proj.weight_packed"), Bytes("1f 98 ba 67 4c 00 00 00"));
  EXPECT_EQ(Data("l.o_proj.weight_scale"), ReferenceBf16({2}));
  EXPECT_EQ(Data("l.o_proj.weight_shape"), LittleEndian(1, 8) + LittleEndian(10, 8));
  EXPECT_EQ(Data("embed_tokens.weight"), Layer("", 1).data);
  EXPECT_THAT(
      Config(),
      AllOf(
          HasSubstr(
              R"({"format":"pack-quantized","targets":["Linear"],"weights":{"num_bits":4,"type":"int",)"
              R"("symmetric":true,"dynamic":false,"strategy":"channel"},"input_activations":null})"),
          HasSubstr(R"("ignore":["lm_head","embed_tokens",)")));
}

TEST_F(Models, WritesEachSchemeAndReadsItBack) {
  const struct {
    const char* target;
    float largest;  // A value that it holds exactly.
    const char *elements, *element_kind, *scales, *scale_kind, *config;
  } cases[] = {
      {"fp8-tensor", 448, "", "F8_E4M3 [2,32]", "_scale", "BF16 [1]", R"("strategy":"tensor")"},
      {"fp8-row --scale-rule nearest", 448, "", "F8_E4M3 [2,32]", "_scale", "BF16 [2,1]",
       "float-quantized"},
      {"fp8-128x128", 448, "", "F8_E4M3 [2,32]", "_scale", "BF16 [1,1]",
       R"("block_structure":[128,128])"},
      {"int8-row", 127, "_packed", "I32 [2,8]", "_scale", "BF16 [2,1]", "pack-quantized"},
      {"int8-row --activations", 127, "", "I8 [2,32]", "_scale", "BF16 [2,1]",
       R"("dynamic":true,"strategy":"token")"},
      {"int4-g16 --scale-rule nearest", 7, "_packed", "I32 [2,4]", "_scale", "BF16 [2,2]",
       R"("group_size":16)"},
      {"mxfp8", 448, "", "F8_E4M3 [2,32]", "_scale", "U8 [2,1]", "mxfp8-quantized"},
      {"mxfp6e2m3", 7.5, "_packed", "U8 [2,24]", "_scale", "U8 [2,1]", "mxfp6-pack-quantized"},
      {"mxfp4", 6, "_packed", "U8 [2,16]", "_scale", "U8 [2,1]", "mxfp4-pack-quantized"},
      {"nvfp4", 21, "_packed", "U8 [2,16]", "_scale", "F8_E4M3 [2,2]", "tensor_group"},
      {"fp8-2x16 --layout fp8", 448, "", "F8_E4M3 [2,32]", "_scale_inv", "F32 [1,2]",
       R"("weight_block_size":[2,16])"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.target);
    WriteModel({Layer("l.up_proj", each.largest)});
    Output(absl::StrCat("numcast convert m out --to ", each.target));
    EXPECT_EQ(Kind(absl::StrCat("l.up_proj.weight", each.elements)), each.element_kind);
    EXPECT_EQ(Kind(absl::StrCat("l.up_proj.weight", each.scales)), each.scale_kind);
    EXPECT_THAT(Config(), HasSubstr(each.config));
    Output("numcast convert out out --to bf16");
    EXPECT_EQ(Read("out/model.safetensors"), Read("m/model.safetensors"));
    EXPECT_THAT(Config(), Not(HasSubstr("quant")));
  }
}

TEST_F(Models, SharesATensorScaleAmongFusedLayersInAnyShard) {
  Write("m/a.safetensors",
        Safetensors({Layer("l.k_proj", 21), Layer("l.o_proj", 21), Layer("l.up_proj", 84)}));
  Write("m/b.safetensors",
        Safetensors({Layer("l.q_proj", 42), Layer("l.gate_proj", 21), Layer("n.q_proj", 168)}));
  Write(
      "m/model.safetensors.index.json",
      R"({"weight_map": {"l.k_proj.weight": "a.safetensors", "l.q_proj.weight": "b.safetensors"}})");
  Write("m/config.json", kLlama);
  Output("numcast convert m out --to nvfp4 --scale-rule nearest");
  // 6 * 448 over the group's largest value.
  const auto expect = [&](const char* layer, const char* shard, float scale) {
    EXPECT_EQ(
        Data(absl::StrCat(layer, ".weight_global_scale"), absl::StrCat(shard, ".safetensors")),
        LittleEndian({scale}))
        << layer;
  };
  expect("l.k_proj", "a", 32);
  expect("l.q_proj", "b", 32);
  expect("l.o_proj", "a", 64);
  expect("l.up_proj", "a", 16);
  expect("l.gate_proj", "b", 16);
  expect("n.q_proj", "b", 8);
}

TEST_F(Models, CopiesItsOtherFilesButNoSecondWeights) {
  WriteModel({Floats("w", "1", {1})},
             "\xef\xbb\xbf{\"limit\": Infinity,\r\n \"dtype\": \"float32\", \"text_config\": "
             "{\"torch_dtype\": \"float32\"}}");
  for (const char* name : {"tokenizer.model", "1_Pooling/config.json", "pytorch_model.bin",
                           "onnx/model.onnx", "onnx/config.json", ".git/HEAD", "../secret"}) {
    Write(absl::StrCat("m/", name), name);
  }
  Output("ln -s ../secret m/notes.txt && ln -s tokenizer.model m/spiece.model");
  EXPECT_THAT(
      Shell("numcast convert m out --to bf16").err,
      AllOf(HasSubstr("m/notes.txt is left out"), HasSubstr("'onnx/' and 'pytorch_model.bin'")));
  EXPECT_EQ(Output("cd out && find . -type f | sort | xargs"),
            "./1_Pooling/config.json ./config.json ./model.safetensors ./spiece.model "
            "./tokenizer.model\n");
  EXPECT_EQ(Read("out/1_Pooling/config.json"), "1_Pooling/config.json");
  EXPECT_EQ(Read("out/spiece.model"), "tokenizer.model");
  EXPECT_EQ(Config(),
            R"({"limit":Infinity,"dtype":"bfloat16","text_config":{"torch_dtype":"bfloat16"}})");
  Output("rm -r out/1_Pooling && ln -s ../m/onnx out/1_Pooling");
  ExpectRefusal("numcast convert m out --to f16", 1, "out holds '1_Pooling'");
}

TEST_F(Models, ChangesOnlyTheWeightsTypeInAConfigOrIndex) {
  const std::string numbers = R"("n":[1234567890123456789012345678901,-99999999999999999999,{}])";
  const auto config = [&](const std::string& dtype) {
    return absl::StrCat("{", numbers, R"(,"dtype":")", dtype, R"(","id_config":{"dtype":"int64"},)",
                        R"("ssm_config":{"dtype":"float64"},"text_config":{"dtype":")", dtype,
                        R"("},"vq_config":{"model_type":"vq","dtype":"uint8"}})");
  };
  Write("m/a.safetensors", Safetensors({Floats("w", "1", {1})}));
  Write("m/model.safetensors.index.json",
        R"({"weight_map": {"w": "a.safetensors"}, "metadata": {"more":{)" + numbers + "}}}");
  Write("m/config.json", config("float32"));
  Output("numcast convert m out --to f16");
  EXPECT_EQ(Config(), config("float16"));
  EXPECT_THAT(Read("out/model.safetensors.index.json"), HasSubstr("{" + numbers + "}"));
}

TEST_F(Models, NamesEveryLayerThatItLeavesDense) {
  WriteModel({Layer("model.a.q_proj", 1), Layer("model.a.down_proj", 1), Layer("model.a.o_proj", 1),
              Layer("model.a.table", 1), Layer("model.b.q_proj", 1),
              Halves("model.c.k_proj.weight", "1,3", {1, 2, 3})});
  const Result result =
      Shell("numcast convert m out --to mxfp4 --exclude '*o_proj*' --for '*down*=int8-row'");
  EXPECT_THAT(result.err, AllOf(HasSubstr("do not divide: 'model.c.k_proj.weight'"),
                                HasSubstr("layer's weight: 'model.a.table.weight'")));
  EXPECT_EQ(Kind("model.a.down_proj.weight_packed"), "I32 [2,8]");
  EXPECT_THAT(
      Config(),
      AllOf(
          HasSubstr(R"("format":"mixed-precision")"),
          HasSubstr(R"("targets":["model.a.down_proj","re:(.*\\.)?a\\.down_proj$"])"),
          HasSubstr(R"("ignore":["lm_head","model.a.o_proj","model.a.table","model.c.k_proj",)")));
  Output("numcast convert m out --to mxfp4 --include '*.weight'");
  EXPECT_EQ(Kind("model.a.table.weight"), "BF16 [2,32]");
  Output("numcast convert m out --to mxfp4 --include '*.table.weight'");
  EXPECT_EQ(Kind("model.a.table.weight_packed"), "U8 [2,16]");
}

TEST_F(Models, HasSeveralSchemesOnlyWhereTransformersLoadsThem) {
  WriteModel({Layer("l.o_proj", 1), Layer("l.down_proj", 1)},
             R"({"model_type": "llama", "dtype": "float32"})");
  ExpectRefusal("numcast convert m out --to mxfp4 --for '*.o_proj.*=fp8-row'", 1,
                "only in a bf16 model");
  EXPECT_THAT(Shell("numcast convert m out --to mxfp4 --activations").err,
              HasSubstr("without quantizing its activations"));
  EXPECT_THAT(Config(), HasSubstr(R"("dequantize":true)"));
  WriteModel({Layer("l.q", 1), Layer("l.wi", 1)}, R"({"model_type": "t5"})");
  ExpectRefusal("numcast convert m out --to fp8-tensor --for '*.q.*=fp8-row'", 1,
                "does not load 't5' rightly in several schemes");
}

TEST_F(Models, GivesExpertsOnlyWhatTransformersLoads) {
  WriteModel({Layer("l.experts.0.w2", 1), Layer("l.experts.1.w2", 1), Layer("l.q_proj", 1)},
             R"({"model_type": "mixtral"})");
  for (const char* target : {"nvfp4", "uint4-g32", "int8-row", "mxfp8", "fp8-128x128"}) {
    ExpectRefusal(absl::StrCat("numcast convert m out --layout compressed-tensors --to ", target,
                               *target == 'i' ? " --activations" : ""),
                  1, "a mixture's experts in");
  }
  ExpectRefusal("numcast convert m out --to mxfp4 --exclude '*.0.*'", 1, "all get one scheme");
  Output("numcast convert m out --to mxfp4 --exclude '*experts*'");
  EXPECT_THAT(Config(), HasSubstr(R"("group_0":{"format":"float-quantized","targets":["re:no)"));
  Output("numcast convert m out --to nvfp4 --for '*.experts.*=mxfp4'");
  EXPECT_THAT(
      Config(),
      HasSubstr(R"("group_0":{"format":"mxfp4-pack-quantized","targets":["re:(.*\\.)?experts)"));
}

TEST_F(Models, RefusesWhatWouldLoadAndBeWrong) {
  WriteModel({Layer("h.0.mlp.c_proj", 1)}, R"({"model_type": "gpt2"})");
  ExpectRefusal("numcast convert m out --to mxfp4", 1, "1 tensor of a Conv1D layer");
  ExpectRefusal("numcast convert m m --to mxfp4 --layout numcast", 1,
                "a loader would make up the weights");
  Output("numcast convert m own --to mxfp4 --layout numcast");
  EXPECT_EQ(Output("ls own"), "model.safetensors\n");

  WriteModel({Layer("l.q_proj", 1e5)});
  ExpectRefusal("numcast convert m out --to nf4", 1, "compressed-tensors cannot hold nf4");
  ExpectRefusal("numcast convert m out --to int8-row --layout fp8", 1, "--layout fp8 holds");
  ExpectRefusal("numcast convert m out --to fp8-128x128 --layout fp8", 1, "do not divide");
  ExpectRefusal("numcast convert m out --to nvfp4 --activations", 2, "--activations is for");
  ExpectRefusal("numcast convert m/model.safetensors out --to mxfp4 --layout fp8", 2,
                "needs a folder");
  Output("numcast convert m out --to mxfp4");
  ExpectRefusal("numcast convert m out --to f16", 1, "overflowed");
  ExpectRefusal("numcast convert out/model.safetensors out/model.safetensors --to bf16", 1,
                "says that its weights are quantized");
  Write("m/pytorch_model.bin", "old");
  ExpectRefusal("numcast convert m m --to mxfp4", 1, "pytorch_model.bin would load wrongly");
  Write("m/config.json", R"({"_diffusers_version": "0.30"})");
  ExpectRefusal("numcast convert m other --to mxfp4", 1, "diffusers");
}

}  // namespace
}  // namespace numcast::test
