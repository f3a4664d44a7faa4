// Finds the tables in AMD Vitis' summary.csv, and gives their rows. A classic table has a caption, a header
// and rows. A tagged one has a TITLE line, a COLUMN line for each column, and ENTRY lines.

#pragma once

#include "import/run_builder.hpp"
#include "import/vitis_header.hpp"

namespace backstall::imports {

class VitisTables {
 public:
  // Those that only some tables or versions have.
  struct OptionalColumns {
    std::optional<std::size_t> device;
    std::optional<std::size_t> utilisation;
    std::optional<std::size_t> size;
    std::optional<std::size_t> rate;
    std::optional<std::size_t> time;
  };

  // `builder` gets the warnings and notes on what is left out.
  VitisTables(std::string_view text, RunBuilder& builder);

  // Moves to the next whole row of a table that is read. A row that the file repeats comes once.
  bool next_row();
  [[nodiscard]] VitisTable table() const { return table_; }
  [[nodiscard]] const Row& row() const { return row_; }
  [[nodiscard]] const OptionalColumns& optional_columns() const { return optional_columns_; }
  std::optional<double> figure_in(std::optional<std::size_t> column);
  // `i` counts the columns of the table's layout.
  [[nodiscard]] std::string_view cell(std::size_t i) const { return row_[columns_.at(i)]; }
  std::uint64_t count(std::size_t i) { return std::min(numbers_.count(row_, columns_.at(i)), kMaxCount); }
  double real(std::size_t i) { return figure_in(columns_.at(i)).value_or(0); }
  Nanos milliseconds(std::size_t i) { return time_of(real(i) / 1000); }

  // Call these after the last row. The run's time is 0 if the file does not give it.
  [[nodiscard]] Nanos run_time() const { return run_time_; }
  void note_unread_tables();

 private:
  void read_line(const Line& line);
  void read_run_time();
  bool read_tagged_line(const Line& line);
  void start_tagged_table();
  void start_table(const VitisHeader& header);
  void start_unread_table(std::string_view title, std::size_t width);
  void found_unread_row();
  bool is_repeated_row();
  void check_row(const Line& line);

  RunBuilder& builder_;
  Lines lines_;
  bool has_row_ = false;
  Nanos run_time_ = 0;
  OptionalColumns optional_columns_;
  Row row_;
  Numbers numbers_;
  VitisTable table_ = VitisTable::kNone;
  std::array<std::size_t, 9> columns_{};
  std::size_t width_ = 0;
  bool ends_in_delimiter_ = false;
  bool is_tagged_ = false;
  std::string caption_;           // The line before, if that had only one cell.
  std::string title_;             // Of a tagged table whose first ENTRY is still to come.
  VitisHeader declared_columns_;  // Of the same.
  std::string unread_title_;
  NameTable unread_tables_;
  std::size_t table_number_ = 0;
  std::map<std::string, std::size_t> table_of_row_;
  std::size_t short_line_ = 0;
};

}  // namespace backstall::imports
