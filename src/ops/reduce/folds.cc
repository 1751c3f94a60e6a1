#include "ops/reduce/folds.h"

#include <algorithm>
#include <cstring>

#include "engine/chunks.h"
#include "engine/errors.h"
#include "kernels/reduce/reduction_kernels.h"
#include "kernels/rows.h"
#include "ops/elementwise/codes.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

// An array that needs no cast is read in pieces of this size, so that a second pass finds them in
// the cache and an early answer ends the reading.
constexpr std::size_t kStretchBytes = 128 << 10;

// Calls visit(values, count) on the elements from `first` to `end`, until it returns false.
template <typename Visit>
void VisitRange(ChunkReader& reader, std::size_t first, std::size_t end, const Visit& visit) {
  const std::size_t most =
      reader.copies() ? kStretchBytes * 8 / reader.to_bits() : reader.capacity();
  for (std::size_t count = 0; first < end; first += count) {
    count = std::min(most, end - first);
    if (!visit(reader.Read(first, count, count), count)) return;
  }
}

// In the order of ReductionKernels::logic.
constexpr Fold kLogicFolds[] = {Fold::kAnd, Fold::kOr, Fold::kXor};
// These follow from a sum, and the others from an extreme.
constexpr Fold kCountingFolds[] = {Fold::kXor, Fold::kSum, Fold::kSetBits};

// One fold in progress. Whole batches go through a kernel, and the rest through the scalar layer.
class Folder {
 public:
  Folder(Fold fold, Encoding encoding)
      : fold_(fold),
        format_(FormatOf(encoding.type)),
        lanes_(LanesFor(encoding)),
        bytes_(ByteRuleOf(lanes_)),
        result_(FoldStart(fold, format_)) {}

  Encoding lanes() const { return lanes_; }
  std::uint64_t result() const { return result_; }

  void TakeEach(Encoding encoding, const std::byte* data, std::size_t first, std::size_t end) {
    const CodeReader read(encoding);
    for (std::size_t i = first; i < end; ++i) Take(read(data, i));
  }

  void TakeBatches(const ReductionKernels& kernels, const std::byte* data, std::size_t count) {
    const std::size_t size = count / 8 * static_cast<std::size_t>(StorageBits(lanes_));
    const bool pred_bytes = bytes_.ceiling == 1;
    if (IsLogic() && !pred_bytes) {
      return TakeWord(kernels.logic[IndexOf(kLogicFolds, fold_)](data, size));
    }
    if (!pred_bytes && (fold_ == Fold::kSetBits || (fold_ == Fold::kSum && format_.bits == 1))) {
      const std::uint64_t ones =
          VectorKernels<CountKernels>(ActiveIsa())->total(data, size, bytes_.mask);
      result_ += fold_ == Fold::kSum && format_.has_sign() ? 0 - ones : ones;
      return;
    }
    // A packed array takes one pass for each place in the byte.
    const Pass pass = {kernels, data, size, WidthIndex(format_.bits)};
    const int places = IsPacked(lanes_) ? 8 / format_.bits : 1;
    for (int place = 0; place < places; ++place) {
      const int shift = place * format_.bits;
      if (Contains(kCountingFolds, fold_)) {
        TakeSum(pass, shift, count / static_cast<std::size_t>(places));
      } else {
        TakeExtreme(pass, shift);
      }
    }
  }

 private:
  struct Pass {
    const ReductionKernels& kernels;
    const std::byte* data;
    std::size_t size;
    int width;
  };

  bool IsLogic() const { return Contains(kLogicFolds, fold_); }

  Encoding LanesFor(Encoding encoding) const {
    if (IsLogic() || fold_ == Fold::kSetBits) return encoding;
    return format_.bits == 6 ? PlainLanes(encoding.type) : NativeOrder(encoding);
  }

  void Take(std::uint64_t code) { result_ = FoldCode(fold_, format_, result_, code); }

  // Folds in the values that are packed in one word.
  void TakeWord(std::uint64_t word) {
    TakeEach(lanes_, reinterpret_cast<const std::byte*>(&word), 0,
             64 / static_cast<std::size_t>(StorageBits(lanes_)));
  }

  // The bits of a lane that a kernel must see. Any bit makes a pred byte true.
  std::uint64_t ValueMask() const { return bytes_.ceiling == 1 ? 0xff : LowBits(format_.bits); }

  // Flipping its sign bit adds the bit's weight to a signed value.
  void TakeSum(const Pass& pass, int shift, std::size_t count) {
    KeyRule rule = {ValueMask() << shift, format_.sign_bit() << shift};
    rule.ceiling = bytes_.ceiling;
    const std::uint64_t keys = pass.kernels.sum_of_keys[pass.width](pass.data, pass.size, rule);
    result_ += (keys >> shift) - count * format_.sign_bit();
    if (fold_ == Fold::kXor) result_ &= 1;
  }

  // The rule is for a value in the lowest place.
  static std::uint64_t MaxKey(const Pass& pass, int shift, KeyRule rule) {
    for (auto* part : {&rule.mask, &rule.flip, &rule.sign_bit, &rule.mirror, &rule.offset}) {
      *part <<= shift;
    }
    return pass.kernels.max_key[pass.width][rule.sign_bit != 0](pass.data, pass.size, rule) >>
           shift;
  }

  void TakeExtreme(const Pass& pass, int shift) {
    const std::uint64_t all = ValueMask();
    const std::uint64_t sign = format_.sign_bit();
    const bool lowest = fold_ == Fold::kMin || fold_ == Fold::kAnd;
    if (fold_ == Fold::kMaxMagnitude && format_.is_float()) {
      Take(MaxKey(pass, shift, {format_.magnitude_mask(), 0}));
    } else if (fold_ == Fold::kMaxMagnitude && sign != 0) {
      result_ = std::max(result_, MaxKey(pass, shift, {all, 0, sign, 2 * sign}));
    } else if (format_.is_float() && format_.bits >= 32) {
      const FloatEnvironment environment;
      Take(pass.kernels.float_extreme[format_.bits == 64][lowest](pass.data, pass.size));
    } else if (format_.is_float() && sign != 0) {
      // The keys run from 0 for the lowest number to 2 * top + 1 for the highest. Above them are
      // the positive NaNs, and the negative ones, whose keys wrap around.
      const std::uint64_t top = FoldStart(Fold::kMin, format_);
      const std::uint64_t flip = lowest ? sign : 0;
      const std::uint64_t key = MaxKey(pass, shift, {all, flip, sign, sign + top, top + 1});
      const std::uint64_t code = (key <= top ? sign + top - key : key - top - 1) ^ flip;
      Take(key > 2 * top + 1 ? format_.nan_code() : code);
    } else {
      const std::uint64_t flip = lowest ? all ^ sign : sign;
      const std::uint64_t code = MaxKey(pass, shift, {all, flip}) ^ flip;
      Take(bytes_.ceiling == 1 ? code != 0 : code);
    }
    // A format's only NaN has no key above the numbers, so a pass of its own looks for it.
    if (format_.has_nan() && !format_.has_negative_zero() &&
        MaxKey(pass, shift, {all, format_.nan_code() ^ all}) == all) {
      Take(format_.nan_code());
    }
  }

  const Fold fold_;
  const Format format_;
  const Encoding lanes_;
  const ByteRule bytes_;
  std::uint64_t result_;
};

// The scalar back end's FloatSumKernel.
void AddEachDouble(const std::byte* in, std::size_t count, double* sums) {
  for (std::size_t i = 0; i < count; ++i) {
    double value = 0;
    std::memcpy(&value, in + i * sizeof(value), sizeof(value));
    sums[i % kPartialSums] = Add(sums[i % kPartialSums], value);
  }
}

}  // namespace

absl::StatusOr<std::uint64_t> FoldArray(Fold fold, const ArrayView& x, std::uint64_t wanted) {
  Folder folder(fold, x.encoding);
  const std::byte* data = x.bytes.data();
  std::size_t done = 0;
  if (const auto* kernels = VectorKernels<ReductionKernels>(ActiveIsa()); kernels != nullptr) {
    const auto bits = static_cast<std::size_t>(StorageBits(x.encoding));
    const std::size_t batch = BatchElements(static_cast<std::size_t>(StorageBits(folder.lanes())));
    const std::size_t head =
        bits >= 8 && x.count >= kChunkBytes ? ElementsBeforeLine(data, bits, 1) : 0;
    folder.TakeEach(x.encoding, data, 0, head);
    done = head + (x.count - head) / batch * batch;
    const std::uint64_t start = FoldStart(fold, FormatOf(x.encoding.type));
    wanted &= LowBits(BitWidth(x.encoding.type));
    ChunkReader reader;
    NUMCAST_RETURN_IF_ERROR(reader.Open(x, folder.lanes()));
    VisitRange(reader, head, done, [&](const std::byte* values, std::size_t count) {
      folder.TakeBatches(*kernels, values, count);
      return (fold != Fold::kAnd && fold != Fold::kOr) ||
             ((folder.result() ^ start) & wanted) != wanted;
    });
  }
  folder.TakeEach(x.encoding, data, done, x.count);
  return folder.result();
}

absl::StatusOr<std::array<std::uint64_t, 2>> SumFloats(const ArrayView& x) {
  const std::size_t parts = IsComplex(x.encoding.type) ? 2 : 1;
  const Encoding encoding(PartType(x.encoding.type), x.encoding.order, x.encoding.packing);
  const auto* kernels = VectorKernels<ReductionKernels>(ActiveIsa());
  const bool as_doubles = kernels == nullptr || encoding.type == PrimitiveType::kF64;
  const FloatSumKernel add_doubles = kernels == nullptr ? AddEachDouble : kernels->add_floats[1];
  const FloatSumKernel add = as_doubles ? add_doubles : kernels->add_floats[0];

  double sums[kPartialSums];
  std::fill_n(sums, kPartialSums, x.count == 0 ? 0.0 : -0.0);
  const FloatEnvironment environment;
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open({encoding, x.bytes, x.count * parts},
                                      as_doubles ? PrimitiveType::kF64 : PrimitiveType::kF32));
  VisitRange(reader, 0, x.count * parts, [&](const std::byte* values, std::size_t count) {
    add(values, count, sums);
    return true;
  });
  for (std::size_t half = kPartialSums / 2; half >= parts; half /= 2) {
    add_doubles(reinterpret_cast<const std::byte*>(sums + half), half, sums);
  }
  const auto code = [](double sum) {
    return IsNaN(sum) ? FormatOf(PrimitiveType::kF64).nan_code() : ToBits(sum);
  };
  return std::array<std::uint64_t, 2>{code(sums[0]), code(sums[1])};
}

}  // namespace numcast::internal
