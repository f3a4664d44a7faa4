// Follows a darktable log from line to line. Several pipelines may write to it at once.

#include <fmt/core.h>

#include <algorithm>

#include "import/darktable_fallbacks.hpp"
#include "import/darktable_paste.hpp"
#include "import/darktable_setup.hpp"
#include "import/darktable_tilings.hpp"
#include "import/formats.hpp"
#include "text/units.hpp"

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxRemarks = 8;

// With -d pipe, a line such as "process CL0" or "pixelpipe_process_on_CPU" comes before each filter runs.
bool starts_filter(const LogLine& line) {
  if (!line.has_columns || line.filter().empty() || tells_of_error(line)) return false;
  const std::string_view title =
      line.title.starts_with("pixelpipe") ? trimmed(after(line.title, "pixelpipe"), " _") : line.title;
  return (title.starts_with("process") && !contains(title, "*") && !contains(line.rest, "tile (")) ||
         title.starts_with("from blend cache");
}

class DarktableReader {
 public:
  explicit DarktableReader(std::string_view text)
      : has_filter_times_(contains(text, "[dev_pixelpipe] took")),
        repeated_(repeated_lines_in(text)),
        lines_(text) {}

  model::Run read() && {
    while (lines_.next(line_)) {
      if (std::ranges::binary_search(repeated_, line_.number)) continue;
      LogLine line(line_.text);
      setup_.read(line, line_.number);
      if (marks_gap(line.text)) {
        ++gaps_;
        running_.clear();
        fallbacks_.forget_open();
      } else if (line.is_logged()) {
        if (line.time) line.time = on_one_clock(*line.time);
        read_logged(line);
      }
    }
    finish();
    return std::move(builder_).finish(first_time_.value_or(0));
  }

 private:
  // A filter whose end only the next line of its pipeline tells.
  struct Running {
    std::string name;
    std::string pipe_label;
    bool on_gpu = false;
    bool tiled = false;
    Nanos start = 0;
  };

  // A file may hold several runs of darktable, whose clocks each start at 0. This puts them end to end.
  Nanos on_one_clock(Nanos stamp) {
    if (stamp + offset_ < last_time_ - kSecond) {
      offset_ = last_time_;
      running_.clear();
    }
    const Nanos time = std::min(stamp + offset_, kMaxTime);
    first_time_ = std::min(first_time_.value_or(time), time);
    last_time_ = std::max(last_time_, time);
    return time;
  }

  void read_logged(const LogLine& line) {
    if (line.tag == "opencl memory") return read_memory(line);
    if (line.tag == "dev_pixelpipe" && line.rest.starts_with("took")) return read_filter(line);
    if (line.tag.starts_with("dev_process_") &&
        (contains(line.rest, "processing took") || contains(line.rest, "pipeline took")))
      return read_total(line);
    if (line.tag == "opencl_profiling") return read_profile(line);
    if (line.tag == "opencl_summary_statistics") return read_summary(line);
    if (tells_of_fallback(line)) {
      tilings_.fail(line.pipe());
      if (line.filter().empty()) running_.erase(std::string(line.pipe()));
      return fallbacks_.read_fallback(line, line_.number);
    }
    if (tells_of_error(line)) {
      if (contains(line.rest, "in tiling mode")) tilings_.fail(line.pipe());
      return fallbacks_.read_error(line, line_.number);
    }
    read_remark(line);
    if (starts_filter(line)) return start_filter(line);
    if (tells_of_tiling(line)) return tilings_.read(line, line_);
    if (line.has_columns && contains(line.title, "pipe finished")) {
      end_running(line);
      fallbacks_.end_pipeline(line.pipe());
    } else if (line.has_columns && contains(line.title, "pipe starting")) {
      // The pipeline's last run was interrupted, at a time that the log does not give.
      running_.erase(std::string(line.pipe()));
    }
  }

  void remark(const std::string& sentence) {
    if (remarks_.size() < kMaxRemarks && remarks_.insert(sentence).second) builder_.note(sentence);
  }

  void read_remark(const LogLine& line) {
    const std::string filter(line.filter());
    if (contains(line.rest, "estimates cpu advantage")) {
      remark(fmt::format("darktable chose the CPU for {}, expecting it to beat the GPU's tiles.",
                         quoted_in(line.rest)));
    } else if (contains(line.rest, "memory requirements are not met")) {
      remark(filter + " ran without tiles, though it needs more host memory than darktable may use.");
    } else if (contains(line.rest, "gave up tiling")) {
      remark(filter + " would have needed too many tiles, and ran without them.");
    } else if (contains(line.rest, " pinned ") && contains(line.rest, "could not")) {
      remark("darktable could not have pinned buffers for " + filter + ", and tiled without them.");
    }
  }

  void read_memory(const LogLine& line) {
    if (contains(line.rest, "more GPU memory than available"))
      return remark("darktable used more device memory than it counts as available.");
    const std::size_t colon = line.rest.rfind(':', line.rest.find(" in use"));
    const std::optional<std::uint64_t> bytes = leading_bytes(line.rest.substr(colon + 1));
    if (!bytes) return builder_.warn_of_damage(line_, "a count of memory");
    imported_.peak_device_bytes = std::max(imported_.peak_device_bytes, bytes);
    tilings_.see_memory(*bytes);
  }

  void read_summary(const LogLine& line) {
    const std::optional<std::uint64_t> bytes = leading_bytes(after(line.rest, "peak memory usage "));
    // Without -d memory, darktable counts nothing and gives a peak of 0.
    if (bytes.value_or(0) == 0) return;
    imported_.peak_device_bytes = std::max(imported_.peak_device_bytes, bytes);
    has_summary_ = true;
  }

  void read_total(const LogLine& line) {
    const std::optional<Took> took = took_in(line.rest);
    if (!took) return builder_.warn_of_damage(line_, "a pipeline's time");
    add_time(pipelines_.wall, took->wall);
    add_time(pipelines_.cpu, took->cpu);
    fallbacks_.end_pipeline(after(line.tag, "dev_process_"));
  }

  void read_profile(const LogLine& line) {
    if (!line.rest.starts_with("spent") || contains(line.rest, "(unallocated)")) return;
    const std::optional<double> seconds = leading_real(after(line.rest, "spent"));
    const std::string_view name = after(line.rest, "seconds in ");
    if (seconds && contains(line.rest, "seconds totally")) {
      add_time(imported_.device_busy, time_of(*seconds));
    } else if (!seconds || name.empty()) {
      builder_.warn_of_damage(line_, "a kernel's time");
    } else {
      (name.starts_with('[') ? transfers_ : kernels_)
          .add(trimmed(name, "[]"), std::nullopt, time_of(*seconds));
    }
  }

  void read_filter(const LogLine& line) {
    if (contains(line.rest, "initing")) return;
    const std::string_view said = after(line.rest, "processed ");
    const std::optional<Took> took = took_in(line.rest);
    const std::size_t place = std::min(said.find(" on GPU"), said.find(" on CPU"));
    if (!took || place == std::string_view::npos || (line_.may_be_cut && !contains(said, "blended on")))
      return builder_.warn_of_damage(line_, "a filter's time");
    add_time(filters_.wall, took->wall);
    add_time(filters_.cpu, took->cpu);
    add_run({.name = trimmed(said.substr(0, place), " `'\""),
             .pipe = line.pipe(),
             .on_gpu = said.substr(place).starts_with(" on GPU"),
             .tiled = contains(said, "with tiling"),
             .wall = took->wall,
             .end = line.time,
             .line = line_.number},
            line.pipe_label(), took->cpu);
  }

  void start_filter(const LogLine& line) {
    Running next{
        std::string(line.filter()), std::string(line.pipe_label()), contains(line.title, "CL"),
        contains(line.title, "til") || contains(line.title, "TILE") || contains(line.rest, ", tiled")};
    if (!has_filter_times_ && line.time) {
      // A filter that starts again has fallen back to the CPU. Its time includes the attempt, as with -d
      // perf.
      const auto running = running_.find(line.pipe());
      const bool starts_again = running != running_.end() && running->second.name == next.name;
      next.start = starts_again ? running->second.start : *line.time;
      if (!starts_again) end_running(line);
      running_[std::string(line.pipe())] = std::move(next);
    }
    tilings_.start_filter(line);
  }

  void end_running(const LogLine& line) {
    const auto found = running_.find(line.pipe());
    if (found == running_.end() || !line.time) return;
    const Running& filter = found->second;
    const Nanos wall = std::max<Nanos>(*line.time - filter.start, 0);
    add_run({filter.name, line.pipe(), filter.on_gpu, filter.tiled, wall, line.time, line_.number},
            filter.pipe_label, std::nullopt);
    running_.erase(found);
  }

  void add_run(const FilterRun& run, std::string_view pipe_label, std::optional<Nanos> cpu) {
    const std::size_t number =
        filter_names_.number_of(fmt::format("{} {} {}", run.on_gpu, pipe_label, run.name));
    if (number == imported_.filters.size())
      imported_.filters.push_back({std::string(run.name), std::string(pipe_label), run.on_gpu});
    model::Filter& filter = imported_.filters[number];
    ++filter.count;
    filter.tiled_count += run.tiled ? 1 : 0;
    add_time(filter.wall, run.wall);
    if (cpu) add_time(filter.cpu, *cpu);
    if (run.end) {
      first_time_ = std::min(*first_time_, std::max<Nanos>(*run.end - run.wall, 0));
      builder_.add_span(pipe_label.empty() ? "pipeline" : pipe_label, run.name, *run.end - run.wall,
                        *run.end);
      add_moment(filter.moments, {*run.end - run.wall, *run.end});
    }
    fallbacks_.end_filter(run);
    tilings_.end_filter(run);
  }

  void finish() {
    tilings_.finish();
    setup_.finish();
    imported_.has_wall = first_time_ && last_time_ > *first_time_;
    builder_.run().wall = imported_.has_wall ? last_time_ - *first_time_ : 0;
    if (filters_.wall + pipelines_.wall > 0)
      imported_.cpu = (pipelines_.wall >= filters_.wall / 10 * 9 ? pipelines_ : filters_).cpu;
    imported_.kernels = kernels_.take();
    imported_.transfers = transfers_.take();
    imported_.proof_command = "backstall run -- darktable-cli IMAGE OUT.jpg";
    note_what_is_missing();
  }

  void note_what_is_missing() {
    if (!repeated_.empty())
      builder_.note("Lines that the file repeats count once: " + count_text(repeated_.size(), "line") +
                    " left out.");
    if (gaps_ > 0) {
      builder_.note(fmt::format(
          "This is an excerpt with {}: the totals lack what was left out{}.", count_text(gaps_, "gap"),
          imported_.peak_device_bytes && !has_summary_ ? ", and the peak of memory may have been higher"
                                                       : ""));
    }
    for (const auto& [pipe, filter] : running_) {
      builder_.note(fmt::format("The log does not say when {} [{}] ended, which ran on the {}.", filter.name,
                                filter.pipe_label, filter.on_gpu ? "GPU" : "CPU"));
    }
    if (imported_.filters.empty()) {
      setup_.note_missing("The filters' times are missing", {"perf"}, "them");
    } else if (!has_filter_times_) {
      setup_.note_missing(
          "The filters' times are estimated from the time stamps, and their CPU times are missing", {"perf"},
          "both");
    }
    if (const std::size_t runs = tilings_.runs_without_lines(); runs > 0)
      setup_.note_missing("The tiles are missing for " + count_text(runs, "tiled run") + " of a filter",
                          {"tiling"}, "them");
    if (!imported_.peak_device_bytes && !setup_.lacks_opencl())
      setup_.note_missing("The use of device memory is missing", {"opencl", "memory"}, "it");
  }

  bool has_filter_times_;
  std::vector<std::size_t> repeated_;
  UnwrappedLines lines_;
  RunBuilder builder_{"darktable-log", "a darktable log"};
  model::Imported& imported_ = builder_.imported();
  LoggedSetup setup_{builder_};
  LoggedTilings tilings_{builder_};
  LoggedFallbacks fallbacks_{builder_};
  Line line_;
  Nanos offset_ = 0;
  std::optional<Nanos> first_time_;
  Nanos last_time_ = 0;
  Took filters_{};
  Took pipelines_{};
  NameTable filter_names_;
  TotalsTable kernels_;
  TotalsTable transfers_;
  std::map<std::string, Running, std::less<>> running_;  // By pipeline.
  std::set<std::string> remarks_;
  std::size_t gaps_ = 0;
  bool has_summary_ = false;
};

}  // namespace

bool is_darktable_line(std::string_view text) {
  const LogLine line(text);
  if (!line.is_logged()) return false;
  return line.tag == "dev_pixelpipe" || line.tag == "opencl memory" || line.tag.starts_with("opencl_") ||
         line.tag.starts_with("dt_opencl") || line.tag.starts_with("dev_process_") ||
         line.tag.starts_with("pixelpipe") || line.tag == "dt starting" || line.has_columns ||
         tells_of_tiling(line) || tells_of_fallback(line);
}

model::Run read_darktable_log(std::string_view text) { return DarktableReader(text).read(); }

}  // namespace backstall::imports
