// The program on GGUF files.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "gguf_files.h"
#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Two rows of 32, with the scales 1 and 2 in Q8_0.
std::vector<float> Values() {
  std::vector<float> values(64);
  values[0] = 127, values[1] = -3, values[32] = -254;
  return values;
}
std::string Blocks() {
  return Bytes("00 3c 7f fd") + std::string(30, '\0') + Bytes("00 40 81") + std::string(31, '\0');
}

TEST_F(Checkpoints, GgufGivesTheOutputNoWiderMode) {
  Write("in.gguf", Gguf({}, {{"blk.0.attn_q.weight", {32, 2}, kF32, LittleEndian(Values())}}));
  Output("chmod 600 in.gguf; umask 022; numcast convert in.gguf out.gguf --to f16");
  EXPECT_THAT(Output("ls -l out.gguf"), HasSubstr("-rw-------"));
}

TEST_F(Checkpoints, GgufDoesNotReplaceTheWeightsOfAModel) {
  Write("in.gguf", Gguf({}, {{"blk.0.attn_q.weight", {32, 2}, kF32, LittleEndian(Values())}}));
  Write("m/config.json", "{}");
  Write("m/model.safetensors", Safetensors({Floats("w", "1", {1})}));
  ExpectRefusal("numcast convert in.gguf m/model.safetensors --to f16", 1, "make up the weights");
}

TEST_F(Checkpoints, QuantizesGgufAndKeepsItsMetadata) {
  const std::string words = Key(
      "tokens", kArray, LittleEndian(kString, 4) + LittleEndian(2, 8) + Text("a") + Text("\xff"));
  const std::string alignment = Number("general.alignment", 64);
  const Weights norm = {"output_norm.weight", {2}, kF32, LittleEndian({1, 2})};
  const Weights router = {"blk.0.ffn_gate_inp.weight", {32, 2}, kF32, LittleEndian(Values())};
  Write("in.gguf", Gguf({words, Number("general.file_type", 0), alignment},
                        {{"token_embd.weight", {32, 2}, kF32, LittleEndian(Values())},
                         norm,
                         router,
                         {"odd.weight", {1, 2}, kF32, LittleEndian({1, 2})}},
                        64));
  EXPECT_THAT(Shell("numcast convert in.gguf out.gguf --to Q8_0").err,
              HasSubstr("1 tensor got f16, since q8_0 does not divide their rows: 'odd.weight'"));
  EXPECT_EQ(Read("out.gguf"), Gguf({words, alignment, Number("general.quantization_version", 2),
                                    Number("general.file_type", 7)},
                                   {{"token_embd.weight", {32, 2}, kQ8_0, Blocks()},
                                    norm,
                                    router,
                                    {"odd.weight", {1, 2}, kF16, Bytes("00 3c 00 40")}},
                                   64));
  EXPECT_THAT(Output("numcast info out.gguf"),
              AllOf(HasSubstr("metadata 'tokens': '[2 items]'"),
                    HasSubstr("\ntoken_embd.weight q8_0 [2, 32] 68\n")));
  Output("numcast convert in.gguf k.gguf --to q6_k");
  EXPECT_THAT(Read("k.gguf"), HasSubstr(Blocks()));
  ExpectRefusal("numcast convert in.gguf out.gguf --to int8-row", 2,
                "GGUF has no weights of int8-row");
  for (const char* target : {"q8_1", "q8_k", "q8_0 --for 'token*=q8_1'"}) {
    ExpectRefusal(absl::StrCat("numcast convert in.gguf out.gguf --to ", target), 2,
                  "that llama.cpp runs");
  }
}

TEST_F(Checkpoints, WritesGgufTensorsAsSafetensors) {
  Write("in", Gguf({}, {{"a.weight", {32, 2}, kQ8_0, Blocks()}}));
  Output("numcast convert in out.safetensors --to f32");
  EXPECT_EQ(Read("out.safetensors"), Safetensors({Floats("a.weight", "2,32", Values())}));
  ExpectRefusal("numcast convert out.safetensors back.gguf --to q8_0", 2,
                "only a GGUF file is written as .gguf");
  EXPECT_EQ(Find(Converted("out.safetensors", "--to q8_0"), "a.weight.elements").data, Blocks());
  Write("in", Gguf({}, {{"__metadata__", {32, 2}, kQ8_0, Blocks()}}));
  ExpectRefusal("numcast convert in out.safetensors --to f32", 1, "no tensor named __metadata__");
}

TEST_F(Checkpoints, OnlyCopiesTheFp8TypeOfGgml) {
  constexpr std::uint64_t kFp8 = 43;
  const std::string codes(64, 'k');
  Write("in",
        Gguf({}, {{"k.weight", {32, 2}, kFp8, codes}, {"a.weight", {32, 2}, kQ8_0, Blocks()}}));
  ExpectRefusal("numcast convert in out --to f16", 1, "'k.weight' has ggml's type ggml-f8e4m3");
  EXPECT_THAT(Converted("in", "--to f32 --exclude 'k.*'"), HasSubstr(codes));
}

TEST_F(Checkpoints, ReadsAndCopiesAGridType) {
  const std::string blocks(100, 'k');
  Write("in",
        Gguf({}, {{"k.weight", {256, 2}, kIq1S, blocks}, {"a.weight", {32, 2}, kQ8_0, Blocks()}}));
  // The first values, as ggml decodes them.
  EXPECT_THAT(Converted("in", "--to f32"),
              HasSubstr(LittleEndian({6171.75F, 55545.75F, 6171.75F, 6171.75F, -43202.25F})));
  EXPECT_THAT(Converted("in", "--to f32 --exclude 'k.*'"),
              AllOf(HasSubstr(blocks), HasSubstr(LittleEndian(Values()))));
}

TEST_F(Checkpoints, GivesNoGgufTensorAFallbackThatIsLarger) {
  const std::string blocks =
      Bytes("00 3c") + std::string(16, 'a') + Bytes("00 3c") + std::string(16, 'b');
  Write("in", Gguf({}, {{"short.weight", {32, 2}, kQ4_0, blocks},
                        {"long.weight", {64, 2}, kQ4_0, blocks + blocks}}));
  EXPECT_THAT(Output("numcast convert in out --to nvfp4"), HasSubstr("1 that would grow"));
  EXPECT_THAT(Read("out"), HasSubstr(blocks));
}

TEST_F(Checkpoints, AppliesGgufScalesOnTheWayToSafetensors) {
  // Each group has the scale 1, and each element is 1.
  const std::string ones = std::string(4, '\x38') + std::string(32, '\x22');
  const Weights scale = {"attn_q.scale", {1}, kF32, LittleEndian({0.001F})};
  const Weights weight = {"attn_q.weight", {64, 1}, kNvfp4, ones};
  Write("in", Gguf({}, {weight,
                        scale,
                        {"attn_q.input_scale", {1}, kF32, LittleEndian({9})},
                        {"exps.weight", {1, 2, 2}, kF16, Bytes("00 3c 00 40 00 3c 00 40")},
                        {"exps.scale", {2}, kF32, LittleEndian({3, -5})},
                        {"router.weight", {2, 1}, kF32, LittleEndian({1, 2})},
                        {"router.scale", {2}, kF32, LittleEndian({7, 8})}}));
  for (const char* options : {"", "--exclude 'attn_q.*'"}) {
    Output(absl::StrCat("numcast convert in out.safetensors --to f32 ", options));
    EXPECT_EQ(
        Read("out.safetensors"),
        Safetensors({Floats("attn_q.weight", "1,64", std::vector<float>(64, 0.001F)),
                     Floats("exps.weight", "2,2,1", {3, 6, -5, -10}),
                     Floats("router.weight", "1,2", {1, 2}), Floats("router.scale", "2", {7, 8})}));
  }
  EXPECT_THAT(Converted("in", "--to f16"), AllOf(HasSubstr(scale.name), HasSubstr(scale.data)));

  // 1.5 times this is just above a tie of bf16, on which the product in f32 would land.
  Write("in", Gguf({}, {{"a.weight", {1, 1}, kF16, Bytes("00 3e")},
                        {"a.scale", {1}, kF32, LittleEndian({0x1.56aaacp-1F})}}));
  Output("numcast convert in out.safetensors --to bf16");
  EXPECT_EQ(Find(Read("out.safetensors"), "a.weight").data, Bytes("81 3f"));

  Write("in", Gguf({}, {weight, {"attn_q.scale", {2}, kF32, LittleEndian({1, 2})}}));
  ExpectRefusal("numcast convert in out.safetensors --to f32", 1, "'attn_q.scale', of type f32");
  Write("in", Gguf({}, {weight, {"attn_q.scale", {1}, kF32, Bytes("00 00 c0 7f")}}));
  ExpectRefusal("numcast convert in out.safetensors --to f32", 1, "is not finite");
}

TEST_F(Checkpoints, GivesNvfp4AScaleWhereTheModelAppliesIt) {
  // These are 6 and -1.5 under a block scale of 1.25 * 2^-13, which e4m3 cannot hold.
  std::vector<float> small(128);
  small[0] = 0x1.ep-11F, small[1] = -0x1.ep-13F;
  const Weights weight = {"blk.0.ffn_up.weight", {64, 2}, kF32, LittleEndian(small)};
  Write("in", Gguf({Words("general.architecture", "llama")}, {weight}));
  Output("numcast convert in out --to nvfp4 && numcast convert out back.safetensors --to f32");
  EXPECT_THAT(Output("numcast info out"), HasSubstr("\nblk.0.ffn_up.scale f32 [1] 4\n"));
  EXPECT_EQ(Read("back.safetensors"), Safetensors({Floats(weight.name, "2,64", small)}));

  // A weight keeps the one scale that it has.
  const std::string once = Read("out");
  Output("numcast convert out wide --to f32");
  EXPECT_EQ(Converted("wide", "--to nvfp4"), once);

  // llama.cpp would load this model's scale, and never use it.
  Write("in", Gguf({Words("general.architecture", "gpt2")}, {weight}));
  EXPECT_THAT(Converted("in", "--to nvfp4 --allow-loss"), testing::Not(HasSubstr(".scale")));
}

TEST_F(Checkpoints, RestoresTheShapesThatAGgufRecords) {
  const auto shape = [](const std::string& name, std::uint64_t rows, std::uint64_t columns) {
    return Key("comfy.gguf.orig_shape." + name, kArray,
               LittleEndian(kS32, 4) + LittleEndian(2, 8) + LittleEndian(rows, 4) +
                   LittleEndian(columns, 4));
  };
  const std::vector<float> noise = Noise(1536);
  const std::vector<Weights> tensors = {{"a.weight", {256, 6}, kF32, LittleEndian(noise)},
                                        {"b.weight", {32, 2}, kQ8_0, Blocks()}};
  Write("in", Gguf({shape("a.weight", 24, 64), shape("b.weight", 4, 16)}, tensors));
  const Stored restored = Floats("b.weight", "4,16", Values());
  Output("numcast convert in out.safetensors --to f32");
  EXPECT_EQ(Read("out.safetensors"), Safetensors({Floats("a.weight", "24,64", noise), restored}));
  // Rows of 16 cannot keep their blocks of 32.
  Output("numcast convert in out.safetensors --to q8_0");
  EXPECT_EQ(Find(Read("out.safetensors"), "b.weight").data, restored.data);
  Output("numcast convert in out.safetensors --to int8-row");
  EXPECT_EQ(Find(Read("out.safetensors"), "b.weight.scales").data.substr(8, 4), LittleEndian({2}));
  EXPECT_THAT(Converted("in", "--to f16"), HasSubstr(shape("a.weight", 24, 64)));

  Write("in", Gguf({shape("a.weight", 24, 65)}, tensors));
  ExpectRefusal("numcast convert in out.safetensors --to f32", 1,
                "not a shape of the tensor's 1536");
}

class SplitGguf : public Checkpoints {
 protected:
  // The first part has no tensors, and a weight's scale is not in its own part.
  SplitGguf() {
    WritePart(0, {});
    WritePart(1, {weight_, norm_});
    WritePart(2, {blocks_, scale_});
  }

  static std::vector<std::string> PartKeys(std::uint64_t number,
                                           std::vector<std::string> keys = {}) {
    keys.insert(keys.end(), {Key("split.no", kU16, LittleEndian(number, 2)),
                             Key("split.count", kU16, LittleEndian(3, 2)),
                             Key("split.tensors.count", kS32, LittleEndian(4, 4))});
    return keys;
  }
  void WritePart(std::uint64_t number, const std::vector<Weights>& tensors) const {
    Write(Part(number), Gguf(number == 0 ? PartKeys(0, {layers_}) : PartKeys(number), tensors));
  }
  static std::string Part(std::uint64_t number) {
    return absl::StrCat("m-0000", number + 1, "-of-00003.gguf");
  }

  const std::string layers_ = Number("llama.block_count", 1);
  const Weights weight_ = {"a.weight", {32, 2}, kF32, LittleEndian(Values())};
  const Weights norm_ = {"a_norm.weight", {2}, kF32, LittleEndian({1, 2})};
  const Weights blocks_ = {"b.weight", {32, 2}, kQ8_0, Blocks()};
  const Weights scale_ = {"a.scale", {1}, kF32, LittleEndian({2})};
};

TEST_F(SplitGguf, AnyPartStandsForTheWholeModel) {
  const std::string whole =
      Gguf({layers_, Number("general.quantization_version", 2), Number("general.file_type", 7)},
           {{"a.weight", {32, 2}, kQ8_0, Blocks()}, norm_, blocks_, scale_});
  for (std::uint64_t number = 0; number < 3; ++number) {
    EXPECT_EQ(Converted(Part(number), "--to q8_0"), whole);
    EXPECT_THAT(Output("numcast info " + Part(number)),
                AllOf(HasSubstr("a.weight"), HasSubstr("b.weight")));
  }
  Output("numcast convert " + Part(1) + " . --to q8_0");
  EXPECT_EQ(Read("m.gguf"), whole);
  Output("numcast convert " + Part(0) + " out.safetensors --to f32");
  EXPECT_EQ(Find(Read("out.safetensors"), "a.weight").data.substr(0, 8), LittleEndian({254, -6}));
}

TEST_F(SplitGguf, KeepsItsPartsIfAsked) {
  const std::vector<std::string> first = {layers_, Number("general.quantization_version", 2),
                                          Number("general.file_type", 7)};
  const auto expect_parts = [&](const std::string& stem) {
    EXPECT_EQ(Read(stem + Part(0).substr(1)), Gguf(PartKeys(0, first), {}));
    EXPECT_EQ(Read(stem + Part(1).substr(1)),
              Gguf(PartKeys(1), {{"a.weight", {32, 2}, kQ8_0, Blocks()}, norm_}));
    EXPECT_EQ(Read(stem + Part(2).substr(1)), Gguf(PartKeys(2), {blocks_, scale_}));
  };
  const std::string command = "numcast convert --to q8_0 --keep-split " + Part(1) + " ";
  for (const auto& [out, stem] : {std::pair("a", "a"), {"b.gguf", "b"}, {"folder/", "folder/m"}}) {
    Output(command + out);
    expect_parts(stem);
  }
  Output("ln -s " + Part(2) + " c-00001-of-00003.gguf");
  ExpectRefusal(command + "c", 1, "would destroy a part");
  ExpectRefusal(command + "-", 2, "not standard output");
  ExpectRefusal(command + "out.safetensors", 2, "--keep-split is for a GGUF file");
  Output(command + "m.gguf");
  expect_parts("m");
}

TEST_F(SplitGguf, IsNoMoreOpenThanAnyPart) {
  Output("chmod 644 m-* && chmod 600 " + Part(2) + " && numcast convert " + Part(0) +
         " out --to f16");
  EXPECT_THAT(Output("ls -l out"), testing::StartsWith("-rw-------"));
}

TEST_F(SplitGguf, NoPartIsReplaced) {
  const auto expect = [&](const std::string& in, const std::string& out, const char* cause) {
    ExpectRefusal(absl::StrCat("numcast convert ", in, " ", out, " --to q8_0"), 1, cause);
  };
  expect(Part(0), Part(1), "is a part of a split model");
  expect(Part(1), "./" + Part(0), "is a part of a split model");
  expect(Part(2), Part(2), "is a part of a split model");
  expect(Part(0), "new-00001-of-00003.gguf", "is named as a part");
  Write("other.gguf", Gguf({}, {weight_}));
  expect("other.gguf", Part(1), "is a part of a split model");
  Output("mv " + Part(2) + " blob && ln -s blob " + Part(2));
  expect(Part(0), "blob", "is a part of a split model");
}

TEST_F(SplitGguf, AModelThatIsNotWholeIsRefused) {
  const std::string command = "numcast convert " + Part(1) + " out --to q8_0";
  Write("renamed.gguf", Read(Part(1)));
  ExpectRefusal("numcast convert renamed.gguf out --to q8_0", 1,
                "must end in -00002-of-00003.gguf");
  WritePart(2, {blocks_});
  ExpectRefusal(command, 1, "counts 4 tensors, but the model's parts have 3");
  WritePart(2, {blocks_, norm_});
  ExpectRefusal(command, 1, "duplicate tensor name, 'a_norm.weight'");
  Write(Part(2), Read(Part(1)));
  ExpectRefusal(command, 1, "is not part 3");
  Output("rm " + Part(2));
  ExpectRefusal(command, 1, Part(2));
  EXPECT_THAT(Shell("numcast info " + Part(1)).out, HasSubstr("a.weight"));
}

TEST_F(Checkpoints, RefusesADamagedOrOversizedGguf) {
  const Weights good = {"a.weight", {32, 2}, kQ8_0, Blocks()};
  std::string nested;
  for (int i = 0; i < 20; ++i) nested += LittleEndian(kArray, 4) + LittleEndian(1, 8);
  const std::pair<std::string, const char*> cases[] = {
      {Gguf({}, {good}).substr(0, 140), "'a.weight' ends past"},
      {Gguf({}, {good}).substr(0, 30), "is truncated"},
      {Gguf({}, {good, good}), "duplicate tensor name"},
      {Gguf({}, {{"a", {33}, kQ8_0, Blocks()}}), "not whole blocks"},
      {Gguf({}, {{"a", {1024}, 43, std::string(1056, 0)}, good}), "'a' has 1056 bytes, but"},
      {Gguf({}, {good, {"a", {1024}, 43, std::string(1056, 0)}}), "another type by the code 43"},
      {Gguf({}, {{"a", {256}, 42, std::string(36, 0)}, good}),
       "'a' has 64 bytes, but q2_0 takes 72"},
      {Gguf({}, {{"a", {32}, 999, ""}}), "unknown type 999"},
      {Gguf({}, {{"a", {1, 1, 1, 1, 1}, kF32, "1234"}}), "4 dimensions"},
      {Gguf({}, {{"a", {1ULL << 40, 1ULL << 40}, kF32, ""}}), "tensor 'a'"},
      {Gguf({Number("general.alignment", 48)}, {}), "power of two"},
      {Gguf({Number("general.alignment", 64)},
            {{"a", {1}, kF32, "1234"}, {"b", {1}, kF32, "1234"}}) +
           std::string(64, 0),
       "not a multiple of its alignment"},
      {Gguf({Key("deep", kArray, nested)}, {}), "16 levels of nesting"},
      {Start(1ULL << 60, 0), "250000 tensors"},
      {Start(0, 1) + LittleEndian(1ULL << 60, 8), "bytes in a key"},
      {"GGUF" + Bytes("00 00 00 03"), "big-endian"},
  };
  for (const auto& [file, cause] : cases) {
    Write("in.gguf", file);
    ExpectRefusal("numcast convert in.gguf out.gguf --to f16", 1, cause);
  }
}

}  // namespace
}  // namespace numcast::test
