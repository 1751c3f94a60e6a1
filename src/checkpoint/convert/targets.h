// What the options ask a tensor to become, and the layout that is to hold it.
#ifndef NUMCAST_CHECKPOINT_CONVERT_TARGETS_H_
#define NUMCAST_CHECKPOINT_CONVERT_TARGETS_H_

#include <optional>
#include <vector>

#include "checkpoint/containers/config.h"
#include "checkpoint/models/family.h"
#include "checkpoint/models/ggml_mixes.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// Whether any target is a scheme.
bool HasScheme(const ConvertOptions& options);

// Fails if the options contradict each other.
absl::Status CheckTargets(const ConvertOptions& options);

// For an output that is not GGUF. Fails for options that could take no effect there.
absl::Status RefuseUseOutsideGguf(const ConvertOptions& options);

// Whether importance can weight the choice of its bytes, or is ignored as ggml ignores it.
bool TakesImportance(const Format& format);

// The type that the name means in a GGUF file. Fails unless llama.cpp runs weights of it.
absl::StatusOr<Format> ForGguf(const Format& format, const ConvertOptions& options);

struct Targets {
  // `model` is the config of a whole model that is converted, or null. Fails, with the ways out, if
  // the output cannot hold a target.
  static absl::StatusOr<Targets> Choose(const ConvertOptions& options, Container output,
                                        const Config* model);

  Container container;
  // Those of the overrides and then the usual one, each with its scale rule.
  std::vector<Format> formats;
  const Layout* layout;        // For schemes.
  const LoaderLayout* loader;  // The same, if a model gets schemes in a layout that loaders open.

  // For GGUF. The usual format is the mix's base type.
  const Mix* mix = nullptr;
  bool only_copies = false;

  // The rest is set only with `loader`.
  std::optional<Family> family = {};
  std::vector<Loader> required = {};
  bool unstacks_experts = false;  // The required loaders take them as the layers of each expert.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_TARGETS_H_
