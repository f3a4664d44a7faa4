#include "import/darktable_tilings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "text/units.hpp"

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxTilings = 10'000;
constexpr std::size_t kMaxTiledImages = 1'000'000;
constexpr std::size_t kMaxLoggedTiles = 100'000;
constexpr std::size_t kMaxTilingNotes = 3;
constexpr std::size_t kMaxOpenTilings = 16;

bool is_on_gpu(const LogLine& line) {
  return contains(line.tag, "_cl") || contains(line.title, "CL") || contains(line.title, "cl_");
}

bool has_same_regions(const LogLine& line) {
  return !contains(line.tag, "roi") && !contains(line.title, "roi");
}

bool tells_of_bands(const LogLine& line) {
  return line.time && line.tag.empty() &&
         (contains(line.rest, " tileheight=") || line.rest.starts_with("tile="));
}

std::optional<std::uint64_t> count_after(std::string_view text, std::string_view name) {
  return leading_count(trimmed(after(text, name), " ="));
}

// A tile that spans the image in one direction has the image's length there, less the overlap on both sides.
// Tiles that darktable made square may be longer than the image, and a length of 1 is its floor.
std::optional<std::uint64_t> overlap_of_single_row(const LoggedTiling& tiling) {
  if (!tiling.same_regions || tiling.stride.width == tiling.stride.height) return std::nullopt;
  for (const auto side : {&plan::Extent::height, &plan::Extent::width}) {
    if (tiling.grid.*side == 1 && tiling.stride.*side > 1 && tiling.stride.*side <= tiling.image.*side)
      return (tiling.image.*side - tiling.stride.*side) / 2;
  }
  return std::nullopt;
}

void add_tile(LoggedTiling& tiling, const LoggedTile& tile, std::size_t number) {
  if (tiling.tiles.size() == kMaxLoggedTiles)
    throw LineError(number, "one image has more than 100,000 tiles");
  tiling.tiles.push_back(tile);
}

}  // namespace

bool tells_of_tiling(const LogLine& line) {
  return line.tag.starts_with("default_process_tiling") ||
         (line.has_columns && contains(line.title, "til")) || tells_of_bands(line);
}

void LoggedTilings::read(const LogLine& line, const Line& source) {
  if (tells_of_bands(line)) {
    read_bands(line, source);
  } else if (contains(line.rest, "tile (")) {
    read_tile(line, source);
  } else if (contains(line.rest, "for image")) {
    const std::optional<plan::Extent> image = extent_in(after(line.rest, "for image"));
    if (!image || source.may_be_cut) return builder_.warn_of_damage(source, "the start of a tiling");
    start(line, source.number).image = *image;
  } else if (contains(line.rest, "tiles with max") || contains(after(line.rest, " tiles, "), "size=")) {
    read_grid(line, source);
  } else if (contains(line.rest, "to standard processing")) {
    // The filter runs without tiles after all.
    open_.erase(std::string(line.pipe()));
  }
}

void LoggedTilings::read_tile(const LogLine& line, const Line& source) {
  // With -d verbose, a second line gives each tile's offsets.
  if (contains(line.title, "skipped") || contains(line.rest, "offsets")) return;
  LoggedTiling* tiling = open_for(line);
  const std::string_view said = after(line.rest, "tile (");
  std::optional<LoggedTile> tile = tile_in(said);
  const auto index = tile_index_in(said);
  const std::optional<plan::Rectangle> region = line.region();
  if (!tile && index && region) {
    const bool is_first = index->first == 0 && index->second == 0;
    if (is_first && (tiling == nullptr || !tiling->tiles.empty())) tiling = &start(line, source.number);
    if (is_first) {
      tiling->left = region->x;
      tiling->top = region->y;
    }
    const std::uint64_t left = tiling != nullptr ? std::min(tiling->left, region->x) : 0;
    const std::uint64_t top = tiling != nullptr ? std::min(tiling->top, region->y) : 0;
    tile = {index->first, index->second, {region->x - left, region->y - top, region->size}};
  }
  if (!tile) return builder_.warn_of_damage(source, "a tile");
  tile->time = line.time;
  if (tiling == nullptr || !tiling->continues_with(*tile)) tiling = &start(line, source.number);
  add_tile(*tiling, *tile, source.number);
}

void LoggedTilings::read_grid(const LogLine& line, const Line& source) {
  const bool gives_stride = contains(line.rest, "size=");
  const std::string_view before =
      line.rest.substr(0, line.rest.find(gives_stride ? " tiles, " : "tiles with"));
  const std::optional<plan::Extent> grid =
      extent_in(gives_stride ? before.substr(before.rfind(' ') + 1) : before);
  const std::optional<plan::Extent> size = extent_in(line.rest.substr(before.size()));
  if (!grid || !size) return builder_.warn_of_damage(source, "a summary of tiles");
  LoggedTiling* tiling = open_for(line);
  // With -d tiling, the CPU's tiling is summed up twice in a row, in two layouts.
  const bool is_second_summary = tiling != nullptr && tiling->grid.width == grid->width &&
                                 tiling->grid.height == grid->height &&
                                 (gives_stride ? tiling->stride : tiling->tile).area() == 0;
  if (tiling == nullptr || (tiling->grid.area() > 0 && !is_second_summary) || !tiling->tiles.empty())
    tiling = &start(line, source.number);
  tiling->grid = *grid;
  (gives_stride ? tiling->stride : tiling->tile) = *size;
  if (tiling->filter.empty()) tiling->filter = line.filter();
  if (const std::optional<plan::Rectangle> region = line.region(); region && tiling->image.area() == 0) {
    tiling->image = region->size;
    tiling->left = region->x;
    tiling->top = region->y;
  }
  // If the line is cut short, its last number may have lost digits.
  const std::optional<plan::Extent> good = extent_in(after(line.rest, "good "));
  const std::optional<std::uint64_t> overlap = count_after(line.rest, "overlap");
  if (good && tiling->same_regions) tiling->stride = *good;
  if (overlap && *overlap < size->area() && !((good || gives_stride) && source.may_be_cut)) {
    tiling->overlap = overlap;
  } else if (gives_stride && !tiling->overlap) {
    tiling->overlap = overlap_of_single_row(*tiling);
  }
}

void LoggedTilings::read_bands(const LogLine& line, const Line& source) {
  const std::uint64_t width = demosaic_image_.width;
  const auto is_length = [](std::optional<std::uint64_t> value) { return value && *value < (1 << 24); };
  if (line.rest.starts_with("tile=")) {
    const auto open = open_.find(demosaic_pipe_);
    const auto row = count_after(line.rest, "tile");
    const auto first = count_after(line.rest, "first");
    const auto rows = count_after(line.rest, "rows");
    if (open != open_.end() && open->second.in_bands && width > 0 && is_length(row) && is_length(first) &&
        is_length(rows))
      add_tile(open->second, {0, *row, {0, *first, {width, *rows}}, line.time}, source.number);
    return;
  }
  if (!contains(line.rest, " tiled ")) return;
  const auto bands = count_after(line.rest, " tiles");
  const auto height = count_after(line.rest, " tileheight");
  const auto overlap = count_after(line.rest, " overlap");
  if (!is_length(bands) || !is_length(height) || !is_length(overlap))
    return builder_.warn_of_damage(source, "a summary of tiles");
  if (const auto open = open_.find(demosaic_pipe_); open != open_.end()) close(open);
  open_[demosaic_pipe_] = {.filter = "demosaic",
                           .line = source.number,
                           .start = line.time,
                           .on_gpu = line.rest.starts_with("OpenCL"),
                           .in_bands = true,
                           .image = demosaic_image_,
                           .grid = {1, *bands},
                           .tile = {width, *height},
                           .overlap = overlap};
}

void LoggedTilings::start_filter(const LogLine& line) {
  if (line.filter() != "demosaic") return;
  demosaic_pipe_ = line.pipe();
  demosaic_image_ = line.region().value_or(plan::Rectangle()).size;
}

// If the log has a gap since the tiling began, the time of this run may be another filter's.
void LoggedTilings::end_filter(const FilterRun& run) {
  auto open = open_.find(run.pipe);
  if (open == open_.end() && (run.tiled || run.name == "demosaic")) open = open_.find("");
  bool found = false;
  if (open != open_.end()) {
    LoggedTiling& tiling = open->second;
    found = (run.tiled || tiling.filter == run.name) &&
            (!run.end || !tiling.start || *tiling.start >= *run.end - run.wall - 20 * kMillisecond);
    if (found) tiling.wall = run.wall;
    if (found && tiling.filter.empty()) tiling.filter = run.name;
    close(open, found ? run.end : std::nullopt);
  }
  if (run.tiled && !found) ++runs_without_lines_;
}

void LoggedTilings::see_memory(std::uint64_t bytes) {
  for (auto& [pipe, tiling] : open_) {
    if (tiling.on_gpu) tiling.peak_bytes = std::max(tiling.peak_bytes, bytes);
  }
}

void LoggedTilings::fail(std::string_view pipe) {
  auto open = open_.find(pipe);
  if (open == open_.end()) open = open_.find("");
  if (open == open_.end() || !open->second.on_gpu) return;
  open->second.failed = true;
  close(open);
}

void LoggedTilings::finish() {
  while (!open_.empty()) close(open_.begin());
  if (notes_ > kMaxTilingNotes)
    builder_.note("Lines are missing for " + count_text(notes_ - kMaxTilingNotes, "more tiling") + ".");
}

LoggedTiling& LoggedTilings::start(const LogLine& line, std::size_t number) {
  if (const auto open = open_.find(line.pipe()); open != open_.end()) close(open);
  if (open_.size() >= kMaxOpenTilings) close(open_.begin());
  return open_[std::string(line.pipe())] = {.filter = std::string(line.filter()),
                                            .line = number,
                                            .start = line.time,
                                            .on_gpu = is_on_gpu(line),
                                            .same_regions = has_same_regions(line)};
}

// The open tiling of this line's pipeline and method, if there is one.
LoggedTiling* LoggedTilings::open_for(const LogLine& line) {
  const auto open = open_.find(line.pipe());
  return open != open_.end() && open->second.same_regions == has_same_regions(line) ? &open->second : nullptr;
}

void LoggedTilings::close(Open::iterator open, std::optional<Nanos> end) {
  const LoggedTiling& logged = open->second;
  if (++count_ > kMaxTiledImages) throw LineError(logged.line, "there are more than 1,000,000 tiled images");
  std::string note;
  model::Tiling tiling = tiling_of(logged, note);
  if (!end) end = logged.tiles.empty() ? logged.start : logged.tiles.back().time;
  if (logged.start && end) tiling.moments = {{*logged.start, *end}};
  if (!tiling.work_ratio && !tiling.failed && logged.tile.area() == 0) ++runs_without_lines_;
  open_.erase(open);
  if (!note.empty() && ++notes_ <= kMaxTilingNotes) builder_.note(std::move(note));

  std::vector<model::Tiling>& tilings = builder_.imported().tilings;
  const std::string key = fmt::format("{} {} {} {} {} {} {} {}", tiling.filter, tiling.image.width,
                                      tiling.image.height, tiling.tiles, tiling.work_ratio.value_or(0),
                                      tiling.on_gpu, tiling.failed, tiling.wall.has_value());
  const auto [known, is_new] = numbers_.try_emplace(key, tilings.size());
  if (is_new) {
    if (tilings.size() == kMaxTilings)
      throw LineError(tiling.line, "there are more than 10,000 different tilings");
    tilings.push_back(std::move(tiling));
    return;
  }
  model::Tiling& alike = tilings[known->second];
  ++alike.times;
  if (alike.wall) add_time(*alike.wall, *tiling.wall);
  alike.peak_bytes = std::max(alike.peak_bytes, tiling.peak_bytes);
  alike.tiles_estimated = alike.tiles_estimated || tiling.tiles_estimated;
  alike.wall_estimated = alike.wall_estimated || tiling.wall_estimated;
  for (const model::Interval moment : tiling.moments) add_moment(alike.moments, moment);
}

}  // namespace backstall::imports
