// Injects a failure, and a kill, at each step that changes the file system.
#include <gmock/gmock.h>
#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <csignal>
#include <string>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/files.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using checkpoint::File;
using checkpoint::FileOr;
using checkpoint::Permissions;
using Text = const std::string&;

constexpr int kNever = 1'000'000;

// Counts the steps from 1.
struct Faults {
  int fails_at = kNever;
  int dies_at = kNever;
  bool fails_on = false;  // Every step after the first failure fails too.
};

class FaultySystem : public checkpoint::FileSystem {
 public:
  FaultySystem(Faults faults, bool has_unnamed_files)
      : faults_(faults), has_unnamed_files_(has_unnamed_files) {}

  int steps() const { return steps_; }

  FileOr CreateUnnamed(Text folder, Text model, const Permissions& permissions) override {
    if (!has_unnamed_files_) return nullptr;
    return Fails() ? Injected() : FileSystem::CreateUnnamed(folder, model, permissions);
  }
  FileOr Create(Text path, Text model, const Permissions& permissions) override {
    return Fails() ? Injected() : FileSystem::Create(path, model, permissions);
  }
  absl::Status GiveName(const File& file, Text path) override {
    return Fails() ? Injected() : FileSystem::GiveName(file, path);
  }
  absl::Status Reserve(const File& file, std::uint64_t size) override {
    return Fails() ? Injected() : FileSystem::Reserve(file, size);
  }
  absl::Status Write(const File& file, std::uint64_t offset,
                     absl::Span<const std::byte> bytes) override {
    return Fails() ? Injected() : FileSystem::Write(file, offset, bytes);
  }
  absl::StatusOr<checkpoint::FileStatus> Finish(const File& file, std::uint64_t size,
                                                bool) override {
    if (Fails()) return Injected();
    return FileSystem::Finish(file, size, false);  // Waiting for the disk would only be slow.
  }
  absl::Status Rename(Text from, Text to) override {
    return Fails() ? Injected() : FileSystem::Rename(from, to);
  }
  absl::Status MakeFolder(Text path, const checkpoint::Access& limit) override {
    return Fails() ? Injected() : FileSystem::MakeFolder(path, limit);
  }
  absl::Status Remove(Text path) override {
    return Fails() ? Injected() : FileSystem::Remove(path);
  }
  FileOr Lock(Text folder) override { return Fails() ? Injected() : FileSystem::Lock(folder); }

 private:
  static absl::Status Injected() { return absl::UnavailableError("injected"); }

  bool Fails() {
    ++steps_;
#if defined(_WIN32)
    // Without fork, a death is played by changing nothing more.
    if (steps_ >= faults_.dies_at) return true;
#else
    if (steps_ == faults_.dies_at) std::raise(SIGKILL);
#endif
    return faults_.fails_on ? steps_ >= faults_.fails_at : steps_ == faults_.fails_at;
  }

  const Faults faults_;
  const bool has_unnamed_files_;
  int steps_ = 0;
};

enum class Job {
  kShardsInPlace,
  kShardsToNewFolder,
  kShardsOverSome,
  kModelOverSome,
  kOneFileInPlace
};

class Replacing : public Folder, public testing::WithParamInterface<std::tuple<Job, bool>> {
 protected:
  Replacing() {
    Reset();
    old_ = Snapshot();
    EXPECT_TRUE(IsOk(Convert({}, &steps_)));
    new_ = Snapshot();
    EXPECT_EQ(Read(absl::StrCat(job() == Job::kOneFileInPlace ? "m" : Out(), "/a.safetensors")),
              Safetensors({Halves("a", "1", {1.001f})}));
    for (const auto& file : new_) EXPECT_FALSE(absl::StrContains(file.first, "/."));
    EXPECT_GT(steps_, 4);
  }

  static Job job() { return std::get<0>(GetParam()); }
  static std::string In() { return job() == Job::kOneFileInPlace ? "m/a.safetensors" : "m"; }
  static std::string Out() {
    if (job() == Job::kShardsToNewFolder) return "new/out";
    return job() == Job::kShardsOverSome || job() == Job::kModelOverSome ? "some" : In();
  }

  void Reset() const {
    std::filesystem::remove_all(Path(""));
    Write("m/a.safetensors", Safetensors({Floats("a", "1", {1.001f})}));
    Write("m/b.safetensors", Safetensors({Floats("b", "1", {2.001f})}));
#if defined(_WIN32)
    Write("m/c.safetensors", Safetensors({Floats("c", "1", {3.001f})}));  // Links need a privilege.
#else
    Write("blob", Safetensors({Floats("c", "1", {3.001f})}));
    std::filesystem::create_symlink("../blob", Path("m/c.safetensors"));
#endif
    Write("m/model.safetensors.index.json",
          R"({"weight_map": {"a": "a.safetensors", "b": "b.safetensors", "c": "c.safetensors"}})");
    Write("some/b.safetensors", "older");
    if (job() != Job::kModelOverSome) return;
    Write("m/config.json", "{}");
    Write("some/config.json", "{ }");
    Write("m/1_Pooling/config.json", "newer pooling");
    Write("some/1_Pooling/config.json", "older pooling");
  }

  // With `only_recovers`, it is cancelled before it writes.
  absl::Status Convert(Faults faults, int* steps = nullptr, bool only_recovers = false) const {
    FaultySystem system(faults, std::get<1>(GetParam()));
    checkpoint::Progress progress([&](std::uint64_t, std::uint64_t) { return !only_recovers; });
    checkpoint::ConvertOptions options;
    options.to = PrimitiveType::kBF16;
    options.threads = 1;
    absl::Status status =
        ConvertOn(system, progress, Path(In()).string(), Path(Out()).string(), options).status();
    if (steps != nullptr) *steps = system.steps();
    return status;
  }

  // Whether it got as far as the kill.
  bool Dies(Faults faults, bool only_recovers = false) const {
#if defined(_WIN32)
    int steps = 0;
    Convert(faults, &steps, only_recovers).IgnoreError();
    return steps >= faults.dies_at;
#else
    const pid_t child = fork();
    if (child == 0) {
      Convert(faults, nullptr, only_recovers).IgnoreError();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(status == 0 || WTERMSIG(status) == SIGKILL);
    return WIFSIGNALED(status);
#endif
  }

  // Without hidden files and without folders.
  static Files Visible(Files files) {
    for (auto file = files.begin(); file != files.end();) {
      const bool is_seen = !absl::StrContains(file->first, "/.") && file->second != kFolder;
      file = is_seen ? std::next(file) : files.erase(file);
    }
    return files;
  }

  bool IsOldOrNew() const {
    const Files now = Visible(Snapshot());
    return now == Visible(old_) || now == Visible(new_);
  }

  // What must hold at any moment.
  void ExpectNothingLost() const {
    if (IsOldOrNew()) return;
    // A loader finds no index, and so no mixture.
    EXPECT_FALSE(std::filesystem::exists(Path(Out() + "/model.safetensors.index.json")) &&
                 job() != Job::kOneFileInPlace);
    const Files now = Snapshot();
    for (const auto& old : old_) {
      EXPECT_TRUE(std::any_of(now.begin(), now.end(), [&](const auto& file) {
        return file.second == old.second;
      })) << old.first;
    }
    const absl::Status described = checkpoint::Describe(Path(Out()).string(), [](const auto&) {});
    EXPECT_THAT(std::string(described.message()), testing::HasSubstr("move the files of"));
  }

  void ExpectTheNextRunsToMend() const {
    EXPECT_TRUE(absl::IsCancelled(Convert({}, nullptr, true)));
    EXPECT_TRUE(IsOldOrNew());
    EXPECT_TRUE(IsOk(Convert({})));
    EXPECT_EQ(Snapshot(), new_);
  }

  Files old_, new_;
  int steps_ = 0;
};

TEST_P(Replacing, AFailureLeavesEveryOldFileAndNoOther) {
  for (int step = 1; step <= steps_; ++step) {
    if (ThinnedOut(4)) continue;
    SCOPED_TRACE(step);
    Reset();
    if (const absl::Status status = Convert({step}); status.ok()) {
      EXPECT_EQ(Visible(Snapshot()), Visible(new_));  // Only clearing up has failed.
    } else {
      EXPECT_THAT(std::string(status.message()), testing::HasSubstr("injected"));
      EXPECT_EQ(Snapshot(), old_);
    }
  }
}

TEST_P(Replacing, AFailureOfTheUndoingSaysWhereTheOldFilesAre) {
  for (int step = 1; step <= steps_; ++step) {
    if (ThinnedOut(4)) continue;
    SCOPED_TRACE(step);
    Reset();
    const absl::Status status = Convert({step, kNever, true});
    if (!status.ok() && Visible(Snapshot()) != Visible(old_)) {
      EXPECT_THAT(std::string(status.message()), testing::HasSubstr(".numcast-undo/old"));
    }
    ExpectNothingLost();
    ExpectTheNextRunsToMend();
  }
}

TEST_P(Replacing, AKillLosesNothingAndTheNextRunUndoesIt) {
  for (int step = 1; step <= steps_; ++step) {
    if (ThinnedOut(4)) continue;
    SCOPED_TRACE(step);
    Reset();
    ASSERT_TRUE(Dies({kNever, step}));
    ExpectNothingLost();
    ExpectTheNextRunsToMend();
  }
}

TEST_P(Replacing, TheUndoingCanBeKilledToo) {
  for (int step = 1; step <= steps_; ++step) {
    if (ThinnedOut(16)) continue;
    Reset();
    ASSERT_TRUE(Dies({kNever, step}));
    if (!std::filesystem::exists(Path(Out() + "/.numcast-undo"))) continue;
    // Each attempt gets one step further than the last.
    for (int next = 1; Dies({kNever, next}, true); ++next) {
      SCOPED_TRACE(absl::StrCat(step, " then ", next));
      ExpectNothingLost();
    }
    ExpectTheNextRunsToMend();
  }
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutUnnamedFiles, Replacing,
                         testing::Combine(testing::Values(Job::kShardsInPlace,
                                                          Job::kShardsToNewFolder,
                                                          Job::kShardsOverSome, Job::kModelOverSome,
                                                          Job::kOneFileInPlace),
                                          testing::Bool()));

class Undoing : public Folder {
 protected:
  Undoing() { Write("in", Safetensors({Floats("w", "1", {1})})); }

  std::string ErrorOfConverting() const {
    checkpoint::ConvertOptions options;
    options.to = PrimitiveType::kBF16;
    return std::string(checkpoint::Convert(Path("in").string(), Path("m/out").string(), options)
                           .status()
                           .message());
  }
};

TEST_F(Undoing, SparesAFileThatSomeoneHasPutThereSince) {
  Write("m/.numcast-undo/journal", std::string("a/1/3/0\0", 8));
  Write("m/.numcast-undo/old/a", "old");
  Write("m/a", "downloaded again");
  const Files before = Snapshot();
  EXPECT_THAT(ErrorOfConverting(), testing::HasSubstr("m/a has changed since"));
  EXPECT_EQ(Snapshot(), before);
}

#if !defined(_WIN32)
TEST_F(Undoing, LeavesAnotherUsersToThem) {
  Write("m/.numcast-undo/journal", std::string("a/1/3/0\0", 8));
  Write("m/.numcast-undo/old/a", "old");
  if (chown(Path("m/.numcast-undo").c_str(), 4242, 4242) != 0) GTEST_SKIP() << "this needs root";
  const Files before = Snapshot();
  EXPECT_THAT(ErrorOfConverting(), testing::HasSubstr("another user's"));
  EXPECT_EQ(Snapshot(), before);
}
#endif

TEST_F(Undoing, RefusesAJournalThatLeadsOutOfTheFolder) {
  Write("m/.numcast-undo/journal", std::string("../in/1/3/0\0", 12));
  Write("m/.numcast-undo/old/a", "old");
  const Files before = Snapshot();
  EXPECT_THAT(ErrorOfConverting(), testing::HasSubstr("journal is damaged"));
  EXPECT_EQ(Snapshot(), before);
}

}  // namespace
}  // namespace numcast::test
