#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif
#ifdef __APPLE__
#include <copyfile.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <type_traits>

#include "absl/strings/numbers.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/file_system.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

namespace fs = std::filesystem;

absl::Status SystemError(int number = errno) {
  const std::string reason = std::generic_category().message(number);
  switch (number) {
    case ENOENT:
      return absl::NotFoundError(reason);
    case EEXIST:
      return absl::AlreadyExistsError(reason);
    case EACCES:
    case EPERM:
    case EROFS:
      return absl::PermissionDeniedError(reason);
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case ENOMEM:
      return absl::ResourceExhaustedError(reason);
    case EINTR:
      return absl::CancelledError(reason);
    default:
      return absl::UnavailableError(reason);
  }
}

absl::Status Checked(int result) { return result == 0 ? absl::OkStatus() : SystemError(); }

int DescriptorOf(const File& file) { return static_cast<int>(file.handle); }

FileStatus::Kind KindOf(const struct stat& status) {
  if (S_ISREG(status.st_mode)) return FileStatus::kRegular;
  if (S_ISDIR(status.st_mode)) return FileStatus::kFolder;
  if (S_ISLNK(status.st_mode)) return FileStatus::kLink;
  struct stat null = {};
  const bool is_null =
      S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == status.st_rdev;
  return is_null ? FileStatus::kNullDevice : FileStatus::kOther;
}

FileStatus StatusOf(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_mtimespec;
#else
  const timespec& time = status.st_mtim;
#endif
  constexpr std::int64_t kWrap = std::int64_t{1} << 32;  // Keeps any date from overflowing.
  return {KindOf(status),
          static_cast<std::uint64_t>(status.st_size),
          static_cast<std::uint64_t>(status.st_dev),
          status.st_ino,
          time.tv_sec % kWrap * 1'000'000'000 + time.tv_nsec,
          status.st_uid == geteuid(),
          {status.st_mode & 0777U, status.st_gid}};
}

// Whether the file has a POSIX ACL of that kind. It is named by a path or by a descriptor.
template <typename Where>
bool HasAcl([[maybe_unused]] Where file, [[maybe_unused]] const char* attribute) {
#ifdef __linux__
  if constexpr (std::is_same_v<Where, int>) {
    return fgetxattr(file, attribute, nullptr, 0) > 0;
  } else {
    return getxattr(file, attribute, nullptr, 0) > 0;
  }
#else
  return false;
#endif
}

constexpr const char* kAccessAcl = "system.posix_acl_access";

// The group that an entry will get that is made in the folder, if that is certain. Systems differ
// in whether it is the folder's or the user's.
std::optional<std::uint64_t> GroupOfNewEntry(const std::string& folder) {
  struct stat status = {};
  if (stat(folder.c_str(), &status) != 0 || HasAcl(folder.c_str(), "system.posix_acl_default")) {
    return std::nullopt;
  }
  if ((status.st_mode & S_ISGID) == 0 && status.st_gid != getegid()) return std::nullopt;
  return status.st_gid;
}

// Takes the result of a call that opens a file.
FileOr Own(int descriptor) {
  if (descriptor < 0) return SystemError();
  auto file = std::make_unique<File>(descriptor, FileStatus());
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) return SystemError();
  file->status = StatusOf(status);
  if (HasAcl(descriptor, kAccessAcl)) file->status.access.group.reset();
  file->is_terminal = isatty(descriptor) != 0;
  const off_t position = lseek(descriptor, 0, SEEK_CUR);
  if (position >= 0 && (fcntl(descriptor, F_GETFL) & O_APPEND) == 0) file->start = position;
  return file;
}

int Duplicate(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

// N, if the path is /dev/fd/N or leads there as /dev/stdout does.
std::optional<int> DescriptorNamedBy(fs::path path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::error_code error;
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
    int number = 0;
    if (absl::SimpleAtoi(path.filename().string(), &number) &&
        (fs::equivalent(folder, "/dev/fd", error) ||
         fs::equivalent(folder, "/proc/self/fd", error))) {
      return number;
    }
    path = folder / fs::read_symlink(path, error);
    if (error) break;
  }
  return std::nullopt;
}

absl::Status CopyAcl([[maybe_unused]] const std::string& model, [[maybe_unused]] int descriptor) {
#if defined(__linux__)
  std::vector<char> acl(64 << 10);  // The most that an attribute holds.
  for (const char* name : {kAccessAcl, "system.nfs4_acl"}) {
    const ssize_t size = getxattr(model.c_str(), name, acl.data(), acl.size());
    if (size >= 0) {
      if (fsetxattr(descriptor, name, acl.data(), static_cast<std::size_t>(size), 0) == 0) continue;
      return SystemError();
    }
    if (errno != ENODATA && errno != ENOTSUP) return SystemError();
    fremovexattr(descriptor, name);  // The folder may have given the new file one.
  }
#elif defined(__APPLE__)
  NUMCAST_ASSIGN_OR_RETURN(const auto old, Own(open(model.c_str(), O_RDONLY | O_CLOEXEC)));
  if (fcopyfile(DescriptorOf(*old), descriptor, nullptr, COPYFILE_ACL) != 0 && errno != ENOTSUP) {
    return SystemError();
  }
#endif
  return absl::OkStatus();
}

// `folder` is where the file will lie.
FileOr CreateLike(const std::string& path, const std::string& folder, int flags,
                  const std::string& model, const Permissions& permissions) {
  struct stat old = {};
  const bool has_model = stat(model.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  const unsigned first_mode = has_model ? 0600
                                        : (permissions.is_executable ? 0777 : 0666) &
                                              permissions.limit.ModeFor(GroupOfNewEntry(folder));
  FileOr file = Own(open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, first_mode));
  if (!file.ok() || !has_model) return file;

  // Only root can keep another user as the owner. Another group does not get the old one's rights.
  const int descriptor = DescriptorOf(**file);
  const bool keeps_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                           fchown(descriptor, geteuid(), old.st_gid) == 0;
  NUMCAST_RETURN_IF_ERROR(CopyAcl(model, descriptor));
  // A link's target may be read-only so that it stays intact, which says nothing of the new file.
  std::error_code error;
  if (fs::is_symlink(model, error)) old.st_mode |= S_IWUSR;
  unsigned mode = old.st_mode & (keeps_group ? 0777U : 0707U);
  if (permissions.is_executable) mode |= mode >> 2 & Access::kExecute;  // For all who may read it.
  std::optional<std::uint64_t> group;
  if (keeps_group && !HasAcl(descriptor, kAccessAcl)) group = old.st_gid;
  mode &= permissions.limit.ModeFor(group);
  fchmod(descriptor, static_cast<mode_t>(mode));  // FAT has no modes to set.
  return file;
}

int Flush(int descriptor) {
#ifdef __APPLE__
  // There fsync leaves the data in the drive's cache. Some file systems, such as SMB, offer no
  // more.
  const int result = fcntl(descriptor, F_FULLFSYNC);
  if (result == 0 || (errno != ENOTSUP && errno != EINVAL && errno != ENOTTY)) return result;
#endif
  return fsync(descriptor);
}

[[maybe_unused]] std::string PathOf(const File& file) {
  return Concat("/proc/self/fd/", file.handle);
}

}  // namespace

File::~File() { close(DescriptorOf(*this)); }

template <typename Call>
auto FileSystem::Retry(Call call) const {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
    if (keeps_waiting_()) continue;
    errno = EINTR;
    return result;
  }
}

FileStatus FileSystem::Find(const std::string& path) const {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return {};
  FileStatus found = StatusOf(status);
  if (HasAcl(path.c_str(), kAccessAcl)) found.access.group.reset();
  return found;
}

FileStatus FileSystem::FindEntry(const std::string& path) const {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0 ? StatusOf(status) : FileStatus();
}

absl::StatusOr<std::vector<std::string>> FileSystem::List(const std::string& folder) const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error) return SystemError(error.value());
  std::sort(names.begin(), names.end());
  return names;
}

std::string FileSystem::RealPath(const std::string& path) const {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real.string();
}

absl::Status FileSystem::CheckWritable(const std::string& path) const {
  return Checked(access(path.c_str(), W_OK));
}

FileOr FileSystem::OpenToRead(const std::string& path) const {
  FileOr file = Own(path == "-" ? Duplicate(STDIN_FILENO)
                                : Retry([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
  // Only a regular file tells its size.
  if (file.ok() && (*file)->status.kind != FileStatus::kRegular) (*file)->start.reset();
  return file;
}

absl::StatusOr<std::size_t> FileSystem::Read(const File& file, std::uint64_t offset,
                                             absl::Span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const absl::Span<std::byte> rest = bytes.subspan(done);
    const ssize_t got = Retry([&] {
      if (!file.start) return read(DescriptorOf(file), rest.data(), rest.size());
      return pread(DescriptorOf(file), rest.data(), rest.size(),
                   static_cast<off_t>(*file.start + offset + done));
    });
    if (got < 0) return SystemError();
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

FileOr FileSystem::OpenDirectly(const std::string& path) const {
  if (const auto descriptor = path == "-" ? STDOUT_FILENO : DescriptorNamedBy(path)) {
    if ((fcntl(*descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return SystemError(EBADF);
    return Own(Duplicate(*descriptor));
  }
  const FileStatus status = Find(path);
  if (!status.exists() || status.kind == FileStatus::kRegular) return nullptr;
  return Own(Retry([&] { return open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY); }));
}

FileOr FileSystem::CreateUnnamed([[maybe_unused]] const std::string& folder,
                                 [[maybe_unused]] const std::string& model,
                                 [[maybe_unused]] const Permissions& permissions) {
#ifdef O_TMPFILE
  // It stays open until it gets its name, through /proc. Leave half of the descriptors to others.
  FileOr file = CreateLike(folder, folder, O_TMPFILE, model, permissions);
  rlimit limit = {};
  if (file.ok() && Find(PathOf(**file)).exists() && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
      static_cast<rlim_t>((*file)->handle) < limit.rlim_cur / 2) {
    return file;
  }
#endif
  return nullptr;
}

FileOr FileSystem::Create(const std::string& path, const std::string& model,
                          const Permissions& permissions) {
  return CreateLike(path, FolderOf(path), O_CREAT | O_EXCL, model, permissions);
}

absl::Status FileSystem::GiveName(const File& unnamed, const std::string& path) {
  return Checked(
      linkat(AT_FDCWD, PathOf(unnamed).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW));
}

absl::Status FileSystem::Reserve([[maybe_unused]] const File& file,
                                 [[maybe_unused]] std::uint64_t size) {
#ifdef __linux__
  if (fallocate(DescriptorOf(file), 0, 0, static_cast<off_t>(size)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    return SystemError();
  }
#endif
  return absl::OkStatus();
}

absl::Status FileSystem::Write(const File& file, std::uint64_t offset,
                               absl::Span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done = Retry([&] {
      if (!file.start) return write(DescriptorOf(file), bytes.data(), bytes.size());
      return pwrite(DescriptorOf(file), bytes.data(), bytes.size(),
                    static_cast<off_t>(*file.start + offset));
    });
    if (done <= 0) return SystemError(done == 0 ? ENOSPC : errno);
    bytes.remove_prefix(static_cast<std::size_t>(done));
    offset += static_cast<std::uint64_t>(done);
  }
  return absl::OkStatus();
}

absl::StatusOr<FileStatus> FileSystem::Finish(const File& file, std::uint64_t size,
                                              bool waits_for_disk) {
  const int descriptor = DescriptorOf(file);
  if (file.start) lseek(descriptor, static_cast<off_t>(*file.start + size), SEEK_SET);
  if (waits_for_disk && Retry([&] { return Flush(descriptor); }) != 0) return SystemError();
  // A network file system writes back, and reports its errors, at each close.
  struct stat status = {};
  const int copy = Duplicate(descriptor);
  if (copy < 0 || close(copy) != 0 || fstat(descriptor, &status) != 0) return SystemError();
  return StatusOf(status);
}

absl::Status FileSystem::Rename(const std::string& from, const std::string& to) {
  return Checked(std::rename(from.c_str(), to.c_str()));
}

absl::Status FileSystem::MakeFolder(const std::string& path, const Access& limit) {
  const unsigned mode = limit.ModeFor(GroupOfNewEntry(FolderOf(path)));
  return Checked(mkdir(path.c_str(), static_cast<mode_t>(mode)));
}

absl::Status FileSystem::Remove(const std::string& path) {
  return std::remove(path.c_str()) == 0 || errno == ENOENT ? absl::OkStatus() : SystemError();
}

FileOr FileSystem::Lock(const std::string& folder) {
  FileOr file = Own(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!file.ok()) return file;
  if (Retry([&] { return flock(DescriptorOf(**file), LOCK_EX); }) != 0) {
    if (errno == EINTR) return SystemError();
    return nullptr;
  }
  if (!FindEntry(folder).IsSameFile((*file)->status)) return SystemError(ENOENT);
  return file;
}

}  // namespace numcast::checkpoint
