#include "cli/array_file.h"

#include <cstddef>

#include "absl/strings/match.h"
#include "cli/error.h"
#include "cli/names.h"

namespace numcast::cli {
namespace {

// Containers that are easily taken for a file of values.
void RefuseOtherFormats(InputFile& input) {
  const absl::Span<const std::byte> bytes = input.Peek(0, 64);
  const absl::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::string& name = input.name();
  if (absl::StartsWith(start, "PK\3\4") &&
      (HasExtension(name, ".npz") || absl::StrContains(start, ".npy"))) {
    Fail(name, " is a .npz archive; unzip it and convert its .npy files");
  }
  if (absl::StartsWith(start, "PK\3\4") && absl::StrContains(start, "data.pkl")) {
    Fail(name, " was written by torch.save; save it as .safetensors or .npy");
  }
}

ArrayFile OpenNpy(InputFile& input, const InputOptions& options) {
  if (options.order || options.packing || options.count) {
    FailUsage("--from-byte-order, --from-packing and --count describe raw input, but ",
              input.name(), " has a .npy header");
  }
  const std::size_t size = Unwrap(NpyHeaderSize(input.Peek(0, kNpyPrefixSize)), input.name());
  const absl::Span<const std::byte> bytes = input.Peek(0, size);
  const absl::StatusOr<NpyHeader> parsed = ParseNpyHeader(bytes, options.type);
  if (!parsed.ok() && !options.type) {
    for (const PrimitiveType hint : kAllPrimitiveTypes) {
      if (!ParseNpyHeader(bytes, hint).ok()) continue;
      FailUsage(input.name(), ": ", parsed.status().message(), ", with --from");
    }
  }
  const NpyHeader header = Unwrap(parsed, input.name());
  if (options.type && *options.type != header.encoding.type) {
    FailUsage("--from says ", Name(*options.type), ", but ", input.name(), " holds ",
              Name(header.encoding.type));
  }
  return {true, header, size, Unwrap(ElementCount(header.encoding, header.shape), input.name())};
}

ArrayFile OpenRaw(const InputFile& input, const InputOptions& options) {
  if (!options.type) {
    FailUsage(input.name(), " has no header that gives its type; for raw values, use --from TYPE");
  }
  const Encoding encoding(*options.type, options.order.value_or(ByteOrder::kNative),
                          options.packing.value_or(Packing::kDefault));
  std::optional<std::uint64_t> count = options.count;
  if (const auto size = input.size(); size && !count) count = RawCount(input, encoding, *size);
  return {false, {encoding, false, {static_cast<std::int64_t>(count.value_or(0))}}, 0, count};
}

}  // namespace

ArrayFile OpenArray(InputFile& input, const InputOptions& options) {
  RefuseOtherFormats(input);
  const bool is_npy =
      HasNpyMagic(input.Peek(0, kNpyPrefixSize)) || HasExtension(options.path, ".npy");
  ArrayFile array = is_npy ? OpenNpy(input, options) : OpenRaw(input, options);
  const std::uint64_t count = array.count.value_or(0);
  const std::uint64_t end = array.data_offset + DataSize(array.header.encoding, count);
  const std::uint64_t size = input.size().value_or(end);
  if (size < end) {
    Fail(input.name(), " is truncated: ", Counted(count, "value"), " of ",
         Name(array.header.encoding.type), " would end at byte ", end, ", but it has ", size);
  }
  if (size > end && is_npy) {
    Warn(Cat("ignoring ", Counted(size - end, "byte"), " after the array in ", input.name()));
  }
  return array;
}

std::uint64_t RawCount(const InputFile& input, Encoding encoding, std::uint64_t size) {
  const auto bits = static_cast<std::uint64_t>(StorageBits(encoding));
  const std::uint64_t count = size / bits * 8 + size % bits * 8 / bits;
  if (DataSize(encoding, count) != size) {
    Fail(input.name(), " is truncated, or not ", Name(encoding.type), ": its ", size,
         " bytes are not a multiple of ", bits / 8);
  }
  return count;
}

}  // namespace numcast::cli
