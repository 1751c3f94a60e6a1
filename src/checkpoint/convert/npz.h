// NumPy's zip archives of .npy files, through libzip.
#ifndef NUMCAST_CHECKPOINT_CONVERT_NPZ_H_
#define NUMCAST_CHECKPOINT_CONVERT_NPZ_H_

#include <functional>

#include "checkpoint/convert/run.h"

namespace numcast::checkpoint {

// These exist only with kHasNpz.
absl::Status DescribeNpz(InputFile& input, const Input& options,
                         const std::function<void(const FileInfo&)>& visit);
absl::StatusOr<Report> ConvertNpz(Call& call, InputFile& input);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_NPZ_H_
