// The program never damages what it was not asked to replace.
#include <gmock/gmock.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <string>

#include "program.h"

namespace numcast::test {
namespace {

using testing::HasSubstr;

class Outputs : public Checkpoints {
 protected:
  Outputs() {
    Write("a.npy", npy_);
    Write("orig/model.safetensors", model_);
  }

  const std::string data_ = Bytes("01 02 03 04");
  const std::string npy_ = Npy("<f4", "(2, 2)", LittleEndian({1, 2, 3, 4}));
  const std::string converted_npy_ = Npy("|u1", "(2, 2)", data_);
  const std::string model_ = Safetensors({Floats("w", "1,32", std::vector<float>(32, 1))});
  const std::string converted_model_ =
      Safetensors({Halves("w", "1,32", std::vector<float>(32, 1))});
};

TEST_F(Outputs, ReplacesALinkAndNotWhatItLeadsTo) {
  Output("mkdir quant; ln -s \"$PWD/orig/model.safetensors\" quant");
  Output("numcast convert orig quant --to mxfp4 && test ! -L quant/model.safetensors");
  EXPECT_EQ(Read("orig/model.safetensors"), model_);
  EXPECT_THAT(Output("numcast info quant"), HasSubstr("\nw mxfp4"));

  Output("ln -s a.npy link.npy; ln -s nowhere dangling.npy");
  Output("numcast convert a.npy link.npy --to u8; numcast convert a.npy dangling.npy --to u8");
  EXPECT_EQ(Read("a.npy"), npy_);
  EXPECT_EQ(Read("link.npy"), converted_npy_);
  Output("test -f dangling.npy && test ! -e nowhere");
}

TEST_F(Outputs, LeavesTheBlobOfASnapshot) {
  Write("blobs/5e", model_);
  Output("chmod 440 blobs/5e; mkdir snapshot; ln -s ../blobs/5e snapshot/model.safetensors");
  Output("numcast convert snapshot snapshot --to bf16");
  EXPECT_EQ(Read("blobs/5e"), model_);
  EXPECT_EQ(Read("snapshot/model.safetensors"), converted_model_);
  EXPECT_THAT(Output("ls -l snapshot"), HasSubstr("-rw-r-----"));
}

TEST_F(Outputs, WritesThroughADescriptor) {
  // With the file removed, only the descriptor leads to it.
  EXPECT_EQ(Output("exec 3>gone 4<gone; rm gone; printf '<' >&3\n"
                   "numcast convert a.npy /dev/fd/3 --to u8 >/dev/null; printf '>' >&3; cat <&4"),
            "<" + data_ + ">");
  EXPECT_EQ(Output("ls -A"), "a.npy\norig\n");
  Output("ln -s /dev/fd/3 link; numcast convert orig link --to bf16 3>held && test -L link");
  EXPECT_EQ(Read("held"), converted_model_);
  ExpectRefusal("numcast convert a.npy /dev/fd/3 --to u8 3<held", 1, "cannot write");
  ExpectRefusal("numcast convert a.npy /dev/fd/3 --to u8 3<>a.npy", 2, "is the input");
}

TEST_F(Outputs, FailsOnlyWithTheOutputAsItWas) {
  if (!std::filesystem::exists("/dev/full")) GTEST_SKIP() << "no /dev/full";
  ExpectRefusal("numcast convert a.npy a.npy --to u8 --json >/dev/full", 1, "standard output");
  ExpectRefusal("numcast convert a.npy a.npy --to u8 --report >&-", 1, "standard output");
  for (const char* redirection : {">/dev/full", ">&-", ">&4"}) {
    Write("a.npy", npy_);
    // Descriptor 4 is a pipe that no one reads.
    Output(absl::StrCat("rm -f fifo; mkfifo fifo; exec 3<>fifo 4>fifo 3>&-\n",
                        "numcast convert a.npy a.npy --to u8 ", redirection));
    EXPECT_EQ(Read("a.npy"), converted_npy_) << redirection;
  }
}

TEST_F(Outputs, PutsNoTextIntoDataIfStandardStreamsAreClosed) {
  Write("fortran.npy", Npy("|u1", "(2, 3)", "abcdef", "True"));
  for (const char* closed : {">&- 2>&-", "<&- >&- 2>&-", "2>&-"}) {
    Output(absl::StrCat("numcast convert fortran.npy c.bin --to s8 ", closed));
    EXPECT_EQ(Read("c.bin"), "abcdef");
  }
  ExpectRefusal("numcast convert a.npy - --to u8 >&-", 1, "standard output");
}

TEST_F(Outputs, AnArrayConvertedInPlaceKeepsItsHeader) {
  Write("weights.dat", npy_);
  Output("numcast convert weights.dat weights.dat --to u8");
  EXPECT_EQ(Read("weights.dat"), converted_npy_);
}

TEST_F(Outputs, RefusesToDropASecondArray) {
  Write("two.npy", npy_ + npy_);
  ExpectRefusal("numcast convert two.npy out.npy --to f16", 1, "a second array");
  ExpectRefusal("cat two.npy | numcast convert - out.npy --to f16", 1, "a second array");
  Write("two.npy", npy_ + "x");
  ExpectRefusal("numcast convert two.npy two.npy --to f16", 1, "more bytes");
}

#ifdef __linux__
TEST_F(Outputs, KeepsTheAcl) {
  // In Linux's form: user::rw-, user:4242:r--, group::---, mask::r--, other::---.
  const std::string acl = Bytes(
      "02 00 00 00  01 00 06 00 ff ff ff ff  02 00 04 00 92 10 00 00  04 00 00 00 ff ff ff ff "
      "10 00 04 00 ff ff ff ff  20 00 00 00 ff ff ff ff");
  const auto set = [&](const char* name, const char* attribute) {
    return setxattr(Path(name).c_str(), attribute, acl.data(), acl.size(), 0) == 0;
  };
  const auto get = [&](const char* name) {
    char bytes[100];
    const ssize_t size =
        getxattr(Path(name).c_str(), "system.posix_acl_access", bytes, sizeof bytes);
    return std::string(bytes, size < 0 ? 0 : static_cast<std::size_t>(size));
  };
  if (!set("a.npy", "system.posix_acl_access")) GTEST_SKIP() << "this file system has no ACLs";
  Output("numcast convert a.npy a.npy --to u8");
  EXPECT_EQ(Read("a.npy"), converted_npy_);
  EXPECT_EQ(get("a.npy"), acl);

  // A file that had none does not gain its folder's.
  ASSERT_TRUE(set("orig", "system.posix_acl_default"));
  Output("numcast convert orig orig --to bf16");
  EXPECT_EQ(get("orig/model.safetensors"), "");
}
#endif

}  // namespace
}  // namespace numcast::test
