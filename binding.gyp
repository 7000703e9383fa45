# What users install. CMakeLists.txt builds the same sources for development.
{
  "variables": {
    "link_time_optimization": "<!(scripts/if-linkable -flto -flto-partition=one)",
  },
  "target_defaults": {
    "include_dirs": ["native"],
    "cflags": ["-O2", "<@(link_time_optimization)", "-fno-plt", "-fvisibility=hidden", "-ffunction-sections"],
    "cflags_cc": ["-std=gnu++17", "-Wno-missing-field-initializers"],
    "cflags_cc!": ["-fno-exceptions", "-fno-rtti"],
    "ldflags": ["-O2", "<@(link_time_optimization)", "-Wl,--gc-sections", "-s"],
    "ldflags!": ["-rdynamic"],
    "target_conditions": [
      # Static where the libraries for that are installed: they start sooner, and whatever LD_LIBRARY_PATH a job has set.
      # A static program could not load a GPU's driver.
      ["_type == 'executable' and _target_name != 'gpu-reader'", {"ldflags": ["<!@(scripts/if-linkable -static)"]}],
    ],
  },
  "targets": [
    {
      "target_name": "addon",
      "sources": ["<!(scripts/build/unit native/core)", "<!(scripts/build/unit native/addon)"],
      "include_dirs": ["<!(node -p \"require('node-addon-api').include_dir\")"],
      # Before glibc 2.34, dlopen is in a library of its own.
      "libraries": ["-ldl"],
      "defines": [
        "NAPI_VERSION=8",
        "NAPI_CPP_EXCEPTIONS",
        # Without this, terminating a worker aborts the process.
        "NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS",
      ],
    },
    {
      "target_name": "gpu-reader",
      "type": "executable",
      "sources": [
        "<!(scripts/build/unit native/tools/gpu)",
        "native/core/gpu/round.cpp",
        "native/core/proc/managed_memory.cpp",
        "native/core/proc/mappings.cpp",
        "native/core/proc/stat.cpp",
      ],
      "libraries": ["-ldl"],
    },
    {
      "target_name": "jobgauge",
      "type": "executable",
      "sources": ["<!(scripts/build/unit native/tools/launcher)"],
    },
    {
      "target_name": "jobgauge-mark",
      "type": "executable",
      "sources": ["native/tools/mark.cpp"],
    },
    {
      "target_name": "parasol-wrapper",
      "type": "executable",
      "sources": ["<!(scripts/build/unit native/tools/parasol)"],
    },
    {
      "target_name": "signal-witness",
      "type": "executable",
      "sources": ["native/tools/witness.cpp", "native/core/proc/stat.cpp"],
    },
    {
      "target_name": "spike",
      "type": "executable",
      "sources": ["native/tools/spike.cpp"],
    },
    {
      "target_name": "task-prolog",
      "type": "loadable_module",
      "sources": ["native/tools/task_prolog.cpp"],
      # It is loaded into users' programs, and must bring no C++ library with it.
      "ldflags": ["-Wl,--as-needed"],
    },
  ],
}
