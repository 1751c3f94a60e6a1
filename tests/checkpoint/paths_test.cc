#include "checkpoint/io/paths.h"

#include <gtest/gtest.h>

#include "checkpoint/files.h"
#include "checkpoint/io/file_system.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using checkpoint::FolderOf;
using checkpoint::IsPlainStep;
using checkpoint::Join;
using checkpoint::NameOf;

TEST(Paths, SplitAsStdFilesystemDoes) {
  for (const char* text : {"a", "a/b", "a/b/", "a//b", "/a", "/", "./a", "../a", "a/.", "/a/b.c"}) {
    const std::filesystem::path path(text);
    EXPECT_EQ(FolderOf(text), path.has_parent_path() ? path.parent_path().string() : ".") << text;
    EXPECT_EQ(NameOf(text), path.filename().string()) << text;
    EXPECT_EQ(Join(text, "x"),
              (path / "x").generic_string().replace(0, path.generic_string().size(), text));
  }
}

#if defined(_WIN32)
TEST(Paths, KnowDrivesAndShares) {
  EXPECT_EQ(FolderOf(R"(C:\a\b)"), R"(C:\a)");
  EXPECT_EQ(FolderOf(R"(C:\a)"), R"(C:\)");
  EXPECT_EQ(FolderOf(R"(C:\)"), R"(C:\)");
  EXPECT_EQ(Join(FolderOf("C:a"), NameOf("C:a")), "C:a");
  EXPECT_EQ(FolderOf(R"(\\server\share\a)"), R"(\\server\share\)");
  EXPECT_EQ(FolderOf(R"(\\server\share)"), R"(\\server\share)");
  EXPECT_EQ(FolderOf(R"(\\?\C:\a)"), R"(\\?\C:\)");
}

TEST(Paths, ADriveAStreamOrADeviceIsNoPlainStep) {
  for (const char* step : {"C:a", "a:stream", R"(..\a)", ".. ", "a.", "nul", "Com3.safetensors"}) {
    EXPECT_FALSE(IsPlainStep(step)) << step;
  }
}
#endif

TEST(Paths, OnlyANameIsAPlainStep) {
  for (const char* step : {"", ".", ".."}) EXPECT_FALSE(IsPlainStep(step)) << step;
  for (const char* step : {"a", "..a", "console.bin"}) EXPECT_TRUE(IsPlainStep(step)) << step;
}

#if defined(_WIN32)
// Elsewhere only a signal ends the wait.
TEST_F(Folder, IsLockedByOneAtATime) {
  checkpoint::FileSystem impatient([] { return false; });
  checkpoint::FileOr lock = impatient.Lock(Path("").string());
  ASSERT_TRUE(IsOk(lock));
  EXPECT_TRUE(absl::IsCancelled(impatient.Lock(Path("").string()).status()));
  lock->reset();
  EXPECT_TRUE(IsOk(impatient.Lock(Path("").string())));
}
#endif

}  // namespace
}  // namespace numcast::test
