// NVIDIA's Model Optimizer.
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {

Tool ModelOptTool() {
  Tool tool;
  tool.endings = {{".weight_scale_2", Ending::kCertain},
                  {".pre_quant_scale", Ending::kCertain},
                  {".input_scale", Ending::kCompanion}};
  tool.files = {{"hf_quant_config.json", true}};
  tool.method_key = "quant_algo";
  tool.methods = {"FP8", "FP8_PER_CHANNEL_PER_TOKEN"};
  tool.scale_suffixes = {"_weight_scale"};  // Of stacked experts.
  tool.leftovers = {"input_scale", "output_scale"};
  return tool;
}

}  // namespace numcast::checkpoint
