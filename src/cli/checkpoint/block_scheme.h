// How tensors in block formats lie in a safetensors file. docs/checkpoints.md is the contract:
// files of every version must go on opening.
#ifndef NUMCAST_CLI_CHECKPOINT_BLOCK_SCHEME_H_
#define NUMCAST_CLI_CHECKPOINT_BLOCK_SCHEME_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/checkpoint/tensor.h"

namespace numcast::cli {

inline constexpr const char* kElementsSuffix = ".elements";

// A plain tensor is its own only part.
std::vector<Part> PartsOf(const Tensor& tensor);

bool CanQuantize(const Tensor& tensor);

// These leave the offsets to be set.
void StoreAsBlocks(Tensor& tensor, BlockFormat format, ScaleRule rule);
void StoreAsPlain(Tensor& tensor, PrimitiveType type);

// Joins the parts that the metadata names, and takes those keys out of it. `file` is for messages.
void JoinParts(Header& header, const std::string& file);

// Visits the keys and values that JoinParts will need.
void VisitBlockMetadata(const Header& header,
                        const std::function<void(std::string_view, std::string_view)>& visit);

// Fails if two tensors have one name, or one has the name of another's part.
void CheckNames(const Header& header, const std::string& file);

[[noreturn]] void FailCollision(const std::string& file, std::string_view name,
                                const Tensor& generator);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_BLOCK_SCHEME_H_
