// Parses single lines of the log that darktable prints with its -d flags, from version 3.8 on.

#pragma once

#include "import/darktable_tiles.hpp"

namespace backstall::imports {

// A line has one of three layouts: "12.3456 [tag] rest", "12.3456 rest", or columns. Those are
// "12.3456 title [pipe] filter region rest", and version 4.4 puts the title in brackets too.
struct LogLine {
  explicit LogLine(std::string_view line);

  // Whether darktable printed it. A sentence about a log may have brackets and numbers too.
  [[nodiscard]] bool is_logged() const;
  // The pipeline that it names, as it is shown, such as "preview/fast"; empty if none.
  [[nodiscard]] std::string_view pipe_label() const;
  // The same without its mode, which the lines of one run of a pipeline do not agree on.
  [[nodiscard]] std::string_view pipe() const;
  // The input region in the columns.
  [[nodiscard]] std::optional<plan::Rectangle> region() const;
  // The filter that it names; empty if none.
  [[nodiscard]] std::string_view filter() const;

  std::string_view text;
  std::optional<Nanos> time;
  std::string_view title;
  std::string_view tag;
  std::string_view rest;
  bool has_columns = false;
};

// One run of a filter, which has ended.
struct FilterRun {
  std::string_view name;
  std::string_view pipe;
  bool on_gpu = false;
  bool tiled = false;
  Nanos wall = 0;
  std::optional<Nanos> end;
  std::size_t line = 0;
};

struct Took {
  Nanos wall;
  Nanos cpu;
};
// "took 1.5 secs (0.5 CPU)".
std::optional<Took> took_in(std::string_view text);

// "tile (1,0) size 30x20 at origin [10,0]", from after its bracket.
std::optional<LoggedTile> tile_in(std::string_view text);

// "(1,0)", from after its bracket.
std::optional<std::pair<std::uint64_t, std::uint64_t>> tile_index_in(std::string_view text);

// The first "30x20" or "30 x 20".
std::optional<plan::Extent> extent_in(std::string_view text);

// These take the number that `text` begins with.
std::optional<std::uint64_t> leading_count(std::string_view text);
std::optional<double> leading_real(std::string_view text);

// "1024 bytes", or else "3.5MB", which darktable counts in units of 1,048,576 bytes.
std::optional<std::uint64_t> leading_bytes(std::string_view text);

// What stands between the first two quotation marks.
std::string_view quoted_in(std::string_view text);

}  // namespace backstall::imports
