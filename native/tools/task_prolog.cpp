// task-prolog.so: integrations/slurm/task-prolog has the loader put this into the interpreter of a
// batch script, where it starts that interpreter again under `jobgauge run`. In any other process it
// only takes itself out of the environment.
//
// It uses nothing but the C library. It edits the environment in place, because Bash has a setenv of
// its own.
#include <gnu/libc-version.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#pragma weak gnu_get_libc_version

namespace {

// Gives the place of the variable whose "NAME=" is `prefix`, or that of the environment's end.
char** find_variable(char** environment, const char* prefix) {
  while (*environment != nullptr && std::strncmp(*environment, prefix, std::strlen(prefix)) != 0)
    ++environment;
  return environment;
}

char* value_at(char** place) { return *place == nullptr ? nullptr : std::strchr(*place, '=') + 1; }

void remove_variable(char** place) {
  for (; *place != nullptr; ++place) place[0] = place[1];
}

bool ends_with(const char* text, const char* ending) {
  const size_t length = std::strlen(text);
  return length >= std::strlen(ending) && std::strcmp(text + length - std::strlen(ending), ending) == 0;
}

// The prolog puts this library after any that the job has of its own.
void remove_from_preloads(char** environment) {
  char** place = find_variable(environment, "LD_PRELOAD=");
  if (*place == nullptr || !ends_with(*place, "/task-prolog.so")) return;
  char* separator = std::strrchr(*place, ':');
  if (separator == nullptr) return remove_variable(place);
  *separator = '\0';
}

// The kernel's words for a script are the interpreter, the rest of the #! line if there is any, and the
// script.
bool wants_measuring(int count, char** words, char** environment) {
  const char* task_pid = value_at(find_variable(environment, "SLURM_TASK_PID="));
  if (task_pid == nullptr || std::strtol(task_pid, nullptr, 10) != getpid() || count < 2 ||
      words[0][0] != '/') {
    return false;
  }
  if (ends_with(words[1], "/slurm_script")) return true;
  return count > 2 && ends_with(words[2], "/slurm_script") &&
         std::strstr(words[1], "jobgauge run") == nullptr;
}

__attribute__((constructor)) void start_again_under_jobgauge(int count, char** words, char** environment) {
  // Only glibc gives a constructor these arguments.
  if (&gnu_get_libc_version == nullptr) return;
  char** place = find_variable(environment, "JOBGAUGE_PROLOG_PROGRAM=");
  const char* program = value_at(place);
  remove_variable(place);
  remove_from_preloads(environment);
  if (program == nullptr || !wants_measuring(count, words, environment)) return;

  auto* all = static_cast<const char**>(std::calloc(count + 4, sizeof(char*)));
  if (all == nullptr) return;
  all[0] = program;
  all[1] = "run";
  all[2] = "--";
  for (int index = 0; index < count; ++index) all[index + 3] = words[index];
  execve(program, const_cast<char**>(all), environment);
  std::free(static_cast<void*>(all));
}

}  // namespace
