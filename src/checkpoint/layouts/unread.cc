// The tools whose checkpoints numcast recognizes only to refuse them: HQQ, Quanto, MLX, AutoRound
// and ExLlama.
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {

Tool UnreadTools() {
  Tool tool;
  tool.endings = {{".W_q", Ending::kCertain},      {"._data", Ending::kWeight},
                  {"._scale", Ending::kCompanion}, {"._shift", Ending::kCompanion},
                  {".zero", Ending::kCompanion},   {".biases", Ending::kCompanion}};
  tool.files = {{"quantization_config.json", true},
                {"quantization_map.json", true},
                {"quanto_qmap.json", true}};
  return tool;
}

}  // namespace numcast::checkpoint
