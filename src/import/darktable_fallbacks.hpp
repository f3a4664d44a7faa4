// Finds where darktable gave up on the GPU, the error that made it, and how long the CPU then took.

#pragma once

#include <set>

#include "import/darktable_lines.hpp"

namespace backstall::imports {

bool tells_of_fallback(const LogLine& line);
bool tells_of_error(const LogLine& line);

class LoggedFallbacks {
 public:
  explicit LoggedFallbacks(RunBuilder& builder) : fallbacks_(builder.imported().fallbacks) {}

  void read_error(const LogLine& line, std::size_t number);
  void read_fallback(const LogLine& line, std::size_t number);
  void end_filter(const FilterRun& run);
  void end_pipeline(std::string_view pipe);
  // After a gap in the log, the next filter may be any.
  void forget_open();

 private:
  struct Error {
    std::string text;
    std::size_t line = 0;
    std::optional<Nanos> time;
    std::string pipe;
    std::string filter;
    // A kernel's failure is seen at a flush, and is acted on only when the pipeline next checks.
    bool is_deferred = false;
  };
  // A fallback whose time on the CPU is still to be read.
  struct Open {
    std::size_t index = 0;
    std::size_t line = 0;
    bool is_whole_pipeline = false;
    std::set<std::string, std::less<>> filters_run;
    std::optional<std::size_t> moment;
  };

  [[nodiscard]] std::string cause_of(const LogLine& fallback, std::size_t number,
                                     std::string_view filter) const;

  std::vector<model::Fallback>& fallbacks_;
  NameTable names_;
  std::vector<Error> errors_;
  std::map<std::string, Open, std::less<>> open_;  // By pipeline.
};

}  // namespace backstall::imports
