// Takes values to scales and elements. paths.h describes the ways in which it does so.
#ifndef NUMCAST_OPS_QUANTIZE_ENCODER_H_
#define NUMCAST_OPS_QUANTIZE_ENCODER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/scale_kernels.h"
#include "ops/quantize/formats.h"
#include "ops/quantize/matrix.h"

namespace numcast::internal {

struct Encoder : Formats {
  // The scale rule, the quotient and the tensor scale are those of `choices`.
  Encoder(const FormatChoices& choices, const QuantizeOptions& options);

  GgmlKernel EncoderOf(std::size_t blocks) const {
    return blocks - 1 < kFewBlocks ? encode_few_blocks : encode_blocks;
  }
  bool searches() const { return rules.scale_rule == ScaleRule::kSearch; }
  bool has_range() const { return has_zero_points() && !rules.is_float; }
  bool reads_in_place() const {
    return value_lanes.type == values.type && values.order == ByteOrder::kNative;
  }
  bool is_wide() const { return lanes >= kNarrowLanes; }
  // Whether there are kernels that take a scale for each tile.
  bool encodes_tiles() const { return encode != nullptr || divide != nullptr; }
  RoundKind round_kind() const {
    if (rounding == Rounding::kStochastic) return kRandom;
    return rounding == Rounding::kNearestEven ? kToNearest : kByRule;
  }
  Search search() const { return {rounds, scale, element}; }
  const SearchKernels& search_kernels() const { return scale_kernels->search[element.kind]; }
  // Whether SearchKernels::short_tiles takes so many values in tiles of this span.
  bool SearchesInLanes(std::size_t span, std::size_t count) const {
    return span <= kShortTileValues && span % kLeastSpan == 0 &&
           (!rules.has_codebook || count % span == 0);
  }

  Rounding rounding;  // To elements. Never kDefault.
  RandomStream random;
  bool weighs;  // Whether the calls bring importance.
  // Whether the codec can take a dense matrix of the values as they are, in one call.
  bool runs_codec_alone;
  GgmlKernel encode_blocks = nullptr, encode_few_blocks = nullptr;  // With a codec.

  // All that follows is null on a back end without kernels, and each kernel where it does not
  // apply.
  const ScaleKernels* scale_kernels = nullptr;
  const EncodeKernels* encode_kernels = nullptr;
  ScaleParameters scale = {};
  SearchRounds rounds = {};

  // What the kernels read: the values' own encoding, or else bf16, f32 or f64.
  Encoding value_lanes = PrimitiveType::kF32;
  ValueLanes lanes = kF32Values;
  ScanKernel scan = nullptr;
  ChooseKernel choose = nullptr;
  EncodeKernel encode = nullptr, encode_short_quotients = nullptr, encode_columns = nullptr;
  // The stepwise kernels, and the route that packs their codes. They are set only without `encode`.
  DivideKernel divide = nullptr;
  RoundKernel round = nullptr;
  const Route* pack = nullptr;
  // Whether those make the scales and the elements in one pass.
  bool has_one_pass = false;
  TileKernel quantize_tile = nullptr;  // All three in one, for a single tile.

  ScanMxChunk scan_mx = nullptr;
  EncodeMxChunk encode_mx = nullptr;
  const Route* repack_mx = nullptr;
};

// These work on the matrix's region, and need the processor's default mode. The first fails only if
// there is no memory for a route.
absl::Status QuantizeMatrix(const Encoder& encoder, const Matrix& matrix);
void ComputeMatrixScales(const Encoder& encoder, const Matrix& matrix);
// With the scales that the matrix has.
void EncodeRegion(const Encoder& encoder, const Matrix& matrix, const Region& region);

// The shortest ways, for a matrix that IsOneTile. False if it needs the functions above.
bool QuantizeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                     std::byte* elements, std::byte* scale, std::byte* zero_point);
bool EncodeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* elements);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_ENCODER_H_
