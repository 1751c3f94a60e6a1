#include "checkpoint/io/paths.h"

#include <filesystem>

#include "absl/strings/match.h"

namespace numcast::checkpoint {

std::string FolderOf(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

std::string NameOf(const std::string& path) {
  return std::filesystem::path(path).filename().string();
}

std::string Join(const std::string& folder, const std::string& name) {
  // Alone, "-" would be a standard stream.
  if (folder == "." && name != "-" && !name.empty()) return name;
  return (std::filesystem::path(folder) / name).string();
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

std::uint64_t HashOf(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace numcast::checkpoint
