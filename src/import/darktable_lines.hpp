// Parses single lines of the log that darktable 3.8 to 5.x prints with -d opencl -d tiling -d perf.

#pragma once

#include "import/darktable_tiles.hpp"

namespace backstall::imports {

// "12.3456 [tag] rest", or "12.3456 title [pipe] rest" since 4.4.
struct LogLine {
  explicit LogLine(std::string_view line);

  // The pipeline that it names, such as "export"; empty if none.
  [[nodiscard]] std::string_view pipe() const;
  // The filter that it names; empty if none.
  [[nodiscard]] std::string_view filter() const;

  std::string_view text;
  std::optional<Nanos> time;
  std::string_view title;
  std::string_view tag;
  std::string_view rest;
};

struct Took {
  Nanos wall;
  Nanos cpu;
};
// "took 1.5 secs (0.5 CPU)".
std::optional<Took> took_in(std::string_view text);

// "tile (1,0) size 30x20 at origin [10,0]", from after its bracket.
std::optional<LoggedTile> tile_in(std::string_view text);

// The first "30x20" or "30 x 20".
std::optional<plan::Extent> extent_in(std::string_view text);

// These take the number that `text` begins with.
std::optional<std::uint64_t> leading_count(std::string_view text);
std::optional<double> leading_real(std::string_view text);

// What stands between the first two quotation marks.
std::string_view quoted_in(std::string_view text);

}  // namespace backstall::imports
