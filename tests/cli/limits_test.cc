// The limits of checkpoints, under a cap of 256 MB.
#include <string>

#include "program.h"

namespace numcast::test {
namespace {

// Sanitizers and emulators reserve far more address space than the cap.
#ifdef NUMCAST_CAN_CAP_MEMORY
constexpr bool kCanCap = true;
#else
constexpr bool kCanCap = false;
#endif

// "0", "1" and so on in turn replace each # of the item.
std::string List(const std::string& item, std::size_t count) {
  std::string list;
  for (std::size_t i = 0; i < count; ++i) {
    if (i != 0) list += ',';
    for (const char letter : item) {
      letter == '#' ? absl::StrAppend(&list, i) : list.push_back(letter);
    }
  }
  return list;
}

std::string Nested(std::size_t levels) {
  return std::string(levels, '[') + std::string(levels, ']');
}

class Limits : public Checkpoints {
 protected:
  static std::string Capped(const std::string& arguments) {
    return (kCanCap ? "ulimit -v 250000; numcast " : "numcast ") + arguments;
  }

  void ExpectHeaderRefused(const std::string& json, const std::string& cause) const {
    Write("in.safetensors", WithHeader(json));
    ExpectRefusal(Capped("convert in.safetensors out --to bf16"), 1, cause);
  }

  void ExpectIndexRefused(const std::string& weights, const std::string& cause) const {
    Write("in.json", R"({"weight_map":{)" + weights + "}}");
    ExpectRefusal(Capped("convert in.json out --to bf16"), 1, cause);
  }

  static std::string EmptyTensor(const std::string& name, const std::string& more = "") {
    return '"' + name + R"(":{"dtype":"F32","shape":[0],"data_offsets":[0,0])" + more + "}";
  }
};

TEST_F(Limits, NestingAndRank) {
  Write("in", WithHeader("{" + EmptyTensor("w", R"(,"x":)" + Nested(14)) + "}"));
  Output(Capped("info in"));
  ExpectHeaderRefused("{" + EmptyTensor("w", R"(,"x":)" + Nested(15)) + "}", "16 levels");
  ExpectIndexRefused(R"(},"more":{"w":)" + Nested(1'000'000), "16 levels");
  Write("in", Safetensors({Floats("w", List("1", 64), {1})}));
  Output(Capped("convert in out --to mxfp4 --include w") + " && numcast info out");
  ExpectHeaderRefused(R"({"w":{"shape":[)" + List("1", 65) + "]}}", "64 dimensions");
}

TEST_F(Limits, Sizes) {
  Write("in.safetensors", LittleEndian(100'000'001, 8));
  std::filesystem::resize_file(Path("in.safetensors"), 100'000'009);
  ExpectRefusal(Capped("info in.safetensors"), 1, "100 MB");
  ExpectRefusal(
      "mv in.safetensors in.json; trap 'mv in.json in.safetensors' EXIT; " + Capped("info in.json"),
      1, "100 MB");
  ExpectIndexRefused(R"("w":")" + std::string(1025, 'a') + '"', "1024 bytes");
  ExpectIndexRefused(List(R"("#":"#")", 10'001), "10000 shards");
}

TEST_F(Limits, MemoryDoesNotGrowWithTheData) {
  if (!kCanCap) GTEST_SKIP() << "memory cannot be capped here";
  WriteSparse("in", "F32", "1,134217728", 512 << 20);
  Output(Capped("convert in /dev/null --to mxfp4 --threads 64"));
  Output(Capped("convert in /dev/null --to f64 --threads 64"));
}

TEST_F(Limits, LongTexts) {
  if (!kCanCap) GTEST_SKIP() << "memory cannot be capped here";
  const std::string longest(20'000'000, 'a');  // NOLINT(bugprone-string-constructor)
  std::string json =
      R"({"__metadata__":{)" + List(R"("#":")" + longest + '"', 2) + "}," + EmptyTensor("w") + "}";
  json.resize(100'000'000, ' ');
  Write("in", WithHeader(json));
  Output(Capped("convert in /dev/null --to bf16"));
  ExpectHeaderRefused("{\"a" + longest + "\":{}}", "20 MB in a string");
  ExpectHeaderRefused("{\"" + longest + longest + longest + longest + "\":{}}",
                      "20 MB in a string");
  for (const char blank : {' ', '\n'}) {
    ExpectHeaderRefused("{" + std::string(4 * longest.size(), blank) + "}", "between two");
  }
}

TEST_F(Limits, NamesOfManyWords) {
  if (!kCanCap) GTEST_SKIP() << "memory cannot be capped here";
  std::string wrappers;
  while (wrappers.size() < 600'000) wrappers += "model.";
  const std::vector<float> ones(32, 1);
  Write("m/model.safetensors",
        Safetensors({Floats(std::string(60'000, '.') + "q_proj.weight", "1,32", ones),
                     Floats(wrappers + "table.weight", "1,32", ones)}));
  Write("m/config.json", R"({"model_type": "llama"})");
  Output(Capped("convert m out --to mxfp4"));
  Write("m/model.safetensors",
        Safetensors({Floats(std::string(1 << 20, '.') + "q_proj.weight", "1,32", ones)}));
  ExpectRefusal("numcast convert m out --to mxfp4", 1, "limit of 1048576 bytes");
  Write("in", Safetensors(
                  {{std::string(10'000'000, '.') + "w", "F8_E4M3", "1,32", std::string(32, '8')}}));
  Output(Capped("convert in /dev/null --to mxfp4"));
}

TEST_F(Limits, GroupsOfAConfig) {
  Write("in",
        Safetensors({Floats("l.weight_scale", "1,1", {1}), {"l.weight", "F8_E4M3", "1,1", "8"}}));
  const auto write = [&](const std::string& size, std::size_t count) {
    Write("config.json", R"({"quantization_config":{"quant_method":"compressed-tensors",)" +
                             List(R"("#":{"weights":{"group_size":)" + size + "}}", count) + "}}");
  };
  write("32", 100'000);
  Output(Capped("convert in out --to bf16"));
  write("1#", 257);
  ExpectRefusal(Capped("convert in out --to bf16"), 1, "256 different tiles");
}

TEST_F(Limits, Counts) {
  if (!kCanCap) GTEST_SKIP() << "memory cannot be capped here";
  Write("in", WithHeader("{" + List(EmptyTensor("model.layers.#.mlp.weight"), 250'000) + "}"));
  Output(Capped("convert in /dev/null --to bf16"));
  ExpectHeaderRefused("{" + List(R"("":0)", 250'001) + "}", "250000 tensors");
  ExpectHeaderRefused("{" + List(R"("":[)" + List("0", 64) + "]", 62'000) + "}", "4000000 JSON");
  ExpectIndexRefused(List(R"("":"a")", 1'000'001), "1000000 tensors");
  ExpectIndexRefused(R"(},"more":{)" + List(R"("#":0)", 500'000), "500000 JSON values outside");
}

TEST_F(Limits, WritesNoFileThatItWouldRefuse) {
  if (!kCanCap) GTEST_SKIP() << "memory cannot be capped here";
  std::vector<Stored> entries;
  while (entries.size() < 84'000)
    entries.push_back(Floats(absl::StrCat(entries.size()), "1,1", {1}));
  Write("in", Safetensors(entries));
  ExpectRefusal(Capped("convert in out --to nvfp4 --include '*'"), 1,
                "converted header is over the limit");
}

}  // namespace
}  // namespace numcast::test
