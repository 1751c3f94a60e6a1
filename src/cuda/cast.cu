#include "cuda/cast.h"

#include "numcast/internal/cast_rules.h"

namespace numcast::cuda {
namespace {

struct CastJob {
  internal::CastRules rules;
  const std::uint64_t* device_seed;
  const std::byte* in;
  std::byte* out;
  std::size_t first, end;
  std::size_t group;  // The elements of a thread, which shares no byte with another.
  std::size_t to_bits;
  Packing to_packing;
};

__global__ void __launch_bounds__(kThreads) GeneralCast(const CastJob job) {
  const std::size_t first = job.first + ThreadInGrid() * job.group;
  if (first >= job.end) return;
  const std::size_t count = Min(job.group, job.end - first);
  job.rules.CastGroup(job.in, job.out, first, count, job.device_seed);
  internal::ClearSpareBits(job.out, first + count, job.to_bits, job.to_packing);
}

}  // namespace

Status CastGenerally(const CastCall& call, std::size_t first, std::size_t count) {
  const Encoding from = call.from.encoding, to = call.to.encoding;
  const CastJob job = {{from, to, call.options},
                       call.seed.on_device,
                       static_cast<const std::byte*>(call.from.data),
                       static_cast<std::byte*>(call.to.data),
                       first,
                       first + count,
                       IsPacked(from) || IsPacked(to) ? internal::kGroupElements : 1,
                       static_cast<std::size_t>(StorageBits(to)),
                       to.packing};
  return Launch(GeneralCast, PartsOf(count, job.group * kThreads), kThreads, job, call.stream);
}

Status Cast(const ArrayView& from, const MutableArrayView& to, cudaStream_t stream,
            const CastOptions& options, const std::uint64_t* device_seed) {
  NUMCAST_CUDA_TRY(CheckView("the source", from));
  NUMCAST_CUDA_TRY(CheckView("the target", to));
  NUMCAST_CUDA_TRY(CheckOptions(to.encoding.type, options));
  if (from.count != to.count) {
    return Refuse("the source has ", from.count, " elements, and the target ", to.count);
  }
  NUMCAST_CUDA_TRY(CheckInPlaceOrApart("the source", from, to));
  NUMCAST_CUDA_TRY(CheckNumber(BytesOf("the seed", device_seed)));
  NUMCAST_CUDA_TRY(CheckApart(BytesOf("the seed", device_seed), BytesOf("the target", to)));

  const CastCall call = {from, to, stream, options, {options.seed, device_seed}};
  const std::optional<Status> status = CastQuickly(call);
  return status ? *status : CastGenerally(call, 0, to.count);
}

}  // namespace numcast::cuda
