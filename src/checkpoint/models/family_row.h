// The table of model families. scripts/sweep-models derives it from the loaders, and confirms it.
#ifndef NUMCAST_CHECKPOINT_MODELS_FAMILY_ROW_H_
#define NUMCAST_CHECKPOINT_MODELS_FAMILY_ROW_H_

#include "absl/types/span.h"

namespace numcast::checkpoint {

// Each column is a list with spaces between its items. A layer's name has # for each index, and
// lacks its wrappers. Its own name is its last word, with any indices after that. A pattern is the
// end of a name, as "pooler.dense", a word on its path, as "tower.", or all of it, as "^dense".
struct FamilyRow {
  const char* model_type;
  // vllm, sglang        That server has the family.
  // joins-experts       transformers stacks the experts that a file has one by one.
  // reshapes-weights    It splits or joins other weights as it loads.
  // wants-unstacked     It takes compressed-tensors' experts only one by one. Stacks are
  // transposed. unstacks-for-vllm   It takes experts only stacked and dense, and vLLM also one by
  // one. transposes-experts  Stacks may be transposed or not. mxfp4-experts       The loaders take
  // stacks in the layout that they call mxfp4.
  const char* traits;
  const char* wrapper;  // A word that some classes put before all names, beside the usual ones.
  const char* linear;   // The own names of the Linear layers that get quantized.
  const char* conv1d;   // Those of Conv1D layers, whose weights are transposed.
  const char* kept;     // Patterns for the matrices that some loader needs dense.
  const char* touched;  // Patterns for the layers whose `weight` transformers uses while it loads.
  const char* fused;    // WHOLE,...=PART,...: what servers call a fused layer, and its parts.
  const char* renamed;  // OLD>NEW: the words between two indices, in files and once loaded.
  const char* stacked;  // TENSOR=PART,...: the end of a stack's name, and each expert's layers.
  const char* fails;    // What went wrong in the sweep: as in Layers::fails, or "new-names".
};

absl::Span<const FamilyRow> FamilyRows();

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_FAMILY_ROW_H_
