// Times the codecs of ggml's types beside a native build of ggml: ggml_codecs [TYPE].
// Each of our calls includes the change of floating-point environment that it needs.
#include <ggml-cpu.h>
#include <immintrin.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "arrays.h"
#include "contest.h"
#include "ggml_peer.h"
#include "kernels/quantize/ggml/codecs.h"
#include "platform/float_environment.h"

namespace numcast::timing {
namespace {

using internal::FloatUse;
using internal::GgmlCodec;
using internal::GgmlFormat;
using internal::GgmlKernel;

constexpr int kTurns = 1000;

Contender Running(GgmlKernel kernel, FloatUse use, const Array& in, const Array& out,
                  std::size_t blocks) {
  return Calling([=, from = in.data(), to = out.data()] {
    if (use != FloatUse::kMode) return kernel(from, to, blocks);
    const internal::FloatEnvironment environment;
    kernel(from, to, blocks);
  });
}

// One block at a time. It sends ties to even, and ignores NaN and overflow.
__attribute__((noinline)) void Q8ByHand(const std::byte* in, std::byte* out, std::size_t count) {
  for (; count > 0; count -= 32, in += 128, out += 34) {
    __m256 x[4], largest = _mm256_setzero_ps();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) {
      std::memcpy(&x[i], in + 32 * i, 32);
      largest = _mm256_max_ps(largest, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), x[i]));
    }
    largest = _mm256_max_ps(largest, _mm256_permute2f128_ps(largest, largest, 1));
    largest = _mm256_max_ps(largest, _mm256_permute_ps(largest, 0x4e));
    largest = _mm256_max_ps(largest, _mm256_permute_ps(largest, 0xb1));
    const float scale = largest[0] / 127, multiplier = scale == 0 ? 0 : 1 / scale;
    const std::uint16_t half = _cvtss_sh(scale, _MM_FROUND_TO_NEAREST_INT);
    const auto q = [&](int i) { return _mm256_cvtps_epi32(x[i] * multiplier); };
    const __m256i bytes = _mm256_permutevar8x32_epi32(
        _mm256_packs_epi16(_mm256_packs_epi32(q(0), q(1)), _mm256_packs_epi32(q(2), q(3))),
        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    std::memcpy(out, &half, 2);
    std::memcpy(out + 2, &bytes, 32);
  }
}

void TimeRows() {
  PrintHeader({"q8_0, ns a row of", "numcast", "By hand", "ggml's x86 code", "ggml's reference"});
  const GgmlCodec& codec = *internal::FindGgmlCodec(GGML_TYPE_Q8_0, internal::ActiveIsa());
  const ggml_from_float_t x86 = ggml_get_type_traits_cpu(GGML_TYPE_Q8_0)->from_float;
  const GgmlPeer peer(GGML_TYPE_Q8_0);
  for (const std::size_t count : {128u, 256u, 576u, 1024u, 4096u}) {
    const Array values(Type::kF32, count), blocks(Type::kU8, count / 32 * 34);
    values.Fill(1);
    std::byte *const in = values.data(), *const out = blocks.data();
    const auto* floats = reinterpret_cast<const float*>(in);
    PrintRow({std::to_string(count)},
             BestTimes({Running(codec.encode, codec.encode_use, values, blocks, count / 32),
                        Calling([=] { Q8ByHand(in, out, count); }),
                        Calling([=] { x86(floats, out, static_cast<std::int64_t>(count)); }),
                        Calling([=] { peer.Encode(in, out, count); })},
                       kTurns));
  }
}

void TimeType(const GgmlFormat& format) {
  constexpr std::size_t kCount = 4096;
  const GgmlCodec& codec = *internal::FindGgmlCodec(format.code, internal::ActiveIsa());
  const GgmlPeer peer(format.code);
  const std::size_t blocks = kCount / format.block_values;
  const Array values(Type::kF32, kCount), decoded(Type::kF32, kCount);
  const Array bytes(Type::kU8, blocks * format.block_bytes);
  values.Fill(1);

  std::vector<Contender> contenders = {
      Running(codec.encode, codec.encode_use, values, bytes, blocks),
      Calling([&] { peer.Encode(values.data(), bytes.data(), kCount); }),
      Running(codec.decode, codec.decode_use, bytes, decoded, blocks)};
  if (peer.decodes()) {
    contenders.push_back(Calling([&] { peer.Decode(bytes.data(), decoded.data(), kCount); }));
  }
  const std::vector<double> times = BestTimes(contenders, kTurns);
  std::vector<double> row;
  for (std::size_t i = 0; i < times.size(); ++i) {
    row.push_back(times[i] / kCount);
    if (i % 2 == 1) row.push_back(times[i] / times[i - 1]);
  }
  PrintRow({format.name}, row);
}

}  // namespace
}  // namespace numcast::timing

int main(int argc, char** argv) {
  using namespace numcast::timing;
  const auto wanted = [&](std::string_view name) { return argc < 2 || name == argv[1]; };
  ggml_cpu_init();
  PrintHeader({"ns a value", "Encode", "ggml", "Ratio", "Decode", "ggml", "Ratio"});
  for (const GgmlFormat& format : numcast::internal::kGgmlFormats) {
    if (wanted(format.name)) TimeType(format);
  }
  if (wanted("q8_0")) TimeRows();
}
