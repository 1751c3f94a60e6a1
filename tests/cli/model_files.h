// A model's folder `m`, and what the program makes of it in `out`.
#ifndef NUMCAST_TESTS_CLI_MODEL_FILES_H_
#define NUMCAST_TESTS_CLI_MODEL_FILES_H_

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "program.h"

namespace numcast::test {

inline constexpr const char* kLlama = R"({"model_type": "llama", "torch_dtype": "bfloat16"})";

// Two rows of 32, which start with `first` and 2 * `first`, and are zero after that.
inline Stored Layer(const std::string& name, float first) {
  std::vector<float> values(64);
  values[0] = first;
  values[32] = 2 * first;
  return Halves(name + ".weight", "2,32", values);
}

class Models : public Program {
 protected:
  void WriteModel(const std::vector<Stored>& tensors, const std::string& config = kLlama) const {
    Write("m/model.safetensors", Safetensors(tensors));
    Write("m/config.json", config);
  }

  // Without white space.
  std::string Config() const {
    return absl::StrReplaceAll(Read("out/config.json"), {{" ", ""}, {"\n", ""}});
  }

  // "DTYPE [shape]"
  std::string Kind(const std::string& name) const {
    const Stored stored = Find(Read("out/model.safetensors"), name);
    return stored.dtype + " [" + stored.shape + "]";
  }
  std::string Data(const std::string& name, const std::string& file = "model.safetensors") const {
    return Find(Read("out/" + file), name).data;
  }
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CLI_MODEL_FILES_H_
