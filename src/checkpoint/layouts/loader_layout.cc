#include "checkpoint/layouts/loader_layout.h"

#include <algorithm>

#include "checkpoint/io/glob.h"

namespace numcast::checkpoint {

bool IsExpert(const std::string& layer) { return Matches("*.experts.[0-9]*.*", layer); }

std::set<std::string> ExpertSchemes(const Layers& layers) {
  std::set<std::string> names;
  if (std::any_of(layers.dense.begin(), layers.dense.end(), IsExpert)) names.insert("");
  for (const auto& [name, members] : layers.quantized) {
    if (std::any_of(members.begin(), members.end(), IsExpert)) names.insert(name);
  }
  return names;
}

}  // namespace numcast::checkpoint
