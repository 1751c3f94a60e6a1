// Reads and writes the header of a safetensors file: an 8-byte length, then that much JSON.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_SAFETENSORS_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_SAFETENSORS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "checkpoint/containers/header.h"
#include "checkpoint/containers/json.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {

inline constexpr std::uint64_t kLengthSize = 8;
inline constexpr JsonLimits kHeaderLimits = {250'000, kMaxRank};
inline constexpr std::string_view kMetadataKey = "__metadata__";

// Whether a file's first bytes are a length under 4 GB and then a brace.
bool StartsAsSafetensors(std::string_view start);

// Fails unless the entries fill the rest of the file exactly. Even then, `header` has all that
// could be read.
absl::Status ReadHeader(const Source& file, Header& header);

// Sets every offset, so that each entry is aligned. Fails if ReadHeader would refuse the result.
// `file` is for messages.
absl::Status LayOut(Header& header, const std::string& file);

// The bytes before the data, of a header that LayOut has passed.
absl::Status WriteHeader(const Header& header, const TextSink& write);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_SAFETENSORS_H_
