// The program on GGUF files, which are built here from ggml's description of the format.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

enum GgmlType : std::uint64_t { kF32 = 0, kF16 = 1, kQ8_0 = 8, kQ2_K = 10 };
constexpr std::uint64_t kU32 = 4, kString = 8, kArray = 9;

struct Weights {
  std::string name;
  std::vector<std::uint64_t> sizes;  // The fastest first.
  std::uint64_t type;
  std::string data;
};

std::string Text(const std::string& text) { return LittleEndian(text.size(), 8) + text; }
std::string Key(const std::string& name, std::uint64_t type, const std::string& value) {
  return Text(name) + LittleEndian(type, 4) + value;
}
std::string Number(const std::string& name, std::uint64_t value) {
  return Key(name, kU32, LittleEndian(value, 4));
}
std::string Start(std::uint64_t tensors, std::uint64_t keys) {
  return "GGUF" + LittleEndian(3, 4) + LittleEndian(tensors, 8) + LittleEndian(keys, 8);
}

std::string Gguf(const std::vector<std::string>& keys, const std::vector<Weights>& tensors,
                 std::size_t alignment = 32) {
  const auto pad = [&](std::string& bytes) {
    bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
  };
  std::string header = Start(tensors.size(), keys.size()), data;
  for (const std::string& key : keys) header += key;
  for (const Weights& tensor : tensors) {
    header += Text(tensor.name) + LittleEndian(tensor.sizes.size(), 4);
    for (const std::uint64_t size : tensor.sizes) header += LittleEndian(size, 8);
    header += LittleEndian(tensor.type, 4) + LittleEndian(data.size(), 8);
    pad(data += tensor.data);
  }
  pad(header);
  return header + data;
}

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

TEST_F(Checkpoints, OnlyCopiesOtherTypesOfGgml) {
  const std::string blocks(168, 'k');
  Write("in",
        Gguf({}, {{"k.weight", {256, 2}, kQ2_K, blocks}, {"a.weight", {32, 2}, kQ8_0, Blocks()}}));
  ExpectRefusal("numcast convert in out --to f16", 1, "'k.weight' has ggml's type q2_k");
  EXPECT_THAT(Converted("in", "--to f32 --exclude 'k.*'"),
              AllOf(HasSubstr(blocks), HasSubstr(LittleEndian(Values()))));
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
      {Gguf({}, {{"a", {32}, 999, ""}}), "unknown type 999"},
      {Gguf({}, {{"a", {1, 1, 1, 1, 1}, kF32, "1234"}}), "4 dimensions"},
      {Gguf({}, {{"a", {1ULL << 40, 1ULL << 40}, kF32, ""}}), "tensor 'a'"},
      {Gguf({Number("general.alignment", 48)}, {}), "power of two"},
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
