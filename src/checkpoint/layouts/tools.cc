#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {

const std::vector<Tool>& Tools() {
  // ComfyUI comes first, since its account of a layer overrides what the names suggest.
  static const std::vector<Tool> tools = {
      ComfyTool(),  CompressedTensorsTool(), Fp8Tool(),  ModelOptTool(), MistralTool(),
      GptOssTool(), BitsAndBytesTool(),      GptqTool(), AwqTool(),      NumcastTool(),
      UnreadTools()};
  return tools;
}

}  // namespace numcast::checkpoint
