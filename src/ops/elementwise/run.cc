#include <algorithm>
#include <cstring>

#include "engine/chunks.h"
#include "engine/errors.h"
#include "numcast/internal/element_access.h"
#include "ops/elementwise/call.h"
#include "platform/tuning.h"

namespace numcast::internal {
namespace {

// From this many bytes on, it pays to spend one padded batch on aligning the rest.
constexpr std::size_t kAlignFromBytes = 16384;
// The elements before the first cache line of packed truths must fit a chunk, even at 64 bits.
static_assert(kLineBytes * 8 * sizeof(std::uint64_t) <= kChunkBytes);
// Short turns of loads and of streaming stores overlap in the processor; long ones do not.
constexpr std::size_t kStreamedBytes = 1024;

class Operand {
 public:
  absl::Status Open(const ArrayView& view, Encoding lanes, std::size_t out_count) {
    data_ = view.bytes.data();
    broadcast_ = view.count != out_count;
    return reader_.Open(view, lanes);
  }

  bool direct() const { return reader_.copies() && !broadcast_; }
  bool broadcast() const { return broadcast_; }
  const std::byte* data() const { return data_; }
  const ChunkCast& cast() const { return reader_; }

  // Makes `count` copies of the one element, which then stand for every chunk.
  void Repeat(Encoding lanes, std::size_t count) {
    const std::size_t bits = reader_.to_bits();
    copies_ = reader_.ReadIntoBuffer(0, 1, 8);
    if (bits < 8) {
      const ElementAccess access(lanes);
      const std::uint64_t code = access.Read(copies_, 0);
      for (std::size_t i = 1; i < 8; ++i) access.Write(copies_, i, code);
    }
    const std::size_t size = BytesBefore(count, bits);
    for (std::size_t filled = bits < 8 ? bits : bits / 8; filled < size; filled *= 2) {
      std::memcpy(copies_ + filled, copies_, std::min(filled, size - filled));
    }
  }

  const std::byte* Read(std::size_t first, std::size_t count, std::size_t padded) {
    return broadcast_ ? copies_ : reader_.Read(first, count, padded);
  }

 private:
  ChunkReader reader_;
  const std::byte* data_ = nullptr;
  std::byte* copies_ = nullptr;
  bool broadcast_ = false;
};

class Runner {
 public:
  Runner(ElementwiseKernel kernel, const void* parameters, const MutableArrayView& out)
      : kernel_(kernel), parameters_(parameters), out_(out) {}

  absl::Status Run(absl::Span<const ArrayView> operands, const Lanes& lanes, Reach reach) {
    input_count_ = operands.size();
    NUMCAST_RETURN_IF_ERROR(writer_.Open(lanes.out, out_));
    bool direct = writer_.copies() && reach == Reach::kWholeArray;
    std::size_t widest = writer_.from_bits();
    for (std::size_t i = 0; i < input_count_; ++i) {
      NUMCAST_RETURN_IF_ERROR(inputs_[i].Open(operands[i], lanes.operands[i], out_.count));
      direct = direct && inputs_[i].direct();
      widest = std::max(widest, inputs_[i].cast().to_bits());
    }
    const std::size_t batch = BatchElements(widest);
    const std::size_t chunk = direct ? out_.count : kChunkBytes * 8 / widest;
    const auto whole_batches = [batch](std::size_t count) { return count & ~(batch - 1); };
    for (std::size_t i = 0; i < input_count_; ++i) {
      if (!inputs_[i].broadcast()) continue;
      inputs_[i].Repeat(lanes.operands[i], whole_batches(std::min(chunk, out_.count + batch)));
    }

    std::size_t done = 0;
    if (out_.count / 8 * widest >= kAlignFromBytes) {
      const LayoutKernels* streams = StreamingKernels();
      done = ElementsBeforeAlignment(/*of_output=*/streams != nullptr);
      if (done != 0) Step(0, done, whole_batches(done + batch - 1));
      if (streams != nullptr) {
        done = Stream(*streams, done, std::max(batch, whole_batches(kStreamedBytes * 8 / widest)));
      }
    }
    while (const std::size_t count = whole_batches(std::min(chunk, out_.count - done))) {
      Step(done, count, count);
      done += count;
    }
    if (done != out_.count) Step(done, out_.count - done, batch);
    ClearSpareBits(out_.bytes.data(), out_.count, writer_.to_bits(), out_.encoding.packing);
    return absl::OkStatus();
  }

 private:
  // Null unless the results should go past the cache. In place, their lines are there already.
  const LayoutKernels* StreamingKernels() const {
    const auto in_place = [this](const Operand& in) { return in.data() == out_.bytes.data(); };
    const bool streams = writer_.copies() &&
                         std::none_of(inputs_, inputs_ + input_count_, in_place) &&
                         BytesBefore(out_.count, writer_.to_bits()) >= tuning.streaming_threshold;
    return streams ? VectorKernels<LayoutKernels>(ActiveIsa()) : nullptr;
  }

  // The number of elements before the first cache line of the output, or else of the array with the
  // widest elements. It is 0 unless every array is then at a byte boundary.
  std::size_t ElementsBeforeAlignment(bool of_output) const {
    const std::byte* start = out_.bytes.data();
    std::size_t widest = writer_.to_bits();
    std::size_t narrowest = widest;
    for (std::size_t i = 0; i < input_count_; ++i) {
      if (inputs_[i].broadcast()) continue;
      const std::size_t bits = inputs_[i].cast().from_bits();
      narrowest = std::min(narrowest, bits);
      if (of_output || bits <= widest) continue;
      start = inputs_[i].data();
      widest = bits;
    }
    return ElementsBeforeLine(start, widest, narrowest < 8 ? 8 : 1);
  }

  NUMCAST_ALWAYS_INLINE void Compute(std::size_t first, std::size_t count, std::size_t padded,
                                     std::byte* results) {
    const auto read = [&](std::size_t i) {
      return i < input_count_ ? inputs_[i].Read(first, count, padded) : nullptr;
    };
    kernel_(read(0), read(1), read(2), results, padded, parameters_);
  }

  // The results of the padding stay out of the array, which may also be an operand.
  NUMCAST_ALWAYS_INLINE void Step(std::size_t first, std::size_t count, std::size_t padded) {
    Compute(first, count, padded,
            count == padded ? writer_.Reserve(count) : writer_.ReserveBuffer());
    writer_.Commit(count);
  }

  // Writes whole chunks from element `done` on, if that starts a cache line. Returns their end.
  std::size_t Stream(const LayoutKernels& kernels, std::size_t done, std::size_t chunk) {
    if (reinterpret_cast<std::uintptr_t>(writer_.Destination()) % kLineBytes != 0) return done;
    std::byte* const results = writer_.ReserveBuffer();
    for (; out_.count - done >= chunk; done += chunk) {
      Compute(done, chunk, chunk, results);
      kernels.stream(results, writer_.Destination(), BytesBefore(chunk, writer_.to_bits()));
      writer_.Skip(chunk);
    }
    kernels.stream_fence();
    return done;
  }

  Operand inputs_[kMaxOperands];
  ChunkWriter writer_;
  ElementwiseKernel kernel_;
  const void* parameters_;
  const MutableArrayView& out_;
  std::size_t input_count_ = 0;
};

}  // namespace

absl::Status ElementwiseCall::Run(ElementwiseKernel kernel, const void* parameters,
                                  const Lanes& lanes, Reach reach) const {
  if (out_.count == 0) return absl::OkStatus();
  return Runner(kernel, parameters, out_).Run({operands_.data(), operand_count_}, lanes, reach);
}

}  // namespace numcast::internal
