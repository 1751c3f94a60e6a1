// The program on integers with zero points or group indices: GPTQ, AWQ and compressed-tensors.
#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "program.h"

namespace numcast::test {
namespace {

using absl::StrCat;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Numbers = std::function<unsigned(std::size_t line, std::size_t place)>;

// Packs each line's codes into words of 32 bits, a bit at a time.
Stored Packed(const std::string& name, std::size_t lines, std::size_t length, std::size_t bits,
              bool lines_are_columns, const Numbers& code) {
  const std::size_t words = (length * bits + 31) / 32;
  std::string data(4 * lines * words, '\0');
  for (std::size_t line = 0; line < lines; ++line) {
    for (std::size_t place = 0; place < length; ++place) {
      const unsigned number = code(line, place);
      for (std::size_t i = 0; i < bits; ++i) {
        const std::size_t bit = place * bits + i;
        const std::size_t word =
            lines_are_columns ? bit / 32 * lines + line : line * words + bit / 32;
        char& byte = data[4 * word + bit % 32 / 8];
        byte = static_cast<char>(static_cast<unsigned char>(byte) | (number >> i & 1) << bit % 8);
      }
    }
  }
  return {name, "I32", lines_are_columns ? StrCat(words, ",", lines) : StrCat(lines, ",", words),
          data};
}

// A random weight. Its scales have 8 bits, so bf16 holds them and f32 holds the values.
struct Integers {
  Integers(std::size_t outputs, std::size_t inputs, std::size_t group, std::size_t width,
           bool is_shuffled = false)
      : rows(outputs), columns(inputs), groups((inputs + group - 1) / group), bits(width) {
    std::mt19937 random(1);
    const auto draw = [&](std::size_t end) { return static_cast<unsigned>(random() % end); };
    for (std::size_t i = 0; i < rows * columns; ++i) codes.push_back(draw(1U << bits));
    for (std::size_t i = 0; i < rows * groups; ++i) {
      zeros.push_back(draw(1U << bits));
      scales.push_back(static_cast<float>(128 + draw(128)) / 4096);
    }
    for (std::size_t i = 0; i < columns; ++i)
      indices.push_back(is_shuffled ? draw(groups) : i / group);
  }

  unsigned Code(std::size_t row, std::size_t column) const { return codes[row * columns + column]; }
  unsigned Zero(std::size_t row, std::size_t group) const { return zeros[row * groups + group]; }

  Stored Values() const {
    std::vector<float> values;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      const std::size_t tile = i / columns * groups + indices[i % columns];
      values.push_back((static_cast<float>(codes[i]) - static_cast<float>(zeros[tile])) *
                       scales[tile]);
    }
    return Floats("l.weight", StrCat(rows, ",", columns), values);
  }

  Stored Indices(const std::string& name) const {
    std::string data;
    for (const std::size_t index : indices) data += LittleEndian(index, 4);
    return {name, "I32", StrCat(columns), data};
  }

  Stored TransposedScales() const {
    std::vector<float> transposed(scales.size());
    for (std::size_t i = 0; i < scales.size(); ++i)
      transposed[i] = scales[i % rows * groups + i / rows];
    return Halves("l.scales", StrCat(groups, ",", rows), transposed);
  }

  std::vector<Stored> Gptq(bool is_first_version) const {
    const unsigned lack = is_first_version && bits == 3 ? 1 : 0;
    Stored packed_zeros = Packed("l.qzeros", groups, rows, bits, false,
                                 [&](auto group, auto row) { return Zero(row, group) - lack; });
    for (std::size_t i = 0; is_first_version && bits != 3 && i < packed_zeros.data.size(); i += 4) {
      std::uint32_t word = 0;
      for (std::size_t j = 4; j-- > 0;)
        word = word << 8 | static_cast<unsigned char>(packed_zeros.data[i + j]);
      packed_zeros.data.replace(i, 4,
                                LittleEndian(word - (bits == 2   ? 0x55555555U
                                                     : bits == 4 ? 0x11111111U
                                                                 : 0x01010101U),
                                             4));
    }
    return {Packed("l.qweight", rows, columns, bits, true,
                   [&](auto row, auto column) { return Code(row, column); }),
            packed_zeros, TransposedScales(), Indices("l.g_idx")};
  }

  std::vector<Stored> Awq() const {
    const auto row_at = [](std::size_t place) {
      constexpr std::size_t kOrder[] = {0, 2, 4, 6, 1, 3, 5, 7};
      return place / 8 * 8 + kOrder[place % 8];
    };
    return {Packed("l.qweight", columns, rows, 4, false,
                   [&](auto column, auto place) { return Code(row_at(place), column); }),
            Packed("l.qzeros", groups, rows, 4, false,
                   [&](auto group, auto place) { return Zero(row_at(place), group); }),
            TransposedScales()};
  }

  // Without zero points.
  std::vector<Stored> CompressedTensors() const {
    return {Packed("l.weight_packed", rows, columns, bits, false,
                   [&](auto row, auto column) { return Code(row, column); }),
            {"l.weight_shape", "I64", "2", LittleEndian(rows, 8) + LittleEndian(columns, 8)},
            Halves("l.weight_scale", StrCat(rows, ",", groups), scales)};
  }

  Stored PackedZeroPoints() const {
    return Packed("l.weight_zero_point", groups, rows, bits, true,
                  [&](auto group, auto row) { return Zero(row, group); });
  }

  Stored AsSignedBytes(const std::string& name, const std::vector<unsigned>& numbers) const {
    std::string data;
    for (const unsigned number : numbers) data += static_cast<char>(number - (1U << bits) / 2);
    return {name, "I8", StrCat(rows, ",", numbers.size() / rows), data};
  }

  std::size_t rows, columns, groups, bits;
  std::vector<unsigned> codes, zeros;
  std::vector<float> scales;
  std::vector<std::size_t> indices;
};

std::vector<Stored> With(std::vector<Stored> tensors, const Stored& another) {
  tensors.push_back(another);
  return tensors;
}

std::string Groups(std::size_t bits, const std::string& more) {
  return StrCat(R"("quant_method": "compressed-tensors", "config_groups": {"a": {"weights": )",
                R"({"strategy": "group", "group_size": 32, "num_bits": )", bits, more, "}}}");
}

constexpr const char* kGptq = R"("quant_method": "gptq", "bits": 4, "group_size": 32)";
constexpr const char* kAwq = R"("quant_method": "awq", "bits": 4, "group_size": 32)";
constexpr const char* kAsymmetric = R"(, "symmetric": false)";

class IntegerLayouts : public Checkpoints {
 protected:
  void WriteModel(const std::vector<Stored>& tensors, const std::string& settings) const {
    Write("m/model.safetensors", Safetensors(tensors));
    Write("m/config.json",
          settings.empty() ? "{}" : StrCat(R"({"quantization_config": {)", settings, "}}"));
  }

  void ExpectValues(const std::vector<Stored>& tensors, const std::string& settings,
                    const Integers& weight) const {
    WriteModel(tensors, settings);
    Output("numcast convert m dense --to f32");
    EXPECT_TRUE(Read("dense/model.safetensors") == Safetensors({weight.Values()})) << settings;
    EXPECT_THAT(Read("dense/config.json"), Not(HasSubstr("quant")));
  }

  void ExpectError(const std::vector<Stored>& tensors, const std::string& settings,
                   const std::string& cause) const {
    WriteModel(tensors, settings);
    ExpectRefusal("numcast convert m out --to f32", 1, cause);
  }
};

TEST_F(IntegerLayouts, ReadsGptqInEachWidthVersionAndOrder) {
  for (const std::size_t bits : {2U, 3U, 4U, 8U}) {
    for (const bool is_shuffled : {false, true}) {
      const Integers weight(64, 160, 64, bits, is_shuffled);
      const std::string settings =
          StrCat(R"("quant_method": "gptq", "group_size": 64, "bits": )", bits);
      ExpectValues(weight.Gptq(true), settings, weight);
      ExpectValues(weight.Gptq(false), settings + R"(, "checkpoint_format": "gptq_v2")", weight);
    }
  }
  const Integers wide(8, 32, 16, 8);
  ExpectValues(wide.Gptq(true),
               StrCat(kGptq, R"(, "dynamic": {"l": {"bits": 8, "group_size": 16}})"), wide);
}

TEST_F(IntegerLayouts, ReadsOldFilesWhoseSettingsLieBesideTheConfig) {
  const Integers weight(8, 64, 64, 4);
  std::vector<Stored> without_indices = weight.Gptq(true);
  without_indices.pop_back();
  Write("m/quantize_config.json", R"({"bits": 4, "group_size": -1, "desc_act": false})");
  ExpectValues(without_indices, "", weight);
  Output("rm m/quantize_config.json");
  Write("m/quant_config.json", R"({"w_bit": 4, "q_group_size": 64, "version": "GEMM"})");
  ExpectValues(weight.Awq(), "", weight);
  EXPECT_EQ(Output("ls dense"), "config.json\nmodel.safetensors\n");
}

// It takes four chunks, and with the last target they start inside words.
TEST_F(IntegerLayouts, ReadsALargeWeightAsItsValues) {
  for (const bool is_awq : {false, true}) {
    const Integers weight(520, 2112, 32, 4, !is_awq);
    ExpectValues(is_awq ? weight.Awq() : weight.Gptq(true), is_awq ? kAwq : kGptq, weight);
    const std::string options = "--to fp8-7x5 --scale-rule nearest";
    EXPECT_TRUE(Converted("m/model.safetensors", options) ==
                Converted("dense/model.safetensors", options));
  }
}

TEST_F(IntegerLayouts, RoundsOnce) {
  // 3 times this is just above 1 + 2^-8, a tie of bf16 on which the product in f32 would land.
  for (const std::size_t group : {0U, 1U}) {
    Integers weight(8, 64, 32, 4);
    weight.codes[0] = 5;
    weight.zeros[0] = weight.zeros[1] = 2;
    weight.indices[0] = group;
    std::vector<Stored> tensors = weight.Gptq(true);
    tensors[2] = Floats("l.scales", "2,8", std::vector(16, 0x1.56aaacp-2F));
    WriteModel(tensors, kGptq);
    EXPECT_EQ(Find(Converted("m/model.safetensors", "--to bf16"), "l.weight").data.substr(0, 2),
              Bytes("81 3f"));
  }
}

TEST_F(IntegerLayouts, ReadsCompressedTensorsWithZeroPointsOrActivationOrder) {
  for (const std::size_t bits : {2U, 4U, 8U}) {
    for (const bool is_shuffled : {false, true}) {
      Integers weight(43, 1001, 32, bits, is_shuffled);
      const auto tensors = With(weight.CompressedTensors(), weight.Indices("l.weight_g_idx"));
      const Stored bytes = weight.AsSignedBytes("l.weight_zero_point", weight.zeros);
      ExpectValues(With(tensors, weight.PackedZeroPoints()), Groups(bits, kAsymmetric), weight);
      ExpectValues(With(tensors, bytes), Groups(bits, kAsymmetric), weight);
      if (bits == 8) {
        ExpectValues(
            {weight.AsSignedBytes("l.weight", weight.codes), tensors[2], tensors[3], bytes},
            Groups(bits, kAsymmetric), weight);
      }
      weight.zeros.assign(weight.zeros.size(), (1U << bits) / 2);
      ExpectValues(tensors, Groups(bits, R"(, "actorder": "group")"), weight);
    }
  }
}

TEST_F(IntegerLayouts, WritesZeroPointsAsCompressedTensorsPacksThem) {
  for (const std::size_t bits : {4U, 8U}) {
    // With the least and the greatest code in each group, no other scale is as good.
    Integers weight(43, 1024, 32, bits);
    for (std::size_t i = 0; i < weight.codes.size(); i += 32) {
      weight.codes[i] = 0;
      weight.codes[i + 1] = (1U << bits) - 1;
    }
    Stored values = weight.Values();
    values.name = "l.up_proj.weight";
    Write("m/model.safetensors", Safetensors({values}));
    Write("m/config.json", R"({"model_type": "llama", "dtype": "bfloat16"})");
    Output(StrCat("numcast convert m out --scale-rule nearest --to uint", bits, "-g32"));
    for (const Stored& expected : With(weight.CompressedTensors(), weight.PackedZeroPoints())) {
      const Stored found =
          Find(Read("out/model.safetensors"), "l.up_proj" + expected.name.substr(1));
      EXPECT_EQ(found.dtype + found.shape, expected.dtype + expected.shape);
      EXPECT_TRUE(found.data == expected.data) << expected.name;
    }
    EXPECT_THAT(Read("out/config.json"),
                AllOf(HasSubstr(R"("symmetric": false)"), HasSubstr("pack-quantized")));
  }
  ExpectRefusal("numcast convert m other --to uint8-row --activations", 2, "not uint8-row");
}

TEST_F(IntegerLayouts, NamesAPartThatDisagrees) {
  Integers weight(8, 64, 32, 4);
  for (const auto& [tensors, settings] :
       {std::pair(weight.Gptq(true), kGptq), {weight.Awq(), kAwq}}) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      std::vector<Stored> changed = tensors;
      changed[i].shape += ",1";
      ExpectError(changed, settings, StrCat("tensor '", tensors[i].name, "'"));
      changed[i] = tensors[i];
      changed[i].dtype = i == 2 ? "I16" : "F32";
      ExpectError(changed, settings, StrCat("tensor '", tensors[i].name, "'"));
    }
    ExpectError({tensors[0], tensors[2]}, settings, "lacks 'l.qzeros'");
    ExpectError(tensors, absl::StrReplaceAll(settings, {{"32", "16"}}), "tensor 'l.scales'");
  }
  ExpectError(weight.Gptq(true), absl::StrReplaceAll(kGptq, {{"4", "8"}}), "tensor 'l.qzeros'");
  ExpectError(Integers(8, 64, 4, 4, true).Gptq(true), absl::StrReplaceAll(kGptq, {{"32", "4"}}),
              "under the limit of 8 columns");
  ExpectError(weight.Awq(), kGptq, "tensor 'l.scales'");
  const std::vector<Stored> gptq = weight.Gptq(true), packed = weight.CompressedTensors();
  ExpectError({gptq[0], gptq[1], gptq[2]}, StrCat(kGptq, R"(, "desc_act": true)"),
              "lacks 'l.g_idx'");
  ExpectError(packed, Groups(4, kAsymmetric), "lacks 'l.weight_zero_point'");
  ExpectError(packed, Groups(4, R"(, "actorder": "group")"), "lacks 'l.weight_g_idx'");
  ExpectError(With(packed, weight.PackedZeroPoints()), Groups(4, ""), "has symmetric weights");
  ExpectError(
      With(packed, Integers(16, 64, 32, 4).PackedZeroPoints()), Groups(4, kAsymmetric),
      "'l.weight_zero_point', of type s32 and shape [2, 2], should have type s32 and shape [1, 2]");
  for (const auto& [index, shown] : {std::pair(2U, "2"), {UINT32_MAX, "-1"}}) {
    weight.indices.back() = index;
    ExpectError(weight.Gptq(true), kGptq,
                StrCat("'l.g_idx', of type s32 and shape [64], has the group index ", shown));
  }
}

TEST_F(IntegerLayouts, RefusesOtherPackingsByName) {
  const Integers weight(8, 64, 32, 4);
  ExpectError(weight.Awq(), StrCat(kAwq, R"(, "version": "gemv")"), "'awq' with version 'gemv'");
  ExpectError(weight.Awq(), StrCat(kAwq, R"(, "zero_point": false)"), "with zero_point false");
  ExpectError(With(weight.Awq(), Floats("mlp.act.scales", "1", {2})), kAwq,
              "'mlp.act.scales' scales no weight");
  ExpectError(weight.Gptq(true), StrCat(kGptq, R"(, "checkpoint_format": "marlin")"),
              "'gptq' with format 'marlin'");
  ExpectError(weight.Gptq(true), StrCat(kGptq, R"(, "rotation": "hadamard")"),
              "with rotation 'hadamard'");
  ExpectError(weight.Gptq(true), absl::StrReplaceAll(kGptq, {{"4", "5"}}), "with bits 5");
  ExpectError(weight.Gptq(true), "", "quantized by another tool");
}

}  // namespace
}  // namespace numcast::test
