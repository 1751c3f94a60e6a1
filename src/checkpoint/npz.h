// NumPy's zip archives of .npy files, through libzip.
#ifndef NUMCAST_CHECKPOINT_NPZ_H_
#define NUMCAST_CHECKPOINT_NPZ_H_

#include <functional>

#include "checkpoint/run.h"

namespace numcast::checkpoint {

// A build without NUMCAST_NPZ defines neither function, and ContainerOf refuses such a file.
#ifdef NUMCAST_WITHOUT_NPZ
inline constexpr bool kHasNpz = false;
#else
inline constexpr bool kHasNpz = true;
#endif

absl::Status DescribeNpz(InputFile& input, const Input& options,
                         const std::function<void(const FileInfo&)>& visit);
absl::StatusOr<Report> ConvertNpz(Call& call, InputFile& input);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_NPZ_H_
