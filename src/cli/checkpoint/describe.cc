// numcast info, for a checkpoint.
#include <iostream>

#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/checkpoint.h"

namespace numcast::cli {

void DescribeCheckpoint(const Checkpoint& checkpoint) {
  std::uint64_t tensors = 0, values = 0, bytes = 0;
  for (std::size_t i = 0; i < checkpoint.files().size(); ++i) {
    InputFile input(checkpoint.files()[i]);
    const Header header = checkpoint.ReadFile(i, input);
    std::cout << Printable(input.name()) << '\n';
    for (const auto& [key, value] : header.metadata) {
      std::cout << Printable(Cat("metadata ", Quoted(key), ": ", Quoted(value))) << '\n';
    }
    const auto row = [&](std::size_t number) -> Row {
      const Tensor& tensor = header.tensors[number];
      std::uint64_t size = 0;
      for (const Part& part : PartsOf(tensor)) size += part.size();
      return {tensor.name, std::string(tensor.storage.name()), FormatShape(tensor.shape),
              std::to_string(size)};
    };
    PrintTable({"tensor", "type", "shape", "bytes"}, header.tensors.size(), row, std::cout);
    std::cout << '\n';
    tensors += header.tensors.size();
    for (const Tensor& tensor : header.tensors) values += tensor.count;
    bytes += header.data_size;
  }
  std::cout << Counted(tensors, "tensor") << ", " << Counted(values, "value") << ", "
            << FormatBytes(static_cast<double>(bytes)) << " in "
            << Counted(checkpoint.files().size(), "file") << '\n';
}

}  // namespace numcast::cli
