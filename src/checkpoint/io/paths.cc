#include "checkpoint/io/paths.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace numcast::checkpoint {
namespace {

// std::filesystem::path would read the text in Windows' code page, and not as UTF-8.
#if defined(_WIN32)
constexpr bool kWindows = true;
#else
constexpr bool kWindows = false;
#endif
constexpr std::string_view kSeparators = kWindows ? "/\\" : "/";

bool IsSeparator(char letter) { return kSeparators.find(letter) != std::string_view::npos; }

// The length of a drive such as C:, or of a share such as //server/models.
std::size_t DriveSize(const std::string& path) {
  if (!kWindows || path.size() < 2) return 0;
  if (path[1] == ':') return 2;
  if (!IsSeparator(path[0]) || !IsSeparator(path[1])) return 0;
  const std::size_t server_end = path.find_first_of(kSeparators, 2);
  if (server_end == std::string::npos) return path.size();
  return std::min(path.find_first_of(kSeparators, server_end + 1), path.size());
}

std::size_t NameStart(const std::string& path) {
  return std::max(path.find_last_of(kSeparators) + 1, DriveSize(path));
}

}  // namespace

std::string FolderOf(const std::string& path) {
  std::size_t end = NameStart(path);
  while (end > DriveSize(path) + 1 && IsSeparator(path[end - 1])) --end;
  return end == 0 ? "." : path.substr(0, end);
}

std::string NameOf(const std::string& path) { return path.substr(NameStart(path)); }

std::string Join(const std::string& folder, const std::string& name) {
  // Alone, "-" would be a standard stream.
  if (folder == "." && name != "-" && !name.empty()) return name;
  const bool is_bare_drive = folder.size() == 2 && DriveSize(folder) == 2;
  if (folder.empty() || IsSeparator(folder.back()) || is_bare_drive) return folder + name;
  return folder + '/' + name;
}

bool IsPlainStep(std::string_view step) {
  if (step.empty() || step == "." || step == "..") return false;
  if (!kWindows) return true;
  // Windows drops a last dot or blank, and has drives, streams and devices among its names.
  if (step.find_first_of("\\:") != std::string_view::npos) return false;
  if (step.back() == '.' || step.back() == ' ') return false;
  std::string stem = absl::AsciiStrToUpper(std::string(step.substr(0, step.find('.'))));
  absl::StripTrailingAsciiWhitespace(&stem);
  if (stem.size() == 4 && absl::ascii_isdigit(static_cast<unsigned char>(stem[3]))) stem[3] = '1';
  constexpr std::string_view kDevices[] = {"AUX",     "COM1", "CON", "CONIN$",
                                           "CONOUT$", "LPT1", "NUL", "PRN"};
  return std::count(std::begin(kDevices), std::end(kDevices), stem) == 0;
}

std::vector<std::string> FoldersOn(const std::string& name) {
  std::vector<std::string> folders;
  for (std::size_t slash = name.find('/'); slash != std::string::npos;
       slash = name.find('/', slash + 1)) {
    folders.push_back(name.substr(0, slash));
  }
  return folders;
}

bool HasExtension(const std::string& path, const char* extension) {
  return absl::EndsWithIgnoreCase(path, extension);
}

const char* FormatExtension(const std::string& path) {
  for (const char* extension :
       {".npy", ".npz", ".safetensors", ".pt", ".pth", ".gguf", ".onnx", ".json", ".csv", ".txt"}) {
    if (HasExtension(path, extension)) return extension;
  }
  return nullptr;
}

std::uint64_t HashOf(std::string_view name, std::uint64_t hash) {
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace numcast::checkpoint
