#include "cuda/map.h"
#include "numcast/internal/cast_rules.h"
#include "numcast/scalar/bitwise.h"

namespace numcast::cuda {
namespace {

struct CountJob {
  internal::ElementAccess reader, writer;
  const std::byte* in;
  std::byte* out;
  std::size_t first, end;
  int width;
  std::size_t out_bits;
  Packing out_packing;
};

// A thread reads its whole bytes before it writes any, so that a count in place can change the
// packing.
__global__ void __launch_bounds__(kThreads) GeneralCount(const CountJob job) {
  const std::size_t first = job.first + ThreadInGrid() * internal::kGroupElements;
  if (first >= job.end) return;
  const std::size_t count = Min(+internal::kGroupElements, job.end - first);
  std::uint64_t counts = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t code = job.reader.Read(job.in, first + i) & internal::LowBits(job.width);
    counts |= static_cast<std::uint64_t>(internal::PopulationCount64(code)) << 8 * i;
  }
  for (std::size_t i = 0; i < count; ++i)
    job.writer.Write(job.out, first + i, counts >> 8 * i & 0xff);
  internal::ClearSpareBits(job.out, first + count, job.out_bits, job.out_packing);
}

template <int kFrom, int kTo>
struct HotCount : Widths<kFrom, kTo> {
  using Base = Widths<kFrom, kTo>;

  __device__ typename Base::Out operator()(const typename Base::In& in) const {
    typename Base::Out out = {};
    NUMCAST_UNROLL
    for (int i = 0; i < Base::kValues; ++i) {
      const int count = internal::PopulationCount64(in.template Get<kFrom>(i));
      out.template Put<kTo>(i, static_cast<std::uint64_t>(count));
    }
    return out;
  }
};

}  // namespace

Status PopulationCount(const ArrayView& x, const MutableArrayView& out, cudaStream_t stream) {
  NUMCAST_CUDA_TRY(CheckView("x", x));
  NUMCAST_CUDA_TRY(CheckView("out", out));
  const Type type = x.encoding.type;
  if (!IsInteger(type)) return Refuse("x: ", type, " is not an integer type");
  if (out.encoding.type != type && out.encoding.type != Type::kU8) {
    return Refuse("out: the counts of ", type, " are ", type, " or u8, not ", out.encoding.type);
  }
  if (x.count != out.count) return Refuse("x has ", x.count, " elements, and out ", out.count);
  NUMCAST_CUDA_TRY(CheckInPlaceOrApart("x", x, out));

  const auto general = [&](std::size_t first, std::size_t count) {
    const CountJob job = {internal::ElementAccess(x.encoding),
                          internal::ElementAccess(out.encoding),
                          static_cast<const std::byte*>(x.data),
                          static_cast<std::byte*>(out.data),
                          first,
                          first + count,
                          BitWidth(type),
                          static_cast<std::size_t>(StorageBits(out.encoding)),
                          out.encoding.packing};
    return Launch(GeneralCount, PartsOf(count, internal::kGroupElements * kThreads), kThreads, job,
                  stream);
  };
  const auto hot = [&](auto operation) {
    return Map(x.data, out.data, out.count, operation, stream, general);
  };
  const bool to_bytes = out.encoding.type == Type::kU8;
  switch (out.encoding == out.encoding.type ? BitWidth(type) : 0) {
    case 8:
      return hot(HotCount<8, 8>());
    case 16:
      return to_bytes ? hot(HotCount<16, 8>()) : hot(HotCount<16, 16>());
    case 32:
      return to_bytes ? hot(HotCount<32, 8>()) : hot(HotCount<32, 32>());
    case 64:
      return to_bytes ? hot(HotCount<64, 8>()) : hot(HotCount<64, 64>());
    default:
      return general(0, out.count);
  }
}

}  // namespace numcast::cuda
