#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace jobgauge::proc {

// Names a process as a person would: "samtools sort", "train.py" and not "python3", a class or a jar and not
// "java". Arguments can hold secrets, so no other one is ever part of the name. `comm` is the kernel's name
// for the process, and `words` its command line.
std::string program_name(std::string_view comm, std::string_view words);

std::string read_program_name(int proc_root, pid_t pid, std::string_view comm);

}  // namespace jobgauge::proc
