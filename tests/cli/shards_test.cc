// The program on sharded checkpoints.
#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "checkpoint_files.h"

namespace numcast::test {
namespace {

using testing::HasSubstr;

class Shards : public Checkpoints {
 protected:
  Shards() {
    Write("in/one.safetensors", first_);
    Write("in/two.safetensors", Safetensors({Floats("b", "1", {3})}));
    WriteIndex(R"("b": "two.safetensors", "a": "one.safetensors")");
  }

  void WriteIndex(const std::string& weights) const {
    Write(index_, R"({"metadata": {"total_size": 12, "total_parameters": 3}, "weight_map": {)" +
                      weights + R"(}, "more": [{"x": -1.50, "y": []}, "\n", true]})");
  }

  const std::string index_ = "in/model.safetensors.index.json";
  const std::string first_ = Safetensors({Floats("a", "1,2", {1, 2})});
  const std::string first_in_bf16_ = Safetensors({Halves("a", "1,2", {1, 2})});
};

TEST_F(Shards, ConvertsEachAndRewritesTheIndex) {
  Output("numcast convert " + index_ + " new/out --to mxfp4");
  EXPECT_EQ(Read("new/out/model.safetensors.index.json"), R"({
  "weight_map": {
    "a.elements": "one.safetensors",
    "a.scales": "one.safetensors",
    "b": "two.safetensors"
  },
  "metadata": {"total_size":6,"total_parameters":3},"more":[{"x":-1.50,"y":[]},"\n",true]
}
)");
  EXPECT_THAT(Output("numcast info new/out"), HasSubstr("\n2 tensors, 3 values, 6 B in 2 files"));
  Output("numcast convert new/out new/out --to bf16");
  EXPECT_EQ(Read("new/out/one.safetensors"), first_in_bf16_);
  EXPECT_EQ(Read("new/out/two.safetensors"), Safetensors({Halves("b", "1", {3})}));
}

TEST_F(Shards, ANewIndexCanShareTheFolder) {
  Output("cd in; numcast convert model.safetensors.index.json b.safetensors.index.json --to bf16");
  EXPECT_EQ(Read("in/b-00001-of-00002.safetensors"), first_in_bf16_);
  EXPECT_EQ(Read("in/one.safetensors"), first_);
  ExpectRefusal("numcast info in", 1, "2 checkpoints");
  ExpectRefusal("numcast convert in/b.safetensors.index.json in/b.json --to f16", 2, "destroy");
  ExpectRefusal("numcast convert " + index_ + " all.safetensors --to f16", 2, "folder");
}

TEST_F(Shards, ReadsThroughLinksButNeverWritesThroughThem) {
  Output("mv in/one.safetensors blob; ln -s ../blob in/one.safetensors");
  Output("numcast convert in in --to bf16");
  EXPECT_EQ(Read("in/one.safetensors"), first_in_bf16_);
  EXPECT_EQ(Read("blob"), first_);
}

TEST_F(Shards, TakesAnIndexAsEditorsSaveIt) {
  Output("mkdir in/sub; mv in/one.safetensors in/sub");
  Write(index_,
        "\xef\xbb\xbf{\r\n\t\"weight_map\": {\"a\": \".\\/sub/one.safetensors\"},\r\n"
        "\"metadata\": null}\r\n");
  Output("numcast convert in out --to bf16");
  EXPECT_EQ(Read("out/model-00001-of-00001.safetensors"), first_in_bf16_);
}

TEST_F(Shards, RefusesABadIndex) {
  Write("outside.safetensors", first_);
  Write("in/copy.safetensors", Safetensors({Floats("a", "", {1}), Floats("c", "", {1})}));
  Write("in/scales.safetensors", Safetensors({Floats("a.scales", "", {1})}));
  Write("in/torn.safetensors", first_.substr(0, first_.size() - 1));
  const std::string a = R"("a": "one.safetensors", )";
  for (const auto& [weights, cause] : {
           std::pair<std::string, std::string>(R"("a": "../outside.safetensors")", "lead out"),
           {R"("a": "sub/../../outside.safetensors")", "lead out"},
           {R"("a": ")" + Path("outside.safetensors").string() + '"', "lead out"},
           {R"("a": "..\\outside.safetensors")", "backslash"},
           {R"("a": "one.safetensors\u0000")", "zero byte"},
           {R"("a": "")", "no file"},
           {R"("a": 1)", "file name for 'a'"},
           {a + R"("b": "missing")", "'missing'"},
           {a + R"("b": "torn.safetensors")", "truncated"},
           {a + R"("a": "two.safetensors")", "duplicate"},
           {a + R"("c": "copy.safetensors")", "duplicate"},
           {a + R"("c": "one.safetensors")", "lacks 'c'"},
           {a + R"("c": "two.safetensors")", "holds 'b'"},
           {a + R"("a.scales": "scales.safetensors")", "'a.scales' collides"},
           {a, "line 1"},
       }) {
    WriteIndex(weights);
    ExpectRefusal("numcast convert in out --to mxfp4", 1, cause);
  }
  Write(index_, R"({"model_type": "gpt2"})");
  ExpectRefusal("numcast info in", 1, "no weight_map");
  Write(index_, Bytes("ff fe 7b 00 7d 00"));
  ExpectRefusal("numcast info in", 1, "UTF-8");
}

TEST_F(Shards, AFailureInTheLastLeavesNothing) {
  WriteSparse("in/two.safetensors", "F32", "1000000", 4'000'000);
  WriteIndex(R"("a": "one.safetensors", "w": "two.safetensors")");
  ExpectRefusal("ulimit -f 100; numcast convert in new/out --to bf16", 1, "too large");
  ExpectRefusal("ulimit -f 100; numcast convert in in --to bf16", 1, "too large");
}

}  // namespace
}  // namespace numcast::test
