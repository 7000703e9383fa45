#pragma once

#include <functional>
#include <thread>

namespace jobgauge {

// Starts a thread that takes none of the process's signals. `name` is at most 15 bytes.
std::thread start_thread(const char* name, std::function<void()> body);

// Starts such a thread for nobody to join, so `body` must own all that it uses. From then on the addon stays
// in memory: Node unloads a worker's addons when the worker ends, and the thread may still be running.
void start_detached_thread(const char* name, std::function<void()> body);

// Asks the scheduler to wake the calling thread on time. Needs no rights, and gives no extra CPU.
void request_prompt_wakeups();

}  // namespace jobgauge
