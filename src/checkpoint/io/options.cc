#include "checkpoint/io/options.h"

#include <utility>

#include "numcast/internal/text.h"

namespace numcast::checkpoint {
namespace {

thread_local OptionSpelling current_spelling = nullptr;

}  // namespace

std::string Spell(const Option& option, std::string_view value) {
  if (current_spelling != nullptr) return current_spelling(option, value);
  return internal::Concat('`', option.identifier, value.empty() ? "" : " = ", value, '`');
}

SpellingScope::SpellingScope(OptionSpelling spelling)
    : outer_(std::exchange(current_spelling, spelling)) {}

SpellingScope::~SpellingScope() { current_spelling = outer_; }

}  // namespace numcast::checkpoint
