#include "numcast/format_cast.h"

#include <algorithm>
#include <optional>

#include "engine/checks.h"
#include "engine/chunks.h"
#include "engine/errors.h"
#include "engine/format_codec.h"
#include "numcast/scalar/lossless.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;
using Type = PrimitiveType;

constexpr std::size_t kLongChunk = 2048;

absl::Status CheckArrays(const char* in_role, const ArrayView& in, const char* out_role,
                         const ArrayView& out) {
  NUMCAST_RETURN_IF_ERROR(CheckView(in_role, in));
  NUMCAST_RETURN_IF_ERROR(CheckView(out_role, out));
  if (in.count != out.count) {
    return InvalidArgument(std::string_view(in_role), " has ", in.count, " elements, but ",
                           std::string_view(out_role), " has ", out.count);
  }
  return CheckOverlap(in_role, in, out_role, out);
}

absl::Status CheckValues(const ArrayView& values) {
  if (!IsComplex(values.encoding.type)) return absl::OkStatus();
  return InvalidArgument("a FloatFormat takes real values, not ", values.encoding.type);
}

absl::Status CheckCodes(const ArrayView& values, const FloatFormat& format,
                        const ArrayView& codes) {
  NUMCAST_RETURN_IF_ERROR(CheckFloatFormat(format));
  NUMCAST_RETURN_IF_ERROR(CheckArrays("values", values, "codes", codes));
  NUMCAST_RETURN_IF_ERROR(CheckValues(values));
  if (values.count != 0 && values.bytes.data() == codes.bytes.data()) {
    return InvalidArgument("values and codes overlap");
  }
  const Type type = codes.encoding.type;
  if (IsUnsignedInteger(type) && BitWidth(type) >= format.bits()) return absl::OkStatus();
  return InvalidArgument("the codes of ", ToString(format), " are unsigned integers of at least ",
                         format.bits(), " bits, not ", type);
}

absl::Status CheckOptions(const FormatOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  NUMCAST_RETURN_IF_ERROR(CheckOverflow(options.overflow));
  if (!IsValid(options.saturation)) {
    return InvalidArgument(static_cast<int>(options.saturation), " is not a valid Saturation");
  }
  if (options.overflow == Overflow::kWrap) {
    return InvalidArgument("overflow policy wrap needs an integer target, not a float format");
  }
  if (options.overflow == Overflow::kDefault || options.saturation == Saturation::kDefault) {
    return absl::OkStatus();
  }
  return InvalidArgument("give the overflow policy ", options.overflow, " or the saturation ",
                         Name(options.saturation), ", not both");
}

bool NeedsF64(const ArrayView& values) {
  return BitWidth(values.encoding.type) > 16 && values.encoding.type != Type::kF32;
}

// Passes the reader's chunks through convert(in, out, padded count, first index) to the writer.
template <typename Convert>
void ForEachChunk(ChunkReader& reader, ChunkWriter& writer, std::size_t total,
                  const Convert& convert) {
  const FloatEnvironment environment;
  const std::size_t most = std::min(reader.capacity(), writer.capacity());
  const bool in_place = reader.copies() && writer.copies();
  for (std::size_t first = 0, count = 0; first < total; first += count) {
    // Whole chunks of such arrays need no buffer, so they can be longer.
    const bool is_long = in_place && total - first >= kLongChunk;
    count = is_long ? kLongChunk : std::min({most, kLongChunk, total - first});
    const std::size_t padded = RoundUp(count, kBatchValues);
    convert(reader.Read(first, count, padded), writer.Reserve(padded), padded, first);
    writer.Commit(count);
  }
}

std::optional<DecodeTable> TableIfWorthIt(const FormatCodec& codec, std::size_t count) {
  constexpr std::size_t kLeastCount = 2048;
  return count >= kLeastCount ? codec.MakeTable() : std::nullopt;
}

// Only a 64-bit integer can be inexact in the lanes, which keep bits to spare.
absl::Status OpenValues(const ArrayView& values, const FormatCodec& codec, ChunkReader& reader) {
  const bool is_exact = KeepsEveryValue(values.encoding.type, codec.lanes());
  return reader.Open(values, codec.lanes(), is_exact ? Rounding::kDefault : Rounding::kToOdd);
}

}  // namespace

absl::Status CheckFloatFormat(const FloatFormat& format) {
  const char* reason = WhyInvalid(format);
  if (reason == nullptr) return absl::OkStatus();
  return InvalidArgument("float format ", ToString(format), " with bias ", format.bias, ": ",
                         std::string_view(reason));
}

absl::Status ToCodes(const ArrayView& values, const FloatFormat& format,
                     const MutableArrayView& codes, const FormatOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckCodes(values, format, codes));
  NUMCAST_RETURN_IF_ERROR(CheckOptions(options));
  const FormatCodec codec(ActiveIsa(), format, options, NeedsF64(values));
  ChunkReader reader;
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(OpenValues(values, codec, reader));
  NUMCAST_RETURN_IF_ERROR(writer.Open(codec.codes(), codes));
  ForEachChunk(reader, writer, values.count,
               [&](const std::byte* in, std::byte* out, std::size_t count, std::size_t first) {
                 codec.Encode(in, out, count, {options.seed, options.first_index + first});
               });
  return absl::OkStatus();
}

absl::Status FromCodes(const ArrayView& codes, const FloatFormat& format,
                       const MutableArrayView& values, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckCodes(values, format, codes));
  NUMCAST_RETURN_IF_ERROR(CheckCastOptions(values.encoding.type, options));
  const FormatCodec codec(ActiveIsa(), format, {}, /*needs_f64=*/false);
  ChunkReader reader;
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(reader.Open(codes, codec.codes()));
  NUMCAST_RETURN_IF_ERROR(writer.Open(codec.lanes(), values, options.rounding, options.overflow,
                                      {options.seed, options.first_index}));
  const std::optional<DecodeTable> table = TableIfWorthIt(codec, values.count);
  ForEachChunk(reader, writer, values.count,
               [&](const std::byte* in, std::byte* out, std::size_t count, std::size_t) {
                 codec.Decode(in, out, count, table);
               });
  return absl::OkStatus();
}

absl::Status RoundTrip(const ArrayView& values, const FloatFormat& format,
                       const MutableArrayView& out, const FormatOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckFloatFormat(format));
  NUMCAST_RETURN_IF_ERROR(CheckArrays("values", values, "out", out));
  NUMCAST_RETURN_IF_ERROR(CheckValues(values));
  NUMCAST_RETURN_IF_ERROR(CheckValues(out));
  NUMCAST_RETURN_IF_ERROR(CheckOptions(options));
  const FormatCodec codec(ActiveIsa(), format, options, NeedsF64(values));
  ChunkReader reader;
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(OpenValues(values, codec, reader));
  NUMCAST_RETURN_IF_ERROR(writer.Open(codec.lanes(), out, Rounding::kNearestEven));
  const std::optional<DecodeTable> table = TableIfWorthIt(codec, values.count);
  alignas(kLineBytes) std::byte codes[kLongChunk * sizeof(std::uint32_t)];
  ForEachChunk(
      reader, writer, values.count,
      [&](const std::byte* in, std::byte* back, std::size_t count, std::size_t first) {
        codec.RoundTrip(in, back, count, {options.seed, options.first_index + first}, table, codes);
      });
  return absl::OkStatus();
}

absl::Status RoundTrip(const ArrayView& values, PrimitiveType type, const MutableArrayView& out,
                       const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckArrays("values", values, "out", out));
  NUMCAST_RETURN_IF_ERROR(CheckEncoding("the type", type));
  NUMCAST_RETURN_IF_ERROR(CheckCastOptions(type, options));
  const Encoding between = Canonical({type, ByteOrder::kNative, Packing::kOnePerByte});
  RouteFinder find(ActiveIsa());
  const Route* there = find(values.encoding, between, options.rounding, options.overflow);
  const Route* back = find(between, out.encoding);
  NUMCAST_RETURN_IF_ERROR(find.status());
  alignas(kLineBytes) std::byte buffer[kChunkBytes];
  const std::size_t chunk = sizeof buffer * 8 / there->to_bits;
  for (std::size_t first = 0, count = 0; first < values.count; first += count) {
    count = std::min(chunk, values.count - first);
    RunRoute(*there, values.bytes.data() + BytesBefore(first, there->from_bits), buffer, count,
             {options.seed, options.first_index + first});
    RunRoute(*back, buffer, out.bytes.data() + BytesBefore(first, back->to_bits), count);
  }
  return absl::OkStatus();
}

}  // namespace numcast
