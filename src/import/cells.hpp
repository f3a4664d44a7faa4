// Splits table rows into cells and reads their numbers, even after a spreadsheet has reformatted them.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "import/text.hpp"

namespace backstall::imports {

// One line's cells, without their quotes and without the empty cells at the line's end.
class Row {
 public:
  // The delimiter is the line's first semicolon or tab outside quotes, or else a comma.
  void split(const Line& line);
  // Takes `tag` off the start of the first cell, and returns whether it was there.
  bool remove_tag(std::string_view tag);

  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  [[nodiscard]] std::string_view operator[](std::size_t i) const {
    return i < cells_.size() ? cells_[i] : "";
  }
  [[nodiscard]] std::size_t line() const { return line_; }
  // In such a row the decimal mark is a point, unless the file shows otherwise.
  [[nodiscard]] bool is_comma_separated() const { return delimiter_ == ','; }

 private:
  void split(std::string_view text);

  std::vector<std::string_view> cells_;
  std::size_t line_ = 0;
  char delimiter_ = ',';
};

// Reads one file's numbers. "1.234" may mean 1234 or 1.234, so the decimal mark is learned from the file's
// unambiguous numbers. Throws a LineError for a cell that is no such number, or is ambiguous.
class Numbers {
 public:
  void learn_from(std::string_view cell);

  std::uint64_t count(const Row& row, std::size_t column);
  // The number must not be negative. A percent sign may follow it.
  double real(const Row& row, std::size_t column);

 private:
  std::string plain(const Row& row, std::size_t column, bool is_count);

  bool decimal_points_ = false;
  bool decimal_commas_ = false;
};

// These two parse a whole text that a program printed, without thousands separators. So a comma or a point is
// the decimal mark.
std::optional<std::uint64_t> parse_count(std::string_view text);
std::optional<double> parse_real(std::string_view text);

}  // namespace backstall::imports
