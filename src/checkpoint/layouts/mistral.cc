// Mistral's fp8, which params.json declares for consolidated.safetensors.
#include "checkpoint/layouts/declaration.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {

Tool MistralTool() {
  Tool tool;
  tool.files = {{kParamsName, false}};
  tool.method_key = "qformat_weight";
  tool.methods = {"fp8_e4m3"};
  tool.scale_names = {"qscale_weight"};
  tool.run_scales = {"*.qscale_act"};
  return tool;
}

}  // namespace numcast::checkpoint
