// Cuts a job into chunks, and finds a chunk's bytes in a file.
#ifndef NUMCAST_CHECKPOINT_CONVERT_GRID_H_
#define NUMCAST_CHECKPOINT_CONVERT_GRID_H_

#include <cstddef>
#include <cstdint>

#include "checkpoint/convert/job.h"

namespace numcast::checkpoint {

// A tensor as matrices of `height` rows, one below the other.
struct Stack {
  std::uint64_t row_length, height;
};
Stack StackOf(const Job& job);

// A rectangle of one matrix. It starts with a tile of both sides, and has whole tiles of the
// target.
struct Chunk {
  std::uint64_t row, column;
  std::size_t rows, columns;

  std::size_t count() const { return rows * columns; }
};

class Grid {
 public:
  static constexpr std::uint64_t kMaxChunkValues = 4 << 20;

  explicit Grid(const Job& job);

  // False if a chunk would be over the limit. Nothing else may be asked then.
  bool fits() const { return height_ <= kMaxChunkValues / width_; }
  std::uint64_t chunk_values() const { return height_ * width_; }

  std::uint64_t size() const { return matrices_ * down_ * across_; }
  Chunk operator[](std::uint64_t number) const;

 private:
  Stack stack_;
  std::uint64_t matrices_, width_, height_, across_, down_;
};

// The tiles that a chunk touches, with the rows of tiles of all matrices one below the other.
Region TilesOf(const Coding& coding, const Stack& stack, const Chunk& chunk);

// Runs of bytes at equal distances.
struct Runs {
  std::uint64_t offset, stride;
  std::size_t count, length;

  std::size_t size() const { return count * length; }
  bool is_contiguous() const { return count == 1 || stride == length; }
};

Runs ElementRuns(const Storage& storage, const Stack& stack, const Chunk& chunk);
// Of the scales or the zero points, each of `encoding`.
Runs TileRuns(const Storage& storage, Role role, Encoding encoding, const Stack& stack,
              const Chunk& chunk);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_GRID_H_
