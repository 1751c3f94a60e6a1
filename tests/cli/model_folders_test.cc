// Which of a model's files reach OUT, and which folders OUT may be.
#include <gmock/gmock.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kConfig = R"({"model_type": "llama", "torch_dtype": "bfloat16"})";

Stored Matrix(const std::string& layer, float value = 1) {
  return Halves(layer + ".weight", "2,32", std::vector<float>(64, value));
}

std::string Weights(float value = 1) {
  return Safetensors({Matrix("l.q_proj", value), Matrix("lm_head", value)});
}

class ModelFolders : public Program {
 protected:
  ModelFolders() { WriteModel("m"); }

  void WriteModel(const std::string& folder) const {
    Write(folder + "/model.safetensors", Weights());
    Write(folder + "/config.json", kConfig);
  }

  // Each file holds its own name.
  void WriteFiles(const std::string& folder, std::initializer_list<const char*> names) const {
    for (const char* name : names) Write(folder + "/" + name, name);
  }

  // The files of a folder and its subfolders, other than the model's own two.
  std::string OtherFiles(const std::string& folder) const {
    std::vector<std::string> names;
    for (const auto& [path, contents] : Snapshot()) {
      if (path.rfind(folder + "/", 0) != 0 || contents == kFolder) continue;
      const std::string name = path.substr(folder.size() + 1);
      if (name != "config.json" && name != "model.safetensors") names.push_back(name);
    }
    return absl::StrJoin(names, " ");
  }

  // Converts into a new folder called out, and returns the notes.
  std::string Convert(const std::string& in) const {
    const Result result = Shell("rm -rf out; numcast convert " + in + " out --to fp8-row");
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  }
};

using ModelLinks = ModelFolders;

TEST_F(ModelLinks, DoNotReachHiddenFiles) {
  WriteFiles("m", {".git/config", ".env", "sub/.token", "vocab.txt"});
  Output(
      "cd m; ln -s .git/config LICENSE; ln -s .env env; ln -s sub/.token token; ln -s .git git\n"
      "ln -s LICENSE chain; ln -s ../.env sub/env; ln -s vocab.txt .step; ln -s .step words.txt");
  EXPECT_THAT(Convert("m"), AllOf(HasSubstr("m/LICENSE is left out"), HasSubstr("m/git is left")));
  EXPECT_EQ(OtherFiles("out"), "vocab.txt words.txt");
}

TEST_F(ModelLinks, OfTheConfigOrTheWeightsMakeNoFolderTrusted) {
  for (const char* name : {"config.json", "model.safetensors"}) {
    for (const char* home : {"home", "home/blobs"}) {
      Output("rm -rf m home");
      WriteModel("m");
      WriteFiles(home, {"key", "abc123"});
      Output(absl::StrCat("H=", home, " N=", name, "; mv m/$N $H; ln -s ../$H/$N m/$N\n",
                          "ln -s ../$H/key m/merges.txt; ln -s ../$H/abc123 m/vocab.json"));
      EXPECT_THAT(Convert("m"), HasSubstr("m/merges.txt is left out"));
      EXPECT_EQ(OtherFiles("out"), "") << name << " in " << home;
    }
  }
}

TEST_F(ModelLinks, DoNotTurnAnotherProgramsConfigIntoTheModels) {
  Write("home/.docker/config.json", R"({"auths": {"registry": "password"}})");
  Output("ln -sf ../home/.docker/config.json m/config.json");
  ExpectRefusal("numcast convert m out --to f16", 1, "m/config.json is a link that leaves");
}

TEST_F(ModelLinks, ToFoldersAreFollowedOnlyInsideTheModel) {
  WriteFiles("m", {"a/one", "b/two"});
  WriteFiles("m-private", {"key"});
  Output(
      "cd m; ln -s ../m-private outer; ln -s outer/key key; ln -s .. up; ln -s . self\n"
      "ln -s ../b a/b; ln -s ../a b/a; ln -s loop loop; ln -s nowhere dangling; mkfifo pipe\n"
      "ln -s m ../alias");
  for (const char* in : {"m", "alias"}) {
    Convert(in);
    EXPECT_EQ(OtherFiles("out"), "a/b/two a/one b/a/one b/two");
  }
}

TEST_F(ModelLinks, BringNoWeightsThatTheIndexDoesNotList) {
  Write("home/index.json", R"({"weight_map": {"l.q_proj.weight": "a.safetensors"}})");
  Write("home/private.safetensors", Safetensors({Matrix("private")}));
  WriteFiles("home", {"key"});
  Output(
      "mv m/model.safetensors home/a; cd m; ln -s ../home/a a.safetensors; ln -s ../home/key key\n"
      "ln -s ../home/index.json model.safetensors.index.json\n"
      "ln -s ../home/private.safetensors adapter.safetensors\n"
      "ln -s ../home/private.safetensors model-00002-of-00002.safetensors");
  Convert("m");
  EXPECT_EQ(OtherFiles("out"), "a.safetensors model.safetensors.index.json");
}

TEST_F(ModelLinks, ReachOnlyTheRepositorysOwnBlobsInACache) {
  const std::string repository = ".cache/hub/models--a--b", snapshot = repository + "/snapshots/1";
  Write(repository + "/blobs/c0", kConfig);
  Write(".cache/hub/blobs/5e/5e1f", Weights());
  WriteFiles(".cache", {"token", "hub/blobs/77/77aa", "hub/models--c--d/blobs/d0"});
  WriteFiles(repository, {"blobs/a0", "refs/main"});
  Output("mkdir -p copy " + snapshot + "/1_Pooling " + snapshot + "/part; cd " + snapshot +
         "\nln -s ../../blobs/5e/5e1f ../../blobs/e0; ln -s ../../../token ../../blobs/f0\n"
         "ln -s ../../blobs/e0 model.safetensors; ln -s ../../blobs/c0 config.json\n"
         "ln -s ../../blobs/a0 vocab.txt; ln -s ../../../blobs/a0 1_Pooling/config.json\n"
         "ln -s ../../blobs/f0 through-blob; ln -s ../../refs/main ref; ln -s ../../blobs all\n"
         "ln -s ../../../blobs/77/77aa shared; ln -s ../../../models--c--d/blobs/d0 other");
  Convert(snapshot);
  EXPECT_EQ(OtherFiles("out"), "1_Pooling/config.json vocab.txt");
  EXPECT_EQ(Read("out/vocab.txt"), "blobs/a0");

  // A model in a subfolder of the snapshot, and a folder of links to the snapshot's files.
  for (const std::string& folder : {snapshot + "/part", std::string("copy")}) {
    Output(absl::StrCat("for name in config.json model.safetensors vocab.txt other shared; do\n",
                        "ln -s \"$PWD/", snapshot, "/$name\" ", folder, "; done"));
    Convert(folder);
    EXPECT_EQ(OtherFiles("out"), "vocab.txt") << folder;
  }
}

TEST_F(ModelLinks, DoNotTrustBlobsThatAreThemselvesALink) {
  WriteModel("models--a--b/snapshots/1");
  WriteFiles("home", {"a0"});
  Output("cd models--a--b; ln -s ../home blobs; ln -s ../../blobs/a0 snapshots/1/vocab.txt");
  Convert("models--a--b/snapshots/1");
  EXPECT_EQ(OtherFiles("out"), "");
}

TEST_F(ModelFolders, OverwritesNoProject) {
  WriteFiles("m", {"README.md"});
  WriteFiles("project", {"README.md", "config.json"});
  ExpectRefusal("numcast convert m project --to fp8-row", 1, "project is not a model");
  WriteFiles("code", {"src/main.c"});
  ExpectRefusal("numcast convert m code --to f16", 1, "code holds 'src/main.c'");
  EXPECT_EQ(Shell("numcast convert m code --to f16 --dry-run").status, 1);
  WriteFiles("notes", {"README.md"});
  Write("notes/model.safetensors", Weights());
  ExpectRefusal("numcast convert m notes --to f16", 1, "'README.md' would be overwritten");
  WriteModel("parent/m");
  ExpectRefusal("numcast convert parent/m parent --to f16", 1, "parent holds 'm/");
}

TEST_F(ModelFolders, OverwritesNoPartOfTheModel) {
  Write("m/1_Pooling/config.json", "{}");
  ExpectRefusal("numcast convert m m/1_Pooling --to fp8-row", 1, "m/1_Pooling is not a model");
  Write("m/2_Dense/config.json", R"({"in_features": 32})");
  for (const char* part : {"m/2_Dense", "m/speech"}) {
    Write(absl::StrCat(part, "/model.safetensors"), Safetensors({Matrix("linear")}));
    ExpectRefusal(absl::StrCat("numcast convert m --to f16 ", part), 1, "is a part of the model");
    ExpectRefusal(absl::StrCat("numcast convert m --to nvfp4 --layout numcast ", part), 1,
                  "make up the weights");
  }
}

TEST_F(ModelFolders, LeavesNoFileOfAnotherModel) {
  for (const char* name : {"chat_template.jinja", "generation_config.json", "1_Pooling/a.json"}) {
    Output("rm -rf other");
    WriteModel("other");
    WriteFiles("other", {name});
    ExpectRefusal("numcast convert m other --to fp8-row", 1, absl::StrCat("holds '", name));
    WriteFiles("m", {name});
    Output("numcast convert m other --to fp8-row");
  }
}

TEST_F(ModelFolders, TakesAFolderWithOnlyHiddenFilesAndTakesItAgain) {
  WriteFiles("m", {"README.md", "1_Pooling/config.json"});
  WriteFiles("clone", {".git/HEAD", ".gitattributes", "empty/.keep"});
  for (const char* target : {"fp8-row", "nvfp4", "f16"}) {
    Output(absl::StrCat("numcast convert m clone --to ", target));
  }
  EXPECT_EQ(OtherFiles("clone"),
            ".git/HEAD .gitattributes 1_Pooling/config.json README.md empty/.keep");
}

TEST_F(ModelFolders, TakesAnOutputInsideTheModelAgainAndDoesNotCopyIt) {
  WriteFiles("m", {"README.md"});
  for (const char* arguments : {"m/a --to fp8-row", "m/b --to f16", "m/a --to nvfp4",
                                "m/deep/c --to int4-g32", "m/b --to f32", "out --to f16"}) {
    Output(absl::StrCat("numcast convert m ", arguments));
  }
  for (const char* folder : {"m/a", "m/b", "out"}) EXPECT_EQ(OtherFiles(folder), "README.md");
}

TEST_F(ModelFolders, KeepsItsParts) {
  Write("m/speech_tokenizer/model.safetensors", Safetensors({Matrix("codec")}));
  Write("m/speech_tokenizer/config.json", kConfig);
  Write("m/model_head.safetensors", Safetensors({Matrix("head")}));
  WriteFiles(
      "m", {"optimizer.py", "assets/voices.h5", "assets/logo.png", "vocoder.onnx", "model_args.bin",
            "consolidated_notes.md", "vision/pytorch_model.bin", "onnx/README.md"});
  // These have the names of the model's tensors, and other values.
  Write("m/draft.safetensors", Safetensors({Matrix("lm_head", 2)}));
  Write("m/encoder_2/model.safetensors", Weights(2));
  Write("m/encoder_2/config.json", kConfig);
  Write("m/talker.safetensors.index.json", R"({"weight_map": {"t.weight": "t.safetensors"}})");
  Write("m/t.safetensors", Safetensors({Matrix("t")}));
  Write("m/model.safetensors.index.json",
        R"({"weight_map": {"lm_head.weight": "model-00001-of-00001.safetensors"}})");
  Output("mv m/model.safetensors m/model-00001-of-00001.safetensors");
  Output("numcast convert m sharded --to f16");
  EXPECT_EQ(OtherFiles("sharded"), OtherFiles("m"));

  Output("rm m/model.safetensors.index.json; mv m/model-0* m/model.safetensors");
  Output("numcast convert m out --to f16");
  EXPECT_EQ(OtherFiles("out"), OtherFiles("m"));
  EXPECT_EQ(Read("out/model_head.safetensors"), Read("m/model_head.safetensors"));
}

TEST_F(ModelFolders, KeepsOtherValuesInAnotherType) {
  Write("m/reward/model.safetensors", Weights(2));
  Write("m/reward/config.json", kConfig);
  Output("numcast convert m/reward m/reward --to f32");
  Output("cp m/reward/model.safetensors m/ema.safetensors");
  Convert("m");
  EXPECT_EQ(OtherFiles("out"), OtherFiles("m"));
  ExpectRefusal("numcast convert m m/reward --to f16", 1, "is a part of the model");
}

TEST_F(ModelFolders, LeavesOutItsImportance) {
  Write("m/importance.safetensors",
        Safetensors({Floats("l.q_proj.weight", "32", std::vector<float>(32, 1))}));
  EXPECT_THAT(Convert("m"), HasSubstr("importance.safetensors"));
  EXPECT_EQ(OtherFiles("out"), "");
}

TEST_F(ModelFolders, LeavesNoQuantizedPartWithoutItsConfig) {
  Output("numcast convert m m --to fp8-row");
  Write("m/mtp.safetensors", Safetensors({{"mtp.weight", "F8_E4M3", "1,2", "88"},
                                          Floats("mtp.weight_scale", "1,1", {2})}));
  for (const char* out : {"m", "out"}) {
    ExpectRefusal(absl::StrCat("numcast convert m --to bf16 ", out), 1,
                  "mtp.safetensors has quantized weights");
  }
  Output("numcast convert m/mtp.safetensors m/mtp.safetensors --to bf16");
  Output("numcast convert m out --to bf16");
}

TEST_F(ModelFolders, LeavesOutTrueCopies) {
  WriteFiles("m", {"pytorch_model.bin", "pytorch_model-00001-of-00002.bin", "tf_model.h5",
                   "pytorch_model.bin.index.json", "flax_model.msgpack", "rust_model.ot",
                   "model.onnx", "model-Q4_K_M.gguf", "onnx/model_O2.onnx", "optimizer.pt",
                   "openvino/openvino_model.xml", "original/consolidated.00.pth",
                   "consolidated.safetensors", "checkpoint-500/trainer_state.json"});
  Write("m/backup.safetensors", Weights());
  Write("m/model.non_ema.safetensors", Weights(2));
  Output("numcast convert m/model.safetensors m/model_fp32.safetensors --to f32");
  WriteModel("m/again");
  EXPECT_THAT(Convert("m"), HasSubstr("left out as other copies of the weights"));
  EXPECT_EQ(OtherFiles("out"), "");
}

TEST_F(ModelFolders, LeavesNothingThatDisagreesWithTheNewConfig) {
  Write("m/model_head.safetensors", Safetensors({Matrix("head")}));
  Output("numcast convert m m --to fp8-row");
  Write("m/hf_quant_config.json", "{}");
  ExpectRefusal("numcast convert m m --to bf16", 1, "hf_quant_config.json would load wrongly");

  Write("other/config.json", kConfig);
  Write("other/head.safetensors", Weights());
  WriteFiles("other", {"pytorch_model.bin"});
  ExpectRefusal("numcast convert other out --to fp8-row", 1, "pytorch_model.bin would load wrong");
}

TEST_F(ModelFolders, NeverGetsWeightsThatItsLoaderWouldMisread) {
  Write("w.safetensors", Weights());
  Write("w.npy", Npy("<f4", "(1, 32)", LittleEndian(Noise(32))));
  Write("m/model.fp16.safetensors", Weights());
  Write("m/head.safetensors", Weights());
  Write("unet/config.json", "{}");
  Write("lora/adapter_config.json", "{}");
  Write("lora/adapter_model.safetensors", Weights());
  Write("s/config.json", kConfig);
  Write("s/a.safetensors", Weights());
  Write("s/model.safetensors.index.json", R"({"weight_map": {"lm_head.weight": "a.safetensors"}})");
  for (const char* arguments :
       {"m/model.safetensors m/model.safetensors", "m/model.safetensors m", "m m/model.safetensors",
        "w.safetensors m/model.safetensors", "w.npy m/model.safetensors",
        "w.safetensors m/model.fp16.safetensors", "m/head.safetensors m/head.safetensors",
        "w.safetensors unet/diffusion_pytorch_model.safetensors", "lora lora",
        "s/model.safetensors.index.json s"}) {
    ExpectRefusal(absl::StrCat("numcast convert --to nvfp4 ", arguments), 1,
                  "name the model's folder as IN");
  }
  // A file that is already in numcast's layout is no better.
  Output("numcast convert w.safetensors q.safetensors --to nvfp4");
  ExpectRefusal("numcast convert q.safetensors m/model.safetensors --to f16 --include 'lm_head*'",
                1, "make up the weights");
}

TEST_F(ModelFolders, MayHoldNumcastsLayoutWhereNoLoaderLooks) {
  for (const char* arguments :
       {"m/model.safetensors m/small.safetensors --to nvfp4",
        "m/small.safetensors m/small.safetensors --to mxfp4",
        "m/model.safetensors m/model.q.safetensors --to nvfp4",
        "m/model.safetensors m/model.q.safetensors --to mxfp4",
        "m m/own --to nvfp4 --layout numcast", "m m/own --to mxfp4 --layout numcast",
        "m/model.safetensors m/model.safetensors --to f16"}) {
    Output(absl::StrCat("numcast convert ", arguments));
  }
  EXPECT_EQ(OtherFiles("m"), "model.q.safetensors own/model.safetensors small.safetensors");
}

}  // namespace
}  // namespace numcast::test
