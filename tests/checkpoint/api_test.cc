// The checkpoint library as another program calls it. The rules themselves are tested in tests/cli.
#include <gmock/gmock.h>

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "checkpoint/files.h"
#include "checkpoint/io/file_system.h"
#include "checkpoint/io/paths.h"
#include "numcast/checkpoint.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using checkpoint::ConvertOptions;
using checkpoint::Report;

class Library : public Folder {
 protected:
  Library() {
    Write("in", Safetensors({Floats("w", "1,2", {17, 144}), Floats("bias", "1", {1})}));
    options_.to = PrimitiveType::kF8E4M3FN;
  }

  absl::StatusOr<Report> Convert(const std::string& in = "in") const {
    return checkpoint::Convert(Path(in).string(), Path("out").string(), options_);
  }

  ConvertOptions options_;
};

TEST_F(Library, OpensTheFilesOfVersion1) {
  options_.to = PrimitiveType::kF32;
  for (const Scheme& format : kMxAndNvSchemes) {
    const std::string stem = NUMCAST_DATA_FOLDER "/version1/" + ToString(format);
    ASSERT_TRUE(IsOk(Convert(stem + ".safetensors")));
    EXPECT_TRUE(Read("out") == Read(stem + ".f32.safetensors")) << ToString(format);
  }
}

TEST_F(Library, OpensTheFilesOfVersion2) {
  options_.to = PrimitiveType::kF32;
  for (const char* scheme : {"fp8-2x16", "int8-row", "nf4", "q4_k", "uint4-g32"}) {
    const std::string stem = NUMCAST_DATA_FOLDER "/version2/" + std::string(scheme);
    ASSERT_TRUE(IsOk(Convert(stem + ".safetensors")));
    EXPECT_TRUE(Read("out") == Read(stem + ".f32.safetensors")) << scheme;
  }
}

TEST_F(Library, ReportsAndPrintsNothing) {
  options_.measure = true;
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const absl::StatusOr<Report> report = Convert();
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  for (const int number : {SIGTERM, SIGINT}) EXPECT_EQ(std::signal(number, SIG_DFL), SIG_DFL);

  ASSERT_TRUE(IsOk(report));
  EXPECT_THAT(report->files, testing::ElementsAre(Path("out").string()));
  EXPECT_EQ(report->bytes_before, 12U);
  EXPECT_EQ(report->bytes_after, 6U);
  ASSERT_EQ(report->tensors.size(), 2U);
  // 17 becomes 16, in a norm of 145.
  EXPECT_NEAR(report->tensors[0].loss.relative_error(), 1.0 / 145, 1e-9);
  EXPECT_EQ(report->tensors[1].left_alone, checkpoint::Reason::kLowRank);
}

TEST_F(Library, TellsProgressOnTheCallersThreadAndCancels) {
  Write("in", Safetensors(std::vector{Floats("a", "1000,1000", Noise(1'000'000)),
                                      Floats("b", "1000,1000", Noise(1'000'000))}));
  const Files before = Snapshot();
  const std::thread::id caller = std::this_thread::get_id();
  std::uint64_t last = 0;
  bool goes_on = false;
  options_.threads = 3;
  options_.progress = [&](std::uint64_t done, std::uint64_t total) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_LE(done, total);
    last = done;
    return goes_on || done == 0;
  };
  EXPECT_TRUE(absl::IsCancelled(Convert().status()));
  EXPECT_TRUE(Snapshot() == before);
  goes_on = true;
  EXPECT_TRUE(IsOk(Convert()));
  EXPECT_EQ(last, 8'000'000U);
}

TEST_F(Library, AReviewComesBeforeAnyChangeAndCanEndIt) {
  const Files before = Snapshot();
  options_.review = [&](const Report& report) {
    EXPECT_EQ(report.values, 2U);
    EXPECT_FALSE(std::filesystem::exists(Path("out")));
    return absl::AbortedError("no");
  };
  EXPECT_TRUE(absl::IsAborted(Convert().status()));
  EXPECT_TRUE(Snapshot() == before);
}

TEST_F(Library, EachKindOfErrorHasItsCode) {
  EXPECT_TRUE(absl::IsNotFound(Convert("missing").status()));
  Write("torn", Read("in").substr(0, 30));
  EXPECT_TRUE(absl::IsDataLoss(Convert("torn").status()));
  Write("large", Safetensors({Floats("w", "1,1", {1000})}));
  EXPECT_TRUE(absl::IsOutOfRange(Convert("large").status()));
  EXPECT_TRUE(IsInvalid(Convert(std::string("in\0x", 4)), "zero byte"));
  options_.exclude = {"w"};
  EXPECT_TRUE(absl::IsFailedPrecondition(Convert().status()));
  options_.to = {};
  EXPECT_TRUE(IsInvalid(Convert(), "target is not set"));
}

// On Windows these lie outside any one code page, and past MAX_PATH.
TEST_F(Library, TakesLongPathsOfAnyUnicode) {
  std::string folder = Path("").string();
  for (int depth = 0; depth < 12; ++depth)
    folder += "\u6a21\u578b \u00e9\u0416\U0001f600-of-some-depth/";
  options_.to = PrimitiveType::kBF16;
  const std::string first = folder + "in";
  ASSERT_TRUE(IsOk(checkpoint::Convert(Path("in").string(), folder, options_)));
  options_.to = PrimitiveType::kF32;
  ASSERT_TRUE(IsOk(checkpoint::Convert(first, first, options_)));
  options_.to = PrimitiveType::kBF16;
  ASSERT_TRUE(IsOk(checkpoint::Convert(first, Path("out").string(), options_)));
  EXPECT_EQ(Find(Read("out"), "w").data, ReferenceBf16({17, 144}));
  checkpoint::FileSystem system;
  EXPECT_TRUE(IsOk(system.Remove(first)));
  for (std::string rest = checkpoint::FolderOf(first); rest.size() > Path("").string().size();
       rest = checkpoint::FolderOf(rest)) {
    EXPECT_TRUE(IsOk(system.Remove(rest)));
  }
}

TEST_F(Library, DescribesAFile) {
  std::vector<checkpoint::TensorInfo> tensors;
  EXPECT_TRUE(IsOk(
      checkpoint::Describe(NUMCAST_DATA_FOLDER "/version1/nvfp4.safetensors",
                           [&](const checkpoint::FileInfo& file) { tensors = file.tensors; })));
  ASSERT_EQ(tensors.size(), 5U);
  EXPECT_EQ(tensors[3].name, "ragged.weight");
  EXPECT_EQ(tensors[3].format.name(), "nvfp4");
  EXPECT_THAT(tensors[3].shape, testing::ElementsAre(3, 37));
  EXPECT_EQ(tensors[3].bytes, 3U * (19 + 3) + 4);
}

}  // namespace
}  // namespace numcast::test
