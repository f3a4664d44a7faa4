// Collects the lines of each tiling in a darktable log, where those of several pipelines are mixed.

#pragma once

#include "import/darktable_lines.hpp"

namespace backstall::imports {

bool tells_of_tiling(const LogLine& line);

class LoggedTilings {
 public:
  explicit LoggedTilings(RunBuilder& builder) : builder_(builder) {}

  void read(const LogLine& line, const Line& source);
  // Remembers the image of a filter that starts, as demosaic's lines name neither it nor their pipeline.
  void start_filter(const LogLine& line);
  void end_filter(const FilterRun& run);
  void see_memory(std::uint64_t bytes);
  void fail(std::string_view pipe);
  void finish();

  // How many filters ran in tiles that the log says nothing of, or too little.
  [[nodiscard]] std::size_t runs_without_lines() const { return runs_without_lines_; }

 private:
  using Open = std::map<std::string, LoggedTiling, std::less<>>;

  LoggedTiling& start(const LogLine& line, std::size_t number);
  LoggedTiling* open_for(const LogLine& line);
  void read_tile(const LogLine& line, const Line& source);
  void read_grid(const LogLine& line, const Line& source);
  void read_bands(const LogLine& line, const Line& source);
  void close(Open::iterator open, std::optional<Nanos> end = std::nullopt);

  RunBuilder& builder_;
  Open open_;  // By pipeline, which older logs do not name.
  std::map<std::string, std::size_t> numbers_;
  std::string demosaic_pipe_;
  plan::Extent demosaic_image_;
  std::size_t count_ = 0;
  std::size_t notes_ = 0;
  std::size_t runs_without_lines_ = 0;
};

}  // namespace backstall::imports
