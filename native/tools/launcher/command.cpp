#include "tools/launcher/command.hpp"

#include <fcntl.h>
#include <grp.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "core/marks/mark.hpp"
#include "tools/launcher/installation.hpp"

namespace jobgauge::launcher {
namespace {

// The folder goes last on PATH, so that it shadows none of the user's programs.
void put_mark_client_on_path() {
  if (access("/proc/self/exe", F_OK) != 0) return;
  const std::string folder = installed("bin");
  const char* given = std::getenv("PATH");
  const std::string path = given != nullptr ? given : "/bin:/usr/bin";
  if ((':' + path + ':').find(':' + folder + ':') == std::string::npos) {
    setenv("PATH", (path + ':' + folder).c_str(), 1);
  }
}

void set_variable(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  setenv(assignment.substr(0, equals).c_str(), assignment.substr(equals + 1).c_str(), 1);
}

// Moves this process into a cgroup, and returns an errno or 0. A process that moves itself through v1's
// `tasks` file skips a kernel lock that otherwise costs 10-45 ms.
int join_cgroup(const std::string& members_file) {
  const Descriptor file(open(members_file.c_str(), O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), "0", 1) == 1 ? 0 : errno;
}

// Switches to the user and groups in `ids`, which is "UID GID GROUP...". Returns whether that worked.
bool become(std::string_view ids) {
  const auto next = [&ids] { return static_cast<uid_t>(parse_number(take_until(ids, ' ')).value_or(-1)); };
  const uid_t uid = next();
  const gid_t gid = next();
  std::vector<gid_t> groups;
  while (!ids.empty()) groups.push_back(next());
  return setgroups(groups.size(), groups.data()) == 0 && setgid(gid) == 0 && setuid(uid) == 0;
}

[[noreturn]] void give_up(const Channel& gate) {
  const int error = errno;
  gate.send("failed", std::to_string(error));
  _exit(status_for(error));
}

[[noreturn]] void wait_at_gate(char** words, Channel gate) {
  while (gate.is_open()) {
    gate.receive(0);
    while (const auto message = gate.next()) {
      if (message->verb == "join") gate.send("joined", std::to_string(join_cgroup(message->argument)));
      if (message->verb == "socket") setenv(kSocketVariable, message->argument.c_str(), 1);
      if (message->verb == "set") set_variable(message->argument);
      if (message->verb == "become" && !become(message->argument)) give_up(gate);
      if (message->verb == "enter" && chdir(message->argument.c_str()) != 0) give_up(gate);
      if (message->verb == "start") {
        exec_command(words, message->number());
        give_up(gate);
      }
    }
  }
  _exit(kOwnFailure);
}

}  // namespace

void exec_command(char** words, int word_count) {
  char** end = words;
  while (*end != nullptr) ++end;
  if (word_count < 1 || word_count > end - words) _exit(kOwnFailure);
  char** command = end - word_count;
  put_mark_client_on_path();
  execvp(command[0], command);
}

Command::Command(char** words, const Inheritance& inheritance, int not_for_command) {
  SocketPair ends = socket_pair();
  if (fork_.enter("cannot start the command")) {
    ends.ours.close();
    close(not_for_command);
    inheritance.restore_signals();
    wait_at_gate(words, Channel(std::move(ends.theirs)));
  }
  gate_ = Channel(std::move(ends.ours));
}

}  // namespace jobgauge::launcher
