// Importance reaches the right columns of the right tensors. The bytes are those that the library
// gives for the whole matrix at once, and its own tests judge those.
#include <gmock/gmock.h>

#include <limits>
#include <string>
#include <vector>

#include "gguf_files.h"
#include "model_files.h"
#include "numcast/quantize.h"

namespace numcast::test {
namespace {

using testing::HasSubstr;
using Floats32 = std::vector<float>;

// They are exact in bf16.
Floats32 Values(std::size_t count) {
  Floats32 values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(i * i % 251) / (i < 32768 ? 128.0F : 8.0F) - 1;
  return values;
}

// Powers of two from 1 to 2^12.
Floats32 Uneven(std::size_t count, std::size_t seed = 0, float factor = 1) {
  Floats32 weights(count);
  for (std::size_t i = 0; i < count; ++i)
    weights[i] = factor * static_cast<float>(1 << (i + seed) * (i + seed) % 101 % 13);
  return weights;
}

Floats32 Joined(Floats32 first, const Floats32& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Elements(const char* name, const Floats32& values, std::size_t columns,
                     const Floats32& importance) {
  const Scheme scheme = *SchemeFromName(name);
  const MatrixShape shape = {values.size() / columns, columns};
  const QuantizedSize sizes = *QuantizedSizes(scheme, shape);
  std::vector<std::byte> elements(sizes.elements.bytes), scales(sizes.scales.bytes);
  MutableQuantizedView parts = {
      {sizes.elements.encoding, absl::MakeSpan(elements), sizes.elements.count}};
  if (HasScales(scheme))
    parts.scales = {sizes.scales.encoding, absl::MakeSpan(scales), sizes.scales.count};
  QuantizeOptions options;
  options.importance = importance;
  EXPECT_TRUE(Quantize(scheme, absl::MakeConstSpan(values), shape, parts, options).ok());
  return {reinterpret_cast<const char*>(elements.data()), elements.size()};
}

class Imatrices : public Checkpoints {
 protected:
  Imatrices() {
    Write("in", Gguf({}, {{"a.weight", {32, 2}, kF32, LittleEndian(values_)},
                          {"exps.weight", {32, 2, 2}, kF32, LittleEndian(Joined(values_, values_))},
                          {"b.weight", {32, 2}, kF32, LittleEndian(values_)}}));
  }

  std::string Q40(const Floats32& importance) const {
    return Elements("q4_0", values_, 32, importance);
  }
  // The tensors' data, where each has its padding.
  std::string Data(const Floats32& a, const Floats32& first, const Floats32& second) const {
    return Q40(a) + std::string(28, 0) + Q40(first) + Q40(second) + std::string(24, 0) + Q40({});
  }

  const Floats32 values_ = Values(64);
};

TEST_F(Imatrices, AreReadInBothFormats) {
  ASSERT_NE(Q40(Uneven(32)), Q40({}));
  ASSERT_NE(Q40(Uneven(32)), Q40(Uneven(32, 5)));
  // An expert that met no input counts all columns alike.
  Write("some/u.gguf", Imatrix({{"a.weight.counts", {1, 1}, kF32, LittleEndian({3})},
                                {"a.weight.in_sum2", {32, 1}, kF32, LittleEndian(Uneven(32, 0, 3))},
                                {"exps.weight.in_sum2",
                                 {32, 2},
                                 kF32,
                                 LittleEndian(Joined(Uneven(32, 5, 7), Floats32(32)))},
                                {"exps.weight.counts", {1, 2}, kF32, LittleEndian({7, 0})}}));
  EXPECT_THAT(Shell("numcast convert in out --to q4_0 --importance some/u.gguf").err,
              HasSubstr("has no importance for 1 tensor: 'b.weight'"));
  EXPECT_THAT(Read("out"), HasSubstr(Data(Uneven(32), Uneven(32, 5), Floats32(32, 1))));
  EXPECT_THAT(Read("out"), HasSubstr(Words("quantize.imatrix.file", "u.gguf") +
                                     Words("quantize.imatrix.dataset", "wiki.txt") +
                                     Number("quantize.imatrix.entries_count", 2) +
                                     Number("quantize.imatrix.chunks_count", 7)));

  const std::string old = LittleEndian(2, 4) + OldEntry("a.weight", 3, Uneven(32, 0, 3)) +
                          OldEntry("exps.weight", 0, Joined(Uneven(32, 5), Uneven(32)));
  for (const std::string& end : {std::string(), LittleEndian(9, 4) + LittleEndian(1, 4) + "t"}) {
    Write("u.gguf", old + end);
    EXPECT_THAT(Converted("in", "--to q4_0 --imatrix u.gguf"),
                HasSubstr(Data(Uneven(32), Uneven(32, 5), Uneven(32))));
  }
  EXPECT_THAT(Read("out"), HasSubstr(Number("quantize.imatrix.chunks_count", 9)));
  for (const char* filter : {"--include-weights a.w", "--exclude-weights exps"}) {
    EXPECT_THAT(Converted("in", absl::StrCat("--to q4_0 --imatrix u.gguf ", filter)),
                HasSubstr(Data(Uneven(32), {}, {})));
  }

  // From a big-endian host, with 1 for every weight.
  std::string ones;
  for (int i = 0; i < 32; ++i) ones += Bytes("3f 80 00 00");
  Write("u.dat",
        Bytes("00 00 00 01 00 00 00 08") + "a.weight" + Bytes("00 00 00 01 00 00 00 20") + ones);
  EXPECT_THAT(Converted("in", "--to q4_0 --imatrix u.dat"),
              HasSubstr(Data(Floats32(32, 1), {}, {})));
}

TEST_F(Imatrices, MeetLongRowsWhole) {
  constexpr std::size_t kColumns = 32768 + 1024;
  const Floats32 values = Values(2 * kColumns), weights = Uneven(kColumns);
  Write("in", Gguf({}, {{"a.weight", {kColumns, 2}, kF32, LittleEndian(values)}}));
  Write("u", LittleEndian(1, 4) + OldEntry("a.weight", 1, weights));
  EXPECT_TRUE(Converted("in", "--to q4_0 --importance u")
                  .find(Elements("q4_0", values, kColumns, weights)) != std::string::npos);

  // Other schemes take a row in pieces.
  Write("in.safetensors", Safetensors({Floats("a.weight", absl::StrCat("2,", kColumns), values)}));
  EXPECT_TRUE(
      Find(Converted("in.safetensors", "--to int4-g32 --importance u"), "a.weight.elements").data ==
      Elements("int4-g32", values, kColumns, weights));
}

TEST_F(Imatrices, ThatAreBadAreRefused) {
  const auto one = [](const std::string& name, const Floats32& sums) {
    return LittleEndian(1, 4) + OldEntry(name, 1, sums);
  };
  const Weights sums = {"a.weight.in_sum2", {32}, kF32, LittleEndian(Uneven(32))};
  const auto counts = [](const Floats32& numbers) {
    return Weights{"a.weight.counts", {numbers.size()}, kF32, LittleEndian(numbers)};
  };
  const std::pair<std::string, const char*> cases[] = {
      {one("a.weight", Uneven(33)), "33 weights for 'a.weight', which has 32 columns"},
      {one("exps.weight", Uneven(32)), "'exps.weight', which has 2 matrices of 32 columns"},
      {one("a.weight", Uneven(32, 0, -1)), "'a.weight' has the weight -1"},
      {one("a.weight", Floats32(32, std::numeric_limits<float>::infinity())),
       "'a.weight' has the weight inf"},
      {one("other.weight", Uneven(32)), "matches no tensor: it has names such as 'other.weight'"},
      {one("a.weight", Uneven(32)).substr(0, 100), "is truncated"},
      {one("a.weight", {}), "has 0 values"},
      {LittleEndian(2, 4) + OldEntry("a", 1, {1}) + OldEntry("a", 1, {1}), "has 'a' twice"},
      {LittleEndian(250001, 4) + OldEntry("a", 1, {1}), "250000 entries"},
      {"", "is neither"},
      {"PK\3\4 and what a zip file has", "is a zip archive"},
      {"some text of a calibration", "is neither"},
      {Read("in"), "no importance matrix"},
      {Imatrix({}), "no entry"},
      {Imatrix({sums}), "without 'a.weight.counts'"},
      {Imatrix({sums, counts({1, 1, 1})}), "32 sums for 3 counts"},
      {Imatrix({sums, counts({-2})}), "a count that is negative"},
      {Safetensors({Floats("a.weight", "1,1,32", Uneven(32))}), "importance is a vector"},
      {Safetensors({Floats("exps.weight", "32,2", Uneven(64))}), "32 times 2 weights"}};
  for (const auto& [file, cause] : cases) {
    Write("u", file);
    const Result result = Shell("numcast convert in out --to q4_0 --importance u");
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_NE(result.status, 0);
    EXPECT_FALSE(std::filesystem::exists(Path("out")));
  }
  Write("u", one("a.weight", Uneven(32)));
  ExpectRefusal("numcast convert in u --to q4_0 --importance u", 2, "holds the importance");
}

class ModelImportance : public Models {
 protected:
  Stored Weight(const std::string& layer) const {
    return Halves(layer + ".weight", "2,32", values_);
  }
  static std::string Config(const std::string& family) {
    return absl::StrCat(R"({"dtype": "bfloat16", "model_type": ")", family, "\"}");
  }

  // What the layer's packed elements are in a model that has no other, under its own name.
  std::string Alone(const Floats32& importance) const {
    Write("alone/config.json", Config("llama"));
    Write("alone/model.safetensors", Safetensors({Weight("q_proj")}));
    Write("alone.u", Safetensors({Floats("q_proj.weight", "32", importance)}));
    Output("numcast convert alone alone.out --to int4-g32 --importance alone.u");
    return Find(Read("alone.out/model.safetensors"), "q_proj.weight_packed").data;
  }

  const Floats32 values_ = Values(64);
  const std::string convert_ = "numcast convert m out --to int4-g32 --importance u";
};

TEST_F(ModelImportance, FindsTheWeightsThatALoaderRenamesOrStacks) {
  const std::string first = Alone(Uneven(32)), second = Alone(Uneven(32, 5));
  ASSERT_NE(first, second);

  const std::string text = "language_model.model.layers.0.mlp.up_proj",
                    vision = "vision_tower.vision_model.encoder.layers.0.self_attn.q_proj";
  WriteModel({Weight(text), Weight(vision)}, Config("gemma3"));
  Write("u",
        Safetensors({Floats("model.language_model.layers.0.mlp.up_proj.weight", "32", Uneven(32)),
                     Halves("model.vision_tower.encoder.layers.0.self_attn.q_proj.weight", "32",
                            Uneven(32, 5))}));
  Output(convert_);
  EXPECT_EQ(Data(text + ".weight_packed"), first);
  EXPECT_EQ(Data(vision + ".weight_packed"), second);

  const std::string experts = "model.layers.0.block_sparse_moe.experts.";
  std::vector<Stored> tensors;
  for (const char* layer : {"0.w1", "0.w2", "0.w3", "1.w1", "1.w2", "1.w3"})
    tensors.push_back(Weight(experts + layer));
  WriteModel(tensors, Config("mixtral"));
  Write("u", Safetensors({Floats("model.layers.0.mlp.experts.gate_up_proj", "2,32",
                                 Joined(Uneven(32), Uneven(32, 5))),
                          Floats("model.layers.0.mlp.experts.down_proj", "2,32",
                                 Joined(Uneven(32, 5), Uneven(32)))}));
  Output("rm -r out; " + convert_);
  for (const char* layer : {"0.w1", "0.w3", "1.w2"})
    EXPECT_EQ(Data(experts + layer + ".weight_packed"), first);
  for (const char* layer : {"1.w1", "1.w3", "0.w2"})
    EXPECT_EQ(Data(experts + layer + ".weight_packed"), second);
}

TEST_F(ModelImportance, IsRefusedWhereItCannotWeightAnything) {
  WriteModel({Halves("h.0.attn.c_proj.weight", "32,32", Values(1024))}, Config("gpt2"));
  Write("u", Safetensors({Floats("transformer.h.0.attn.c_proj.weight", "32", Uneven(32))}));
  ExpectRefusal(convert_ + " --layout numcast", 1, "stored with a row for each input");

  WriteModel({Weight("layers.0.q_proj"), Weight("lm_head")});
  Write("u", Safetensors({Floats("lm_head.weight", "32", Uneven(32))}));
  ExpectRefusal(convert_, 1, "matches no tensor that it could weight");
  ExpectRefusal(convert_ + " --scale-rule nearest", 2, "does not go with --scale-rule nearest");
  for (const char* target : {"bf16", "fp8-tensor"}) {
    ExpectRefusal(absl::StrCat("numcast convert m out --importance u --to ", target), 2,
                  "--importance is not for");
  }
}

}  // namespace
}  // namespace numcast::test
