// The program on .npz archives, which are built here from PKWARE's description of the format.
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::uint32_t Crc32(const std::string& bytes) {
  std::uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum & 1) * 0xedb88320;
  }
  return ~sum;
}

// A deflated member is one block that is stored as it is. `claimed` is added to each size.
std::string Zip(const std::vector<std::pair<std::string, std::string>>& members,
                bool deflates = false, std::uint64_t claimed = 0) {
  std::string data, directory;
  for (const auto& [name, bytes] : members) {
    const std::string stored = deflates ? absl::StrCat("\1", LittleEndian(bytes.size(), 2),
                                                       LittleEndian(~bytes.size(), 2), bytes)
                                        : bytes;
    const std::string fields =
        absl::StrCat(LittleEndian(20, 4), LittleEndian(deflates ? 8 : 0, 2), Bytes("00 00 21 00"),
                     LittleEndian(Crc32(bytes), 4), LittleEndian(stored.size(), 4),
                     LittleEndian(bytes.size() + claimed, 4), LittleEndian(name.size(), 4));
    absl::StrAppend(&directory, "PK\1\2", LittleEndian(20, 2), fields, std::string(10, '\0'),
                    LittleEndian(data.size(), 4), name);
    absl::StrAppend(&data, "PK\3\4", fields, name, stored);
  }
  const std::string count = LittleEndian(members.size(), 2);
  return absl::StrCat(data, directory, "PK\5\6", LittleEndian(0, 4), count, count,
                      LittleEndian(directory.size(), 4), LittleEndian(data.size(), 4),
                      LittleEndian(0, 2));
}

TEST_F(Checkpoints, AnArchiveGivesTheOutputNoWiderMode) {
  Write("in.npz", Zip({{"w.npy", Npy("<f4", "(1,)", LittleEndian({1.0f}))}}));
  Output("chmod 600 in.npz; umask 022; numcast convert in.npz out.npz --to f16");
  EXPECT_THAT(Output("ls -l out.npz"), HasSubstr("-rw-------"));
}

TEST_F(Checkpoints, ConvertsAnArchiveMemberByMember) {
  const std::vector<float> values = Noise(70'000);
  const std::string steps = Npy("<i8", "(1,)", LittleEndian(7, 8)),
                    words = Npy("<U1", "(1,)", Bytes("61 00 00 00"));
  Write("in.npz", Zip({{"w.npy", Npy("<f4", "(70000,)", LittleEndian(values))},
                       {"../steps.npy", steps},
                       {"words.npy", words},
                       {"empty", ""}}));
  Output("numcast convert in.npz out.npz --to bf16 --byte-order little");
  const std::string out = Read("out.npz");
  for (const std::string& part : {ReferenceBf16(values), steps, words})
    EXPECT_NE(out.find(part), std::string::npos);
  EXPECT_THAT(Output("numcast info out.npz"),
              AllOf(HasSubstr(" [70000] 140000\n"), HasSubstr("\n../steps s64 [1] 8\n")));
  ExpectRefusal("numcast convert in.npz out.npz --to mxfp4", 2, "no place for scales");
}

TEST_F(Checkpoints, KeepsAnArchiveCompressedAndJudgesItsLoss) {
  Write("in.npz",
        Zip({{"w.npy", Npy("<f4", "(9000,)", LittleEndian(std::vector<float>(9000, 1e5)))}}, true));
  ExpectRefusal("numcast convert in.npz in.npz --to f16", 1, "9000 values overflowed in 'w'");
  Output("numcast convert in.npz in.npz --to f64");
  EXPECT_LT(Read("in.npz").size(), 1000U);
  EXPECT_THAT(Output("numcast convert in.npz --to f32 --dry-run"),
              HasSubstr("\nw f64 9000 0 0 0 72000 36000\n"));
}

TEST_F(Checkpoints, RefusesADamagedOrOversizedArchive) {
  const std::string array = Npy("<f4", "(2,)", LittleEndian({1, 2})),
                    good = Zip({{"w.npy", array}});
  const std::uint64_t emptying = std::uint64_t{0} - array.size();
  std::string flipped = good;
  flipped[good.find("PK\1\2") - 3] ^= 1;
  const std::pair<std::string, const char*> cases[] = {
      {good.substr(0, good.size() - 30), "damaged or truncated"},
      {flipped, "member 'w.npy' is damaged: CRC"},
      {Zip({{"w.npy", array}, {"w.npy", array}}), "duplicate member"},
      {Zip({{"w.npy", array + "more"}}), "has 12 bytes for 2 values"},
      {Zip({{"v.npy", array}, {"w.npy", array}}, false, emptying), "size that it states"},
      {Zip({{"w.npy", array}}, true, emptying), "size that it states"},
      {Zip({{"w.npy", array}}, true, 1U << 30), "expanding 1100 times"},
  };
  for (const auto& [file, cause] : cases) {
    Write("in.npz", file);
    ExpectRefusal("numcast convert in.npz out.npz --to f16", 1, cause);
  }
}

}  // namespace
}  // namespace numcast::test
