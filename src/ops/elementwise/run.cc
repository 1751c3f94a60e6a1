#include <algorithm>
#include <cstring>

#include "engine/element_access.h"
#include "engine/errors.h"
#include "ops/elementwise/call.h"
#include "ops/elementwise/staging.h"

namespace numcast::internal {
namespace {

// From this many bytes on, it pays to spend one padded block on aligning the rest.
constexpr std::size_t kAlignFromBytes = 16384;
// The most that can come before a line: a line of packed truths, each from a 64-bit lane.
static_assert(kLineBytes * 8 * sizeof(std::uint64_t) <= kStagingBytes);
// Short turns of loads and of streaming stores overlap in the processor; long ones do not.
constexpr std::size_t kStreamedBytes = 1024;

class Input {
 public:
  absl::Status Prepare(const ArrayView& view, Encoding lanes, std::size_t out_count) {
    data_ = view.bytes.data();
    broadcast_ = view.count != out_count;
    return recoder_.Prepare(view.encoding, lanes);
  }

  bool direct() const { return recoder_.copies() && !broadcast_; }
  bool broadcast() const { return broadcast_; }
  const std::byte* data() const { return data_; }
  const Recoder& recoder() const { return recoder_; }

  // Fills the buffer with `count` copies of the one element.
  void Repeat(Encoding lanes, std::size_t count) {
    const std::size_t bits = recoder_.to_bits();
    recoder_.Run(data_, buffer_, 1);
    if (bits < 8) {
      const ElementAccess access(lanes);
      const std::uint64_t code = access.Read(buffer_, 0);
      std::memset(buffer_, 0, bits);
      for (std::size_t i = 0; i < 8; ++i) access.Write(buffer_, i, code);
    }
    const std::size_t size = BytesBefore(count, bits);
    for (std::size_t filled = bits < 8 ? bits : bits / 8; filled < size; filled *= 2) {
      std::memcpy(buffer_ + filled, buffer_, std::min(filled, size - filled));
    }
  }

  // The `count` elements from `first` on, followed by zeros up to `padded`.
  const std::byte* Read(std::size_t first, std::size_t count, std::size_t padded) {
    if (broadcast_) return buffer_;
    const std::byte* in = data_ + BytesBefore(first, recoder_.from_bits());
    if (count != padded) {
      std::memset(buffer_, 0, BytesBefore(padded, recoder_.to_bits()));
    } else if (recoder_.copies()) {
      return in;
    }
    recoder_.Run(in, buffer_, count);
    return buffer_;
  }

 private:
  alignas(kLineBytes) std::byte buffer_[kStagingBytes];
  const std::byte* data_ = nullptr;
  Recoder recoder_;
  bool broadcast_ = false;
};

class Runner {
 public:
  Runner(ElementwiseKernel kernel, const void* parameters, const MutableArrayView& out)
      : kernel_(kernel), parameters_(parameters), out_(out) {}

  absl::Status Run(absl::Span<const ArrayView> operands, const Lanes& lanes) {
    input_count_ = operands.size();
    NUMCAST_RETURN_IF_ERROR(writer_.Prepare(lanes.out, out_.encoding));
    bool direct = writer_.copies();
    std::size_t widest = writer_.from_bits();
    for (std::size_t i = 0; i < input_count_; ++i) {
      NUMCAST_RETURN_IF_ERROR(inputs_[i].Prepare(operands[i], lanes.operands[i], out_.count));
      direct = direct && inputs_[i].direct();
      widest = std::max(widest, inputs_[i].recoder().to_bits());
    }
    const std::size_t block = BlockElements(widest);
    const std::size_t chunk = direct ? out_.count : kStagingBytes * 8 / widest;
    const auto whole_blocks = [block](std::size_t count) { return count & ~(block - 1); };
    for (std::size_t i = 0; i < input_count_; ++i) {
      if (!inputs_[i].broadcast()) continue;
      inputs_[i].Repeat(lanes.operands[i], whole_blocks(std::min(chunk, out_.count + block)));
    }

    std::size_t done = 0;
    if (out_.count / 8 * widest >= kAlignFromBytes) {
      const LayoutKernels* streams = StreamingKernels();
      done = ElementsBeforeAlignment(/*of_output=*/streams != nullptr);
      if (done != 0) Step(0, done, whole_blocks(done + block - 1));
      if (streams != nullptr) {
        done = Stream(*streams, done, std::max(block, whole_blocks(kStreamedBytes * 8 / widest)));
      }
    }
    while (const std::size_t count = whole_blocks(std::min(chunk, out_.count - done))) {
      Step(done, count, count);
      done += count;
    }
    if (done != out_.count) Step(done, out_.count - done, block);
    ClearSpareBits(out_.bytes.data(), out_.count, writer_.to_bits(), out_.encoding.packing);
    return absl::OkStatus();
  }

 private:
  // Null unless the results should go past the cache. In place, their lines are there already.
  const LayoutKernels* StreamingKernels() const {
    const auto in_place = [this](const Input& input) { return input.data() == out_.bytes.data(); };
    const bool streams = writer_.copies() &&
                         std::none_of(inputs_, inputs_ + input_count_, in_place) &&
                         IsWorthStreaming(BytesBefore(out_.count, writer_.to_bits()));
    return streams ? VectorKernels<LayoutKernels>(ActiveIsa()) : nullptr;
  }

  // Of the output, or else of the array with the widest elements. 0 unless every array is then at a
  // byte boundary.
  std::size_t ElementsBeforeAlignment(bool of_output) const {
    const std::byte* start = out_.bytes.data();
    std::size_t widest = writer_.to_bits();
    std::size_t narrowest = widest;
    for (std::size_t i = 0; i < input_count_; ++i) {
      if (inputs_[i].broadcast()) continue;
      const std::size_t bits = inputs_[i].recoder().from_bits();
      narrowest = std::min(narrowest, bits);
      if (of_output || bits <= widest) continue;
      start = inputs_[i].data();
      widest = bits;
    }
    return ElementsBeforeLine(start, widest, narrowest < 8 ? 8 : 1);
  }

  std::byte* OutputAt(std::size_t index) const {
    return out_.bytes.data() + BytesBefore(index, writer_.to_bits());
  }

  NUMCAST_ALWAYS_INLINE void Compute(std::size_t first, std::size_t count, std::size_t padded,
                                     std::byte* results) {
    const auto read = [&](std::size_t i) {
      return i < input_count_ ? inputs_[i].Read(first, count, padded) : nullptr;
    };
    kernel_(read(0), read(1), read(2), results, padded, parameters_);
  }

  NUMCAST_ALWAYS_INLINE void Step(std::size_t first, std::size_t count, std::size_t padded) {
    const bool direct = writer_.copies() && count == padded;
    Compute(first, count, padded, direct ? OutputAt(first) : results_);
    if (!direct) writer_.Run(results_, OutputAt(first), count);
  }

  // Writes whole chunks from element `done` on, if that starts a cache line. Returns their end.
  std::size_t Stream(const LayoutKernels& kernels, std::size_t done, std::size_t chunk) {
    if (reinterpret_cast<std::uintptr_t>(OutputAt(done)) % kLineBytes != 0) return done;
    for (; out_.count - done >= chunk; done += chunk) {
      Compute(done, chunk, chunk, results_);
      kernels.stream(results_, OutputAt(done), BytesBefore(chunk, writer_.to_bits()));
    }
    kernels.stream_fence();
    return done;
  }

  Input inputs_[kMaxOperands];
  alignas(kLineBytes) std::byte results_[kStagingBytes];
  ElementwiseKernel kernel_;
  const void* parameters_;
  const MutableArrayView& out_;
  Recoder writer_;
  std::size_t input_count_ = 0;
};

}  // namespace

absl::Status ElementwiseCall::Run(ElementwiseKernel kernel, const void* parameters,
                                  const Lanes& lanes) const {
  if (out_.count == 0) return absl::OkStatus();
  return Runner(kernel, parameters, out_).Run({operands_.data(), operand_count_}, lanes);
}

}  // namespace numcast::internal
