#include "checkpoint/containers/array_file.h"

#include <cstddef>

#include "absl/strings/match.h"
#include "checkpoint/containers/header.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// Containers that are easily taken for a file of values.
absl::Status RefuseOtherFormats(const std::string& name, const std::string& start) {
  if (!absl::StartsWith(start, "PK\3\4")) return absl::OkStatus();
  if (HasExtension(name, ".npz") || absl::StrContains(start, ".npy")) {
    return BadInput(name, " is a .npz archive; give it a name that ends so");
  }
  if (absl::StrContains(start, "data.pkl")) {
    return BadInput(name, " was written by torch.save; save it as .safetensors or .npy");
  }
  return absl::OkStatus();
}

absl::StatusOr<ArrayFile> OpenNpy(InputFile& input, const Input& options) {
  const std::string& name = input.name();
  if (options.order || options.packing || options.count) {
    return BadRequest(Spell(option::kSourceByteOrder), ", ", Spell(option::kSourcePacking), " and ",
                      Spell(option::kCount), " describe raw input, but ", name,
                      " has a .npy header");
  }
  NUMCAST_ASSIGN_OR_RETURN(const auto prefix, input.Peek(0, kNpyPrefixSize));
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t size, InFile(name, NpyHeaderSize(prefix)));
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(0, size));
  const absl::StatusOr<NpyHeader> parsed = ParseNpyHeader(bytes, options.type);
  if (!parsed.ok() && !options.type) {
    for (const PrimitiveType hint : kAllPrimitiveTypes) {
      if (!ParseNpyHeader(bytes, hint).ok()) continue;
      return BadRequest(name, ": ", parsed.status().message(), ", with ",
                        Spell(option::kSourceType));
    }
  }
  NUMCAST_ASSIGN_OR_RETURN(const NpyHeader header, InFile(name, parsed));
  if (options.type && *options.type != header.encoding.type) {
    return BadRequest(Spell(option::kSourceType), " says ", *options.type, ", but ", name,
                      " holds ", header.encoding.type);
  }
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t count,
                           InFile(name, ElementCount(header.encoding, header.shape)));
  return ArrayFile{Container::kNpy, header, size, count};
}

absl::StatusOr<ArrayFile> OpenRaw(const InputFile& input, const Input& options) {
  if (!options.type) {
    return BadRequest(input.name(), " has no header that gives its type; for raw values, use ",
                      Spell(option::kSourceType, "TYPE"));
  }
  const Encoding encoding(*options.type, options.order.value_or(ByteOrder::kNative),
                          options.packing.value_or(Packing::kDefault));
  if (!IsValid(encoding)) return BadRequest("the input's type, byte order or packing is invalid");
  std::optional<std::uint64_t> count = options.count;
  if (const auto size = input.size(); size && !count) {
    NUMCAST_ASSIGN_OR_RETURN(count, RawCount(input, encoding, *size));
  }
  NUMCAST_RETURN_IF_ERROR(CheckCount(encoding, count.value_or(0)));
  const Shape shape = {static_cast<std::int64_t>(count.value_or(0))};
  return ArrayFile{Container::kRaw, {encoding, false, shape}, 0, count};
}

}  // namespace

absl::StatusOr<ArrayFile> OpenArray(InputFile& input, const Input& options) {
  NUMCAST_ASSIGN_OR_RETURN(const auto start, input.Peek(0, 64));
  NUMCAST_RETURN_IF_ERROR(RefuseOtherFormats(input.name(), std::string(AsText(start))));
  const bool is_npy = HasNpyMagic(start) || HasExtension(options.path, ".npy");
  return is_npy ? OpenNpy(input, options) : OpenRaw(input, options);
}

absl::Status CheckEnd(InputFile& input, const ArrayFile& array) {
  const std::uint64_t count = array.count.value_or(0);
  const std::uint64_t end = array.data_offset + DataSize(array.header.encoding, count);
  if (const std::uint64_t size = input.size().value_or(end); size < end) {
    return BadInput(input.name(), " is truncated: ", Counted(count, "value"), " of ",
                    array.header.encoding.type, " would end at byte ", end, ", but it has ", size);
  }
  if (array.container != Container::kNpy) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(const auto rest, input.Peek(end, kNpyPrefixSize));
  if (rest.empty()) return absl::OkStatus();
  return BadInput(input.name(), " has ", HasNpyMagic(rest) ? "a second array" : "more bytes",
                  " after its array ends at byte ", end, "; save each array in a file of its own");
}

absl::StatusOr<std::uint64_t> RawCount(const InputFile& input, Encoding encoding,
                                       std::uint64_t size) {
  const auto bits = static_cast<std::uint64_t>(StorageBits(encoding));
  const std::uint64_t count = size / bits * 8 + size % bits * 8 / bits;
  if (DataSize(encoding, count) == size) return count;
  return BadInput(input.name(), " is truncated, or not ", encoding.type, ": its ", size,
                  " bytes are not a multiple of ", bits / 8);
}

absl::Status CheckCount(Encoding encoding, std::uint64_t count) {
  if (FitsFile(encoding, count)) return absl::OkStatus();
  return BadInput(count, " values of ", encoding.type, " are too many for a file");
}

}  // namespace numcast::checkpoint
