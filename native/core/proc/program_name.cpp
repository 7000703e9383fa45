#include "core/proc/program_name.hpp"

#include <algorithm>
#include <cctype>

#include "core/proc/words.hpp"

namespace jobgauge::proc {
namespace {

// Each list is of words between spaces.
constexpr std::string_view kWithSubcommands =
    " apptainer bcftools bedtools bwa bwa-mem2 cargo cellranger conda diamond git gmx gmx_mpi go kallisto "
    "mmseqs "
    "npm qiime salmon sambamba samtools seqkit seqtk singularity vg ";
constexpr std::string_view kShellsAndPython = " bash sh dash zsh ksh python pypy ";
constexpr std::string_view kOtherInterpreters = " perl ruby node julia lua php Rscript ";
constexpr std::string_view kJavaOptionsWithValue =
    " -cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports --add-reads "
    "--source ";

bool is_among(std::string_view list, std::string_view word) {
  return !word.empty() && word.find(' ') == std::string_view::npos &&
         list.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

std::string_view after_last(std::string_view text, char separator) {
  return text.substr(text.rfind(separator) + 1);
}

bool is_option(std::string_view word) { return word.substr(0, 1) == "-"; }

bool is_identifier(std::string_view word) {
  const auto is_plain = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '-' || each == '_' || each == '.';
  };
  return !word.empty() && !is_option(word) && std::all_of(word.begin(), word.end(), is_plain);
}

// Each of these returns an empty name if the words give none.

// `inline_flags` are the one-letter options that bring the program's text itself.
std::string_view script_among(std::string_view words, std::string_view inline_flags) {
  bool may_be_value = false;
  while (!words.empty()) {
    const std::string_view word = take_until(words, '\0');
    if (word == "-m") return take_until(words, '\0');
    const bool is_short = is_option(word) && word.substr(0, 2) != "--";
    if (word == "-" || word == "--eval" || word == "--print") break;
    if (is_short && word.find_first_of(inline_flags) != std::string_view::npos) break;
    // A word after an option may be that option's value, unless it looks like a file.
    if (!is_option(word) && (!may_be_value || word.find_first_of("./") != std::string_view::npos))
      return after_last(word, '/');
    may_be_value = is_option(word);
  }
  return {};
}

std::string_view java_program_among(std::string_view words) {
  while (!words.empty()) {
    const std::string_view word = take_until(words, '\0');
    if (word == "-jar") return after_last(take_until(words, '\0'), '/');
    if (is_among(kJavaOptionsWithValue, word)) take_until(words, '\0');
    if (is_option(word) || word.substr(0, 1) == "@") continue;
    return after_last(word, after_last(word, '.') == "java" ? '/' : '.');
  }
  return {};
}

// Rscript becomes "R --no-echo --file=model.R".
std::string_view r_script_among(std::string_view words) {
  while (!words.empty()) {
    std::string_view word = take_until(words, '\0');
    if (word == "--args") break;
    if (take_until(word, '=') == "--file") return after_last(word, '/');
  }
  return {};
}

}  // namespace

std::string program_name(std::string_view comm, std::string_view words) {
  constexpr size_t kLongest = 64;
  constexpr size_t kLongestComm = 15;
  const std::string_view file = after_last(take_until(words, '\0'), '/');
  const std::string_view unversioned = file.substr(0, file.find_last_not_of("0123456789.") + 1);
  std::string_view inner;
  if (is_among(kShellsAndPython, unversioned)) inner = script_among(words, "c");
  if (is_among(kOtherInterpreters, unversioned)) inner = script_among(words, "eEp");
  if (file == "java") inner = java_program_among(words);
  if (file == "R") inner = r_script_among(words);
  if (is_identifier(inner)) return std::string(inner.substr(0, kLongest));

  // A process can write anything over its first word, so that is used only to complete a name that was cut.
  const bool was_cut =
      comm.size() == kLongestComm && file.substr(0, kLongestComm) == comm && is_identifier(file);
  std::string name((was_cut || file == "node" ? file : comm).substr(0, kLongest));
  const std::string_view subcommand = take_until(words, '\0');
  if (is_among(kWithSubcommands, name) && is_identifier(subcommand) &&
      subcommand.find('.') == std::string_view::npos)
    name.append(" ").append(subcommand.substr(0, kLongest));
  return name;
}

std::string read_program_name(int proc_root, pid_t pid, std::string_view comm) {
  return program_name(comm, read_words(proc_root, pid, "cmdline"));
}

}  // namespace jobgauge::proc
