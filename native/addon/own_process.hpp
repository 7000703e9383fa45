// What a process that does nothing but sample can do to itself. None of it is for a library user's process.
#pragma once

namespace jobgauge::addon {

// Lets this process outlive its parent, and every signal that can be ignored.
void outlive_job();

// Unmaps the pages that this process has only read from files, such as Node's code. They stay in the file
// cache and come back when they are used, but until then the kernel does not count them as it chooses an OOM
// victim.
void shed_file_pages();

}  // namespace jobgauge::addon
