// Looks over the program and its descendants for processes that Backstall cannot get into, as those leave no
// record of their own.

#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/launch/empty_recording.hpp"
#include "cli/launch/system_processes.hpp"
#include "platform/background_thread.hpp"
#include "platform/process_tree.hpp"
#include "trace/manifest.hpp"

namespace backstall::cli {

class ProcessTreeMonitor {
 public:
  // `file` is the program's, which counts even if it has ended already. `is_empty` tells whether no process
  // has begun to record.
  ProcessTreeMonitor(std::uint32_t program, const std::string& file, std::string spool,
                     std::function<bool()> is_empty);
  ProcessTreeMonitor(const ProcessTreeMonitor&) = delete;
  ProcessTreeMonitor& operator=(const ProcessTreeMonitor&) = delete;
  ~ProcessTreeMonitor() { stop(); }

  void stop();
  // Call these after `stop`.
  [[nodiscard]] std::vector<trace::UnrecordedProcess> unrecorded() const;
  [[nodiscard]] std::vector<std::string> why_empty(bool program_has_ended);

 private:
  void watch();
  void find_new_members();
  void examine(std::uint32_t process, const platform::ProcessImage& image);

  std::string spool_;
  std::function<bool()> is_empty_;
  EmptyRecordingEvidence evidence_;
  std::map<std::uint32_t, platform::ProcessImage> members_;
  std::uint32_t newest_seen_ = 0;
  bool search_again_ = false;
  // For each obstacle, the names that have met it, each with its latest process.
  std::map<Obstacle, std::map<std::string, std::uint32_t>> names_;
  std::atomic<std::uint32_t> stopping_{0};
  platform::BackgroundThread thread_;
};

}  // namespace backstall::cli
