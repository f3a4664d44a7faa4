// Collects the launches and transfers that Intel's profile.mon and profile.json both list.

#pragma once

#include "import/run_builder.hpp"
#include "model/intervals.hpp"

namespace backstall::imports {

// The launches and transfers of an Intel profile, in either of its forms.
class IntelTimeline {
 public:
  // A transfer's name starts with a dot. Entries with one start are snapshots of one launch; an end of 0 is
  // unknown.
  void add(std::uint64_t device, std::string_view name, std::uint64_t start, std::uint64_t end, bool autorun);
  // Sets the run's wall time, totals and spans. Call it before the functions below.
  void add_to(RunBuilder& builder);

  [[nodiscard]] bool has_launch_within(std::uint64_t start, std::uint64_t end) const;
  // A stage's name tells its device, if there are several.
  [[nodiscard]] std::string device_suffix(std::uint64_t device) const;
  // The total time of the kernel's launches; nothing if one never ended.
  [[nodiscard]] std::optional<Nanos> duration_of(std::uint64_t device, std::string_view name) const;

 private:
  struct Entry {
    std::uint32_t device;
    std::uint32_t name;
    std::uint64_t start;
    std::uint64_t end;
    bool autorun;
  };
  [[nodiscard]] Nanos since_origin(std::uint64_t time) const;
  void merge_snapshots();

  std::vector<Entry> entries_;
  NameTable names_;
  std::uint64_t origin_ = UINT64_MAX;
  bool several_devices_ = false;
  model::TimeSet launches_;
  std::map<std::pair<std::uint64_t, std::string>, std::optional<Nanos>> durations_;
};

// A SYCL kernel is known by the mangled name of a type.
std::string readable_kernel_name(std::string_view name);

inline constexpr const char* kIntelPairingNote =
    "Channel ends were paired by their names. How Intel's files name them is unconfirmed, so check the graph "
    "against "
    "your design.";

}  // namespace backstall::imports
