#define NOMINMAX 1
#include <windows.h>
// This needs windows.h first.
#include <aclapi.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/file_system.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t kLongestTransfer = 16 << 20;
// Paths with this prefix may be longer than MAX_PATH.
constexpr std::wstring_view kLong = LR"(\\?\)", kLongShare = LR"(\\?\UNC\)";

std::wstring Wide(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text.data(), size, wide.data(), size)));
  return wide;
}

std::string Narrow(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(static_cast<std::size_t>(
      WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                          static_cast<int>(text.size()), nullptr, nullptr)));
  return text;
}

// Calls ask(buffer, capacity), which returns the length of the text, or the capacity that it needs.
template <typename Ask>
std::wstring TextFrom(const Ask& ask) {
  std::wstring text(ask(nullptr, 0), L'\0');
  const std::size_t length = ask(text.data(), static_cast<DWORD>(text.size()));
  text.resize(length < text.size() ? length : 0);
  return text;
}

// Absolute and of any length. Empty, which names no file, for text that is not UTF-8.
std::wstring Native(const std::string& path) {
  const std::wstring given = Wide(path);
  std::wstring full = TextFrom([&](wchar_t* out, DWORD size) {
    return GetFullPathNameW(given.c_str(), size, out, nullptr);
  });
  if (full.empty() || full.rfind(kLong, 0) == 0 || full.rfind(LR"(\\.\)", 0) == 0) return full;
  return full[0] == L'\\' ? full.replace(0, 2, kLongShare) : full.insert(0, kLong);
}

// With the separator that Join uses, so that paths can be compared.
std::string Portable(std::wstring native) {
  if (native.rfind(kLongShare, 0) == 0) native.replace(0, kLongShare.size(), L"//");
  if (native.rfind(kLong, 0) == 0) native.erase(0, kLong.size());
  std::replace(native.begin(), native.end(), L'\\', L'/');
  return Narrow(native);
}

absl::Status SystemError(DWORD number = GetLastError()) {
  wchar_t words[512];
  const DWORD length = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, number, 0, words, static_cast<DWORD>(std::size(words)), nullptr);
  std::string reason = length == 0 ? Concat("error ", number) : Narrow({words, length});
  reason.erase(reason.find_last_not_of(". ") + 1);
  switch (number) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_DELETE_PENDING:
      return absl::NotFoundError(reason);
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return absl::AlreadyExistsError(reason);
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
      return absl::PermissionDeniedError(reason);
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_FILE_TOO_LARGE:
    case ERROR_NOT_ENOUGH_MEMORY:
      return absl::ResourceExhaustedError(reason);
    case ERROR_OPERATION_ABORTED:
      return absl::CancelledError(reason);
    default:
      return absl::UnavailableError(reason);
  }
}

absl::Status Checked(BOOL succeeded) { return succeeded ? absl::OkStatus() : SystemError(); }

HANDLE HandleOf(const File& file) {
  return reinterpret_cast<HANDLE>(file.handle);  // NOLINT(performance-no-int-to-ptr)
}

std::uint64_t Joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

FileStatus StatusOf(HANDLE handle) {
  BY_HANDLE_FILE_INFORMATION info = {};
  if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &info)) {
    return {FileStatus::kOther};
  }
  // Cloud and deduplicated files are reparse points too, but no links.
  FILE_ATTRIBUTE_TAG_INFO tag = {};
  const bool is_link =
      (info.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
      GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) &&
      IsReparseTagNameSurrogate(tag.ReparseTag);
  const bool is_folder = (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  constexpr std::uint64_t kWrap = std::uint64_t{1} << 56;  // Keeps any date from overflowing.
  const FILETIME time = info.ftLastWriteTime;
  FileStatus status = {
      is_link     ? FileStatus::kLink
      : is_folder ? FileStatus::kFolder
                  : FileStatus::kRegular,
      Joined(info.nFileSizeHigh, info.nFileSizeLow), info.dwVolumeSerialNumber,
      Joined(info.nFileIndexHigh, info.nFileIndexLow),
      static_cast<std::int64_t>(Joined(time.dwHighDateTime, time.dwLowDateTime) % kWrap * 100)};
  // On ReFS the index of 64 bits is not unique. FAT has nothing else, and fails this call.
  FILE_ID_INFO id = {};
  if (GetFileInformationByHandleEx(handle, FileIdInfo, &id, sizeof id)) {
    status.device = id.VolumeSerialNumber;
    std::memcpy(&status.number, id.FileId.Identifier, sizeof status.number);
    std::memcpy(&status.high_number, id.FileId.Identifier + sizeof status.number,
                sizeof status.high_number);
  }
  return status;
}

// Takes the result of a call that opens a file.
FileOr Own(HANDLE handle) {
  if (handle == INVALID_HANDLE_VALUE) return SystemError();
  auto file = std::make_unique<File>(reinterpret_cast<std::intptr_t>(handle), StatusOf(handle));
  DWORD mode = 0;
  file->is_terminal = GetConsoleMode(handle, &mode) != 0;
  LARGE_INTEGER position = {};
  if (file->status.kind == FileStatus::kRegular &&
      SetFilePointerEx(handle, {}, &position, FILE_CURRENT)) {
    file->start = position.QuadPart;
  }
  return file;
}

FileOr Open(const std::string& path, DWORD access, DWORD flags = 0) {
  const std::wstring native = Native(path);
  return Own(CreateFileW(native.c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                         flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

FileOr Standard(DWORD which) {
  HANDLE copy = nullptr;
  NUMCAST_RETURN_IF_ERROR(
      Checked(DuplicateHandle(GetCurrentProcess(), GetStdHandle(which), GetCurrentProcess(), &copy,
                              0, FALSE, DUPLICATE_SAME_ACCESS)));
  return Own(copy);
}

// An administrator's files belong to the group, which is then the token's owner. FAT has no owners.
bool IsUsers(const std::string& path) {
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR security = nullptr;
  HANDLE token = nullptr;
  const absl::Cleanup release = [&] {
    LocalFree(security);
    if (token != nullptr) CloseHandle(token);
  };
  if (GetNamedSecurityInfoW(Native(path).c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION,
                            &owner, nullptr, nullptr, nullptr, &security) != ERROR_SUCCESS ||
      !OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
    return false;
  }
  if (owner == nullptr || IsWellKnownSid(owner, WinWorldSid)) return true;
  for (const TOKEN_INFORMATION_CLASS role : {TokenUser, TokenOwner}) {
    struct {
      PSID id;  // Both answers start with it.
      std::byte rest[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } answer = {};
    DWORD size = 0;
    if (GetTokenInformation(token, role, &answer, sizeof answer, &size) &&
        EqualSid(owner, answer.id)) {
      return true;
    }
  }
  return false;
}

FileStatus StatusAt(const std::string& path, DWORD flags) {
  // Opening a pipe would connect to it.
  if (const std::string native = Portable(Native(path)); native.rfind("//./", 0) == 0) {
    const bool is_null = absl::AsciiStrToUpper(native) == "//./NUL";
    return {is_null ? FileStatus::kNullDevice : FileStatus::kOther};
  }
  const FileOr file = Open(path, FILE_READ_ATTRIBUTES, flags);
  if (!file.ok()) return {};
  FileStatus status = (*file)->status;
  status.is_users = status.kind == FileStatus::kFolder && IsUsers(path);  // Only they are asked.
  return status;
}

OVERLAPPED At(std::uint64_t offset) {
  OVERLAPPED place = {};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

DWORD TransferOf(std::size_t size) { return static_cast<DWORD>(std::min(size, kLongestTransfer)); }

// A virus scanner or an indexer opens each new file for a moment.
template <typename Call>
absl::Status Patiently(const Call& call) {
  for (DWORD pause = 1; !call(); pause *= 2) {
    const DWORD error = GetLastError();
    if (pause > 1024 || (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED)) {
      return SystemError(error);
    }
    Sleep(pause);
  }
  return absl::OkStatus();
}

}  // namespace

File::~File() { CloseHandle(HandleOf(*this)); }

// CancelSynchronousIo plays the part of a signal.
template <typename Call>
auto FileSystem::Retry(Call call) const {
  while (!call()) {
    const DWORD error = GetLastError();
    if (error != ERROR_OPERATION_ABORTED || !keeps_waiting_()) return error;
  }
  return DWORD{ERROR_SUCCESS};
}

FileStatus FileSystem::Find(const std::string& path) const { return StatusAt(path, 0); }

FileStatus FileSystem::FindEntry(const std::string& path) const {
  return StatusAt(path, FILE_FLAG_OPEN_REPARSE_POINT);
}

absl::StatusOr<std::vector<std::string>> FileSystem::List(const std::string& folder) const {
  std::vector<std::string> names;
  WIN32_FIND_DATAW entry = {};
  const HANDLE search = FindFirstFileW(Native(Join(folder, "*")).c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_FILE_NOT_FOUND) return names;  // An empty drive has not even ".".
    return SystemError();
  }
  const absl::Cleanup close = [&] { FindClose(search); };
  do {
    std::string name = Narrow(entry.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry));
  if (GetLastError() != ERROR_NO_MORE_FILES) return SystemError();
  std::sort(names.begin(), names.end());
  return names;
}

std::string FileSystem::RealPath(const std::string& path) const {
  if (const FileOr file = Open(path, FILE_READ_ATTRIBUTES); file.ok()) {
    const std::wstring real = TextFrom([&](wchar_t* out, DWORD size) {
      return GetFinalPathNameByHandleW(HandleOf(**file), out, size, FILE_NAME_NORMALIZED);
    });
    if (!real.empty()) return Portable(real);
  }
  std::string full = Portable(Native(path));
  if (full.empty() || FolderOf(full) == full) return full;
  return Join(RealPath(FolderOf(full)), NameOf(full));
}

absl::Status FileSystem::CheckWritable(const std::string& path) const {
  return Open(path, FILE_WRITE_DATA).status();
}

FileOr FileSystem::OpenToRead(const std::string& path) const {
  return path == "-" ? Standard(STD_INPUT_HANDLE) : Open(path, GENERIC_READ);
}

absl::StatusOr<std::size_t> FileSystem::Read(const File& file, std::uint64_t offset,
                                             absl::Span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    DWORD got = 0;
    const DWORD error = Retry([&] {
      OVERLAPPED place = At(file.start.value_or(0) + offset + done);
      return ReadFile(HandleOf(file), bytes.data() + done, TransferOf(bytes.size() - done), &got,
                      file.start ? &place : nullptr);
    });
    if (error == ERROR_HANDLE_EOF || error == ERROR_BROKEN_PIPE) break;
    if (error != ERROR_SUCCESS) return SystemError(error);
    // In a pipe that is still open, that is only an empty write.
    if (got == 0 && !PeekNamedPipe(HandleOf(file), nullptr, 0, nullptr, nullptr, nullptr)) break;
    done += got;
  }
  return done;
}

FileOr FileSystem::OpenDirectly(const std::string& path) const {
  if (path == "-") {
    FileOr output = Standard(STD_OUTPUT_HANDLE);
    // A shell's >> may give a handle that only appends.
    if (output.ok() && (*output)->status.size != 0) (*output)->start.reset();
    return output;
  }
  const FileStatus status = Find(path);
  if (!status.exists() || status.kind == FileStatus::kRegular) return nullptr;
  if (status.kind == FileStatus::kFolder) return absl::UnavailableError("Is a directory");
  FileOr file = Open(path, GENERIC_WRITE);
  if (file.ok() && status.kind == FileStatus::kNullDevice) {
    (*file)->status = status;
    (*file)->start = 0;
  }
  return file;
}

FileOr FileSystem::CreateUnnamed(const std::string&, const std::string&, const Permissions&) {
  return nullptr;
}

// The new file is the user's, since only an administrator can give one away.
FileOr FileSystem::Create(const std::string& path, const std::string& model, const Permissions&) {
  SECURITY_ATTRIBUTES attributes = {sizeof attributes, nullptr, FALSE};
  const absl::Cleanup release = [&] { LocalFree(attributes.lpSecurityDescriptor); };
  if (Find(model).kind == FileStatus::kRegular) {
    const DWORD error = GetNamedSecurityInfoW(Native(RealPath(model)).c_str(), SE_FILE_OBJECT,
                                              DACL_SECURITY_INFORMATION, nullptr, nullptr, nullptr,
                                              nullptr, &attributes.lpSecurityDescriptor);
    if (error != ERROR_SUCCESS && error != ERROR_NOT_SUPPORTED) return SystemError(error);
  }
  return Own(CreateFileW(Native(path).c_str(), GENERIC_WRITE | FILE_READ_ATTRIBUTES, kShareAll,
                         &attributes, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr));
}

absl::Status FileSystem::GiveName(const File&, const std::string&) {
  return SystemError(ERROR_NOT_SUPPORTED);
}

absl::Status FileSystem::Reserve(const File& file, std::uint64_t size) {
  FILE_ALLOCATION_INFO space = {};
  space.AllocationSize.QuadPart = static_cast<LONGLONG>(size);
  const absl::Status status =
      Checked(SetFileInformationByHandle(HandleOf(file), FileAllocationInfo, &space, sizeof space));
  return absl::IsResourceExhausted(status) ? status : absl::OkStatus();
}

absl::Status FileSystem::Write(const File& file, std::uint64_t offset,
                               absl::Span<const std::byte> bytes) {
  while (!bytes.empty()) {
    DWORD done = 0;
    const DWORD error = Retry([&] {
      OVERLAPPED place = At(file.start.value_or(0) + offset);
      return WriteFile(HandleOf(file), bytes.data(), TransferOf(bytes.size()), &done,
                       file.start ? &place : nullptr);
    });
    if (error != ERROR_SUCCESS) return SystemError(error);
    if (done == 0) return SystemError(ERROR_DISK_FULL);
    bytes.remove_prefix(done);
    offset += done;
  }
  return absl::OkStatus();
}

absl::StatusOr<FileStatus> FileSystem::Finish(const File& file, std::uint64_t size,
                                              bool waits_for_disk) {
  const HANDLE handle = HandleOf(file);
  if (file.status.kind != FileStatus::kRegular) return file.status;
  if (file.start) {
    LARGE_INTEGER end = {};
    end.QuadPart = static_cast<LONGLONG>(*file.start + size);
    SetFilePointerEx(handle, end, nullptr, FILE_BEGIN);
  }
  // Closing could still change the time, by which the file is known later, unless it has been set.
  FILETIME now = {};
  GetSystemTimeAsFileTime(&now);
  SetFileTime(handle, nullptr, nullptr, &now);
  if (waits_for_disk) NUMCAST_RETURN_IF_ERROR(Checked(FlushFileBuffers(handle)));
  return StatusOf(handle);
}

absl::Status FileSystem::Rename(const std::string& from, const std::string& to) {
  const std::wstring source = Native(from), target = Native(to);
  return Patiently(
      [&] { return MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING); });
}

absl::Status FileSystem::MakeFolder(const std::string& path, const Access&) {
  return Checked(CreateDirectoryW(Native(path).c_str(), nullptr));
}

absl::Status FileSystem::Remove(const std::string& path) {
  const std::wstring native = Native(path);
  const absl::Status status = Patiently([&] {
    const DWORD attributes = GetFileAttributesW(native.c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) return FALSE;
    return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? RemoveDirectoryW(native.c_str())
                                                        : DeleteFileW(native.c_str());
  });
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

// A folder has no bytes to lock. Its holder lists it and lets nobody else do that, which leaves
// renaming in it and removing it free.
FileOr FileSystem::Lock(const std::string& folder) {
  while (true) {
    const HANDLE handle =
        CreateFileW(Native(folder).c_str(), FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES,
                    FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, OPEN_EXISTING,
                    FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
    if (handle != INVALID_HANDLE_VALUE) return Own(handle);
    const DWORD error = GetLastError();
    if (!FindEntry(folder).exists()) return SystemError(ERROR_FILE_NOT_FOUND);
    if (error != ERROR_SHARING_VIOLATION) return SystemError(error);
    if (!keeps_waiting_()) return SystemError(ERROR_OPERATION_ABORTED);
    Sleep(20);
  }
}

}  // namespace numcast::checkpoint
