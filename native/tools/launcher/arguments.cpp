#include "tools/launcher/arguments.hpp"

#include <string_view>

#include "core/text.hpp"

namespace jobgauge::launcher {
namespace {

bool takes_value(std::string_view option) {
  return option != "-q" && option != "--quiet" && option != "--overwrite" && option.rfind("--no-", 0) != 0;
}

}  // namespace

RunArguments::RunArguments(char** words) {
  while (*words != nullptr && **words == '-') {
    const std::string_view word = *words++;
    if (word == "--") break;
    if (word == "-h" || word == "--help") return;
    std::string_view value = word;
    const std::string_view option = take_until(value, '=');
    const bool has_more = *words != nullptr && std::string_view(*words) != "--";
    if (option == word && takes_value(option) && has_more) value = *words++;
    if (option == "--summary" || option == "--html") reports.emplace_back(value);
  }
  while (words[word_count] != nullptr) ++word_count;
}

}  // namespace jobgauge::launcher
