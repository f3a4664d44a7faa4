#include "trace/manifest.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "trace/bounded_json.hpp"
#include "trace/format1/manifest.hpp"

namespace backstall::trace {
namespace {

using nlohmann::json;

// In the order of platform::SystemDescription::Measure's bits.
constexpr std::array kMeasureNames{"thread-cpu", "page-faults", "sleeps", "peak-host-memory"};
constexpr std::array kResolutions{
    std::pair{"timer_tick_ns", &platform::SystemDescription::timer_tick},
    std::pair{"sleep_resolution_ns", &platform::SystemDescription::sleep_resolution},
    std::pair{"cpu_clock_resolution_ns", &platform::SystemDescription::cpu_clock_resolution},
    std::pair{"display_period_ns", &platform::SystemDescription::display_period}};
constexpr Nanos kMaxTime = Nanos{1} << 54;

platform::ProcessResult result_from_json(const json& result) {
  // Some systems have exit codes of 32 bits, which may be negative.
  const json& code = result.at("code");
  return {{code.is_number_integer() ? code.get<int>() : 0, result.at("abnormal"), result.at("name")},
          whole_number(result, "cpu_ns", kMaxTime),
          whole_number<std::uint64_t>(result, "peak_memory_bytes")};
}

Manifest manifest_from_json(const json& root) {
  constexpr std::size_t kMaxLibraries = 64;
  Manifest manifest;
  root.at("command").get_to(manifest.command);
  root.at("host").get_to(manifest.host);
  root.at("fixes").get_to(manifest.fixes);
  root.at("notes").get_to(manifest.notes);
  root.at("calibration").get_to(manifest.calibration);
  manifest.why_empty = root.value("why_empty", std::vector<std::string>());
  manifest.awaits_analysis = root.value("awaits_analysis", false);

  const json& system = root.at("system");
  manifest.system = {system.at("name"), named_flags(system.at("measures"), kMeasureNames),
                     system.at("library_prefixes"),
                     system.value("installed_folders", std::vector<std::string>())};
  manifest.system.installed_folders.resize(std::min(manifest.system.installed_folders.size(), kMaxLibraries));
  manifest.system.library_prefixes.resize(std::min(manifest.system.library_prefixes.size(), kMaxLibraries));
  for (const auto& [key, field] : kResolutions) {
    if (system.contains(key)) manifest.system.*field = whole_number(system, key, kSecond);
  }

  if (root.contains("wall_ns")) manifest.wall = whole_number(root, "wall_ns", kMaxTime);
  if (root.contains("kept_from_ns")) manifest.kept_from = whole_number(root, "kept_from_ns", kMaxTime);
  if (root.contains("started_ns")) manifest.started = whole_number<Nanos>(root, "started_ns");
  if (root.contains("result")) manifest.result = result_from_json(root["result"]);
  if (root.contains("rank")) {
    manifest.rank = Rank{whole_number<std::uint32_t>(root["rank"], "number"),
                         whole_number<std::uint32_t>(root["rank"], "count")};
  }
  if (root.contains("missing")) {
    manifest.missing_processes = whole_number<std::uint32_t>(root["missing"], "processes");
    manifest.missing_cause = StopCause{whole_number<std::uint32_t>(root["missing"], "cause")};
  }
  for (const json& process : root.value("unrecorded", json::array())) {
    manifest.unrecorded.push_back(
        {process.at("name"), process.at("reason"), whole_number<std::uint32_t>(process, "unless_recorded")});
  }
  for (const auto& [frame, places] : root.at("places").items()) {
    for (const json& place : places) {
      manifest.places[frame].push_back(
          {place.at("function"), place.at("file"), whole_number<int>(place, "line")});
    }
  }
  return manifest;
}

}  // namespace

std::string frame_key(const std::string& module_path, std::uint32_t offset) {
  return fmt::format("{}+{:#x}", module_path, offset);
}

std::string serialise(const Manifest& manifest) {
  json root{{"format", kFormatVersion},
            {"command", manifest.command},
            {"host", manifest.host},
            {"system",
             {{"name", manifest.system.name},
              {"measures", flag_names(manifest.system.measures, kMeasureNames)},
              {"library_prefixes", manifest.system.library_prefixes},
              {"installed_folders", manifest.system.installed_folders}}},
            {"fixes", manifest.fixes},
            {"notes", manifest.notes},
            {"calibration", manifest.calibration},
            {"places", json::object()}};
  for (const auto& [key, field] : kResolutions) {
    if (manifest.system.*field > 0) root["system"][key] = std::min(manifest.system.*field, kSecond);
  }
  if (!manifest.why_empty.empty()) root["why_empty"] = manifest.why_empty;
  if (manifest.awaits_analysis) root["awaits_analysis"] = true;
  if (manifest.wall) root["wall_ns"] = *manifest.wall;
  if (manifest.kept_from > 0) root["kept_from_ns"] = manifest.kept_from;
  if (manifest.started) root["started_ns"] = *manifest.started;
  if (manifest.missing_processes > 0)
    root["missing"] = {{"processes", manifest.missing_processes}, {"cause", manifest.missing_cause}};
  if (manifest.rank) root["rank"] = {{"number", manifest.rank->number}, {"count", manifest.rank->count}};
  if (const auto& result = manifest.result) {
    root["result"] = {{"code", result->termination.code},
                      {"abnormal", result->termination.is_abnormal},
                      {"name", result->termination.name},
                      {"cpu_ns", result->cpu},
                      {"peak_memory_bytes", result->peak_memory_bytes}};
  }
  for (const UnrecordedProcess& process : manifest.unrecorded) {
    root["unrecorded"].push_back(
        {{"name", process.name}, {"reason", process.reason}, {"unless_recorded", process.unless_recorded}});
  }
  for (const auto& [frame, places] : manifest.places) {
    for (const SourcePlace& place : places) {
      root["places"][frame].push_back(
          {{"function", place.function}, {"file", place.file}, {"line", place.line}});
    }
  }
  return root.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<Manifest> parse_manifest(std::string_view text) {
  try {
    json root = parse_bounded_json(text, "manifest");
    const auto version = whole_number<std::uint32_t>(root, "format");
    require_known_version(version);
    if (version <= 1) format1::upgrade_manifest(root);
    return manifest_from_json(root);
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

void require_known_version(std::uint32_t version) {
  if (version <= kFormatVersion) return;
  throw std::runtime_error(
      fmt::format("it has format version {}, and this Backstall reads up to {}; use a newer one", version,
                  kFormatVersion));
}

}  // namespace backstall::trace
