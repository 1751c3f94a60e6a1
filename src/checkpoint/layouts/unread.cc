// The tools whose checkpoints numcast recognizes only to refuse them: GPTQ, AWQ, HQQ, Quanto, MLX,
// AutoRound and ExLlama.
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {

Tool UnreadTools() {
  Tool tool;
  tool.endings = {{".qweight", Ending::kCertain},  {".qzeros", Ending::kCertain},
                  {".W_q", Ending::kCertain},      {"._data", Ending::kWeight},
                  {"._scale", Ending::kCompanion}, {"._shift", Ending::kCompanion},
                  {".zero", Ending::kCompanion},   {".biases", Ending::kCompanion}};
  tool.files = {{"quantize_config.json", true},
                {"quant_config.json", true},
                {"quantization_config.json", true},
                {"quantization_map.json", true},
                {"quanto_qmap.json", true}};
  return tool;
}

}  // namespace numcast::checkpoint
