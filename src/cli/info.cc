// numcast info: the types, or what a file holds.
#include <iostream>

#include "cli/array_file.h"
#include "cli/checkpoint/checkpoint.h"
#include "cli/commands.h"
#include "cli/error.h"
#include "cli/loss.h"
#include "numcast/backend.h"
#include "numcast/scalar/convert.h"

namespace numcast::cli {
namespace {

std::string Limit(PrimitiveType type, std::uint64_t code) {
  if (IsFloat(PartType(type))) {
    return Cat(ValueOf(type, code));
  }
  const std::uint64_t extended = ConvertBits(type, PrimitiveType::kU64, code);
  return HasSign(type) ? Cat(static_cast<std::int64_t>(extended)) : Cat(extended);
}

std::vector<std::string> TypeRow(PrimitiveType type) {
  std::vector<std::string> row = {Cat(Name(type)), Cat(BitWidth(type)),
                                  Limit(type, LowestBits(type)), Limit(type, MaxBits(type))};
  if (IsFloat(PartType(type))) {
    row.insert(row.end(), {Limit(type, MinNormalBits(type)), Limit(type, MinPositiveBits(type)),
                           Cat(ExponentBits(type)), Cat(MantissaBits(type)),
                           Cat(HasInfinity(type) ? "inf " : "", HasNaN(type) ? "nan" : "")});
  }
  return row;
}

void DescribeArray(InputFile& input, const InputOptions& options) {
  const ArrayFile array = OpenArray(input, options);
  const Encoding encoding = Canonical(array.header.encoding);
  Table rows = {{"file", input.name()},
                {"format", array.is_npy ? "npy" : "raw"},
                {"type", Cat(Name(encoding.type))}};
  if (BitWidth(encoding.type) > 8) rows.push_back({"byte order", Cat(Name(encoding.order))});
  if (BitWidth(encoding.type) < 8) rows.push_back({"packing", Cat(Name(encoding.packing))});
  if (array.is_npy) {
    rows.push_back({"shape", FormatShape(array.header.shape)});
    rows.push_back({"order", array.header.fortran_order ? "Fortran" : "C"});
  }
  if (array.count) {
    rows.push_back({"values", Cat(*array.count)});
    rows.push_back({"data", Cat(Counted(DataSize(encoding, *array.count), "byte"), " from offset ",
                                array.data_offset)});
  }
  PrintTable(rows, std::cout);
}

}  // namespace

void ListTypes() {
  Table rows = {
      {"type", "bits", "lowest", "max", "min normal", "min positive", "exp", "man", "has"}};
  for (const PrimitiveType type : kAllPrimitiveTypes) rows.push_back(TypeRow(type));
  PrintTable(rows, std::cout);
  std::cout << "\nblock formats, for checkpoints:";
  for (const BlockFormat format : kAllBlockFormats) std::cout << ' ' << Name(format);
  std::cout << "\nback end: " << Name(ActiveBackend());
  if (ActiveBackend() != BestBackend()) std::cout << " (capped by NUMCAST_ISA)";
  std::cout << '\n';
}

void DescribeFile(InputOptions options) {
  options.path = FindInput(options.path);
  InputFile input(options.path);
  if (IsCheckpoint(input, options)) return DescribeCheckpoint(Checkpoint(input, options));
  DescribeArray(input, options);
}

}  // namespace numcast::cli
