// numcast info: the types, or what a file holds.
#include <filesystem>
#include <iostream>

#include "absl/base/casts.h"
#include "cli/commands.h"
#include "cli/error.h"
#include "numcast/backend.h"
#include "numcast/format_cast.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/format_codes.h"

namespace numcast::cli {
namespace {

using checkpoint::Container;
using checkpoint::FileInfo;
using checkpoint::TensorInfo;

std::string Limit(PrimitiveType type, std::uint64_t code) {
  if (IsFloat(PartType(type))) {
    return Concat(absl::bit_cast<double>(ConvertBits(type, PrimitiveType::kF64, code)));
  }
  const std::uint64_t extended = ConvertBits(type, PrimitiveType::kU64, code);
  return HasSign(type) ? Concat(static_cast<std::int64_t>(extended)) : Concat(extended);
}

Row TypeHeading() {
  return {"type", "bits", "lowest", "max", "min normal", "min positive", "exp", "man", "has"};
}

void PrintFormat(const FloatFormat& format) {
  const auto value = [&](std::uint32_t code) { return Concat(FromCode<double>(code, format)); };
  const std::uint32_t max = format.max_code();
  PrintTable({TypeHeading(),
              {ToString(format), Concat(format.bits()),
               value(format.has_sign ? format.sign_bit() | max : 0), value(max),
               value(format.min_normal_code()), value(format.min_positive_code()),
               Concat(format.exponent_bits), Concat(format.mantissa_bits),
               format.has_infinity ? "inf nan" : "nan"}},
             std::cout);
}

std::vector<std::string> TypeRow(PrimitiveType type) {
  std::vector<std::string> row = {Concat(Name(type)), Concat(BitWidth(type)),
                                  Limit(type, LowestBits(type)), Limit(type, MaxBits(type))};
  if (IsFloat(PartType(type))) {
    row.insert(row.end(), {Limit(type, MinNormalBits(type)), Limit(type, MinPositiveBits(type)),
                           Concat(ExponentBits(type)), Concat(MantissaBits(type)),
                           Concat(HasInfinity(type) ? "inf " : "", HasNaN(type) ? "nan" : "")});
  }
  return row;
}

void PrintArray(const FileInfo& file) {
  const Encoding encoding = Canonical(file.encoding);
  const bool is_npy = file.container == Container::kNpy;
  Table rows = {
      {"file", file.name}, {"format", is_npy ? "npy" : "raw"}, {"type", Concat(encoding.type)}};
  if (BitWidth(encoding.type) > 8) rows.push_back({"byte order", Concat(encoding.order)});
  if (BitWidth(encoding.type) < 8) rows.push_back({"packing", Concat(encoding.packing)});
  for (const TensorInfo& array : file.tensors) {
    if (is_npy) {
      rows.push_back({"shape", Concat(array.shape)});
      rows.push_back({"order", file.fortran_order ? "Fortran" : "C"});
    }
    rows.push_back({"values", Concat(array.values)});
    rows.push_back(
        {"data", Concat(Counted(array.bytes, "byte"), " from offset ", file.data_offset)});
  }
  PrintTable(rows, std::cout);
}

void PrintTensors(const FileInfo& file) {
  std::cout << Printable(file.name) << '\n';
  for (const auto& [key, value] : file.metadata) {
    std::cout << "metadata " << Quote(key) << ": " << Quote(value) << '\n';
  }
  const auto row_at = [&](std::size_t number) -> Row {
    const TensorInfo& tensor = file.tensors[number];
    return {tensor.name, Concat(tensor.format.name()), Concat(tensor.shape), Concat(tensor.bytes)};
  };
  PrintTable({"tensor", "type", "shape", "bytes"}, file.tensors.size(), row_at, std::cout);
  std::cout << '\n';
}

}  // namespace

void ListTypes() {
  Table rows = {TypeHeading()};
  for (const PrimitiveType type : kAllPrimitiveTypes) rows.push_back(TypeRow(type));
  PrintTable(rows, std::cout);
  std::cout << "\nschemes:";
  for (const NamedScheme& named : kNamedSchemes) std::cout << ' ' << named.name;
  std::cout << ", and ELEMENT-TILE such as int4-g128 or fp8-row";
  std::cout << "\nback end: " << Name(ActiveBackend());
  if (ActiveBackend() != BestBackend()) std::cout << " (capped by NUMCAST_ISA)";
  std::cout << '\n';
}

void DescribeFile(const checkpoint::Input& input) {
  if (std::error_code error;
      IsP3109Name(input.path) && !std::filesystem::exists(input.path, error)) {
    return PrintFormat(ValueOf(ParseFloatFormat(input.path)));
  }
  std::uint64_t files = 0, tensors = 0, values = 0, bytes = 0;
  std::vector<std::string> notes;
  const auto visit = [&](const FileInfo& file) {
    if (IsArray(file.container)) return PrintArray(file);
    PrintTensors(file);
    notes.insert(notes.end(), file.notes.begin(), file.notes.end());
    ++files;
    tensors += file.tensors.size();
    for (const TensorInfo& tensor : file.tensors) {
      values += tensor.values;
      bytes += tensor.bytes;
    }
  };
  const absl::Status status = Describe(input, visit, SpellAsFlag);
  if (files != 0) {
    std::cout << Counted(tensors, "tensor") << ", " << Counted(values, "value") << ", "
              << FormatBytes(bytes) << " in " << Counted(files, "file") << '\n';
  }
  PrintNotes(notes);
  Check(status);
}

}  // namespace numcast::cli
