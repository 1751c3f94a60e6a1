// Uses numcast::checkpoint, on its own executable as raw bytes.
#include "numcast/checkpoint.h"

int main(int, char** argv) {
  numcast::checkpoint::Input input = argv[0];
  input.type = numcast::PrimitiveType::kU8;
  numcast::checkpoint::ConvertOptions options;
  options.to = numcast::PrimitiveType::kF16;
  options.dry_run = true;
  const auto report = numcast::checkpoint::Convert(input, "", options);
  return report.ok() && report->values > 0 && report->bytes_after == 2 * report->values ? 0 : 1;
}
