#include "tools/gpu/drm.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/os/allowance.hpp"
#include "core/os/read_file.hpp"
#include "tools/gpu/open_files.hpp"

namespace jobgauge::gpu {
namespace {

std::string first_line_of(const std::string& path) {
  const std::string text = read_file(path).value_or("");
  return text.substr(0, text.find('\n'));
}

std::string_view text_field(std::string_view text, std::string_view key, char separator) {
  std::string_view found;
  for_each_field(text, separator, [&](std::string_view name, std::string_view rest) {
    if (name == key) found = rest;
  });
  return found;
}

bool strip(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.substr(0, prefix.size()) == prefix;
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

Process& entry_for(Device& device, pid_t pid) {
  const auto is_it = [&](const Process& process) { return process.pid == pid; };
  const auto found = std::find_if(device.processes.begin(), device.processes.end(), is_it);
  return found != device.processes.end() ? *found : device.processes.emplace_back(Process{pid});
}

// Returns a client's bytes in the GPU's own memory. One that is built into the processor has none.
std::optional<Bytes> own_memory_in(std::string_view fdinfo) {
  std::map<std::string_view, Bytes> regions;
  for_each_field(fdinfo, ':', [&](std::string_view key, std::string_view value) {
    if (!strip(key, "drm-resident-") && !strip(key, "drm-memory-")) return;
    if (key.substr(0, 4) != "vram" && key.substr(0, 5) != "local") return;
    const auto has = [&](const char* unit) { return value.find(unit) != std::string_view::npos; };
    regions[key] = parse_number(value).value_or(0) * (has("MiB") ? kMiB : has("KiB") ? kKiB : 1);
  });
  std::optional<Bytes> sum;
  for (const auto& [name, bytes] : regions) sum = sum.value_or(0) + bytes;
  return sum;
}

}  // namespace

Drm::Drm(std::string sys_dir, std::string proc_dir)
    : sys_dir_(std::move(sys_dir)), proc_dir_(std::move(proc_dir)) {
  for (const unsigned char type : {DT_LNK, DT_DIR}) {
    for_each_entry(AT_FDCWD, (sys_dir_ + "/class/drm").c_str(), type,
                   [&](int /*folder*/, const char* node) { find_card(node); });
  }
  std::sort(cards_.begin(), cards_.end(), [](const Card& a, const Card& b) {
    return std::tie(b.is_amd, a.node) < std::tie(a.is_amd, b.node);
  });
  for (size_t index = 0; index < cards_.size() && cards_[index].is_amd == cards_[0].is_amd; ++index)
    cards_[index].device.index = index;

  const std::string nodes = sys_dir_ + "/class/kfd/kfd/topology/nodes/";
  for_each_subfolder(AT_FDCWD, nodes.c_str(), [&](const char* name) {
    const auto minor = find_field(read_file(nodes + name + "/properties").value_or(""), "drm_render_minor");
    for (Card& card : cards_) {
      if (card.node == "renderD" + std::to_string(minor.value_or(0)))
        card.kfd_id = first_line_of(nodes + name + "/gpu_id");
    }
  });
}

void Drm::find_card(const std::string& node) {
  if (node.rfind("renderD", 0) != 0) return;
  const std::string dir = sys_dir_ + "/class/drm/" + node + "/device/";
  const std::string uevent = read_file(dir + "uevent").value_or("");
  const std::string_view driver = text_field(uevent, "DRIVER", '=');
  if (driver != "amdgpu" && driver != "i915" && driver != "xe") return;
  Card& card = cards_.emplace_back(Card{node, driver == "amdgpu"});
  const std::string unique_id = first_line_of(dir + "unique_id");
  card.device.uuid =
      unique_id.empty() ? "PCI-" + std::string(text_field(uevent, "PCI_SLOT_NAME", '=')) : "GPU-" + unique_id;
  card.device.name = first_line_of(dir + "product_name");
  if (card.device.name.empty())
    card.device.name = (card.is_amd ? "AMD " : "Intel ") + std::string(text_field(uevent, "PCI_ID", '='));
  card.device.total_memory = parse_number(first_line_of(dir + "mem_info_vram_total"));
}

std::vector<Device> Drm::read(Nanos now) {
  std::vector<Device> devices;
  if (cards_.empty()) return devices;
  for (const Card& card : cards_) devices.push_back(card.device);
  read_kfd(devices, now);
  if (now >= search_at_) find_openings(now);
  read_clients(devices, now);
  // Reading this wakes a GPU that is asleep.
  for (size_t index = 0; index < cards_.size(); ++index) {
    if (devices[index].processes.empty() || !cards_[index].is_amd) continue;
    const auto percent = parse_number(
        first_line_of(sys_dir_ + "/class/drm/" + cards_[index].node + "/device/gpu_busy_percent"));
    if (percent) devices[index].busy = *percent * (kAlways / 100);
  }
  return devices;
}

// ROCm gives each of its processes a file for every GPU, used or not.
void Drm::read_kfd(std::vector<Device>& devices, Nanos now) {
  const std::string processes = sys_dir_ + "/class/kfd/kfd/proc/";
  for_each_subfolder(AT_FDCWD, processes.c_str(), [&](const char* pid) {
    for (size_t index = 0; index < cards_.size(); ++index) {
      const auto bytes = parse_number(first_line_of(processes + pid + "/vram_" + cards_[index].kfd_id));
      if (bytes > 0)
        entry_for(devices[index], static_cast<pid_t>(parse_number(pid).value_or(0))).memory = bytes;
    }
  });
  local_pids_.translate(devices, now);
}

// Going through the files of every process takes a thousandth of a core at most.
void Drm::find_openings(Nanos now) {
  openings_.clear();
  const auto note = [&](pid_t pid, const char* fd, std::string_view path) {
    for (size_t index = 0; index < cards_.size(); ++index) {
      if (path == "/dev/dri/" + cards_[index].node) openings_.push_back({index, pid, fd});
    }
  };
  search_at_ = now + 1000 * cost_of([&] { for_each_open_device(proc_dir_, note); });
}

void Drm::read_clients(std::vector<Device>& devices, Nanos now) {
  // The work of ROCm's processes does not show in the times of the engines.
  std::vector<size_t> rocm_counts;
  rocm_counts.reserve(devices.size());
  for (const Device& device : devices) rocm_counts.push_back(device.processes.size());
  auto before = std::exchange(clients_, {});
  for (const auto& [card, pid, fd] : openings_) {
    const std::string text = read_file(proc_dir_ + "/" + std::to_string(pid) + "/fdinfo/" + fd).value_or("");
    const auto id = find_field(text, "drm-client-id", ':');
    // A client's file can be open several times, and in several processes.
    if (!id || clients_.count({card, *id}) != 0) continue;
    Engines& engines = clients_[{card, *id}] = before[{card, *id}];
    std::optional<std::int64_t> busy;
    bool has_worked = false;
    for_each_field(text, ':', [&](std::string_view key, std::string_view value) {
      const bool is_cycles = strip(key, "drm-cycles-");
      if (!is_cycles && (!strip(key, "drm-engine-") || key.substr(0, 9) == "capacity-")) return;
      const std::string name(key);
      const auto all = is_cycles ? find_field(text, "drm-total-cycles-" + name, ':') : now;
      if (!all) return;
      const Work last = engines[name];
      // A counter can step back for a while.
      const Work& work = engines[name] = {std::max(parse_number(value).value_or(0), last.busy), *all};
      has_worked |= work.busy > 0;
      const auto capacity =
          std::max<std::int64_t>(find_field(text, "drm-engine-capacity-" + name, ':').value_or(1), 1);
      if (last.all == 0 || work.all <= last.all) return;
      busy = std::max(busy.value_or(0), (work.busy - last.busy) * kAlways / (work.all - last.all) / capacity);
    });

    // A library opens every GPU to see what there is.
    const auto memory = own_memory_in(text);
    if (!has_worked && memory.value_or(0) < kMiB) continue;
    Process& process = entry_for(devices[card], pid);
    if (static_cast<size_t>(&process - devices[card].processes.data()) < rocm_counts[card]) continue;
    if (memory) process.memory = process.memory.value_or(0) + *memory;
    if (busy) process.busy = process.busy.value_or(0) + *busy;
  }
}

}  // namespace jobgauge::gpu
