// Recovers the lines of a darktable log from a mail or a forum thread, which wrap lines and quote them again.

#pragma once

#include "import/darktable_lines.hpp"

namespace backstall::imports {

// Gives the lines of a text, with those of the log that were wrapped put together again.
class UnwrappedLines {
 public:
  explicit UnwrappedLines(std::string_view text) : lines_(text), has_ahead_(lines_.next(ahead_)) {}
  bool next(Line& line);

 private:
  Lines lines_;
  Line ahead_;
  bool has_ahead_;
  std::string joined_;
};

// The numbers of the lines that only quote a line from elsewhere in the text, in order.
std::vector<std::size_t> repeated_lines_in(std::string_view text);

// Whether a line says that some of the log was left out.
bool marks_gap(std::string_view text);

}  // namespace backstall::imports
