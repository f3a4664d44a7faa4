// Follows a darktable log from line to line. Several pipelines may write to it at once.

#include <fmt/core.h>

#include <algorithm>

#include "import/darktable_lines.hpp"
#include "import/formats.hpp"
#include "text/units.hpp"

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxTilings = 10'000;
constexpr std::size_t kMaxTiledImages = 1'000'000;
constexpr std::size_t kMaxLoggedTiles = 100'000;
constexpr std::size_t kMaxTilingNotes = 3;

bool tells_of_tiling(const LogLine& line) {
  return line.tag.starts_with("default_process_tiling") ||
         (line.title.starts_with("process") && contains(line.title, "tile"));
}

bool tells_of_fallback(const LogLine& line) {
  return contains(line.rest, "alling back to cpu") || contains(line.rest, "alling back to CPU") ||
         contains(line.rest, "all back to cpu") || contains(line.rest, "all back to CPU") ||
         contains(line.rest, "disabling opencl") || contains(line.rest, "disabling OpenCL");
}

class DarktableReader {
 public:
  model::Run read(std::string_view text) && {
    for (Lines lines(text); lines.next(line_);) {
      LogLine line(line_.text);
      if (line.tag.empty() || line.tag == "...") {
        read_untagged();
        continue;
      }
      if (line.time) line.time = on_one_clock(*line.time);
      read_tagged(line);
    }
    while (!open_.empty()) close_tiling(open_.begin());
    finish();
    return std::move(builder_).finish(first_time_.value_or(0));
  }

 private:
  using OpenTilings = std::map<std::string, LoggedTiling, std::less<>>;

  // A file may hold several runs of darktable, whose clocks each start at 0. This puts them end to end.
  Nanos on_one_clock(Nanos stamp) {
    if (stamp + offset_ < last_time_ - kSecond) offset_ = last_time_;
    const Nanos time = std::min(stamp + offset_, kMaxTime);
    first_time_ = std::min(first_time_.value_or(time), time);
    last_time_ = std::max(last_time_, time);
    return time;
  }

  void reject(const char* kind) {
    if (line_.may_be_cut) return builder_.warn_of_cut(line_.number);
    builder_.warn(
        line_.number,
        fmt::format("looks like {}, but is incomplete or has a number that cannot be right; it is left out",
                    kind));
  }

  void read_untagged() {
    const std::string_view text = trimmed(line_.text, " []()<>");
    if (text.starts_with("...") || text == "snip") ++gaps_;
    if (text.starts_with("DEVICE:")) add_device(quoted_in(text));
    if (text.starts_with("DEVICE_TYPE:"))
      (trimmed(after(text, ":")).starts_with("CPU") ? cpu_devices_ : gpu_devices_) = true;
  }

  void read_tagged(const LogLine& line) {
    if (line.tag == "opencl memory") return read_memory(line);
    if (line.tag == "dev_pixelpipe" && line.rest.starts_with("took")) return read_filter(line);
    if (line.tag.starts_with("dev_process_") && contains(line.rest, "processing took"))
      return read_total(line);
    if (line.tag == "opencl_profiling") return read_profile(line);
    if (tells_of_fallback(line)) return read_fallback(line);
    if (contains(line.rest, "ould not") || contains(line.rest, "ouldn't")) return read_error(line);
    if (tells_of_tiling(line)) return read_tiling(line);
    if (line.tag == "opencl_summary_statistics") {
      if (const auto bytes = leading_count(after(line.rest, "peak memory usage "));
          bytes && contains(line.rest, " bytes")) {
        imported_.peak_device_bytes = std::max(imported_.peak_device_bytes, bytes);
        has_summary_ = true;
      }
    } else if (line.tag.starts_with("dt_opencl_check")) {
      add_device(quoted_in(after(line.rest, "on device")));
    } else if (line.tag == "opencl_init" && contains(line.rest, "NOT AVAILABLE")) {
      no_opencl_line_ = line_.number;
    }
  }

  void add_device(std::string_view name) {
    if (!name.empty() && imported_.devices.size() < 8 && std::ranges::count(imported_.devices, name) == 0)
      imported_.devices.emplace_back(name);
  }

  void read_memory(const LogLine& line) {
    const std::optional<std::uint64_t> bytes = leading_count(after(line.rest, ": "));
    if (!bytes || *bytes > kMaxCount || !contains(line.rest, " bytes")) return reject("a count of memory");
    imported_.peak_device_bytes = std::max(imported_.peak_device_bytes, bytes);
    for (auto& [pipe, tiling] : open_) {
      if (tiling.on_gpu) tiling.peak_bytes = std::max(tiling.peak_bytes, *bytes);
    }
  }

  void read_total(const LogLine& line) {
    const std::optional<Took> took = took_in(line.rest);
    if (!took) return reject("a pipeline's time");
    add_time(pipelines_.wall, took->wall);
    add_time(pipelines_.cpu, took->cpu);
  }

  void read_profile(const LogLine& line) {
    if (!line.rest.starts_with("spent")) return;
    const std::optional<double> seconds = leading_real(after(line.rest, "spent"));
    const std::string_view name = after(line.rest, "seconds in ");
    if (seconds && contains(line.rest, "seconds totally")) {
      add_time(imported_.device_busy ? *imported_.device_busy : imported_.device_busy.emplace(0),
               time_of(*seconds));
    } else if (!seconds || name.empty()) {
      reject("a kernel's time");
    } else {
      (name.starts_with('[') ? transfers_ : kernels_)
          .add(trimmed(name, "[]"), std::nullopt, time_of(*seconds));
    }
  }

  void read_filter(const LogLine& line) {
    const std::string_view said = after(line.rest, "processed ");
    const std::optional<Took> took = took_in(line.rest);
    if (took && said.empty() && !line_.may_be_cut) return;
    const std::size_t place = std::min(said.find(" on GPU"), said.find(" on CPU"));
    if (!took || place == std::string_view::npos || (line_.may_be_cut && !contains(said, "blended on")))
      return contains(line.rest, "initing") ? void() : reject("a filter's time");
    const std::string_view name = trimmed(said.substr(0, place), " `'\"");
    const std::string_view pipe = line.pipe();
    const bool on_gpu = said.substr(place).starts_with(" on GPU");
    const bool tiled = contains(said, "with tiling");
    const std::size_t number = filter_names_.number_of(fmt::format("{} {} {}", on_gpu, pipe, name));
    if (number == imported_.filters.size())
      imported_.filters.push_back({std::string(name), std::string(pipe), on_gpu});
    model::Filter& filter = imported_.filters[number];
    ++filter.count;
    filter.tiled_count += tiled ? 1 : 0;
    add_time(filter.wall, took->wall);
    add_time(filter.cpu, took->cpu);
    add_time(filters_.wall, took->wall);
    add_time(filters_.cpu, took->cpu);
    if (line.time) {
      first_time_ = std::min(*first_time_, std::max<Nanos>(*line.time - took->wall, 0));
      builder_.add_span(pipe.empty() ? "pipeline" : pipe, name, *line.time - took->wall, *line.time);
    }
    if (pending_fallback_ && pending_fallback_->second == pipe) {
      std::optional<Nanos>& time = imported_.fallbacks[pending_fallback_->first].cpu_path_time;
      if (!on_gpu && line_.number - pending_fallback_line_ < 1000)
        add_time(time ? *time : time.emplace(0), took->wall);
      pending_fallback_.reset();
    }
    end_tiling(line, name, *took, tiled);
  }

  // If the log has a gap since the tiling began, the time on this line may be another filter's.
  void end_tiling(const LogLine& line, std::string_view name, Took took, bool tiled) {
    auto open = open_.find(line.pipe());
    if (open == open_.end() && tiled) open = open_.find("");
    bool found = false;
    if (open != open_.end()) {
      LoggedTiling& tiling = open->second;
      found = tiled &&
              (!line.time || !tiling.start || *tiling.start >= *line.time - took.wall - 20 * kMillisecond);
      if (found) tiling.wall = took.wall;
      if (found && tiling.filter.empty()) tiling.filter = name;
      close_tiling(open);
    }
    if (tiled && !found) ++tilings_without_lines_;
  }

  LoggedTiling& start_tiling(const LogLine& line) {
    if (const auto open = open_.find(line.pipe()); open != open_.end()) close_tiling(open);
    if (open_.size() >= 16) close_tiling(open_.begin());
    return open_[std::string(line.pipe())] = {.filter = std::string(line.filter()),
                                              .line = line_.number,
                                              .start = line.time,
                                              .on_gpu = is_on_gpu(line),
                                              .same_regions = has_same_regions(line)};
  }

  static bool is_on_gpu(const LogLine& line) {
    return contains(line.tag, "_cl") || contains(line.title, "CL");
  }
  static bool has_same_regions(const LogLine& line) {
    return !contains(line.tag, "roi") && !contains(line.title, "roi");
  }

  // The open tiling of this line's pipeline and method, if there is one.
  LoggedTiling* tiling_for(const LogLine& line) {
    const auto open = open_.find(line.pipe());
    return open != open_.end() && open->second.same_regions == has_same_regions(line) ? &open->second
                                                                                      : nullptr;
  }

  void read_tiling(const LogLine& line) {
    LoggedTiling* tiling = tiling_for(line);
    if (contains(line.rest, "tile (")) {
      std::optional<LoggedTile> tile = tile_in(after(line.rest, "tile ("));
      if (!tile) return contains(line.rest, "origin") || line_.may_be_cut ? reject("a tile") : void();
      tile->time = line.time;
      if (tiling == nullptr || !tiling->continues_with(*tile)) tiling = &start_tiling(line);
      if (tiling->tiles.size() == kMaxLoggedTiles)
        throw LineError(line_.number, "one image has more than 100,000 tiles");
      tiling->tiles.push_back(*tile);
    } else if (contains(line.rest, "for image with")) {
      const std::optional<plan::Extent> image = extent_in(after(line.rest, "for image with"));
      if (!image || line_.may_be_cut) return reject("the start of a tiling");
      start_tiling(line).image = *image;
    } else if (contains(line.rest, "tiles with max") || contains(line.rest, "tiles, size=")) {
      read_grid(line, tiling);
    }
  }

  void read_grid(const LogLine& line, LoggedTiling* tiling) {
    const bool gives_stride = contains(line.rest, "size=");
    const std::string_view before =
        line.rest.substr(0, line.rest.find(gives_stride ? " tiles, " : "tiles with"));
    const std::optional<plan::Extent> grid =
        extent_in(gives_stride ? before.substr(before.rfind(' ') + 1) : before);
    const std::optional<plan::Extent> size = extent_in(line.rest.substr(before.size()));
    if (!grid || !size) return reject("a summary of tiles");
    if (tiling == nullptr || tiling->grid.area() > 0 || !tiling->tiles.empty()) tiling = &start_tiling(line);
    tiling->grid = *grid;
    (gives_stride ? tiling->stride : tiling->tile) = *size;
    if (gives_stride && tiling->image.area() == 0)
      tiling->image = extent_in(after(before.substr(0, before.rfind(' ')), ")")).value_or(plan::Extent());
    // If the line is cut short, its last number may have lost digits.
    const std::optional<plan::Extent> good = extent_in(after(line.rest, "good "));
    const std::optional<std::uint64_t> overlap = leading_count(trimmed(after(line.rest, "overlap"), " ="));
    if (good && tiling->same_regions) tiling->stride = *good;
    if (overlap && *overlap < size->area() && !(good && line_.may_be_cut)) tiling->overlap = overlap;
  }

  void close_tiling(OpenTilings::iterator open) {
    if (++tilings_ > kMaxTiledImages)
      throw LineError(line_.number, "there are more than 1,000,000 tiled images");
    std::string note;
    model::Tiling tiling = tiling_of(open->second, note);
    open_.erase(open);
    if (!note.empty() && ++tiling_notes_ <= kMaxTilingNotes) builder_.note(std::move(note));
    const std::string key = fmt::format("{} {} {} {} {} {} {} {}", tiling.filter, tiling.image.width,
                                        tiling.image.height, tiling.tiles, tiling.work_ratio.value_or(0),
                                        tiling.on_gpu, tiling.failed, tiling.wall.has_value());
    const auto known = tiling_numbers_.find(key);
    if (known == tiling_numbers_.end()) {
      if (imported_.tilings.size() == kMaxTilings)
        throw LineError(line_.number, "there are more than 10,000 different tilings");
      tiling_numbers_[key] = imported_.tilings.size();
      imported_.tilings.push_back(std::move(tiling));
      return;
    }
    model::Tiling& alike = imported_.tilings[known->second];
    ++alike.times;
    if (alike.wall) add_time(*alike.wall, *tiling.wall);
    alike.peak_bytes = std::max(alike.peak_bytes, tiling.peak_bytes);
    alike.tiles_estimated = alike.tiles_estimated || tiling.tiles_estimated;
    alike.wall_estimated = alike.wall_estimated || tiling.wall_estimated;
  }

  void fail_tiling(const LogLine& line) {
    auto open = open_.find(line.pipe());
    if (open == open_.end()) open = open_.find("");
    if (open == open_.end() || !open->second.on_gpu) return;
    open->second.failed = true;
    close_tiling(open);
  }

  // The first of a few errors in a row tells the cause.
  void read_error(const LogLine& line) {
    if (!contains(line.tag, "opencl") && !contains(line.tag, "tiling")) return;
    if (error_line_ == 0 || line_.number - error_line_ > 50) {
      error_ = line.text.substr(0, 300);
      error_line_ = line_.number;
    }
    if (contains(line.rest, "in tiling mode")) fail_tiling(line);
  }

  void read_fallback(const LogLine& line) {
    fail_tiling(line);
    const std::size_t number = fallback_names_.number_of(line.filter());
    if (number == imported_.fallbacks.size()) {
      const bool has_cause = error_line_ != 0 && line_.number - error_line_ <= 50;
      imported_.fallbacks.push_back({std::string(line.filter()), line_.number,
                                     (has_cause ? error_ + "\n" : "") + std::string(line.text.substr(0, 300)),
                                     0});
    }
    ++imported_.fallbacks[number].count;
    error_line_ = 0;
    pending_fallback_line_ = line_.number;
    if (!line.filter().empty()) pending_fallback_ = {number, std::string(line.pipe())};
  }

  void finish() {
    imported_.has_wall = first_time_ && last_time_ > *first_time_;
    builder_.run().wall = imported_.has_wall ? last_time_ - *first_time_ : 0;
    if (filters_.wall + pipelines_.wall > 0)
      imported_.cpu = (pipelines_.wall >= filters_.wall / 10 * 9 ? pipelines_ : filters_).cpu;
    imported_.device_is_cpu = cpu_devices_ && !gpu_devices_;
    imported_.kernels = kernels_.take();
    imported_.transfers = transfers_.take();
    imported_.proof_command = "backstall run -- darktable-cli IMAGE OUT.jpg";
    if (no_opencl_line_ != 0)
      builder_.warn(no_opencl_line_, "says that OpenCL is not available, so every filter runs on the CPU");
    if (tiling_notes_ > kMaxTilingNotes)
      builder_.note("Lines are missing for " + count_text(tiling_notes_ - kMaxTilingNotes, "more tiling") +
                    ".");
    if (gaps_ > 0) {
      builder_.note(fmt::format(
          "This is an excerpt with {}: the totals lack what was left out{}.", count_text(gaps_, "gap"),
          imported_.peak_device_bytes && !has_summary_ ? ", and the peak of memory may have been higher"
                                                       : ""));
    }
    if (imported_.filters.empty()) builder_.note("The filters' times are missing; -d perf prints them.");
    if (tilings_without_lines_ > 0)
      builder_.note("The tiles are missing for " + count_text(tilings_without_lines_, "tiled run") +
                    " of a filter; -d tiling prints them.");
    if (!imported_.peak_device_bytes)
      builder_.note("The use of device memory is missing; -d opencl -d memory prints it.");
  }

  RunBuilder builder_{"darktable-log", "a darktable log"};
  model::Imported& imported_ = builder_.imported();
  Line line_;
  Nanos offset_ = 0;
  std::optional<Nanos> first_time_;
  Nanos last_time_ = 0;
  Took filters_{};
  Took pipelines_{};
  NameTable filter_names_;
  NameTable fallback_names_;
  TotalsTable kernels_;
  TotalsTable transfers_;
  OpenTilings open_;  // By pipeline, which older logs do not name.
  std::map<std::string, std::size_t> tiling_numbers_;
  // The fallback whose time on the CPU is still to be read, and its pipeline.
  std::optional<std::pair<std::size_t, std::string>> pending_fallback_;
  std::string error_;
  std::size_t error_line_ = 0;
  std::size_t pending_fallback_line_ = 0;
  std::size_t no_opencl_line_ = 0;
  std::size_t gaps_ = 0;
  std::size_t tilings_ = 0;
  std::size_t tiling_notes_ = 0;
  std::size_t tilings_without_lines_ = 0;
  bool has_summary_ = false;
  bool cpu_devices_ = false;
  bool gpu_devices_ = false;
};

}  // namespace

bool is_darktable_line(std::string_view text) {
  const LogLine line(text);
  return line.tag == "dev_pixelpipe" || line.tag == "opencl memory" || line.tag.starts_with("opencl_") ||
         line.tag.starts_with("dev_process_") || tells_of_tiling(line) ||
         (line.time && tells_of_fallback(line));
}

model::Run read_darktable_log(std::string_view text) { return DarktableReader().read(text); }

}  // namespace backstall::imports
