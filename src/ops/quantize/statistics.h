// The statistics of values, and the scales that follow from them.
#ifndef NUMCAST_OPS_QUANTIZE_STATISTICS_H_
#define NUMCAST_OPS_QUANTIZE_STATISTICS_H_

#include "numcast/internal/tile_rules.h"
#include "numcast/quantize.h"
#include "platform/isa.h"

namespace numcast::internal {

// For checked arguments. Without `keeps_signs` it looks only at magnitudes, which is faster. It
// needs the processor's default mode.
Statistics StatisticsOf(const ArrayView& values, const MatrixShape& shape, bool keeps_signs,
                        Isa isa, const Slice& slice = {});

// Of the finite values, or 0.
Unpacked LargestMagnitude(const Statistics& statistics);

float TensorScaleFor(const TileRules& rules, const Statistics& statistics);
// For one tile that has all the values.
TileCodes TileCodesFor(TileRules rules, const Statistics& statistics);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_STATISTICS_H_
