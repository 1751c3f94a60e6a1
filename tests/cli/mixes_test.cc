// The types that a GGUF model's tensors get. The expected ones are those of llama-quantize, which
// tests/peers/check_gguf.py compares for every mix.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gguf_files.h"
#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Weights Matrix(const std::string& name, std::uint64_t columns = 256, std::uint64_t rows = 2) {
  std::vector<float> values(static_cast<std::size_t>(columns * rows));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(i * i % 1009) / 512 - 1;
  return {name, {columns, rows}, kF32, LittleEndian(values)};
}

class Mixes : public Checkpoints {
 protected:
  // The layers are stored backwards, since the rules go by their numbers.
  void WriteModel(const std::string& architecture, std::uint64_t layers,
                  std::vector<std::string> keys = {}, std::vector<Weights> tensors = {}) const {
    keys.push_back(Words("general.architecture", architecture));
    keys.push_back(Number(architecture + ".block_count", layers));
    tensors.push_back(Matrix("token_embd.weight"));
    for (std::uint64_t layer = layers; layer-- > 0;) {
      for (const char* part : {"attn_v", "attn_output", "ffn_down"})
        tensors.push_back(Matrix(absl::StrCat("blk.", layer, ".", part, ".weight")));
    }
    Write("in", Gguf(keys, tensors));
  }

  void Convert(const std::string& options) {
    info_ = Output("numcast convert in out " + options + " > /dev/null && numcast info out");
  }

  // Of the tensors whose names contain `part`, from the file's last to its first.
  std::string Types(const std::string& part) const {
    std::vector<std::string> types;
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(info_, '\n'))) {
      const std::vector<std::string> words = absl::StrSplit(line, ' ');
      if (absl::EndsWith(words[0], "weight") && absl::StrContains(words[0], part))
        types.insert(types.begin(), words[1]);
    }
    return absl::StrJoin(types, " ");
  }

  std::string info_;
};

TEST_F(Mixes, ANameMeansLlamaQuantizesMixInEitherCase) {
  WriteModel("llama", 8);
  for (const char* name : {"Q4_K_M", "q4_k_m", "q4_k"}) {
    Convert(absl::StrCat("--to ", name));
    EXPECT_EQ(Types("attn_v"), "q6_k q4_k q4_k q6_k q4_k q4_k q6_k q6_k");
    EXPECT_EQ(Types("ffn_down"), Types("attn_v"));
    EXPECT_EQ(Types("token_embd"), "q6_k");
    EXPECT_THAT(info_, HasSubstr("'general.file_type': '15'"));
  }
  Convert("--to Q4_K_S");
  EXPECT_EQ(Types("attn_v"), "q5_k q5_k q5_k q5_k q4_k q4_k q4_k q4_k");
  EXPECT_EQ(Types("ffn_down"), "q5_k q4_k q4_k q4_k q4_k q4_k q4_k q4_k");
  EXPECT_THAT(info_, HasSubstr("'general.file_type': '14'"));
  Convert("--to Q4_K_M --pure");
  EXPECT_THAT(info_, Not(HasSubstr("q6_k")));
}

TEST_F(Mixes, FollowTheModelsMetadata) {
  const auto for_each_layer = [](const std::string& name, std::uint64_t first) {
    return Key(name, kArray,
               LittleEndian(kU32, 4) + LittleEndian(100, 8) + LittleEndian(first, 4) +
                   std::string(396, 1));
  };
  for (const auto& [heads, type] : {std::pair(2U, "q5_k"), {4U, "iq4_nl"}}) {
    WriteModel("llama", 1,
               {Number("llama.attention.head_count", 8),
                for_each_layer("llama.attention.head_count_kv", heads)});
    Convert("--to IQ4_NL");
    EXPECT_EQ(Types("attn_v"), type);
  }
  WriteModel("llama", 1, {Number("llama.expert_count", 8)}, {Matrix("blk.0.ffn_up_exps.weight")});
  Convert("--to Q4_K_M");
  EXPECT_EQ(Types("attn_"), "q5_k q8_0");
  Convert("--to MXFP4_MOE");
  EXPECT_EQ(Types("ffn_"), "q8_0 ggml-mxfp4");
  WriteModel("falcon", 1, {}, {Matrix("output.weight")});
  Convert("--to Q4_K_M");
  EXPECT_EQ(Types(""), "q5_k q4_k q6_k q4_k q8_0");
  WriteModel("qwen2", 80);
  Convert("--to Q4_K_S");
  EXPECT_THAT(Types("attn_v"), Not(HasSubstr("q4_k")));
}

TEST_F(Mixes, KeepWhatLlamaCppNeedsAsFloats) {
  const std::vector<Weights> others = {Matrix("blk.0.attn_q_clip.weight"),
                                       Matrix("v.sam.pos_embd.weight"),
                                       Matrix("blk.0.hc_mix.weight")};
  for (const auto& [architecture, last] : {std::pair("llama", "q8_0"), {"glm5-next", "f32"}}) {
    WriteModel(architecture, 1, {}, others);
    Convert("--to q8_0");
    EXPECT_EQ(Types("_clip") + " " + Types(".sam."), "f32 f32");
    EXPECT_EQ(Types("hc_"), last);
  }
}

TEST_F(Mixes, TakeLlamaQuantizesOptionsForTypes) {
  WriteModel("llama", 8, {}, {Matrix("output.weight"), Matrix("odd.weight", 32)});
  Convert(
      "--to Q4_K_M --output-tensor-type Q8_0 --token-embedding-type f16 --allow-requantize "
      "--max-buffer-size 64 --tensor-type 'embd|odd|^OUTPUT=q5_k'");
  EXPECT_THAT(Types(""), testing::EndsWith(" f16 q5_1 q8_0"));
  Convert("--to Q4_K_M --leave-output-tensor");
  EXPECT_THAT(Types(""), testing::EndsWith(" q4_k q5_0 f32"));

  // A tensor that an expression takes is not counted. One that --for takes is.
  Write("types.txt",
        "\xef\xbb\xbf"
        "blk\\.[01]\\.attn_v=Q8_0\r\nunknown=q8_0\r\n");
  Convert("--to Q4_K_M --tensor-type-file types.txt");
  EXPECT_EQ(Types("attn_v"), "q8_0 q8_0 q6_k q4_k q4_k q6_k q4_k q4_k");
  Convert("--to Q4_K_M --for 'blk.[01].attn_v.weight=q8_0'");
  EXPECT_EQ(Types("attn_v"), "q8_0 q8_0 q4_k q6_k q4_k q4_k q6_k q6_k");
  EXPECT_THAT(Shell("numcast convert in out --to q4_k --tensor-type-file types.txt").err,
              HasSubstr("--tensor-type took no effect for 'unknown'"));

  // Without an output of its own, the model's embeddings are that.
  WriteModel("llama", 1);
  Convert("--to Q4_K_M --output-tensor-type q8_0");
  EXPECT_EQ(Types("token_embd"), "q8_0");
}

TEST_F(Mixes, PruneLayersAndSetMetadata) {
  WriteModel("llama", 3, {Number("general.file_type", 0), Words("general.name", "old")},
             {Matrix("blk.1.only.weight"), Matrix("blk.2.last.weight")});
  Convert(
      "--to COPY --prune-layers 1 --override-kv general.name=str:a=b:c --override-kv n=int:1 "
      "--override-kv n=int:7 --override-kv x=float:0.5 --override-kv b=bool:true");
  EXPECT_THAT(info_, AllOf(HasSubstr("\nblk.1.last.weight f32"), Not(HasSubstr("only")),
                           Not(HasSubstr("blk.2"))));
  EXPECT_THAT(Read("out"),
              HasSubstr(Number("general.file_type", 0) + Words("general.name", "a=b:c") +
                        Number("n", 7) + Key("x", 6, LittleEndian({0.5})) + Key("b", 7, "\1") +
                        Number("llama.block_count", 2)));
  ExpectRefusal("numcast convert in out --to q8_0 --prune-layers 0,3", 2, "the model has 3 layers");
  WriteModel("llama", 2,
             {Key("llama.feed_forward_length", kArray,
                  LittleEndian(kU32, 4) + LittleEndian(2, 8) + LittleEndian(1, 8))});
  ExpectRefusal("numcast convert in out --to q8_0 --prune-layers 0", 1,
                "'llama.feed_forward_length'");
}

TEST_F(Mixes, GoByOverriddenNumbers) {
  WriteModel("llama", 1,
             {Number("llama.attention.head_count", 4), Number("llama.attention.head_count_kv", 1)});
  Convert("--to Q2_K");
  EXPECT_EQ(Types("attn_v"), "q4_k");
  Convert("--to Q2_K --override-kv llama.attention.head_count_kv=int:4");
  EXPECT_EQ(Types("attn_v"), "q3_k");
  EXPECT_THAT(Output("numcast convert in out --to copy 2>&1"), Not(HasSubstr("pattern")));
}

TEST_F(Mixes, RefuseOptionsThatCannotWork) {
  WriteModel("llama", 1);
  const std::pair<const char*, const char*> cases[] = {
      {"out.safetensors --to Q4_K_M", "the mix q4_k_m is for a GGUF file"},
      {"out.safetensors --bits 4", "--bits is for a GGUF file"},
      {"out --to q8_0 --for '*=q4_k_m'", "is a mix for a whole model"},
      {"out --to q8_0 --output-tensor-type q4_k_m", "is a mix for a whole model"},
      {"out --to q8_0 --token-embedding-type int8-row", "GGUF has no weights of int8-row"},
      {"out --to q8_0 --tensor-type attn_v", "as in attn_q=q8_0"},
      {"out --to q8_0 --tensor-type '(=q8_0'", "is not a regular expression"},
      {"out --to q8_0 --override-kv n=int:-1", "from 0 to 2^32 - 1"},
      {"out --to q8_0 --override-kv general.alignment=int:64", "describes the file itself"},
      {"out --to q8_0 --include-weights a --exclude-weights b", "does not go with"},
      {"out --to q8_0 --bits 4", "--bits does not go with --to"},
      {"out --bits nan", "above 0"},
      {"out", "--to is required"}};
  for (const auto& [options, cause] : cases)
    ExpectRefusal(absl::StrCat("numcast convert in ", options), 2, cause);
}

TEST_F(Mixes, BitsGoWhereTheyRemoveTheMostError) {
  // Any type holds the zeros. Rows of 32 have the types of 4.5, 5, 5.5, 6 and 8.5 bits.
  Write("in",
        Gguf({}, {{"a.weight", {32, 8}, kF32, std::string(1024, 0)}, Matrix("b.weight", 32, 8)}));
  Convert("--bits 6.5");
  EXPECT_EQ(Types(""), "q8_0 q4_0");
  Convert("--bits 6.49");
  EXPECT_EQ(Types(""), "q5_1 q4_0");
  Convert("--bits 7 --tensor-type 'a=q8_0'");
  EXPECT_EQ(Types(""), "q5_0 q8_0");
  ExpectRefusal("numcast convert in out --bits 4.49", 1, "take 4.50 bits a value");

  // Only importance tells these two apart. Any type holds a block's one large value well.
  Weights first = Matrix("a.weight", 32, 8);
  for (std::size_t row = 0; row < 8; ++row) first.data.replace(row * 128, 4, LittleEndian({64}));
  Write("in", Gguf({}, {first, {"b.weight", first.sizes, kF32, first.data}}));
  std::vector<float> peak(32), rest(32, 1);
  peak[0] = 1, rest[0] = 0;
  for (const bool is_first : {false, true}) {
    Write("u", LittleEndian(2, 4) + OldEntry("a.weight", 1, is_first ? rest : peak) +
                   OldEntry("b.weight", 1, is_first ? peak : rest));
    Convert("--bits 6.5 --importance u");
    EXPECT_EQ(Types(is_first ? "a." : "b."), "q8_0");
  }
}

TEST_F(Mixes, BitsEstimateTheImportanceOfTheOutputFromItsNorm) {
  std::vector<float> gains(32, 1), expected(32, 0.125F);
  // The squares have the mean 8.
  gains[3] = 15, expected[3] = 50625 / 8.0F;
  Write("in", Gguf({}, {{"output_norm.weight", {32}, kF32, LittleEndian(gains)},
                        Matrix("token_embd.weight", 32, 8)}));
  Write("u", LittleEndian(1, 4) + OldEntry("token_embd.weight", 1, expected));
  const auto blocks = [&](const std::string& options) {
    const std::string file = Converted("in", "--bits 7.6 " + options);
    return file.substr(file.size() - 160);
  };
  const std::string estimated = blocks("");
  EXPECT_EQ(estimated, blocks("--importance u"));
  Write("u", LittleEndian(1, 4) + OldEntry("token_embd.weight", 1, gains));
  EXPECT_NE(estimated, blocks("--importance u"));
}

TEST_F(Mixes, OfFewBitsNeedImportanceAndMayLoseMuch) {
  WriteModel("llama", 1);
  ExpectRefusal("numcast convert in out --to Q2_K_S", 1,
                "'blk.0.attn_v.weight' is to be q2_k, which needs importance");
  Write("u", LittleEndian(1, 4) + OldEntry("blk.0.attn_v.weight", 1, std::vector<float>(256, 1)));
  ExpectRefusal("numcast convert in out --to Q2_K_S --imatrix u", 1, "'blk.0.attn_output.weight'");
  Convert("--to Q2_K");
  EXPECT_EQ(Types(""), "q3_k q3_k q3_k q6_k");

  // One large value leaves the others of its block nothing.
  std::vector<float> values(512, 1);
  values[0] = values[256] = 3;
  Write("in", Gguf({}, {{"a.weight", {256, 2}, kF32, LittleEndian(values)}}));
  const Result ternary = Shell("numcast convert in out --to TQ2_0");
  EXPECT_EQ(ternary.status, 0);
  EXPECT_THAT(ternary.err, HasSubstr("above one half in 'a.weight'"));
  ExpectRefusal("numcast convert in out.safetensors --to tq2_0", 1, "above one half");
}

TEST_F(Mixes, BitsNeverGiveALargerModel) {
  WriteModel("llama", 4, {},
             {{"output_norm.weight", {256}, kF32, Matrix("").data.substr(0, 1024)}});
  constexpr double kValues = 13 * 512 + 256;
  for (const double bits : {5.0, 6.25}) {
    Convert(absl::StrCat("--bits ", bits));
    double bytes = 0;
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(info_, '\n'))) {
      if (absl::StrContains(line, ".weight ")) bytes += std::stod(line.substr(line.rfind(' ')));
    }
    EXPECT_THAT(8 * bytes / kValues, AllOf(testing::Le(bits), testing::Gt(bits - 0.1)));
  }
}

}  // namespace
}  // namespace numcast::test
