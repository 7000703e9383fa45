// Limits that the user set for the command, and that Node must live with too.
#pragma once

#include <string>
#include <vector>

namespace jobgauge::launcher {

// Whether a limit on processes and threads leaves room for ours, and as many again for the command.
bool has_room_for_tasks();

// Gives this process the limits that suit Node, as far as the hard ones allow. Returns the options that Node
// then needs.
std::vector<std::string> fit_limits_to_node();

}  // namespace jobgauge::launcher
