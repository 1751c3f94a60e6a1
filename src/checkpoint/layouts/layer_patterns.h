// Names layers in a model's config, so that each loader finds them under the names that it uses.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_LAYER_PATTERNS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_LAYER_PATTERNS_H_

#include <set>
#include <string>
#include <vector>

#include "checkpoint/layouts/loader_layout.h"

namespace numcast::checkpoint {

bool IsIndex(const std::string& word);

// A model's class adds or drops these at the start of its layers' names.
std::string WithoutWrappers(std::string_view layer, const std::vector<std::string>& wrappers);

// A layer's name as the table of families has it, and whether one of the table's patterns finds it.
std::string GeneralName(const std::string& layer, const std::vector<std::string>& wrappers);
bool Fits(const std::string& pattern, const std::string& general_name);

class LayerPatterns {
 public:
  // Nothing that it makes finds a quantized layer, unless that has the scheme `except`.
  explicit LayerPatterns(const Layers& layers, const std::string& except = "");

  // For compressed-tensors: each layer's name, and then Python's patterns for all of its names.
  std::vector<std::string> Find(const std::vector<std::string>& layers) const;
  // Also for the matrices that the family keeps dense, which files may lack.
  std::vector<std::string> FindDense() const;

  // For loaders that compare names, or their ends: all names of the dense layers.
  std::vector<std::string> ListDense() const;

  // Whether the name of a layer to avoid ends with these characters.
  bool EndsAName(const std::string& ending) const;

 private:
  std::string AnyWrappers() const;

  const Layers& layers_;
  std::set<std::string> avoided_;  // Reversed, so that names with the same end sort together.
  std::set<std::string> general_;  // The same layers, by their general names.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_LAYER_PATTERNS_H_
