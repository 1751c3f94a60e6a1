// The program on adapters and diffusers pipelines, which convert as whole folders.
#include <gmock/gmock.h>

#include <string>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kIndex = R"({"_class_name": "Pipeline", "unet": ["diffusers", "UNet"],
    "text": ["transformers", "Encoder"], "scheduler": ["diffusers", "Steps"], "checker": [null, null]})";
constexpr const char* kUnet = R"({"_class_name": "UNet", "_diffusers_version": "0.30.0"})";

std::string Wide(const std::string& name, float value = 1) {
  return Safetensors({Floats(name, "1,2", {value, 2})});
}
std::string Narrow(const std::string& name) { return Safetensors({Halves(name, "1,2", {1, 2})}); }

class Pipelines : public Program {
 protected:
  Pipelines() {
    Write("p/model_index.json", kIndex);
    Write("p/README.md", "words");
    Write("p/scheduler/scheduler_config.json", "{}");
    Write("p/unet/config.json", kUnet);
    Write("p/unet/diffusion_pytorch_model.safetensors", Wide("u"));
    Write("p/text/config.json", R"({"dtype": "float32"})");
    Write("p/text/a.safetensors", Wide("t"));
    Write("p/text/model.safetensors.index.json", R"({"weight_map": {"t": "a.safetensors"}})");
  }

  void ExpectConverted(const std::string& folder) const {
    EXPECT_EQ(Output("cd " + folder + "; find . -type f | LC_ALL=C sort"),
              "./README.md\n./model_index.json\n./scheduler/scheduler_config.json\n"
              "./text/a.safetensors\n./text/config.json\n./text/model.safetensors.index.json\n"
              "./unet/config.json\n./unet/diffusion_pytorch_model.safetensors\n");
    EXPECT_EQ(Read(folder + "/model_index.json"), kIndex);
    EXPECT_EQ(Read(folder + "/unet/config.json"), kUnet);
    EXPECT_EQ(Read(folder + "/unet/diffusion_pytorch_model.safetensors"), Narrow("u"));
    EXPECT_EQ(Read(folder + "/text/a.safetensors"), Narrow("t"));
    EXPECT_THAT(Read(folder + "/text/config.json"), HasSubstr("bfloat16"));
  }
};

TEST_F(Pipelines, ConvertWholeToANewFolderAnOldOneOrInPlace) {
  const Files before = Snapshot();
  EXPECT_THAT(Output("numcast convert p --to bf16 --dry-run"), HasSubstr("2 tensors"));
  Output("numcast convert p out --to bf16 --dry-run");
  EXPECT_EQ(Snapshot(), before);
  for (const std::string folder : {"out", "out/", "./new/out", "p"}) {
    Output("numcast convert p " + folder + " --to bf16");
    ExpectConverted(folder);
  }
}

TEST_F(Pipelines, LeaveOutCopiesAndLinksThatLeave) {
  Write("p/unet/diffusion_pytorch_model.bin", "old");
  Write("secret", "key");
  Output(
      "ln -s ../secret p/LICENSE; ln -s ../../secret p/unet/key; ln -s ../../secret "
      "p/scheduler/key");
  EXPECT_THAT(Shell("numcast convert p out --to bf16").err,
              AllOf(HasSubstr("diffusion_pytorch_model.bin"), HasSubstr("p/LICENSE is left out")));
  ExpectConverted("out");
  Output("mv p/unet unet; ln -s ../unet p/unet");
  ExpectRefusal("numcast convert p out --to bf16", 1, "p/unet is a link that leaves the pipeline");
}

TEST_F(Pipelines, KeepTheWeightsAtTheirTop) {
  Write("p/learned_embeds.safetensors", Wide("e"));
  Output("numcast convert p out --to bf16");
  EXPECT_EQ(Read("out/learned_embeds.safetensors"), Wide("e"));
}

TEST_F(Pipelines, AreNoMoreOpenThanTheirSources) {
  Output(
      "chmod 700 p/unet; chmod 600 p/text/a.safetensors p/model_index.json; umask 022; numcast "
      "convert p out --to bf16");
  EXPECT_EQ(Output("cd out; ls -ld model_index.json text/a.safetensors unet | cut -c1-10"),
            "-rw-------\n-rw-------\ndrwx------\n");
}

TEST_F(Pipelines, TakePatternsThatMatchInAnyModel) {
  Output("numcast convert p out --to bf16 --include t");
  EXPECT_EQ(Read("out/text/a.safetensors"), Narrow("t"));
  EXPECT_EQ(Read("out/unet/diffusion_pytorch_model.safetensors"), Wide("u"));
  Output("numcast convert p out --to bf16 --exclude t");
  EXPECT_EQ(Read("out/text/a.safetensors"), Wide("t"));
  ExpectRefusal("numcast convert p out --to bf16 --exclude v", 2, "'v' matches no tensor");
  ExpectRefusal("numcast convert p out --to bf16 --exclude '*'", 1, "nothing is left to convert");
}

TEST_F(Pipelines, ChangeNothingAfterAnError) {
  ExpectRefusal("numcast convert p out --to nvfp4", 1, "is a diffusers pipeline");
  Write("project/README.md", "mine");
  ExpectRefusal("numcast convert p project --to bf16", 1, "is not a model");
  ExpectRefusal("numcast convert p p/scheduler --to bf16", 1, "no file of the new model");
  Write("p/unet/diffusion_pytorch_model.safetensors", Wide("u", 1e9));
  ExpectRefusal("numcast convert p p --to f16", 1, "overflowed");
  ExpectRefusal("numcast convert p out --to f16", 1, "overflowed");
}

TEST_F(Program, ConvertsAnAdapterAsAWholeFolder) {
  const std::string config = R"({"peft_type": "LORA", "r": 1})";
  Write("lora/adapter_config.json", config);
  Write("lora/adapter_model.safetensors", Wide("l.lora_A.weight"));
  Write("lora/adapter_model.bin", "old");
  Write("lora/README.md", "words");
  Write("secret", "key");
  Output("ln -s ../secret lora/key");
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(Shell("numcast convert lora out --to bf16").status, 0);
    EXPECT_EQ(Output("LC_ALL=C ls out"),
              "README.md\nadapter_config.json\nadapter_model.safetensors\n");
    EXPECT_EQ(Read("out/adapter_config.json"), config);
    EXPECT_EQ(Read("out/adapter_model.safetensors"), Narrow("l.lora_A.weight"));
  }
  Write("out/notes.txt", "mine");
  ExpectRefusal("numcast convert lora out --to bf16", 1, "'notes.txt'");
}

}  // namespace
}  // namespace numcast::test
