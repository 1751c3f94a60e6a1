// No output of the program is more open than its source.
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <string>

#include "absl/strings/str_format.h"
#include "program.h"

namespace numcast::test {
namespace {

class Modes : public Program {
 protected:
  Modes() {
    Write("a.npy", Npy("<f4", "(1, 32)", LittleEndian(Noise(32))));
    Write("m/model.safetensors", Safetensors({Floats("w", "1", {1})}));
    for (const char* name : {"m/config.json", "m/run.sh", "m/data/notes.txt"}) Write(name, "{}");
    // A file's group may be its folder's, and is then not the user's.
    Output("chgrp -R $(id -g) .; chmod -R u=rwX,go=rX .; chmod 755 m/run.sh");
  }

  void Convert(const std::string& arguments) const {
    Output("umask 022; numcast convert " + arguments);
  }

  std::string Mode(const std::string& name) const {
    struct stat status = {};
    EXPECT_EQ(stat(Path(name).c_str(), &status), 0) << name;
    return absl::StrFormat("%o", status.st_mode & 0777U);
  }
};

TEST_F(Modes, OfAModelFollowEachFileAndFolder) {
  Output("chmod 700 m; chmod 750 m/data; chmod 600 m/model.safetensors; chmod 640 m/config.json");
  for (const char* out : {"new/out", "new/out", "slash/", "dot/."}) {
    SCOPED_TRACE(out);
    Convert(absl::StrCat("m ", out, " --to f16"));
    const auto mode = [&](const char* name) { return Mode(absl::StrCat(out, "/", name)); };
    EXPECT_EQ(mode("."), "700");
    EXPECT_EQ(mode("model.safetensors"), "600");
    EXPECT_EQ(mode("config.json"), "640");
    EXPECT_EQ(mode("run.sh"), "755");
    EXPECT_EQ(mode("data"), "750");
    EXPECT_EQ(mode("data/notes.txt"), "644");
  }
  EXPECT_EQ(Mode("new"), "755");
}

TEST_F(Modes, OfOneFileFollowItsSource) {
  Output("chmod 600 a.npy m/model.safetensors");
  for (const char* arguments :
       {"m/model.safetensors w.safetensors --to f16", "m/model.safetensors d/ --to f16",
        "a.npy b.npy --to f16", "a.npy b.bin --to f16", "a.npy q.safetensors --to mxfp4",
        "- redirected.npy --to f16 <a.npy"}) {
    Convert(arguments);
  }
  for (const char* name : {"w.safetensors", "d/model.safetensors", "b.npy", "b.bin",
                           "q.safetensors", "redirected.npy"}) {
    EXPECT_EQ(Mode(name), "600") << name;
  }
  Output("umask 022; cat a.npy | numcast convert - piped.npy --to f16");
  EXPECT_EQ(Mode("piped.npy"), "644");
}

TEST_F(Modes, OfShardsFollowEachShard) {
  Write("s/a.safetensors", Safetensors({Floats("a", "1", {1})}));
  Write("s/b.safetensors", Safetensors({Floats("b", "1", {1})}));
  Write("s/model.safetensors.index.json",
        R"({"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}})");
  Output("chmod 711 s; chmod 644 s/a.*; chmod 600 s/b.* s/*.json");
  // With so few descriptors, the new files have names from the start.
  Output("umask 022; ulimit -n 12; numcast convert s/*.json out --to f16");
  EXPECT_EQ(Mode("out"), "711");
  EXPECT_EQ(Mode("out/a.safetensors"), "644");
  EXPECT_EQ(Mode("out/b.safetensors"), "600");
  EXPECT_EQ(Mode("out/model.safetensors.index.json"), "600");
}

TEST_F(Modes, KeepTheUmaskAndLetTheOwnerWrite) {
  Output("chmod 444 a.npy; chmod 777 m/model.safetensors; chmod 4555 m/run.sh");
  Output("umask 077; numcast convert a.npy b.npy --to f16");
  EXPECT_EQ(Mode("b.npy"), "600");
  Convert("m out --to f16");
  EXPECT_EQ(Mode("out/model.safetensors"), "644");
  EXPECT_EQ(Mode("out/run.sh"), "755");
  Output("test ! -u out/run.sh");
}

TEST_F(Modes, OfAReplacedFileAreNoWiderThanTheOldOneOrTheSource) {
  Convert("m out --to f16");
  Output("chmod 600 m/model.safetensors out/config.json; chmod 644 out/run.sh");
  Convert("m out --to bf16");
  EXPECT_EQ(Mode("out/model.safetensors"), "600");
  EXPECT_EQ(Mode("out/config.json"), "600");
  EXPECT_EQ(Mode("out/run.sh"), "755");
}

TEST_F(Modes, CloseTheFilesWhereTheFolderIsMoreOpen) {
  Output("chmod 750 m; mkdir -m 755 out");
  Convert("m out --to f16");
  EXPECT_EQ(Mode("out"), "755");
  EXPECT_EQ(Mode("out/model.safetensors"), "640");
  EXPECT_EQ(Mode("out/data/notes.txt"), "640");
  EXPECT_EQ(Mode("out/run.sh"), "750");
}

TEST_F(Modes, OfOneFileOrALinkFollowTheClosedFolderThatHoldsIt) {
  Output("mkdir -m 700 vault; mv m/model.safetensors vault; ln -s ../vault/model.safetensors m");
  Convert("vault/model.safetensors one.safetensors --to f16");
  EXPECT_EQ(Mode("one.safetensors"), "600");
  Convert("m out --to f16");
  EXPECT_EQ(Mode("out/model.safetensors"), "600");
  EXPECT_EQ(Mode("out/config.json"), "644");
}

TEST_F(Modes, GiveAnotherGroupNoMoreThanEverybody) {
  if (chown(Path("a.npy").c_str(), geteuid(), 4242) != 0) GTEST_SKIP() << "this needs root";
  Output("chmod 640 a.npy");
  Convert("a.npy b.npy --to f16");
  EXPECT_EQ(Mode("b.npy"), "600");
  Convert("a.npy a.npy --to f16");
  EXPECT_EQ(Mode("a.npy"), "640");
}

#ifdef __linux__
TEST_F(Modes, DoNotTakeTheMaskOfAnAclForTheGroupsRights) {
  // user::rw-, user:4242:r--, group::---, mask::r--, other::---, which shows as the mode 640.
  const std::string acl = Bytes(
      "02 00 00 00  01 00 06 00 ff ff ff ff  02 00 04 00 92 10 00 00  04 00 00 00 ff ff ff ff "
      "10 00 04 00 ff ff ff ff  20 00 00 00 ff ff ff ff");
  if (setxattr(Path("a.npy").c_str(), "system.posix_acl_access", acl.data(), acl.size(), 0) != 0) {
    GTEST_SKIP() << "this file system has no ACLs";
  }
  Convert("a.npy b.npy --to f16");
  EXPECT_EQ(Mode("b.npy"), "600");
}
#endif

}  // namespace
}  // namespace numcast::test
