// What a model's family decides: its layers, its config and its loaders. tests/families has the
// loaders themselves confirm the same for every family.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "model_files.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Families : public Models {
 protected:
  void WriteFamily(const std::string& type, const std::vector<Stored>& tensors,
                   const std::string& settings = "") const {
    WriteModel(tensors, absl::StrCat(R"({"model_type": ")", type, R"(", "dtype": "bfloat16")",
                                     settings, "}"));
  }
  // Each layer has twice the values of the one before it.
  void WriteLayers(const std::string& type, const std::vector<std::string>& names) const {
    std::vector<Stored> tensors;
    tensors.reserve(names.size());
    for (const std::string& name : names)
      tensors.push_back(Layer(name, static_cast<float>(21 << tensors.size())));
    WriteFamily(type, tensors);
  }

  std::string Convert(const std::string& target) const {
    return Output("rm -rf out; numcast convert m out --to " + target);
  }
  std::string Notes(const std::string& target) const {
    return Shell("rm -rf out; numcast convert m out --to " + target).err;
  }
  void ExpectRefused(const std::string& target, const std::string& cause) const {
    ExpectRefusal("numcast convert m other --to " + target, 1, cause);
  }
  bool IsDense(const std::string& layer) const {
    return Kind(layer + ".weight").compare(0, 4, "BF16") == 0;
  }
};

Stored Ones(const std::string& layer, std::size_t rows, std::size_t columns) {
  return Halves(layer + ".weight", absl::StrCat(rows, ",", columns),
                std::vector<float>(rows * columns, 1));
}

// Values of MXFP4, which differ with each index. Any 32 along a row or a column have a 6.
float Value(std::size_t expert, std::size_t row, std::size_t column) {
  constexpr float kValues[] = {6, -4, 3, 0.5, -1, 2, 0};
  return kValues[(expert + 2 * row + 3 * column) % 7];
}

// Two experts, each with `rows` outputs.
Stored Stack(const std::string& name, std::size_t rows, std::size_t columns, bool is_transposed) {
  const std::size_t height = is_transposed ? columns : rows, width = rows * columns / height;
  std::vector<float> values;
  for (std::size_t i = 0; i < 2 * rows * columns; ++i) {
    const std::size_t expert = i / width / height, y = i / width % height, x = i % width;
    values.push_back(is_transposed ? Value(expert, x, y) : Value(expert, y, x));
  }
  return Halves(name, absl::StrCat("2,", height, ",", width), values);
}

std::string Rows(std::size_t expert, std::size_t first, std::size_t rows, std::size_t columns) {
  std::vector<float> values(rows * columns);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = Value(expert, first + i / columns, i % columns);
  }
  return ReferenceBf16(values);
}

TEST_F(Families, AnUnknownOneNeedsAKnownOneToBeLike) {
  WriteLayers("unheard_of", {"model.layers.0.mlp.up_proj"});
  ExpectRefused("int8-row", "'unheard_of', a family that numcast does not know");
  ExpectRefused("int8-row", "--like llama");
  ExpectRefusal("numcast convert m out --to int8-row --like lama", 2, "unknown family 'lama'");
  Convert("f32");
  Convert("int8-row --layout numcast");
  EXPECT_THAT(Notes("int8-row --like Llama"), HasSubstr("those of 'llama'"));
  EXPECT_FALSE(IsDense("model.layers.0.mlp.up_proj"));
  for (const char* config : {"{}", R"({"model_type": 7})"}) {
    Write("m/config.json", config);
    ExpectRefused("int8-row", "no model_type");
  }
}

TEST_F(Families, AModelInsideAnotherBringsItsOwnLayers) {
  const std::string layer = "language_model.model.layers.0.self_attn.qkv_proj";
  WriteFamily("llava", {Layer(layer, 1)});
  ExpectRefused("int8-row", "not known as a Linear layer's weight");
  WriteFamily("llava", {Layer(layer, 1)}, R"(, "text_config": {"model_type": "phi3"})");
  Convert("int8-row");
  EXPECT_FALSE(IsDense(layer));
}

TEST_F(Families, LayersThatALoaderSplitsOrBuildsPlainStayDense) {
  const struct {
    const char *type, *dense, *quantized;
  } cases[] = {
      {"nomic_bert", "encoder.layers.0.attn.Wqkv", "encoder.layers.0.mlp.fc2"},
      {"gte", "encoder.layer.0.attention.qkv_proj", "encoder.layer.0.mlp.down_proj"},
      {"jina_embeddings_v3", "encoder.layers.0.mixer.Wqkv", "encoder.layers.0.mlp.fc1"},
      {"deepseek_v3", "model.layers.61.eh_proj", "model.layers.61.self_attn.o_proj"},
      {"llava_onevision", "multi_modal_projector.linear_1", "model.layers.0.mlp.down_proj"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.type);
    WriteLayers(each.type, {each.dense, each.quantized});
    EXPECT_THAT(Notes("fp8-row"), HasSubstr(absl::StrCat("'", each.dense, ".weight'")));
    EXPECT_TRUE(IsDense(each.dense));
    EXPECT_FALSE(IsDense(each.quantized));
  }
}

TEST_F(Families, TheConfigHasTheLoadersNames) {
  WriteLayers("vit", {"vit.encoder.layer.0.attention.attention.query",
                      "vit.encoder.layer.0.attention.attention.key"});
  Convert("fp8-row --exclude '*.query.weight' --activations");
  EXPECT_THAT(Config(), AllOf(HasSubstr(R"("re:(.*\\.)?layers\\.0\\.attention\\.q_proj$")"),
                              Not(HasSubstr("k_proj"))));
  WriteLayers("phimoe",
              {"model.layers.0.block_sparse_moe.gate", "model.layers.0.self_attn.o_proj"});
  Convert("fp8-row");
  EXPECT_THAT(Config(), HasSubstr(R"(layers\\.0\\.mlp\\.router$")"));
}

TEST_F(Families, TransformersDequantizesWhileItLoadsWhereItCan) {
  for (const char* type : {"falcon", "gpt_bigcode", "mamba", "rwkv", "qwen3"}) {
    WriteLayers(type, {"h.0.dense", "h.0.c_fc", "h.0.in_proj", "h.0.key", "h.0.o_proj"});
    for (const char* target : {"int8-row", "nvfp4"}) {
      Convert(target);
      EXPECT_THAT(Config(), HasSubstr(R"("dequantize":true)")) << type;
    }
  }
  Convert("int8-row --activations");
  EXPECT_THAT(Config(), Not(HasSubstr("dequantize")));
}

TEST_F(Families, BesideAnotherSchemeLayersThatLoadingTouchesStayDense) {
  const std::string tower = "vision_tower.vision_model.encoder.layers.0.self_attn.q_proj",
                    text = "language_model.model.layers.0.";
  WriteLayers("gemma3", {tower, text + "self_attn.q_proj", text + "mlp.down_proj"});
  Convert("int4-g32");
  EXPECT_FALSE(IsDense(tower));
  EXPECT_THAT(Notes("int4-g32 --for '*.down_proj.weight=int8-row'"), HasSubstr("only as floats"));
  EXPECT_TRUE(IsDense(tower));
  EXPECT_FALSE(IsDense(text + "self_attn.q_proj"));
  EXPECT_THAT(Config(), HasSubstr(R"(?vision_tower\\.encoder\\.layers\\.0\\.self_attn\\.q_proj$)"));
}

TEST_F(Families, OneThatLoadsOnlyLazilyKeepsTheLayersThatLoadingTouches) {
  const std::string touched = "model.decoder.layers.0.encoder_attn.value_proj",
                    other = "model.decoder.layers.0.fc1";
  WriteLayers("rt_detr", {touched, other});
  Convert("int8-row");
  EXPECT_TRUE(IsDense(touched));
  EXPECT_FALSE(IsDense(other));
  EXPECT_THAT(Config(), Not(HasSubstr("dequantize")));
  Convert("fp8-row");
  EXPECT_FALSE(IsDense(touched));
  WriteLayers("rt_detr", {touched});
  ExpectRefused("int8-row", "such as fp8-row");
}

TEST_F(Families, OneThatNoLoaderOpensIsRefused) {
  WriteLayers("dinov2", {"encoder.layer.0.mlp.fc1"});
  for (const char* target : {"int8-row", "fp8-row --activations", "nvfp4"})
    ExpectRefused(target, "does not load 'dinov2' rightly in any scheme");
  ExpectRefused("mxfp8 --layout fp8", "does not load 'dinov2'");
}

TEST_F(Families, TheLoadersThatOpenAModelAreNamedOrRequired) {
  WriteFamily("llama", {Ones("l.0.q_proj", 128, 128), Ones("l.0.k_proj", 128, 128)});
  EXPECT_THAT(Convert("fp8-row"), EndsWith(". Opens in transformers, vLLM and SGLang.\n"));
  for (const std::string target : {"fp8-128x128", "mxfp8", "mxfp6e2m3"}) {
    EXPECT_THAT(Convert(target + " --loader vLLM"), EndsWith("Opens in transformers and vLLM.\n"));
    ExpectRefused(target + " --loader vllm --loader sglang", "SGLang has no scheme");
  }
  EXPECT_THAT(Convert("mxfp8 --json"), HasSubstr(R"("loaders": ["transformers","vllm"])"));
  ExpectRefusal("numcast convert m other --to mxfp8 --loader tgi", 2, "unknown loader 'tgi'");
  ExpectRefusal("numcast convert m other --to f16 --loader vllm", 2, "--loader is for");

  WriteFamily("llama", {Ones("l.0.q_proj", 576, 128), Ones("l.0.k_proj", 192, 128)});
  EXPECT_THAT(Convert("fp8-128x128"), EndsWith("Opens in transformers.\n"));
  ExpectRefused("fp8-128x128 --loader vllm", "the rows of 'l.0.q_proj' end inside");

  WriteLayers("vit", {"vit.encoder.layer.0.output.dense"});
  ExpectRefused("int8-row --loader vllm", "vLLM does not run the family 'vit'");
}

TEST_F(Families, EachLoaderTakesExpertsInSchemesOfItsOwn) {
  WriteLayers("qwen3_moe", {"l.0.experts.0.gate_proj", "l.0.experts.0.up_proj", "l.0.o_proj"});
  for (const std::string target : {"fp8-row", "fp8-tensor"}) {
    EXPECT_THAT(Convert(target), EndsWith("Opens in transformers.\n"));
    ExpectRefused(target + " --loader vllm", "no scheme for a mixture's experts");
  }
  EXPECT_THAT(Convert("fp8-row --activations"), EndsWith("transformers, vLLM and SGLang.\n"));
  ExpectRefused("nvfp4", "--loader vllm");
  EXPECT_THAT(Convert("nvfp4 --loader vllm --scale-rule nearest"),
              EndsWith("Opens in vLLM and SGLang.\n"));
  EXPECT_EQ(Data("l.0.experts.0.gate_proj.weight_global_scale"), LittleEndian({32}));
  EXPECT_THAT(Notes("mxfp8"), HasSubstr("the layout is fp8"));
  EXPECT_EQ(Kind("l.0.experts.0.up_proj.weight_scale_inv"), "U8 [2,1]");
}

TEST_F(Families, ThePartsOfAFusedLayerHaveOneScheme) {
  WriteLayers("llama", {"l.0.self_attn.q_proj", "l.0.self_attn.v_proj", "l.0.mlp.gate_proj",
                        "l.0.mlp.up_proj", "l.0.mlp.down_proj"});
  ExpectRefused("int4-g32 --for '*v_proj*=int8-row'", "as one fused layer");
  ExpectRefused("int4-g32 --exclude '*v_proj*'", "'l.0.self_attn.v_proj' dense");
  Convert("int4-g32 --for '*.self_attn.*=int8-row'");
  EXPECT_THAT(Config(), HasSubstr(R"(self_attn\\.qkv_proj$)"));
  Convert("int4-g32 --for '*.gate_proj.*=int8-row' --for '*.up_proj.*=int8-row'");
  EXPECT_THAT(Config(), HasSubstr(R"(mlp\\.gate_up_proj$)"));

  WriteFamily("deepseek_v3", {Ones("l.0.q_a_proj", 128, 128), Ones("l.0.o_proj", 128, 128),
                              Ones("l.0.kv_a_proj_with_mqa", 576, 128)});
  EXPECT_THAT(Notes("fp8-128x128 --layout fp8"), HasSubstr("with a dense one: 'l.0.q_a_proj"));
  EXPECT_TRUE(IsDense("l.0.q_a_proj"));
  EXPECT_THAT(Config(), HasSubstr(R"("l.0.fused_qkv_a_proj")"));
  // Only the last part may end inside a tile.
  EXPECT_THAT(Convert("fp8-128x128 --layout compressed-tensors"), EndsWith("and vLLM.\n"));
}

TEST_F(Families, ThePartsOfAFusedLayerHaveOneTensorScale) {
  WriteLayers("olmo_hybrid", {"l.0.linear_attn.q_proj", "l.0.linear_attn.g_proj"});
  Convert("nvfp4 --scale-rule nearest");
  EXPECT_EQ(Data("l.0.linear_attn.q_proj.weight_global_scale"), LittleEndian({32}));
  WriteLayers("chatglm", {"linear_proj.gate_proj", "linear_proj.dense_h_to_4h"});
  ExpectRefused("nvfp4", "--like");
  Convert("nvfp4 --scale-rule nearest --like llama --for '*.dense_h_to_4h.weight=nvfp4'");
  EXPECT_EQ(Data("linear_proj.gate_proj.weight_global_scale"), LittleEndian({32}));
}

TEST_F(Families, StackedExpertsBecomeTheLayersOfEachExpert) {
  const struct {
    const char *type, *options, *gate_up, *down;
    bool is_transposed;
  } cases[] = {
      {"llama4_text", "", "experts.gate_up_proj", "experts.down_proj", true},
      {"qwen3_moe", "", "experts.gate_up_proj", "experts.down_proj", false},
      {"qwen3_vl_moe", " --loader vllm", "experts.gate_up_proj", "experts.down_proj", true},
      {"qwen3_vl_moe", " --loader vllm", "experts.gate_up_proj", "experts.down_proj", false},
      {"granitemoe", " --loader vllm", "input_linear.weight", "output_linear.weight", false},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.type);
    WriteFamily(each.type,
                {Stack(absl::StrCat("l.0.moe.", each.gate_up), 128, 32, each.is_transposed),
                 Stack(absl::StrCat("l.0.moe.", each.down), 32, 64, each.is_transposed),
                 Layer("l.0.o_proj", 1)},
                R"(, "hidden_size": 32)");
    Convert(absl::StrCat("mxfp4", each.options));
    EXPECT_EQ(Kind("l.0.moe.experts.1.up_proj.weight_packed"), "U8 [64,16]");
    Output("numcast convert out out --to bf16");
    EXPECT_EQ(Data("l.0.moe.experts.0.gate_proj.weight"), Rows(0, 0, 64, 32));
    EXPECT_EQ(Data("l.0.moe.experts.1.up_proj.weight"), Rows(1, 64, 64, 32));
    EXPECT_EQ(Data("l.0.moe.experts.1.down_proj.weight"), Rows(1, 0, 32, 64));
  }
  EXPECT_THAT(Notes("mxfp4"), HasSubstr("--loader vllm quantizes them"));
  EXPECT_THAT(Config(), HasSubstr(R"(?experts(\\..*)?$)"));
}

TEST_F(Families, StacksThatWouldLoadWronglyAreRefused) {
  const Stored stack = Stack("l.0.experts.down_proj", 32, 64, true);
  WriteFamily("llama4_text", {stack, Layer("l.0.o_proj", 1)});
  ExpectRefused("int8-row --exclude '*experts*'", "would make up the experts");
  WriteFamily("llama4_text", {stack, Layer("l.0.experts.1.down_proj", 1)});
  ExpectRefused("int8-row", "'l.0.experts.1.down_proj.weight' twice");
  WriteFamily("llama4_text",
              {Halves("l.0.experts.down_proj", "100001,1,1", std::vector<float>(100'001, 1))});
  ExpectRefused("int8-row", "limit of 100000 tensors");
}

TEST_F(Families, ExpertsWithALayoutOfTheirOwnGetItAndKeepIt) {
  const Stored stack = Stack("l.0.mlp.experts.down_proj", 3, 64, true);
  WriteFamily("gpt_oss", {stack, Layer("l.0.o_proj", 1)});
  EXPECT_THAT(Convert("mxfp4"), EndsWith("transformers, vLLM and SGLang.\n"));
  EXPECT_EQ(Kind("l.0.mlp.experts.down_proj_blocks"), "U8 [2,3,2,16]");
  EXPECT_EQ(Data("l.0.mlp.experts.down_proj_scales"), std::string(12, 127));
  // 6, 0.5, 0 and 3.
  EXPECT_EQ(Data("l.0.mlp.experts.down_proj_blocks").substr(0, 2), Bytes("17 50"));
  EXPECT_TRUE(IsDense("l.0.o_proj"));
  EXPECT_THAT(Config(), HasSubstr(R"("quant_method":"mxfp4")"));

  EXPECT_THAT(Output("numcast convert out again --to mxfp4"), HasSubstr("1 already in that"));
  EXPECT_EQ(Read("again/model.safetensors"), Read("out/model.safetensors"));
  ExpectRefusal("numcast convert out other --to int8-row", 1, "would become dense and larger");
  Output("numcast convert out out --to bf16");
  EXPECT_EQ(Data(stack.name), stack.data);
}

TEST_F(Families, ATensorInTheTargetsFormatIsKept) {
  WriteFamily("llama", {Halves("l.0.q_proj.weight", "8,64", Noise(512)),
                        Halves("l.0.k_proj.weight", "1,64", Noise(64))});
  for (const std::string target :
       {"fp8-tensor", "fp8-row", "int8-row", "int4-g32", "uint4-g32", "int8-row --activations",
        "mxfp4", "nvfp4", "mxfp8 --layout fp8"}) {
    SCOPED_TRACE(target);
    Convert(target);
    EXPECT_THAT(Output("numcast convert out again --to " + target), HasSubstr("2 already in that"));
    EXPECT_EQ(Read("again/model.safetensors"), Read("out/model.safetensors"));
    EXPECT_EQ(Read("again/config.json"), Read("out/config.json"));
  }
}

TEST_F(Families, PartsWithTensorScalesOfTheirOwnAreNotKept) {
  WriteLayers("llama", {"l.0.down_proj", "l.0.o_proj"});
  Convert("nvfp4 --scale-rule nearest");
  Write("m/config.json", Read("out/config.json"));
  std::vector<Stored> parts;
  for (const auto& [old, part] :
       {std::pair("down_proj", "q_proj"), std::pair("o_proj", "k_proj")}) {
    for (const char* ending : {".weight_packed", ".weight_scale", ".weight_global_scale"}) {
      parts.push_back(Find(Read("out/model.safetensors"), absl::StrCat("l.0.", old, ending)));
      parts.back().name = absl::StrCat("l.0.", part, ending);
    }
  }
  Write("m/model.safetensors", Safetensors(parts));
  Convert("nvfp4 --scale-rule nearest");
  EXPECT_EQ(Data("l.0.q_proj.weight_global_scale"), LittleEndian({32}));
}

}  // namespace
}  // namespace numcast::test
