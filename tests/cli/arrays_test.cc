// The program on .npy and raw files.
#include <gmock/gmock.h>

#include <csignal>
#include <string>
#include <tuple>

#include "program.h"

namespace numcast::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using Text = const std::string&;

class Arrays : public Program {
 protected:
  Arrays() { Write("in.npy", Npy("<f4", "(2, 2)", LittleEndian({1, -2, 0.1f, 3}))); }

  // The bytes of OUT.
  std::string Converted(Text in, Text out, Text options) const {
    Output("numcast convert " + in + " " + out + " " + options);
    return Read(out);
  }

  const std::string fp8_ = Bytes("38 c0 1d 44");
  const std::string fp8_npy_ = Npy("float8_e4m3fn", "(2, 2)", fp8_);
};

TEST_F(Arrays, KeepsShapeAndOrder) {
  EXPECT_EQ(Converted("in.npy", "out.npy", "--to f8e4m3fn"), fp8_npy_);
  EXPECT_EQ(Converted("out.npy", "big.npy", "--to bf16 --byte-order big"),
            Npy(">V2", "(2, 2)", Bytes("3f 80 c0 00 3d d0 40 40")));
  EXPECT_EQ(Converted("big.npy", "UPPER.NPY", "--to s4"),
            Npy("int4", "(2, 2)", Bytes("01 0e 00 03")));
  Write("scalar", Npy(">f8", "()", Bytes("3f f0 10 00 00 00 00 01")));
  EXPECT_EQ(Converted("scalar", "out", "--to bf16 --byte-order little --format npy"),
            Npy("bfloat16", "()", Bytes("81 3f")));
  Write("empty.npy", Npy("<f4", "(0, 3)", ""));
  EXPECT_EQ(Converted("empty.npy", "out.npy", "--to u8"), Npy("|u1", "(0, 3)", ""));

  Write("fortran.npy", Npy("|u1", "(2, 3)", "abcdef", "True"));
  EXPECT_EQ(Converted("fortran.npy", "out.npy", "--to s8"), Npy("|i1", "(2, 3)", "abcdef", "True"));
  EXPECT_THAT(Shell("numcast convert fortran.npy out.bin --to s8").err, HasSubstr("Fortran order"));
}

TEST_F(Arrays, ReadsAndWritesRawLayouts) {
  Write("u8", Bytes("01 02 0f"));
  EXPECT_EQ(Converted("u8", "u4", "--from u8 --to u4"), Bytes("21 0f"));
  EXPECT_EQ(Converted("u8", "high", "--from u8 --to u4 --packing high-first"), Bytes("12 f0"));
  EXPECT_EQ(Converted("u4", "out", "--from u4 --to u8"), Bytes("01 02 0f 00"));
  EXPECT_EQ(Converted("high", "out.npy", "--from u4 --from-packing high-first --count 3 --to u8"),
            Npy("|u1", "(3,)", Bytes("01 02 0f")));
  EXPECT_EQ(Converted("u4", "out", "--from u16 --from-byte-order big --to u32 --byte-order little"),
            Bytes("0f 21 00 00"));
  Write("void.npy", Npy("<V1", "(4,)", fp8_));
  EXPECT_EQ(Converted("void.npy", "out", "--from f8e4m3fn --to s8"), Bytes("01 fe 00 03"));
}

TEST_F(Arrays, AppliesModesAndCountsOverflow) {
  Write("in.npy", Npy("<f4", "(5,)", LittleEndian({0.1f, 464, 465, -1e9f, -0.6f})));
  for (const auto& [options, bytes, warning] : {
           std::tuple("f8e4m3fn", "1d 7e 7f ff b2", "2 values overflowed"),
           {"f8e4m3fn --overflow saturate", "1d 7e 7e fe b2", "2 values overflowed"},
           {"f8e4m3fn --rounding Toward_Zero", "1c 7e 7e fe b1", "1 value overflowed"},
           {"f8e4m3fn --rounding up", "1d 7f 7f fe b1", "3 values overflowed"},
           {"u8", "00 ff ff 00 00", "3 values overflowed"},
           {"u8 --rounding nearest-even --overflow wrap", "00 d0 d1 00 ff", "4 values overflowed"},
       }) {
    const Result result =
        Shell(std::string("numcast convert in.npy out --allow-loss --report --to ") + options);
    EXPECT_EQ(Read("out"), Bytes(bytes)) << options;
    EXPECT_THAT(result.err, HasSubstr(warning)) << options;
  }
  const Result quiet = Shell("NUMCAST_ISA=scalar numcast convert in.npy out.npy --to bf16");
  EXPECT_EQ(quiet.err, "");
  EXPECT_THAT(quiet.out,
              MatchesRegex("5 values, f32.* to bf16, 20 B to 10 B, scalar, [0-9.]+ .?B/s\n"));
}

TEST_F(Arrays, GivesTheSameBytesHoweverTheWorkIsCut) {
  const std::vector<float> values = Noise((2 << 20) + 70001);
  Write("in", LittleEndian(values));
  const std::string from = " --from f32 --from-byte-order little";
  EXPECT_TRUE(Converted("in", "out", "--to bf16 --byte-order little --threads 3" + from) ==
              ReferenceBf16(values));

  const std::string options =
      from + " --to f6e2m3fn --overflow saturate --rounding stochastic --seed ";
  const std::string expected = Converted("in", "out", options + "7 --threads 1");
  EXPECT_EQ(expected.size(), (values.size() * 6 + 7) / 8);
  EXPECT_TRUE(Converted("in", "out", options + "7 --threads 3") == expected);
  EXPECT_TRUE(Shell("cat in | numcast convert - -" + options + "7").out == expected);
  EXPECT_FALSE(Converted("in", "out", options + "8") == expected);
}

TEST_F(Arrays, MemoryDoesNotGrowWithTheFile) {
  const auto peak = [&](std::uintmax_t size) {
    Write("in", "");
    std::filesystem::resize_file(Path("in"), size);
    const Result result = Shell("numcast convert in /dev/null --from f64 --to f64");
    EXPECT_EQ(result.status, 0);
    return result.peak_kilobytes;
  };
  EXPECT_LT(peak(256 << 20), peak(8) + 32'000);
}

TEST_F(Arrays, WorksInPlaceAndThroughPipes) {
  Output("chmod 644 in.npy; umask 022; numcast convert in.npy new.npy --to e4m3fn");
  Output("chmod 640 in.npy");
  EXPECT_EQ(Read("new.npy"), fp8_npy_);
  EXPECT_THAT(Output("ls -l new.npy"), HasSubstr("-rw-r--r--"));

  Output(
      "mkfifo fifo; cat fifo >got & numcast convert in.npy fifo --to e4m3fn; wait; test -p fifo");
  EXPECT_EQ(Read("got"), fp8_);
  EXPECT_EQ(Output("printf a; cat in.npy | numcast convert - /dev/stdout --to e4m3fn"), "a" + fp8_);
  Output("cat got | numcast convert - counted.npy --from e4m3fn --to e4m3fn");
  EXPECT_EQ(Read("counted.npy"), Npy("float8_e4m3fn", "(4,)", fp8_));

  Output("numcast convert in.npy in.npy --to e4m3fn");
  EXPECT_EQ(Read("in.npy"), fp8_npy_);
  EXPECT_THAT(Output("ls -l in.npy"), HasSubstr("-rw-r-----"));
}

TEST_F(Arrays, RefusesBadFiles) {
  Write("out.npy", "precious");
  std::string many;
  for (int i = 0; i < 65; ++i) many += "1,";
  for (const auto& [bytes, cause] : {
           std::pair(Read("in.npy").substr(0, 140), "truncated"),
           {Read("in.npy").substr(0, 40), "bad.npy"},
           {"", "bad.npy"},
           {Npy("<f4", "(1000000000000,)", "abcd"), "truncated"},
           {Npy("|O", "(1,)", "abcdefgh"), "object"},
           {NpyWithHeader("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (), }"),
            "structured"},
           {Npy("|u1", "(" + many + ")", "a"), "64"},
           {Bytes("93") + "NUMPY" + Bytes("02 00 01 00 01 00") + std::string(70000, ' '), "65537"},
           {"PK\3\4 arr_0.npy", ".npz"},
       }) {
    Write("bad.npy", bytes);
    ExpectRefusal("numcast convert bad.npy out.npy --to f16", 1, cause);
  }
  Write("odd", "abcde");
  ExpectRefusal("numcast convert odd out.npy --from f32 --to f16", 1, "multiple of 4");
  ExpectRefusal("cat odd | numcast convert - out.npy --from f32 --to f16", 1, "multiple of 4");
  ExpectRefusal("head -c 140 in.npy | numcast convert - out.npy --to f16", 1, "truncated");
  ExpectRefusal("numcast convert odd out.npy --from s4 --count 11 --to s8", 1, "truncated");
  ExpectRefusal("numcast convert odd out --from f64 --count 4611686018427387904 --to s8", 1,
                "many");
  ExpectRefusal("numcast convert missing.npy out.npy --to f16", 1, "missing.npy");
  ExpectRefusal("numcast info 'a\nb\x1b'", 1, "a\\nb\\x1b");
  ExpectRefusal("numcast convert in.npy no/out.npy --to f16", 1, "no/out.npy");
  ExpectRefusal("numcast convert in.npy . --to f16", 1, "directory");
}

TEST_F(Arrays, RefusesBadCommands) {
  Write("raw", "abcd");
  Write("void.npy", Npy("|V2", "(1,)", "ab"));
  for (const auto& [arguments, cause] : {
           std::pair("", "command"),
           {"frobnicate", "frobnicate"},
           {"convert in.npy out", "--to"},
           {"convert in.npy --to f16", "--dry-run"},
           {"convert raw raw --from u8 --count 2 --to s8", "would lose the rest"},
           {"convert raw out --to f16", "--from"},
           {"convert void.npy out --to f16", "--from"},
           {"convert in.npy out --from s32 --to f16", "holds f32"},
           {"convert in.npy out --count 1 --to f16", "raw input"},
           {"convert raw out --from u8 --count -1 --to f16", "'-1'"},
           {"convert in.npy out --to f16 --overflow wrap", "integer"},
           {"convert in.npy out --to f16 --rounding closest", "nearest-even"},
           {"convert in.npy out --to f16 --seed 1", "stochastic"},
           {"convert in.npy out.npy --to s4 --packing low-first", "raw"},
           {"convert in.npy out.npz --to f16", ".npz"},
           {"explain 0,1 --to f16", "'0,1'"},
           {"explain 1e999999999 --to f16", "exponent"},
       }) {
    ExpectRefusal(std::string("numcast ") + arguments, 2, cause);
  }
  ExpectRefusal("NUMCAST_ISA=avx3 numcast info", 2, "avx3");
}

TEST_F(Arrays, AFullDiskOrASignalLeavesTheOldOutput) {
  Write("out", "precious");
  Write("in", std::string(1 << 20, 'a'));
  ExpectRefusal("ulimit -f 100; numcast convert in out --from u8 --to f32", 1, "too large");
  ExpectRefusal("ulimit -f 100; numcast convert /dev/zero out --from u8 --to f32", 1, "too large");
  if (std::filesystem::exists("/dev/full")) {
    ExpectRefusal("numcast convert in.npy - --to f16 >/dev/full", 1, "No space");
    ExpectRefusal("numcast info >/dev/full", 1, "standard output");
  }
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGALRM}) {
    ExpectCleanInterrupt("numcast convert fifo out --from u8 --to f32", number);
  }
}

TEST_F(Arrays, ShowsProgressOnATerminal) {
  EXPECT_THAT(OnTerminal("numcast convert in.npy out --to f16"), HasSubstr("#] 100%"));
}

TEST_F(Arrays, InfoListsTypesAndDescribesFiles) {
  const std::string types = Output("NUMCAST_ISA=scalar numcast info");
  EXPECT_THAT(types, HasSubstr("\nf8e4m3fn 8 -448 448 0.015625 0.00195312 4 3 nan\n"));
  EXPECT_THAT(types, HasSubstr("\ns64 64 -9223372036854775808 9223372036854775807\n"));
  EXPECT_THAT(types, HasSubstr("back end: scalar"));
  EXPECT_THAT(Output("numcast info in.npy"),
              HasSubstr("type f32\nbyte order little\nshape [2, 2]\norder C\nvalues 4\n"));
}

}  // namespace
}  // namespace numcast::test
