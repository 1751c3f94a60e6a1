// The program on single safetensors files, in plain types.
#include <gmock/gmock.h>

#include <csignal>
#include <string>
#include <utility>

#include "program.h"

namespace numcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Checkpoints, ConvertsEveryFloatAndKeepsTheRest) {
  const std::string metadata = R"({"format":"pt","note":"a \"b\"\n\u0000é"})";
  const std::string steps = LittleEndian(7, 8);
  Write("in.safetensors", Safetensors({{"mask", "BOOL", "3", Bytes("00 02 01")},
                                       Floats("w", "2,2", {1, -2, 0.1f, 3}),
                                       {"half", "F16", "", Bytes("00 3c")},
                                       {"double", "F64", "1", LittleEndian(0x3ff0100000000001, 8)},
                                       {"fp8", "F8_E4M3", "1", Bytes("38")},
                                       {"fp4", "F4", "1,4", Bytes("21 43")},
                                       {"empty", "F32", "0,3", ""},
                                       {"complex", "C64", "1", LittleEndian({0.1f, 1})},
                                       {"steps", "I64", "", steps}},
                                      metadata));
  EXPECT_THAT(Output("numcast convert in.safetensors in.safetensors --to bf16 --include '*'"),
              HasSubstr("11 values in 6 of 9 tensors, f16, f32, "));
  EXPECT_EQ(Read("in.safetensors"), Safetensors({{"mask", "BOOL", "3", Bytes("00 02 01"), 2},
                                                 Halves("w", "2,2", {1, -2, 0.1f, 3}, 1),
                                                 Halves("half", "", {1}, 1),
                                                 {"double", "BF16", "1", Bytes("81 3f"), 1},
                                                 Halves("fp8", "1", {1}, 1),
                                                 Halves("fp4", "1,4", {0.5, 1, 1.5, 2}, 1),
                                                 Halves("empty", "0,3", {}, 1),
                                                 {"complex", "C64", "1", LittleEndian({0.1f, 1})},
                                                 {"steps", "I64", "", steps}},
                                                metadata));
}

TEST_F(Checkpoints, TakesHeadersAndPathsAsTheyCome) {
  const std::string expected = Safetensors({Halves("w", "1", {1})});
  Write("model/m.SAFETENSORS", WithHeader(R"( {"__metadata__": null, "\u0077": {"extra": [{"shape":
      1}], "data_offsets": [0, 4], "shape": [1], "dtype": "F32"}}  )",
                                          LittleEndian({1})));
  EXPECT_EQ(Converted("model", "--to bf16"), expected);
  Write("blob", Safetensors({Floats("w", "1", {1})}));
  Output("numcast convert blob new/folder/ --to bf16");
  EXPECT_EQ(Read("new/folder/blob"), expected);
  Write("blob", Safetensors({Floats("w", "1", {1})}, "{}"));
  EXPECT_EQ(Converted("blob", "--to f32"), Read("blob"));
}

TEST_F(Checkpoints, ChoosesTensorsByPattern) {
  const auto file = [](const std::string& chosen) {
    std::vector<Stored> entries;
    for (const char* name : {"a.weight", "b.weight", "c.bias", "d[0]"}) {
      const bool is_chosen = chosen.find(name[0]) != std::string::npos;
      entries.push_back(is_chosen ? Halves(name, "1", {1}, 1) : Floats(name, "1", {1}));
    }
    return Safetensors(entries);
  };
  Write("in", file(""));
  EXPECT_EQ(Converted("in", "--to bf16 --include '*.weight'"), file("ab"));
  EXPECT_EQ(Converted("in", "--to bf16 --exclude 'a*' --exclude 'd[0]'"), file("bc"));
  EXPECT_EQ(Converted("in", "--to bf16 --include '[ab].*' --include c.bias --exclude 'b*'"),
            file("ac"));
  ExpectRefusal("numcast convert in out --to bf16 --exclude bias", 2, "'bias' matches no tensor");
  ExpectRefusal("numcast convert in out --to bf16 --include weight", 2, "matches no tensor");
  ExpectRefusal("numcast convert in in --to bf16 --exclude bias", 2, "matches no tensor");
}

TEST_F(Checkpoints, DropsHashesOfTheOldData) {
  Write("in", Safetensors({Floats("w", "1", {1})},
                          R"({"modelspec.hash_sha256":"0x12","modelspec.title":"t",)"
                          R"("sshs_model_hash":"34","sshs_legacy_hash":"56"})"));
  EXPECT_EQ(Converted("in", "--to bf16"),
            Safetensors({Halves("w", "1", {1})}, R"({"modelspec.title":"t"})"));
}

TEST_F(Checkpoints, WritesFp4OnlyInPairsAlongTheLastAxis) {
  for (const auto& [shape, count] : {std::pair("2,2,3,3", 36U), {"4,3", 12U}}) {
    Write("in", Safetensors({Floats("w", shape, std::vector<float>(count, 1))}));
    ExpectRefusal("numcast convert in out --to f4e2m1fn", 1, "3] has an odd last dimension");
  }
  Write("in", Safetensors({Floats("w", "3,2", {1, 2, 3, 4, 6, 0})}));
  EXPECT_EQ(Converted("in", "--to fp4"), Safetensors({{"w", "F4", "3,2", Bytes("42 65 07")}}));
}

TEST_F(Checkpoints, ListsWhatItCanOfADamagedFile) {
  const std::string file =
      Safetensors({Floats("a", "1", {1}), {"b", "F31", "1", "abcd"}, Floats("c", "2", {1, 2})});
  Write("in", file.substr(0, file.size() - 1));
  const Result result = Shell("numcast info in");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("\na  "), HasSubstr("\nc  ")));
  EXPECT_THAT(result.err, HasSubstr("'b' has the unknown dtype"));
}

TEST_F(Checkpoints, ListsTensorsAndEscapesNames) {
  const std::string name = R"(a\u001b[2J\n)"
                           "\xc2\x9b";
  const std::string metadata = R"({"k\r":"\u0007"})";
  Write("in", Safetensors({Floats(name, "1,2", {1, 1e4})}, metadata));
  const std::string shown = R"(a\x1b[2J\n\xc2\x9b)";
  EXPECT_EQ(Output("numcast info in"), "in\nmetadata 'k\\r': '\\x07'\ntensor type shape bytes\n" +
                                           shown +
                                           " f32 [1, 2] 8\n\n1 tensor, 2 values, 8 B in 1 file\n");
  EXPECT_THAT(Output("numcast convert in out --to f16 --report 2>&1"),
              AllOf(HasSubstr(shown), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(Output("numcast convert in out --to f16 --json"),
              HasSubstr(R"("a\u001b[2J\n\u009b")"));
  EXPECT_EQ(Converted("in", "--to bf16"), Safetensors({Halves(name, "1,2", {1, 1e4})}, metadata));
}

TEST_F(Checkpoints, RefusesBadFiles) {
  const auto tensor = [](const char* name, const char* shape, const char* offsets) {
    return absl::StrCat("\"", name, R"(":{"dtype":"F32","shape":[)", shape, R"(],"data_offsets":[)",
                        offsets, "]}");
  };
  const auto file = [](const std::string& members, std::size_t size) {
    return WithHeader("{" + members + "}", std::string(size, 'x'));
  };
  const std::string a = tensor("a", "2", "0,8");
  Write("out", "precious");
  for (const auto& [bytes, cause] : {
           std::pair(file(tensor("a", "2,2", "0,4"), 16), "[2, 2] of f32 needs 16"),
           {file(a + "," + tensor("b", "2", "4,12"), 12), "'a' and 'b' overlap"},
           {file(a + "," + tensor("b", "2", "12,20"), 20), "gap of 4 bytes"},
           {file(a + "," + tensor("\\u0061", "2", "8,16"), 16), "duplicate tensor name, 'a'"},
           {file(a, 7), "truncated"},
           {file(a, 9), "1 byte after"},
           {file(a, 8).substr(0, 20), "truncated"},
           {"", "truncated"},
           {file(tensor("a", "2", "8,0"), 8), "[8, 0]"},
           {file(tensor("a", "2", "18446744073709551615,7"), 8), "'18446744073709551615'"},
           {file(tensor("a", "-2", "0,8"), 8), "'-2' in its shape"},
           {file(tensor("a", "2.0", "0,8"), 8), "'2.0' in its shape"},
           {file(tensor("a", "4294967296,4294967296", "0,0"), 0), "overflows"},
           {Safetensors({{"a", "F31", "1", "abcd"}}), "unknown dtype 'F31'"},
           {Safetensors({{"a", "F4", "3", "ab"}}), "whole bytes"},
           {file(R"("a":{"shape":[],"data_offsets":[0,4]})", 4), "no dtype"},
           {file(R"("a":{"dtype":"U8","dtype":"I8"})", 4), "duplicate dtype"},
           {file(R"("a":[])", 0), "not a JSON object"},
           {WithHeader("[]"), "not a JSON object"},
           {Safetensors({}, R"({"k":1})"), "string for 'k'"},
           {Safetensors({}, R"({"k":"a","k":"b"})"), "duplicate metadata key"},
           {file("\"\xff\":{}", 0), "UTF-8"},
           {WithHeader(std::string("{}\0x", 4)), "byte 3 is zero"},
           {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
           {"<!DOCTYPE html>", "not safetensors"},
       }) {
    Write("bad.safetensors", bytes);
    ExpectRefusal("numcast convert bad.safetensors out --to bf16", 1, cause);
  }
}

TEST_F(Checkpoints, RefusesBadCommands) {
  Write("in", Safetensors({Floats("w", "3", {1, 2, 3})}));
  for (const auto& [arguments, cause] : {
           std::pair("out --to s4", "no type for s4"),
           {"out.npy --to f16", ".npy"},
           {"- --to f16", "to a file"},
           {"out --to f16 --byte-order big", "one layout"},
           {"out --to f16 --count 1", "is a checkpoint"},
           {"out --to mxfp6", "mxfp6e2m3 or mxfp6e3m2"},
           {"out --to mxfp5", "unknown type or scheme"},
           {"out --to nvfp4 --scale-rule ceil", "MX formats"},
           {"out --to mxint8 --overflow wrap", "saturate"},
           {"out --from u8 --to mxfp4", "must end in .safetensors"},
       }) {
    ExpectRefusal(std::string("numcast convert in ") + arguments, 2, cause);
  }
  ExpectRefusal("numcast convert in out --to f6e2m3fn --include w", 1, "has 3 values");
  ExpectRefusal("cat in | numcast convert - out --to f16", 1, "pipe");
}

TEST_F(Checkpoints, AFullDiskOrASignalLeavesTheOldOutput) {
  Write("out", "precious");
  WriteSparse("in", "F64", "32768,16384", std::uint64_t{4} << 30);
  ExpectRefusal("ulimit -f 100; numcast convert in out --to bf16", 1, "too large");
  ExpectCleanInterrupt("numcast convert in out --to nvfp4 --threads 2", SIGINT);
#ifdef __linux__
  for (const int number : {SIGKILL, SIGXCPU, SIGALRM}) {
    ExpectCleanInterrupt("numcast convert in new/folder/ --to nvfp4", number);
  }
#endif
}

TEST_F(Checkpoints, ShowsProgressOnATerminal) {
  Write("in", Safetensors({Floats("w", "1", {1})}));
  EXPECT_THAT(OnTerminal("numcast convert in out --to f16"), HasSubstr("#] 100%"));
}

}  // namespace
}  // namespace numcast::test
