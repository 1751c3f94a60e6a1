// Chooses and runs the kernels that convert between lanes of floats and the codes of a FloatFormat.
#ifndef NUMCAST_ENGINE_FORMAT_CODEC_H_
#define NUMCAST_ENGINE_FORMAT_CODEC_H_

#include <cstddef>

#include "engine/route.h"
#include "kernels/cast/format_kernels.h"
#include "numcast/float_format.h"

namespace numcast::internal {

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
  void Decode(const std::byte* codes, std::byte* values, std::size_t count) const;

 private:
  void FindSmallFloatKernel();
  void EncodeAtRandom(const std::byte* values, std::byte* codes, std::size_t count,
                      RandomStream random) const;

  Isa isa_;
  FloatFormat format_;
  Rounding rounding_;
  FormatParameters parameters_;
  PrimitiveType lanes_, codes_;
  CastParameters cast_ = {};
  KernelPair small_;
  FormatKernels::EncodeNearest nearest_ = nullptr;
  FormatKernels::Encode encode_ =
      nullptr;  // Null, as decode_ is, where only the definition applies.
  FormatKernels::Decode decode_ = nullptr;
};

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_FORMAT_CODEC_H_
