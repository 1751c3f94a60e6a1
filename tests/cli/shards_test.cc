// The program on sharded checkpoints.
#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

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
  Output("numcast convert " + index_ + " new/out --to mxfp4 --include a");
  EXPECT_EQ(Read("new/out/model.safetensors.index.json"), R"({
  "weight_map": {
    "a.elements": "one.safetensors",
    "a.scales": "one.safetensors",
    "b": "two.safetensors"
  },
  "metadata": {
    "total_size": 6,
    "total_parameters": 3
  },
  "more": [{"x":-1.5,"y":[]},"\n",true]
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
           {a + R"("c": "one.safetensors")", "lacks 'c'"},
           {a + R"("a.scales": "scales.safetensors")", "'a.scales' collides"},
           {a, "line 1"},
       }) {
    WriteIndex(weights);
    ExpectRefusal("numcast convert " + index_ + " out --to mxfp4 --include a", 1, cause);
  }
  Write(index_, R"({"model_type": "gpt2"})");
  ExpectRefusal("numcast info in", 1, "no weight_map");
  Write(index_, Bytes("ff fe 7b 00 7d 00"));
  ExpectRefusal("numcast info in", 1, "UTF-8");
}

TEST_F(Shards, LosesNoShardThatTheIndexOmits) {
  Write("in/model-00003-of-00003.safetensors", Safetensors({Floats("c", "1", {4})}));
  Write("in/adapter.safetensors", Safetensors({Floats("d", "1", {5})}));
  Write("in/model-00001-of-00009.safetensors", first_);
  Write("in/consolidated.safetensors", Safetensors({Floats("renamed", "1", {1})}));
  Write("in/model.fp16.safetensors", Safetensors({Floats("variant", "1", {1})}));
  EXPECT_THAT(Shell("numcast convert in out/ --to bf16").err,
              AllOf(HasSubstr("consolidated.safetensors is left out"),
                    HasSubstr("00009.safetensors is left out")));
  EXPECT_EQ(Output("ls out"),
            "adapter.safetensors\nmodel-00003-of-00003.safetensors\n"
            "model.safetensors.index.json\none.safetensors\ntwo.safetensors\n");
  EXPECT_EQ(Read("out/model-00003-of-00003.safetensors"), Safetensors({Halves("c", "1", {4})}));
  EXPECT_EQ(Read("out/adapter.safetensors"), Safetensors({Halves("d", "1", {5})}));
  EXPECT_THAT(Read("out/model.safetensors.index.json"),
              AllOf(HasSubstr(R"("c": "model-00003)"), Not(HasSubstr("adapter"))));
  EXPECT_THAT(Shell("numcast convert " + index_ + " other --to bf16").err,
              HasSubstr("adapter.safetensors is left out"));
}

TEST_F(Shards, KeepsATensorThatTheIndexOmits) {
  Write("in/two.safetensors", Safetensors({Floats("b", "1", {3}), Floats("extra", "1", {4})}));
  EXPECT_THAT(Output("numcast info in"), HasSubstr("\nextra f32 [1] 4\n"));
  Output("numcast convert in out/ --to bf16");
  EXPECT_EQ(Read("out/two.safetensors"),
            Safetensors({Halves("b", "1", {3}), Halves("extra", "1", {4})}));

  Write("in/one.safetensors", Safetensors({Floats("a", "1", {3}), Floats("extra", "1", {5})}));
  ExpectRefusal("numcast convert in out/ --to bf16", 1, "'extra' collides with its duplicate");
}

TEST_F(Shards, TheIndexDecidesBetweenCopies) {
  Write("in/one.safetensors", Safetensors({Floats("b", "1", {9}), Floats("a", "1,2", {1, 2})}));
  EXPECT_THAT(Shell("numcast convert in out/ --to bf16").err, HasSubstr("stale copy of 'b'"));
  EXPECT_EQ(Read("out/one.safetensors"), first_in_bf16_);
  EXPECT_EQ(Read("out/two.safetensors"), Safetensors({Halves("b", "1", {3})}));
}

TEST_F(Shards, InfoListsWhatIsThere) {
  WriteIndex(R"("a": "one.safetensors", "ghost": "one.safetensors", "b": "two.safetensors")");
  EXPECT_THAT(Output("numcast info in 2>&1"),
              AllOf(HasSubstr("\na f32"), HasSubstr("\nb f32"), HasSubstr("lacks 'ghost'")));
  ExpectRefusal("numcast convert in out/ --to bf16", 1, "lacks 'ghost'");

  const Result result = Shell("rm in/one.safetensors; numcast info in");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("\nb  "));
  EXPECT_THAT(result.err, HasSubstr("the shard 'one.safetensors'"));
}

TEST_F(Shards, FindsAVariantAndFollowsItsPattern) {
  Write("m/model.fp16-00001-of-00001.safetensors", first_);
  Write("m/model.safetensors.index.fp16.json",
        R"({"weight_map": {"a": "model.fp16-00001-of-00001.safetensors"}})");
  EXPECT_THAT(Output("numcast info m"), HasSubstr("\na f32"));
  Output("numcast convert m out --to bf16");
  EXPECT_EQ(Read("out/model.fp16-00001-of-00001.safetensors"), first_in_bf16_);
  Output("numcast convert in in/model.safetensors.index.bf16.json --to bf16");
  EXPECT_EQ(Read("in/model.bf16-00001-of-00002.safetensors"), first_in_bf16_);
  // Beside a variant, the plain weights are the folder's.
  EXPECT_THAT(Output("numcast info in"), HasSubstr("\na f32"));
  Write("m/model.safetensors", Safetensors({Floats("plain", "1", {1})}));
  EXPECT_THAT(Output("numcast info m"), HasSubstr("\nplain f32"));
}

TEST_F(Shards, AnIndexWithoutShardsHidesNothing) {
  Output("rm in/*.safetensors");
  Write("in/model.safetensors", first_);
  EXPECT_THAT(Output("numcast info in"), HasSubstr("\na f32"));
  Output("numcast convert in in --to bf16");
  EXPECT_EQ(Read("in/model.safetensors"), first_in_bf16_);
}

TEST_F(Shards, RefusesToBreakAnotherShard) {
  ExpectRefusal("numcast convert in/[ot]*.safetensors --to bf16", 1, "index.json lists 'b'");
  ExpectRefusal("numcast convert in/one.safetensors in/one.safetensors --to mxfp4 --include a", 1,
                "index.json lists 'a'");
  Output("numcast convert in/one.safetensors in/one.safetensors --to bf16");

  Output("mkdir m; cp in/one.safetensors m/m-01-of-02.safetensors");
  Output("cp in/two.safetensors m/m-02-of-02.safetensors");
  ExpectRefusal("numcast convert m/* --to bf16", 1, "that shard holds 'b'");
}

TEST_F(Shards, RefusesToOverwriteAModelsOtherFiles) {
  Write("in/config.json", R"({"model_type": "gpt2"})");
  Write("in/tokenizer.json", "{}");
  Write("in/pytorch_model.bin", "PK");
  Write("raw", "abcd");
  for (const char* arguments :
       {"in in/config.json", "in in/tokenizer.json", "in new/config.json",
        "in/one.safetensors in/pytorch_model.bin", "raw in/config.json --from u8 --format raw",
        "raw in/two.safetensors --from u8 --format npy"}) {
    ExpectRefusal(absl::StrCat("numcast convert --to bf16 ", arguments), 1, "a model's files");
  }
}

TEST_F(Shards, RefusesAFolderWhereOldWeightsWouldHideTheNew) {
  Write("single/model.safetensors", first_);
  Write("other/unet.safetensors", first_);
  for (const char* arguments : {"single/ in", "other/ in", "single in/model.safetensors"}) {
    ExpectRefusal(absl::StrCat("numcast convert --to f16 ", arguments), 1,
                  "'model.safetensors.index.json', 'one.safetensors' and 'two.safetensors'");
  }
  ExpectRefusal("numcast convert in single --to f16", 1, "'model.safetensors'");
  Output("numcast convert single in/unet.safetensors --to f16; rm in/unet.safetensors");

  // The same checkpoint may replace itself, but not leave an old shard behind.
  Output("numcast convert in out --to f16 && numcast convert in out --to bf16");
  Output("rm in/two.safetensors");
  WriteIndex(R"("a": "one.safetensors")");
  ExpectRefusal("numcast convert in out --to f16", 1, "'two.safetensors'");
}

TEST_F(Shards, AShardThatCannotBeReplacedLeavesEveryOldFile) {
  Output("numcast convert in out --to f16; rm out/two.safetensors; mkdir out/two.safetensors");
  ExpectRefusal("numcast convert in out --to bf16", 1, "cannot replace out/two.safetensors");
}

TEST_F(Shards, WritesMoreShardsThanItMayOpen) {
  std::string weights = R"("a": "one.safetensors", "b": "two.safetensors")";
  for (int i = 0; i < 50; ++i) {
    Write(absl::StrCat("in/", i), Safetensors({Floats(absl::StrCat(i), "1", {1})}));
    absl::StrAppend(&weights, ",\"", i, "\": \"", i, "\"");
  }
  WriteIndex(weights);
  EXPECT_EQ(
      Output("ulimit -n 24; numcast convert in in --to bf16 >/dev/null; ls -A in | grep -c ."),
      "53\n");
  EXPECT_EQ(Read("in/49"), Safetensors({Halves("49", "1", {1})}));
}

TEST_F(Shards, AFailureInTheLastLeavesNothing) {
  WriteSparse("in/two.safetensors", "F32", "1000000", 4'000'000);
  WriteIndex(R"("a": "one.safetensors", "w": "two.safetensors")");
  ExpectRefusal("ulimit -f 100; numcast convert in new/out --to bf16", 1, "too large");
  ExpectRefusal("ulimit -f 100; numcast convert in in --to bf16", 1, "too large");
}

}  // namespace
}  // namespace numcast::test
