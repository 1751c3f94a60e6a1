// Converts arrays from one file into another, in chunks of a bounded size, on several threads.
#ifndef NUMCAST_CHECKPOINT_CONVERT_JOB_H_
#define NUMCAST_CHECKPOINT_CONVERT_JOB_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "checkpoint/io/input_file.h"
#include "checkpoint/io/output_file.h"
#include "checkpoint/io/progress.h"
#include "checkpoint/layouts/tensor.h"
#include "numcast/cast.h"
#include "numcast/loss.h"

namespace numcast::checkpoint {

struct Job {
  Storage from;
  Storage to;
  std::uint64_t count;
  std::string_view name;
  // Of each matrix, where rows matter. Without them the values are one row.
  std::uint64_t row_length = 0, height = 0;
  std::uint64_t salt = 0;      // Added to the seed.
  std::uint64_t group = 0;     // Jobs with the same number, other than 0, share a tensor scale.
  Importance importance = {};  // For one row, or for a row of each matrix.
};

// The files that jobs read, by the numbers of Place::file.
class Inputs {
 public:
  explicit Inputs(InputFile& own) : own_(own) {}

  bool Has(std::uint16_t number) const { return number == 0 || others_.count(number) != 0; }
  void Add(std::uint16_t number, InputFile file) { others_.emplace(number, std::move(file)); }
  InputFile& operator[](std::uint16_t number) { return number == 0 ? own_ : others_.at(number); }

 private:
  InputFile& own_;
  std::map<std::uint16_t, InputFile> others_;
};

enum class Care {
  kNone,     // The losses are empty.
  kScreen,   // They are right in all that the loss rules ask.
  kMeasure,  // They are complete.
};

// Of the values so far, by Job::group.
using GroupStatistics = std::unordered_map<std::uint64_t, Statistics>;

struct JobSettings {
  const ConvertOptions& options;
  Care care;
  Progress& progress;
  std::uint64_t first_index = 0;      // For stochastic rounding.
  GroupStatistics* groups = nullptr;  // Needed if a job has a group.
};

// Returns each job's loss. Neither that nor the bytes written depend on the number of threads.
// With a stream on either side, one thread works in order.
absl::StatusOr<std::vector<Loss>> RunJobs(const std::vector<Job>& jobs, const JobSettings& settings,
                                          std::size_t max_threads, Inputs& inputs,
                                          OutputFile& output);

// Only adds the jobs' values to their groups, for those that also have members in other files.
absl::Status SurveyGroups(const std::vector<Job>& jobs, const JobSettings& settings,
                          std::size_t max_threads, Inputs& inputs);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_JOB_H_
