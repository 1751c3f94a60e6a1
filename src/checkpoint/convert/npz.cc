#include "checkpoint/convert/npz.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/strip.h"
#include "checkpoint/containers/zip.h"
#include "checkpoint/convert/chunk_reader.h"
#include "checkpoint/convert/selection.h"
#include "checkpoint/io/paths.h"
#include "numcast/npy.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {
namespace {

// A member, as an array of numbers if it is one, and else as its bytes.
struct Array {
  Tensor tensor;
  NpyHeader header = {PrimitiveType::kU8, false, {}};
  std::size_t header_size = 0;
};

// Arrays of void, strings, objects and records have no type of ours, unless `hint` names a void
// one.
absl::StatusOr<Array> ReadArray(const ZipReader& archive, std::size_t number,
                                const std::string& file, std::optional<PrimitiveType> hint) {
  const ZipMember& member = archive.members()[number];
  const std::string subject = Concat(file, ": member ", Quote(member.name));
  Array array = {{std::string(absl::StripSuffix(member.name, ".npy")),
                  {static_cast<std::int64_t>(member.size)},
                  member.size,
                  Storage::Plain(PrimitiveType::kU8),
                  &PlainLayout(),
                  ""}};
  if (member.size < kNpyPrefixSize) return array;
  NUMCAST_ASSIGN_OR_RETURN(const ZipStream read, archive.Read(number));
  std::vector<std::byte> bytes(kNpyPrefixSize);
  NUMCAST_RETURN_IF_ERROR(read(absl::MakeSpan(bytes)));
  if (!HasNpyMagic(bytes)) return array;
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t size, InFile(subject, NpyHeaderSize(bytes)));
  bytes.resize(size);
  NUMCAST_RETURN_IF_ERROR(read(absl::MakeSpan(bytes).subspan(kNpyPrefixSize)));
  absl::StatusOr<NpyHeader> header = ParseNpyHeader(bytes);
  if (!header.ok() && hint) header = ParseNpyHeader(bytes, hint);
  if (!header.ok()) return array;
  NUMCAST_ASSIGN_OR_RETURN(array.tensor.count,
                           InFile(subject, ElementCount(header->encoding, header->shape)));
  if (member.size - size != DataSize(header->encoding, array.tensor.count)) {
    return BadInput(subject, " has ", member.size - size, " bytes for ",
                    Counted(array.tensor.count, "value"), " of ", header->encoding.type);
  }
  array.tensor.shape = header->shape;
  array.tensor.storage = Storage::Plain(header->encoding);
  return Array{std::move(array.tensor), *std::move(header), size};
}

absl::StatusOr<std::vector<Array>> ReadArrays(const ZipReader& archive, const std::string& file,
                                              const Input& options) {
  if (options.order || options.packing || options.count) {
    return BadRequest(Spell(option::kSourceByteOrder), ", ", Spell(option::kSourcePacking), " and ",
                      Spell(option::kCount), " describe raw input, but ", file,
                      " is a .npz archive");
  }
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < archive.members().size(); ++i) {
    NUMCAST_ASSIGN_OR_RETURN(arrays.emplace_back(), ReadArray(archive, i, file, options.type));
  }
  return arrays;
}

// Gives the bytes of a converted member: its new header, and then one chunk after another.
class MemberConverter {
 public:
  MemberConverter(ZipStream read, const Array& array, Encoding to, std::vector<std::byte> header,
                  const JobSettings& settings, Loss& loss)
      : read_(std::move(read)),
        tensor_(array.tensor),
        to_(to),
        header_(std::move(header)),
        ready_(header_),
        settings_(settings),
        loss_(loss) {}

  absl::Status Read(absl::Span<std::byte> bytes) {
    while (!bytes.empty()) {
      if (ready_.empty()) NUMCAST_RETURN_IF_ERROR(ConvertChunk());
      const std::size_t size = std::min(bytes.size(), ready_.size());
      std::copy_n(ready_.begin(), size, bytes.begin());
      bytes.remove_prefix(size);
      ready_.remove_prefix(size);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ConvertChunk() {
    const auto count =
        static_cast<std::size_t>(std::min<std::uint64_t>(tensor_.count - done_, 64 << 10));
    const MutableArrayView source = source_.View(tensor_.storage.encoding, count),
                           result = result_.View(to_, count);
    const ConvertOptions& options = settings_.options;
    const CastOptions cast = {options.rounding, options.overflow.value_or(Overflow::kDefault),
                              options.seed + HashOf(tensor_.name), done_};
    NUMCAST_RETURN_IF_ERROR(read_(source.bytes));
    NUMCAST_RETURN_IF_ERROR(Cast(source, result, cast));
    if (settings_.care != Care::kNone) {
      NUMCAST_ASSIGN_OR_RETURN(const Loss loss, MeasureLoss(source, result, cast));
      loss_ += loss;
    }
    done_ += count;
    ready_ = result.bytes;
    return absl::OkStatus();
  }

  ZipStream read_;
  const Tensor& tensor_;
  Encoding to_;
  std::vector<std::byte> header_;
  absl::Span<const std::byte> ready_;
  const JobSettings& settings_;
  Loss& loss_;
  std::uint64_t done_ = 0;
  Buffer source_, result_;
};

class ArchiveConverter {
 public:
  ArchiveConverter(const ZipReader& archive, std::vector<Array> arrays)
      : archive_(archive), arrays_(std::move(arrays)), members_(archive.members()) {}

  absl::Status Prepare(Selection& selection, const ConvertOptions& options) {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Array& array = arrays_[i];
      NUMCAST_ASSIGN_OR_RETURN(const Decision decision, selection.Judge(array.tensor));
      NpyHeader header = array.header;
      if (!decision.left_alone) {
        header.encoding = {decision.to.type, options.order.value_or(ByteOrder::kNative),
                           Packing::kOnePerByte};
        NUMCAST_ASSIGN_OR_RETURN(const auto bytes,
                                 InFile(array.tensor.name, FormatNpyHeader(header)));
        members_[i].size = bytes.size() + DataSize(header.encoding, array.tensor.count);
      }
      fates_.push_back({std::move(header), decision.left_alone});
    }
    return absl::OkStatus();
  }

  absl::Status Pass(OutputFile& output, const JobSettings& settings, Tally& tally) const {
    tally.report().from_container = tally.report().to_container = Container::kNpz;
    std::uint64_t total = 0;
    for (const ZipMember& member : archive_.members()) total += member.size;
    settings.progress.Start(total);
    std::vector<Loss> losses(arrays_.size());
    NUMCAST_RETURN_IF_ERROR(WriteZip(
        members_, [&](std::size_t i) { return Open(i, settings, losses[i]); }, output));
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const Encoding to = fates_[i].header.encoding;
      tally.Add({InfoOf(arrays_[i].tensor), to.type, DataSize(to, arrays_[i].tensor.count),
                 fates_[i].left_alone, losses[i]});
    }
    return absl::OkStatus();
  }

 private:
  struct Fate {
    NpyHeader header;
    std::optional<Reason> left_alone;
  };

  absl::StatusOr<ZipStream> Open(std::size_t number, const JobSettings& settings,
                                 Loss& loss) const {
    NUMCAST_ASSIGN_OR_RETURN(ZipStream member, archive_.Read(number));
    ZipStream read = [&settings, member = std::move(member)](absl::Span<std::byte> bytes) {
      NUMCAST_RETURN_IF_ERROR(member(bytes));
      return settings.progress.Advance(bytes.size());
    };
    const Fate& fate = fates_[number];
    if (fate.left_alone) return read;
    std::vector<std::byte> header(arrays_[number].header_size);
    NUMCAST_RETURN_IF_ERROR(read(absl::MakeSpan(header)));
    NUMCAST_ASSIGN_OR_RETURN(header, FormatNpyHeader(fate.header));
    const auto converter = std::make_shared<MemberConverter>(
        std::move(read), arrays_[number], fate.header.encoding, std::move(header), settings, loss);
    return ZipStream([converter](absl::Span<std::byte> bytes) { return converter->Read(bytes); });
  }

  const ZipReader& archive_;
  const std::vector<Array> arrays_;
  std::vector<ZipMember> members_;  // Of the output.
  std::vector<Fate> fates_;
};

}  // namespace

absl::Status DescribeNpz(InputFile& input, const Input& options,
                         const std::function<void(const FileInfo&)>& visit) {
  NUMCAST_ASSIGN_OR_RETURN(const ZipReader archive, ZipReader::Open(input));
  NUMCAST_ASSIGN_OR_RETURN(const std::vector<Array> arrays,
                           ReadArrays(archive, input.name(), options));
  FileInfo info;
  info.name = input.name();
  info.container = Container::kNpz;
  NameList untyped;
  for (const Array& array : arrays) {
    info.tensors.push_back(InfoOf(array.tensor));
    if (array.header_size == 0) untyped.Add(array.tensor.name);
  }
  if (untyped.size() != 0)
    info.notes.push_back(Concat("shown as bytes, for want of a number type: ", untyped.ToString(),
                                "; ", Spell(option::kSourceType), " names a void one"));
  visit(info);
  return absl::OkStatus();
}

absl::StatusOr<Report> ConvertNpz(Call& call, InputFile& input) {
  const ConvertOptions& options = call.options;
  NUMCAST_ASSIGN_OR_RETURN(const Targets targets,
                           Targets::Choose(options, Container::kNpz, nullptr));
  if (HasScheme(options)) {
    return BadRequest(
        "a .npz archive has no place for scales; use a plain type, or unzip it and quantize its "
        ".npy files");
  }
  if (options.container.value_or(Container::kNpz) != Container::kNpz || options.packing ||
      (FormatExtension(call.output) != nullptr && !HasExtension(call.output, ".npz"))) {
    return BadRequest("a .npz archive is written as .npz, without ", Spell(option::kFormat), " or ",
                      Spell(option::kPacking));
  }
  NUMCAST_ASSIGN_OR_RETURN(const ZipReader archive, ZipReader::Open(input));
  NUMCAST_ASSIGN_OR_RETURN(std::vector<Array> arrays,
                           ReadArrays(archive, input.name(), call.input));
  NUMCAST_ASSIGN_OR_RETURN(const Destination destination,
                           ChooseDestination(call.system, input, call.output));
  Survey survey;
  survey.is_array = true;
  const ImportanceTable no_importance;
  Selection selection(options, targets, survey, no_importance, nullptr);
  ArchiveConverter converter(archive, std::move(arrays));
  NUMCAST_RETURN_IF_ERROR(converter.Prepare(selection, options));
  NUMCAST_RETURN_IF_ERROR(selection.CheckPatterns());

  Conversion conversion;
  conversion.pass = [&](Outputs& outputs, const JobSettings& settings, Tally& tally) {
    NUMCAST_ASSIGN_OR_RETURN(OutputFile* const output, outputs.Open(call.output));
    NUMCAST_RETURN_IF_ERROR(converter.Pass(*output, settings, tally));
    return outputs.Finish(*output);
  };
  conversion.needs_file = "a .npz archive is written to a file, not to a pipe or standard output";
  conversion.refusal = selection.CheckResult(input.name());
  return Run(call, input, destination, conversion);
}

}  // namespace numcast::checkpoint
