#include "checkpoint/layouts/loader_layout.h"

#include <algorithm>

#include "checkpoint/io/glob.h"

namespace numcast::checkpoint {

std::string_view Name(Loader loader) {
  switch (loader) {
    case Loader::kTransformers:
      return "transformers";
    case Loader::kVllm:
      return "vLLM";
    case Loader::kSglang:
      return "SGLang";
  }
  return "invalid";
}

bool IsExpert(const std::string& layer) { return Matches("*.experts.[0-9]*.*", layer); }

std::set<std::string> ExpertSchemes(const Layers& layers) {
  std::set<std::string> names;
  if (!layers.dense_experts.empty()) names.insert("");
  for (const auto& [name, members] : layers.quantized) {
    if (std::any_of(members.begin(), members.end(), IsExpert)) names.insert(name);
  }
  return names;
}

}  // namespace numcast::checkpoint
