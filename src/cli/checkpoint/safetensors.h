// Reads and writes the header of a safetensors file: an 8-byte length, then that much JSON.
#ifndef NUMCAST_CLI_CHECKPOINT_SAFETENSORS_H_
#define NUMCAST_CLI_CHECKPOINT_SAFETENSORS_H_

#include <cstdint>
#include <string>

#include "cli/checkpoint/json.h"
#include "cli/checkpoint/tensor.h"

namespace numcast::cli {

inline constexpr std::uint64_t kLengthSize = 8;
inline constexpr JsonLimits kHeaderLimits = {250'000, kMaxRank};

// Fails unless the tensors fill the rest of the file exactly. Offsets count from the file's start.
Header ReadHeader(const Source& file);

// Sets every offset, so that each tensor is aligned. Fails if ReadHeader would refuse the result.
// `file` is for messages.
void LayOut(Header& header, const std::string& file);

// The bytes before the data, of a header that LayOut has passed.
void WriteHeader(const Header& header, const TextSink& write);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_SAFETENSORS_H_
