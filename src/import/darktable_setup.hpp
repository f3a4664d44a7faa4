// Learns from a darktable log how the program was set up: its devices, and which -d flags it was given.

#pragma once

#include <set>

#include "import/darktable_lines.hpp"

namespace backstall::imports {

class LoggedSetup {
 public:
  explicit LoggedSetup(RunBuilder& builder) : builder_(builder) {}

  void read(const LogLine& line, std::size_t number);
  void finish();

  // Notes that something is missing, and names those of the flags that print it which were not given.
  void note_missing(const std::string& what, std::initializer_list<std::string_view> flags,
                    std::string_view pronoun);
  [[nodiscard]] bool lacks_opencl() const { return no_opencl_line_ != 0; }

 private:
  void read_command(std::string_view text);
  void infer_flags(const LogLine& line);
  void read_device_details(std::string_view text);
  void add_device(std::string_view name);

  RunBuilder& builder_;
  std::set<std::string, std::less<>> flags_;
  std::string last_device_;
  std::string no_opencl_cause_;
  std::size_t no_opencl_line_ = 0;
  bool cpu_devices_ = false;
  bool gpu_devices_ = false;
};

}  // namespace backstall::imports
