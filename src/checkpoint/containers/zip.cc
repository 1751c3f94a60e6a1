#include "checkpoint/containers/zip.h"

#include <zip.h>

#include <algorithm>
#include <ctime>
#include <new>
#include <tuple>
#include <utility>

#include "checkpoint/containers/name_table.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kWrongSize = "it does not have the size that it states";

// libzip reads and writes through one function that takes commands.
class Source {
 public:
  Source() { zip_error_init(&error_); }
  virtual ~Source() { zip_error_fini(&error_); }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // Our own reason, if libzip failed because of us.
  const absl::Status& status() const { return status_; }
  zip_source_t* Create() { return zip_source_function_create(Call, this, &error_); }

 protected:
  virtual zip_int64_t Obey(zip_source_cmd_t command, void* data, zip_uint64_t size) = 0;

  zip_int64_t Result(const absl::Status& status, std::uint64_t size) {
    status_.Update(status);
    if (!status.ok()) zip_error_set(&error_, ZIP_ER_INTERNAL, 0);
    return status.ok() ? static_cast<zip_int64_t>(size) : -1;
  }

  zip_int64_t Seek(void* data, zip_uint64_t size) {
    const zip_int64_t offset =
        zip_source_seek_compute_offset(position_, size_, data, size, &error_);
    if (offset < 0) return -1;
    position_ = static_cast<std::uint64_t>(offset);
    return 0;
  }

  zip_int64_t Stat(void* data) const {
    auto& stat = *static_cast<zip_stat_t*>(data);
    zip_stat_init(&stat);
    stat.size = size_;
    stat.valid = ZIP_STAT_SIZE;
    return sizeof stat;
  }

  // Moves past the next bytes, of which `data` has room for `size`.
  absl::Span<std::byte> Advance(void* data, zip_uint64_t size) {
    size = std::min(size, size_ - position_);
    position_ += size;
    return {static_cast<std::byte*>(data), static_cast<std::size_t>(size)};
  }

  zip_error_t error_;
  std::uint64_t position_ = 0, size_ = 0;

 private:
  static zip_int64_t Call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    Source& source = *static_cast<Source*>(self);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&source.error_, data, size);
    try {
      return source.Obey(command, data, size);
    } catch (const std::bad_alloc&) {  // It must not pass through C.
      return source.Result(absl::ResourceExhaustedError("out of memory"), 0);
    }
  }

  absl::Status status_;
};

class OldArchive final : public Source {
 public:
  explicit OldArchive(InputFile& input) : input_(input) { size_ = input.size().value_or(0); }

  // libzip holds the directory in memory, so the limit is on what it reads while it opens the file.
  void EndDirectory() { budget_ = UINT64_MAX; }

 private:
  zip_int64_t Obey(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    if (command == ZIP_SOURCE_STAT) return Stat(data);
    if (command == ZIP_SOURCE_SEEK) return Seek(data, size);
    if (command == ZIP_SOURCE_TELL) return static_cast<zip_int64_t>(position_);
    if (command != ZIP_SOURCE_READ) return 0;
    const absl::Span<std::byte> bytes = Advance(data, size);
    if (bytes.size() > budget_) {
      return Result(BadInput(input_.name(), " is over the limit of ", ZipLimits::kDirectoryBytes,
                             " bytes in its list of members"),
                    0);
    }
    budget_ -= bytes.size();
    return Result(input_.Read(position_ - bytes.size(), bytes), bytes.size());
  }

  InputFile& input_;
  std::uint64_t budget_ = ZipLimits::kDirectoryBytes;
};

class NewArchive final : public Source {
 public:
  explicit NewArchive(OutputFile& output) : output_(output) {}

 private:
  zip_int64_t Obey(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_WRITABLE;
    if (command == ZIP_SOURCE_STAT) return Stat(data);
    if (command == ZIP_SOURCE_SEEK_WRITE) return Seek(data, size);
    if (command == ZIP_SOURCE_TELL_WRITE) return static_cast<zip_int64_t>(position_);
    if (command != ZIP_SOURCE_WRITE) return 0;
    size_ = std::max(size_, position_ + size);
    const absl::Span<std::byte> bytes = Advance(data, size);
    return Result(output_.Write(position_ - size, bytes), size);
  }

  OutputFile& output_;
};

class NewMember final : public Source {
 public:
  NewMember(std::uint64_t size, std::function<absl::StatusOr<ZipStream>()> open)
      : open_(std::move(open)) {
    size_ = size;
  }

 private:
  zip_int64_t Obey(zip_source_cmd_t command, void* data, zip_uint64_t size) override {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command == ZIP_SOURCE_STAT) return Stat(data);
    if (command == ZIP_SOURCE_OPEN) return Result((stream_ = open_()).status(), 0);
    if (command == ZIP_SOURCE_CLOSE) stream_ = ZipStream();
    if (command != ZIP_SOURCE_READ) return 0;
    const absl::Span<std::byte> bytes = Advance(data, size);
    return Result((*stream_)(bytes), bytes.size());
  }

  std::function<absl::StatusOr<ZipStream>()> open_;
  absl::StatusOr<ZipStream> stream_ = ZipStream();
};

// `owner` lives as long as the result.
absl::StatusOr<std::shared_ptr<zip>> OpenArchive(const std::shared_ptr<Source>& owner, int flags,
                                                 const std::string& name) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = owner->Create();
  zip* const archive = source != nullptr ? zip_open_from_source(source, flags, &error) : nullptr;
  const std::string why = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive != nullptr)
    return std::shared_ptr<zip>(archive, [owner](zip* open) { zip_discard(open); });
  zip_source_free(source);
  NUMCAST_RETURN_IF_ERROR(owner->status());
  return BadInput(name, " is damaged or truncated: ", why);
}

}  // namespace

absl::StatusOr<ZipReader> ZipReader::Open(InputFile& input) {
  if (!input.size()) return BadRequest("a .npz archive is read from a file, not from a pipe");
  ZipReader reader;
  reader.name_ = input.name();
  const auto source = std::make_shared<OldArchive>(input);
  NUMCAST_ASSIGN_OR_RETURN(reader.archive_, OpenArchive(source, ZIP_RDONLY, input.name()));
  source->EndDirectory();
  const auto count = static_cast<std::uint64_t>(zip_get_num_entries(reader.archive_.get(), 0));
  if (count > ZipLimits::kMembers)
    return BadInput(input.name(), " is over the limit of ", ZipLimits::kMembers, " members");
  std::uint64_t room = *input.size();
  for (std::uint64_t i = 0; i < count; ++i) {
    zip_stat_t stat;
    if (zip_stat_index(reader.archive_.get(), i, 0, &stat) != 0)
      return BadInput(input.name(), " is damaged: ", zip_strerror(reader.archive_.get()));
    const std::uint64_t stored = stat.size / ZipLimits::kExpansion;
    if (stored > room)
      return BadInput(input.name(), " is over the limit of expanding ", ZipLimits::kExpansion,
                      " times, at ", Quote(stat.name));
    room -= stored;
    // No stream gets to the end of an empty member, where the sum is checked.
    if (stat.size == 0 &&
        (stat.crc != 0 || (stat.comp_method == ZIP_CM_STORE && stat.comp_size != 0)))
      return BadInput(input.name(), ": member ", Quote(stat.name), " is damaged: ", kWrongSize);
    reader.members_.push_back({stat.name, stat.size, stat.comp_method != ZIP_CM_STORE});
  }
  if (const auto twice = NameTable(reader.members_).Duplicate())
    return BadInput(input.name(), " has a duplicate member, ", Quote(*twice));
  return reader;
}

absl::StatusOr<ZipStream> ZipReader::Read(std::size_t number) const {
  const std::string subject = Concat(name_, ": member ", Quote(members_[number].name));
  zip_file_t* const opened = zip_fopen_index(archive_.get(), number, 0);
  if (opened == nullptr) return BadInput(subject, ": ", zip_strerror(archive_.get()));
  const std::shared_ptr<zip_file_t> file(opened, zip_fclose);
  return ZipStream([file, subject,
                    left = members_[number].size](absl::Span<std::byte> bytes) mutable {
    if (bytes.empty()) return absl::OkStatus();
    const bool is_whole =
        bytes.size() <= left &&
        zip_fread(file.get(), bytes.data(), bytes.size()) == static_cast<zip_int64_t>(bytes.size());
    left -= bytes.size();
    std::byte more;
    if (is_whole && (left != 0 || zip_fread(file.get(), &more, 1) == 0)) return absl::OkStatus();
    const bool has_error = zip_error_code_zip(zip_file_get_error(file.get())) != ZIP_ER_OK;
    return BadInput(subject,
                    " is damaged: ", has_error ? zip_file_strerror(file.get()) : kWrongSize);
  });
}

absl::Status WriteZip(const std::vector<ZipMember>& members,
                      const std::function<absl::StatusOr<ZipStream>(std::size_t)>& open,
                      OutputFile& output) {
  NewArchive target(output);
  std::vector<std::unique_ptr<NewMember>> sources;
  std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> file(target.Create(), zip_source_free);
  std::unique_ptr<zip, void (*)(zip*)> archive(
      file ? zip_open_from_source(file.get(), ZIP_TRUNCATE, nullptr) : nullptr, zip_discard);
  if (!archive) return absl::ResourceExhaustedError("out of memory");
  std::ignore = file.release();  // The archive owns it.
  const auto failure = [&] {
    NUMCAST_RETURN_IF_ERROR(target.status());
    for (const auto& source : sources) NUMCAST_RETURN_IF_ERROR(source->status());
    return Refusal("cannot write ", output.name(), ": ", zip_strerror(archive.get()));
  };
  // Noon of 1 January 1980, local time as zip has it, so that equal inputs give equal files.
  std::tm noon = {};
  noon.tm_year = 80, noon.tm_mday = 1, noon.tm_hour = 12, noon.tm_isdst = -1;
  const std::time_t date = std::mktime(&noon);
  for (std::size_t i = 0; i < members.size(); ++i) {
    file.reset(sources
                   .emplace_back(
                       std::make_unique<NewMember>(members[i].size, [&open, i] { return open(i); }))
                   ->Create());
    if (!file ||
        zip_file_add(archive.get(), members[i].name.c_str(), file.get(), ZIP_FL_ENC_GUESS) < 0)
      return failure();
    std::ignore = file.release();
    constexpr zip_uint32_t kNumPysLevel = 6;
    zip_set_file_compression(
        archive.get(), i, members[i].is_compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, kNumPysLevel);
    zip_file_set_mtime(archive.get(), i, date, 0);
  }
  if (zip_close(archive.get()) != 0) return failure();
  std::ignore = archive.release();
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
