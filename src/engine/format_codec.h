// Chooses and runs the kernels that convert between lanes of floats and the codes of a FloatFormat.
#ifndef NUMCAST_ENGINE_FORMAT_CODEC_H_
#define NUMCAST_ENGINE_FORMAT_CODEC_H_

#include <cstddef>
#include <optional>

#include "engine/route.h"
#include "kernels/cast/format_kernels.h"
#include "numcast/float_format.h"

namespace numcast::internal {

// Decodes the codes of a byte faster than arithmetic does, once it has been filled.
struct DecodeTable {
  LookupTable entries;
  CastKernel kernel;
};

class FormatCodec {
 public:
  // For a valid format and options. The lanes are f32 if that holds the format's values and
  // `needs_f64` is false.
  FormatCodec(Isa isa, const FloatFormat& format, const FormatOptions& options, bool needs_f64);

  PrimitiveType lanes() const { return lanes_; }
  PrimitiveType codes() const { return codes_; }  // u8, u16 or u32.
  // What the kernels for the built-in floats of a byte need, if they take the format. Else null.
  const CastParameters* small_float() const { return small_.run != nullptr ? &cast_ : nullptr; }

  // These take whole batches in arrays that do not overlap, and need the processor's default mode.
  void Encode(const std::byte* values, std::byte* codes, std::size_t count,
              RandomStream random) const;
  void Decode(const std::byte* codes, std::byte* values, std::size_t count,
              const std::optional<DecodeTable>& table) const;
  // Both in turn, through `room` for the codes. Here `out` may be `values`.
  void RoundTrip(const std::byte* values, std::byte* out, std::size_t count, RandomStream random,
                 const std::optional<DecodeTable>& table, std::byte* room) const;

  // Nothing unless the codes are bytes, bf16 holds their values, and a table is the faster way.
  std::optional<DecodeTable> MakeTable() const;

 private:
  void FindRoundKernel(const FormatKernels& kernels);
  // These two borrow the kernels of the built-in floats, for which the third fills cast_.
  void FindSmallFloatKernel();
  void FindRandomKernel();
  void DescribeAsType();
  void EncodeAtRandom(const std::byte* values, std::byte* codes, std::size_t count,
                      RandomStream random) const;

  Isa isa_;
  FloatFormat format_;
  Rounding rounding_;
  FormatParameters parameters_;
  PrimitiveType lanes_, codes_;
  CastParameters cast_ = {};
  KernelPair small_;
  CastKernel at_random_ = nullptr;
  RoundParameters round_parameters_ = {};
  FormatKernels::Round round_ = nullptr;
  FormatKernels::EncodeBySums by_sums_ = nullptr;
  // Both are null where only the definition applies.
  FormatKernels::Encode encode_ = nullptr;
  FormatKernels::Decode decode_ = nullptr;
};

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_FORMAT_CODEC_H_
