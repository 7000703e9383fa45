#include "tools/launcher/last_report.hpp"

#include <sys/stat.h>

#include <cstdio>

#include "core/os/folder.hpp"
#include "core/os/read_file.hpp"

namespace jobgauge::launcher {
namespace {

// Without a key, the file has nothing but the count. A parent's memory.stat can be two seconds behind its
// children's, so the larger of the two is taken.
std::int64_t count_in(const std::string& cgroup, const std::string& file, std::string_view key) {
  std::int64_t below = 0;
  for_each_subfolder(AT_FDCWD, cgroup.c_str(),
                     [&](const char* name) { below += count_in(cgroup + '/' + name, file, key); });
  const std::string counts = read_file(cgroup + '/' + file).value_or("");
  return std::max(below, (key.empty() ? parse_number(counts) : find_field(counts, key)).value_or(0));
}

// A blank is "\1UNIT\2KEY\2FILE\2CGROUP\1". It stands for the count on that line of that file, in units of so
// many bytes.
std::string with_blanks_filled(std::string_view text) {
  std::string filled(take_until(text, '\1'));
  while (!text.empty()) {
    std::string_view blank = take_until(text, '\1');
    const std::int64_t unit = std::max<std::int64_t>(parse_number(take_until(blank, '\2')).value_or(1), 1);
    const std::string_view key = take_until(blank, '\2');
    const std::string file(take_until(blank, '\2'));
    filled += std::to_string(count_in(std::string(blank), file, key) / unit);
    filled += take_until(text, '\1');
  }
  return filled;
}

}  // namespace

void LastReport::take(const Message& message) {
  const auto& [verb, argument] = message;
  if (verb == "table") plain_.table = argument;
  if (verb == "summary") plain_.summary = argument;
  if (verb == "oom-table") oom_.table = argument;
  if (verb == "oom-summary") oom_.summary = argument;
  if (verb == "summary-file") path_ = argument;
  if (verb == "summary-descriptor") stream_ = Descriptor(fcntl(message.number(), F_DUPFD_CLOEXEC, 0));
  if (verb == "summary-device")
    stream_ = Descriptor(open(argument.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (verb == "oom-events") {
    oom_events_file_ = argument;
    oom_kills_at_start_ = oom_kills();
  }
}

std::optional<std::int64_t> LastReport::oom_kills() const {
  return find_field(read_file(oom_events_file_).value_or(""), "oom_kill");
}

void LastReport::give_out() {
  const bool ran_out = has_run_out();
  const auto choose = [&](std::string Texts::*text) {
    return ran_out && !(oom_.*text).empty() ? with_blanks_filled(oom_.*text) : plain_.*text;
  };
  const std::string summary = choose(&Texts::summary);
  write_error(choose(&Texts::table));
  if (!summary.empty() && !write_summary(summary)) {
    complain(std::string("cannot write the summary: ") + std::strerror(errno));
  }
  *this = {};
}

// A file is replaced whole or not at all.
bool LastReport::write_summary(const std::string& text) const {
  if (path_.empty()) return write_whole(stream_.get(), text);
  const std::string draft = path_ + ".jobgauge-new-" + std::to_string(getpid());
  Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (!file) return false;
  struct stat existing {};
  if (stat(path_.c_str(), &existing) == 0) fchmod(file.get(), existing.st_mode & ACCESSPERMS);
  if (write_whole(file.get(), text) && file.close() && rename(draft.c_str(), path_.c_str()) == 0) return true;
  const int error = errno;
  unlink(draft.c_str());
  errno = error;
  return false;
}

}  // namespace jobgauge::launcher
