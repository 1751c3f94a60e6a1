// Who may use a file, and how much of that a file that is made from it may allow.
#ifndef NUMCAST_CHECKPOINT_IO_ACCESS_H_
#define NUMCAST_CHECKPOINT_IO_ACCESS_H_

#include <cstdint>
#include <optional>

namespace numcast::checkpoint {

// By default anybody may do anything, which is all that Windows reports.
struct Access {
  static constexpr unsigned kOwner = 0700, kGroup = 0070, kOthers = 0007, kExecute = 0111;

  unsigned mode = kOwner | kGroup | kOthers;  // POSIX's permission bits.
  // Whom the group's bits are for. Unknown if an ACL gives them another meaning.
  std::optional<std::uint64_t> group;

  // The widest mode that a file of `new_group` can have and admit nobody else. It restricts no
  // owner, who could change the mode anyway, and who must be able to replace the file later.
  unsigned ModeFor(std::optional<std::uint64_t> new_group) const {
    if (group && group == new_group) return mode | kOwner;
    // Each user may now be in the other class, so both get only what both had.
    const unsigned both = mode & mode >> 3 & kOthers;
    return kOwner | both << 3 | both;
  }

  // What is left of a file's access if it is reached through `folder`.
  Access Within(const Access& folder) const {
    const unsigned search = folder.ModeFor(group) & kExecute;
    return {mode & search * kOthers, group};  // Multiplying spreads a bit over its class.
  }

  // For folders: whether someone may enter this one and not the other.
  bool AdmitsMoreThan(const Access& other) const {
    return (mode & kExecute & ~other.ModeFor(group)) != 0;
  }
};

// What a new file may allow.
struct Permissions {
  Access limit;
  bool is_executable = false;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_ACCESS_H_
