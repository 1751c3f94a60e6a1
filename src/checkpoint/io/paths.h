// Paths and names as text, which on Windows is UTF-8. Nothing here asks the system.
#ifndef NUMCAST_CHECKPOINT_IO_PATHS_H_
#define NUMCAST_CHECKPOINT_IO_PATHS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace numcast::checkpoint {

std::string FolderOf(const std::string& path);  // "." if the path has none.
std::string NameOf(const std::string& path);    // Empty if the path ends in a separator.
std::string Join(const std::string& folder, const std::string& name);

// Whether a name without a slash stands for an entry of its folder on this system.
bool IsPlainStep(std::string_view step);

// The folders on a relative path, outermost first: "a" and "a/b" for "a/b/c".
std::vector<std::string> FoldersOn(const std::string& name);

// Ignores case. `extension` includes its dot.
bool HasExtension(const std::string& path, const char* extension);

// The path's extension if it promises a well-known file format, else null.
const char* FormatExtension(const std::string& path);

// FNV-1a. Stochastic rounding depends on it, so it must not change. `hash` is that of any text
// before the name.
std::uint64_t HashOf(std::string_view name, std::uint64_t hash = 0xcbf29ce484222325);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_PATHS_H_
