#include "report/imported.hpp"

#include <algorithm>

#include "findings/channel_facts.hpp"

namespace backstall::report {
namespace {

using namespace model;
using findings::value_or_null;

constexpr std::size_t kImportedIndent = 9;

template <class Row, class Describe>
void write_imported_rows(const char* label, const std::vector<Row>& rows, std::size_t top, Screen& screen,
                         Describe&& describe) {
  for (std::size_t i = 0; i < std::min(rows.size(), top); ++i)
    describe(rows[i], screen.line(i == 0 ? label : "", kImportedIndent));
  if (rows.size() > top) {
    screen.line({}, kImportedIndent)
        .add(fmt::format("... and {} more; --top N shows them", rows.size() - top), Screen::Tone::kFaint);
  }
}

void write_named_totals(const char* label, const std::vector<NamedTotal>& totals, const char* noun,
                        std::size_t top, Screen& screen) {
  std::size_t width = 32;
  for (std::size_t i = 0; i < std::min(totals.size(), top); ++i)
    width = std::max(width, totals[i].name.size());
  write_imported_rows(label, totals, top, screen, [&](const NamedTotal& total, Screen& line) {
    line.add_verbatim(fmt::format("{:<{}} {:>16}  {:>8}", total.name, width,
                                  total.count ? count_text(*total.count, noun) : "",
                                  total.is_timed ? time_text(total.time) : "not timed"));
    if (total.bytes) line.add_verbatim(", moved " + bytes_text(*total.bytes));
  });
}

void write_filter(const Filter& filter, Screen& line) {
  const std::string name =
      filter.pipe.empty() ? filter.name : fmt::format("{} [{}]", filter.name, filter.pipe);
  line.add_verbatim(fmt::format("{:<40} {:>8}{}  on the {}{}{}", name, time_text(filter.wall),
                                filter.cpu ? fmt::format(", CPU {:>8}", time_text(*filter.cpu)) : "",
                                filter.on_gpu ? "GPU" : "CPU", filter.tiled_count > 0 ? ", tiled" : "",
                                filter.count > 1 ? ", " + count_text(filter.count, "run") : ""));
}

void write_tiling(const Tiling& tiling, Screen& line) {
  line.add((tiling.filter.empty() ? "An unnamed filter" : tiling.filter) + ": " +
           count_text(tiling.tiles, "tile"));
  line.add(tiling.tiles_estimated ? " (estimated)" : " ran");
  if (tiling.announced > tiling.tiles) line.add(fmt::format(" of {} announced", tiling.announced));
  if (tiling.failed) {
    line.add(", then it failed");
  } else if (tiling.work_ratio) {
    line.add(fmt::format(", {:.2f} times the work", *tiling.work_ratio));
  }
  if (tiling.times > 1) line.add(", " + count_text(tiling.times, "time") + " over");
}

// Draws a bar for each track. A cell of the bar is filled if anything ran during its time.
void write_imported_timeline(const Run& run, std::size_t top, Screen& screen) {
  constexpr std::size_t kCells = 60;
  const Imported& imported = *imported_of(run);
  if (run.wall <= 0 || !imported.filters.empty()) return;
  std::vector<std::pair<std::string, std::string>> bars;
  bars.reserve(imported.tracks.size());
  for (const std::string& track : imported.tracks) bars.emplace_back(track, std::string(kCells, '.'));
  const auto cell = [&](Nanos time) {
    return std::min(static_cast<std::size_t>(share_of(time, run.wall) * kCells), kCells - 1);
  };
  for (const ImportedSpan& span : imported.spans) {
    for (std::size_t i = cell(span.start); i <= cell(span.end); ++i) bars[span.track].second[i] = '#';
  }
  write_imported_rows("Timeline", bars, top, screen, [](const auto& bar, Screen& line) {
    line.add_verbatim(fmt::format("{}  {}", bar.second, bar.first));
  });
}

std::vector<JsonObject> named_totals_json(const std::vector<NamedTotal>& totals, const char* time_key,
                                          const Fields& unknown = {}) {
  return objects_of(totals, [&](const NamedTotal& total) {
    Fields fields{{"name", total.name},
                  {"count", value_or_null(total.count)},
                  {time_key, total.is_timed ? Value(to_seconds(total.time)) : Value()}};
    if (total.bytes) fields.push_back({"bytes", *total.bytes});
    fields.insert(fields.end(), unknown.begin(), unknown.end());
    return fields;
  });
}

Fields tiling_fields(const Tiling& tiling) {
  const auto known = [](std::uint64_t value) { return value > 0 ? Value(value) : Value(); };
  return {{"filter", text_or_null(tiling.filter)},
          {"line", tiling.line},
          {"on_gpu", tiling.on_gpu},
          {"times", tiling.times},
          {"image_width", known(tiling.image.width)},
          {"image_height", known(tiling.image.height)},
          {"tiles", tiling.tiles},
          {"announced_tiles", known(tiling.announced)},
          {"logged_tiles", tiling.logged},
          {"tiles_estimated", tiling.tiles_estimated},
          {"overlap", tiling.work_ratio ? Value(std::max(tiling.halo.width, tiling.halo.height)) : Value()},
          {"work_ratio", value_or_null(tiling.work_ratio)},
          {"wall_s", seconds_or_null(tiling.wall)},
          {"wall_estimated", tiling.wall_estimated},
          {"peak_device_bytes", known(tiling.peak_bytes)},
          {"failed", tiling.failed}};
}

}  // namespace

void write_imported_heading(const Run& run, Screen& screen) {
  const Imported& imported = *imported_of(run);
  screen.line("Backstall:", 0).add(" " + imported.title, Screen::Tone::kStrong);
  for (const std::string& device : imported.devices)
    screen.add((&device == &imported.devices.front() ? " on " : " and ") + device);
  if (imported.has_wall) screen.add(", " + time_text(run.wall));
}

void write_imported_totals(const Run& run, std::size_t top, Screen& screen) {
  const Imported& imported = *imported_of(run);
  if (!imported.filters.empty()) {
    Nanos wall = 0;
    Nanos cpu = 0;
    for (const Filter& filter : imported.filters) {
      wall += filter.wall;
      cpu += filter.cpu.value_or(0);
    }
    screen.line("Time", kImportedIndent)
        .add(time_text(wall) + " in filters" +
             (imported.filters.front().cpu ? ", with " + time_text(cpu) + " of CPU time" : " (estimated)"));
  }
  write_imported_rows("Filters", imported.filters, top, screen, write_filter);
  write_imported_rows("Tiles", imported.tilings, top, screen, write_tiling);
  if (imported.peak_device_bytes)
    screen.line("Memory", kImportedIndent).add(bytes_text(*imported.peak_device_bytes) + " at the peak");
  write_named_totals("Kernels", imported.kernels, "launch", top, screen);
  write_named_totals("Copies", imported.transfers, "time", top, screen);
  write_named_totals("Calls", imported.calls, "call", top, screen);
  write_imported_timeline(run, top, screen);
}

void add_imported(JsonObject& json, const Run& run) {
  if (imported_of(run) == nullptr) {
    json.set("imported", Value());
    return;
  }
  const Imported& imported = *imported_of(run);
  json.set("wall_s", imported.has_wall ? Value(to_seconds(run.wall)) : Value())
      .set("cpu_s", seconds_or_null(imported.cpu))
      .set("device_busy_s", seconds_or_null(imported.device_busy))
      .set("peak_device_bytes", value_or_null(imported.peak_device_bytes))
      .set_objects("kernels", named_totals_json(imported.kernels, "device_s",
                                                {{"min_s", Value()},
                                                 {"median_s", Value()},
                                                 {"max_s", Value()},
                                                 {"local_memory_bytes", Value()},
                                                 {"private_memory_bytes", Value()},
                                                 {"build_options", Value()},
                                                 {"global_size", Value()},
                                                 {"local_size", Value()}}))
      .set_objects("calls", named_totals_json(imported.calls, "wall_s", {{"cpu_s", Value()}}));

  JsonObject details(Fields{{"format", imported.format}, {"title", imported.title}});
  details.set_texts("files", imported.files).set_texts("devices", imported.devices);
  details.set_objects("transfers", named_totals_json(imported.transfers, "device_s"));
  details.set_objects("filters", objects_of(imported.filters, [](const Filter& filter) -> Fields {
                        return {{"name", filter.name},
                                {"pipe", text_or_null(filter.pipe)},
                                {"on_gpu", filter.on_gpu},
                                {"count", filter.count},
                                {"tiled_count", filter.tiled_count},
                                {"wall_s", to_seconds(filter.wall)},
                                {"cpu_s", seconds_or_null(filter.cpu)}};
                      }));
  details.set_objects("tilings", objects_of(imported.tilings, tiling_fields));
  details.set_objects("fallbacks", objects_of(imported.fallbacks, [](const Fallback& fallback) -> Fields {
                        return {{"filter", text_or_null(fallback.filter)},
                                {"line", fallback.line},
                                {"count", fallback.count},
                                {"cpu_path_s", seconds_or_null(fallback.cpu_path_time)}};
                      }));
  json.set_object("imported", details);
}

}  // namespace backstall::report
