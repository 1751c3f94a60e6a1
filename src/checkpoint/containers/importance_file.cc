#include "checkpoint/containers/importance_file.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "checkpoint/containers/gguf.h"
#include "checkpoint/containers/name_table.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "numcast/arithmetic.h"
#include "numcast/cast.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

// The values lie in the file.
absl::StatusOr<std::vector<float>> ReadFloats(const Source& file, const std::string& name,
                                              Encoding encoding, std::uint64_t offset,
                                              std::uint64_t count) {
  if (count == 0 || count > ImportanceLimits::kEntryValues) {
    return BadInput(file.name, ": ", Quote(name), " has ", count,
                    " values, and the limits are 1 and ", ImportanceLimits::kEntryValues);
  }
  std::vector<char> bytes(static_cast<std::size_t>(DataSize(encoding, count)));
  NUMCAST_RETURN_IF_ERROR(file.read(offset, absl::MakeSpan(bytes)));
  std::vector<float> values(static_cast<std::size_t>(count));
  const ArrayView stored(encoding, {reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()},
                         values.size());
  NUMCAST_RETURN_IF_ERROR(Cast(stored, absl::MakeSpan(values)));
  return values;
}

absl::Status DivideBy(float count, absl::Span<float> sums) {
  return Divide(absl::Span<const float>(sums), absl::MakeConstSpan(&count, 1), sums);
}

absl::StatusOr<ImportanceFile> ReadVectors(const Source& file) {
  Header header;
  NUMCAST_RETURN_IF_ERROR(ReadHeader(file, header));
  ImportanceFile importance;
  for (const Entry& entry : header.entries) {
    if (!IsFloat(entry.type) || BitWidth(entry.type) < 16 || entry.shape.empty() ||
        entry.shape.size() > 2) {
      return BadInput(file.name, ": ", Quote(entry.name), " is ", entry.type, " of shape ",
                      entry.shape,
                      ", but importance is a vector of floats, or one for each expert");
    }
    TensorImportance& own = importance.entries[entry.name];
    NUMCAST_ASSIGN_OR_RETURN(
        own.weights,
        ReadFloats(file, entry.name, {entry.type, ByteOrder::kLittle}, entry.offset, entry.count));
    own.matrices = own.weights.size() / static_cast<std::size_t>(entry.shape.back());
  }
  return importance;
}

// Each count is of the inputs that one expert has met.
absl::StatusOr<std::vector<float>> ReadMeans(const Source& file, const GgufTensor& sums,
                                             const GgufTensor& counts) {
  const auto read = [&](const GgufTensor& tensor) -> absl::StatusOr<std::vector<float>> {
    if (tensor.type->plain != Type::kF32)
      return BadInput(file.name, ": ", Quote(tensor.name), " is ", tensor.type->name, ", not f32");
    return ReadFloats(file, tensor.name, {Type::kF32, ByteOrder::kLittle}, tensor.offset,
                      tensor.count);
  };
  NUMCAST_ASSIGN_OR_RETURN(std::vector<float> means, read(sums));
  NUMCAST_ASSIGN_OR_RETURN(const std::vector<float> inputs, read(counts));
  if (means.size() % inputs.size() != 0) {
    return BadInput(file.name, ": ", Quote(sums.name), " has ", Counted(means.size(), "sum"),
                    " for ", Counted(inputs.size(), "count"));
  }
  const std::size_t length = means.size() / inputs.size();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const float count = std::round(inputs[i]);
    if (!std::isfinite(count) || count < 0)
      return BadInput(file.name, ": ", Quote(counts.name),
                      " has a count that is negative or not finite");
    const absl::Span<float> own = absl::MakeSpan(means).subspan(i * length, length);
    if (count > 0) {
      NUMCAST_RETURN_IF_ERROR(DivideBy(count, own));
    } else {
      std::fill(own.begin(), own.end(), 1.0F);
    }
  }
  return means;
}

absl::StatusOr<ImportanceFile> ReadGgufMatrix(const Source& file) {
  GgufHeader header;
  NUMCAST_RETURN_IF_ERROR(ReadGguf(file, header));
  const GgufKey* datasets = FindKey(header, "imatrix.datasets");
  const std::optional<std::uint64_t> chunks = NumberOf(header, "imatrix.chunk_count");
  if (datasets == nullptr || !chunks) {
    return BadInput(file.name, " is a GGUF file, but no importance matrix: it lacks ",
                    chunks ? "imatrix.datasets" : "imatrix.chunk_count");
  }
  ImportanceFile importance = {{}, true, datasets->first, static_cast<std::uint32_t>(*chunks)};
  const NameTable names(header.tensors);
  for (const GgufTensor& tensor : header.tensors) {
    absl::string_view stem = tensor.name;
    const bool has_sums = absl::ConsumeSuffix(&stem, ".in_sum2");
    if (!has_sums && !absl::ConsumeSuffix(&stem, ".counts")) continue;
    const std::string weight(stem), other = weight + (has_sums ? ".counts" : ".in_sum2");
    const auto partner = names.Find(other);
    if (!partner)
      return BadInput(file.name, " has ", Quote(tensor.name), " without ", Quote(other));
    if (!has_sums) continue;
    NUMCAST_ASSIGN_OR_RETURN(importance.entries[weight].weights,
                             ReadMeans(file, tensor, header.tensors[*partner]));
  }
  return importance;
}

// The older format has no magic number, and its numbers have the byte order of their writer.
class OldMatrixReader {
 public:
  explicit OldMatrixReader(const Source& file) : file_(file) {}

  absl::StatusOr<ImportanceFile> Read() {
    NUMCAST_ASSIGN_OR_RETURN(const std::uint32_t entries, ReadStart());
    ImportanceFile importance = {{}, true, {}};
    for (std::uint32_t i = 0; i < entries; ++i) {
      NUMCAST_ASSIGN_OR_RETURN(const std::string name, ReadText());
      NUMCAST_ASSIGN_OR_RETURN(const std::uint32_t calls, ReadNumber());
      NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t count, ReadNumber());
      NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t start, Skip(4 * count));
      std::vector<float>& weights = importance.entries[name].weights;
      if (!weights.empty()) return BadInput(file_.name, " has ", Quote(name), " twice");
      NUMCAST_ASSIGN_OR_RETURN(weights,
                               ReadFloats(file_, name, {Type::kF32, order_}, start, count));
      if (static_cast<std::int32_t>(calls) > 0)
        NUMCAST_RETURN_IF_ERROR(DivideBy(static_cast<float>(calls), absl::MakeSpan(weights)));
    }
    // The oldest files end here.
    if (offset_ == file_.size) return importance;
    NUMCAST_ASSIGN_OR_RETURN(importance.chunks, ReadNumber());
    if (offset_ == file_.size) return importance;
    NUMCAST_ASSIGN_OR_RETURN(const std::string dataset, ReadText());
    if (!dataset.empty()) importance.dataset = dataset;
    return importance;
  }

 private:
  // Finds the byte order in which the first name has a possible length, and counts the entries.
  absl::StatusOr<std::uint32_t> ReadStart() {
    for (const ByteOrder order : {ByteOrder::kLittle, ByteOrder::kBig}) {
      order_ = order;
      offset_ = 0;
      const std::uint32_t entries = ReadNumber().value_or(0), length = ReadNumber().value_or(0);
      if (entries == 0 || length == 0 || length > ImportanceLimits::kNameBytes) continue;
      if (entries > ImportanceLimits::kEntries)
        return BadInput(file_.name, " is over the limit of ", ImportanceLimits::kEntries,
                        " entries");
      offset_ = 4;
      return entries;
    }
    return BadInput(file_.name, " is neither an importance matrix of llama.cpp nor safetensors");
  }

  // Returns where those bytes start.
  absl::StatusOr<std::uint64_t> Skip(std::uint64_t size) {
    if (size > file_.size - offset_)
      return BadInput(file_.name, " is truncated: an entry goes on past ", file_.size, " bytes");
    return std::exchange(offset_, offset_ + size);
  }

  absl::StatusOr<std::string> ReadBytes(std::size_t size) {
    NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t start, Skip(size));
    std::string bytes(size, '\0');
    NUMCAST_RETURN_IF_ERROR(file_.read(start, {bytes.data(), size}));
    return bytes;
  }

  absl::StatusOr<std::uint32_t> ReadNumber() {
    NUMCAST_ASSIGN_OR_RETURN(std::string bytes, ReadBytes(4));
    if (order_ == ByteOrder::kLittle) std::reverse(bytes.begin(), bytes.end());
    std::uint32_t number = 0;
    for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
    return number;
  }

  absl::StatusOr<std::string> ReadText() {
    NUMCAST_ASSIGN_OR_RETURN(const std::uint32_t length, ReadNumber());
    if (length <= ImportanceLimits::kNameBytes) return ReadBytes(length);
    return BadInput(file_.name, " is over the limit of ", ImportanceLimits::kNameBytes,
                    " bytes in a name");
  }

  const Source& file_;
  ByteOrder order_ = ByteOrder::kLittle;
  std::uint64_t offset_ = 0;
};

}  // namespace

absl::StatusOr<ImportanceFile> ReadImportance(const Source& file) {
  if (file.size > ImportanceLimits::kFileBytes) {
    return BadInput(file.name, " is over the limit of ", ImportanceLimits::kFileBytes,
                    " bytes of importance");
  }
  std::string start(static_cast<std::size_t>(std::min<std::uint64_t>(file.size, 16)), '\0');
  NUMCAST_RETURN_IF_ERROR(file.read(0, {start.data(), start.size()}));
  if (start.compare(0, kGgufMagic.size(), kGgufMagic) == 0) return ReadGgufMatrix(file);
  if (StartsAsSafetensors(start)) return ReadVectors(file);
  if (start.compare(0, 4, "PK\3\4") == 0) {
    return BadInput(
        file.name,
        " is a zip archive, as np.savez and torch.save write; save importance as safetensors");
  }
  return OldMatrixReader(file).Read();
}

}  // namespace numcast::checkpoint
