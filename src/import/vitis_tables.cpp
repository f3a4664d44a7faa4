#include "import/vitis_tables.hpp"

#include <fmt/core.h>

#include <utility>

namespace backstall::imports {
namespace {

// What XRT could not compute it prints as "nan", "inf" or "N/A".
bool is_missing_figure(std::string_view cell) {
  return cell.ends_with("nan") || cell.ends_with("inf") || cell == "N/A";
}

}  // namespace

VitisTables::VitisTables(std::string_view text, RunBuilder& builder) : builder_(builder), lines_(text) {
  Line line;
  for (Lines lines(text); lines.next(line);) {
    row_.split(line);
    for (std::size_t i = 0; i < row_.size(); ++i) numbers_.learn_from(row_[i]);
  }
}

bool VitisTables::next_row() {
  has_row_ = false;
  for (Line line; !has_row_ && lines_.next(line);) read_line(line);
  if (!has_row_ && short_line_ != 0) builder_.warn_of_cut(short_line_);
  return has_row_;
}

std::optional<double> VitisTables::figure_in(std::optional<std::size_t> column) {
  if (!column || is_missing_figure(row_[*column])) return std::nullopt;
  return numbers_.real(row_, *column);
}

void VitisTables::read_line(const Line& line) {
  row_.split(line);
  if (row_.size() == 0 || read_tagged_line(line)) return;
  if (const VitisHeader header(row_); header.layout() != nullptr) {
    caption_.clear();
    is_tagged_ = false;
    return start_table(header);
  }
  const std::string caption = std::exchange(caption_, std::string(row_.size() == 1 ? row_[0] : ""));
  if (row_.size() == 1) return;
  read_run_time();
  // Rows have numbers, which the headers of other tables lack. Prose begins with several words.
  bool has_number = false;
  bool has_unit = false;
  for (std::size_t i = 1; i < row_.size(); ++i) {
    has_number = has_number || (!row_[i].empty() && is_digit(row_[i].front()));
    for (const std::string_view unit : {"(ms)", "(%)", "(MB/s)", "(KB)"})
      has_unit = has_unit || row_[i].ends_with(unit);
  }
  if (!has_number && (!caption.empty() || has_unit)) {
    is_tagged_ = false;
    return start_unread_table(caption, row_.size());
  }
  if (is_tagged_ || table_ == VitisTable::kGuidance) return;
  if (table_ == VitisTable::kNone) {
    if (has_number && row_.size() == width_) found_unread_row();
    return;
  }
  if (row_.size() != width_ && contains(row_[0], " ")) return;
  if (has_number || (line.may_be_cut && row_.size() < width_)) {
    check_row(line);
  } else if (row_.size() == width_) {
    builder_.warn(line.number, "has no numbers, and is left out");
  }
}

// The row is known by its name even without the guidance table's header.
void VitisTables::read_run_time() {
  const bool has_header = table_ == VitisTable::kGuidance;
  if (row_[has_header ? columns_[0] : 0] != "APPLICATION_RUN_TIME_MS" ||
      row_.size() != (has_header ? width_ : 3))
    return;
  run_time_ = time_of(figure_in(has_header ? columns_[2] : 2).value_or(0) / 1000);
}

// Returns whether the line had a tag.
bool VitisTables::read_tagged_line(const Line& line) {
  if (row_.remove_tag("TITLE:")) {
    title_ = row_[0];
    declared_columns_ = {};
    is_tagged_ = false;
    table_ = VitisTable::kNone;
  } else if (row_.remove_tag("COLUMN:")) {
    declared_columns_.add(row_[0]);
  } else if (row_.remove_tag("ENTRY:")) {
    if (!is_tagged_ || declared_columns_.size() > 0) start_tagged_table();
    if (table_ == VitisTable::kNone) {
      found_unread_row();
    } else {
      check_row(line);
    }
  } else {
    return row_.remove_tag("SECTION:");
  }
  return true;
}

void VitisTables::start_tagged_table() {
  const VitisHeader header = std::exchange(declared_columns_, {});
  const std::string title = std::exchange(title_, {});
  is_tagged_ = true;
  if (header.layout() != nullptr) return start_table(header);
  start_unread_table(title, header.size());
  if (header.size() > 0) return;
  unread_title_.clear();
  builder_.warn(row_.line(), "lacks the COLUMN lines that belong before it, so its table is left out");
}

void VitisTables::start_table(const VitisHeader& header) {
  const VitisLayout& layout = *header.layout();
  table_ = layout.table;
  ++table_number_;
  width_ = header.size();
  ends_in_delimiter_ = false;
  unread_title_.clear();
  for (std::size_t i = 0; i < layout.columns.size() && !layout.columns[i].empty(); ++i) {
    const std::optional<std::size_t> column = header.find(layout.columns[i]);
    if (!column) {
      builder_.warn(row_.line(),
                    fmt::format("has no column \"{}\", so its table is left out", layout.columns[i]));
      table_ = VitisTable::kNone;
      return;
    }
    columns_.at(i) = *column;
  }
  const auto either = [&](std::string_view name, std::string_view older_name) {
    return header.find(name) ? header.find(name) : header.find(older_name);
  };
  optional_columns_.device = header.find("device");
  optional_columns_.utilisation = either("bandwidth utilization", "average bandwidth utilization");
  optional_columns_.size = either("average buffer size (kb)", "average size (kb)");
  optional_columns_.rate = header.find("transfer rate (mb/s)");
  optional_columns_.time = header.find("total time (ms)");
}

void VitisTables::start_unread_table(std::string_view title, std::size_t width) {
  constexpr std::size_t kMaxTitleLength = 80;
  table_ = VitisTable::kNone;
  width_ = width;
  unread_title_ = title.empty() ? fmt::format("the one at line {}", row_.line())
                                : fmt::format("\"{}\"", title.substr(0, kMaxTitleLength));
}

// A table without rows is not worth a note.
void VitisTables::found_unread_row() {
  if (!unread_title_.empty()) unread_tables_.number_of(std::exchange(unread_title_, {}));
}

// A reply in a forum quotes rows again. XRT itself repeats a compute unit's totals for each global size.
bool VitisTables::is_repeated_row() {
  std::string key(1, static_cast<char>(table_));
  for (std::size_t i = 0; i < row_.size(); ++i) {
    if (table_ != VitisTable::kUnits || i != columns_[1]) key.append(row_[i]).push_back('\n');
  }
  const auto [first, is_new] = table_of_row_.try_emplace(std::move(key), table_number_);
  return !is_new && (first->second != table_number_ || table_ == VitisTable::kUnits);
}

void VitisTables::check_row(const Line& line) {
  if (short_line_ != 0) throw LineError(short_line_, "it has fewer fields than its table's header");
  if (row_.size() > width_) {
    throw LineError(line.number, fmt::format("it has {} fields, and its table's header {}; decimal commas "
                                             "need quotes, or semicolons between the fields",
                                             row_.size(), width_));
  }
  // Where rows end in a comma, one that does not may have lost digits.
  const bool ends_in_delimiter = line.text.ends_with(',') || line.text.ends_with(';');
  if (row_.size() < width_ || (line.may_be_cut && ends_in_delimiter_ && !ends_in_delimiter)) {
    short_line_ = line.number;
    return;
  }
  ends_in_delimiter_ = ends_in_delimiter;
  has_row_ = !is_repeated_row();
}

void VitisTables::note_unread_tables() {
  constexpr std::size_t kMaxTitles = 16;
  const std::vector<std::string>& titles = unread_tables_.names();
  if (titles.empty()) return;
  std::string list;
  for (std::size_t i = 0; i < std::min(titles.size(), kMaxTitles); ++i)
    list += (i > 0 ? ", " : "") + titles[i];
  if (titles.size() > kMaxTitles) list += fmt::format(" and {} more", titles.size() - kMaxTitles);
  builder_.note(fmt::format(
      "{} not read: {}. Vitis Analyzer shows all of a summary.",
      titles.size() > 1 ? "These tables have data, but are" : "This table has data, but is", list));
}

}  // namespace backstall::imports
