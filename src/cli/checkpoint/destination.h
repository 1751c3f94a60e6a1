// The files that a converted checkpoint becomes.
#ifndef NUMCAST_CLI_CHECKPOINT_DESTINATION_H_
#define NUMCAST_CLI_CHECKPOINT_DESTINATION_H_

#include <string>
#include <vector>

#include "cli/checkpoint/checkpoint.h"

namespace numcast::cli {

struct Destination {
  std::string folder;  // To create, unless it is empty.
  std::string index;   // Empty for a single file.
  std::vector<std::string> files;
  bool replaces_input = false;
};

// `output` is OUT as the user typed it.
Destination ChooseDestination(const Checkpoint& input, const std::string& output);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_DESTINATION_H_
