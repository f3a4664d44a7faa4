// Reads the counter map that Intel's FPGA compiler writes, which gives the counters in profile.mon a meaning.

#pragma once

#include <map>
#include <string>
#include <vector>

namespace backstall::imports {

// Tells what each counter in a row of Intel's profile.mon counts.
struct CounterMap {
  // A load, a store, an end of a channel, or a kernel's clock.
  struct Instance {
    std::string name;
    std::string place;
    std::vector<std::string> attributes;
  };
  struct Counter {
    std::string kernel;
    std::string compute_unit;
    std::size_t instance = 0;
    std::string tag;
  };

  std::vector<Instance> instances;
  std::vector<Counter> counters;
};

// From NAME.bc.profiler.xml, or from the .aocx that holds it. Throws std::runtime_error.
CounterMap read_counter_map(std::string_view bytes);

inline bool is_elf(std::string_view bytes) { return bytes.starts_with("\177ELF"); }

}  // namespace backstall::imports
