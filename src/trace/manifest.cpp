#include "trace/manifest.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "trace/reader.hpp"

namespace backstall::trace {

using nlohmann::json;

namespace {

// Parsed JSON takes many times the memory of its text.
void require_modest_json(std::string_view text) {
  constexpr int kMaxValues = 2'000'000;
  constexpr int kMaxDepth = 32;
  int values = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      i += letter == '\\' ? 1 : 0;
      continue;
    }
    const bool opens = letter == '[' || letter == '{';
    if (letter == ']' || letter == '}') --depth;
    if (opens && ++depth > kMaxDepth) throw std::runtime_error("its manifest is nested more than 32 deep");
    if ((opens || letter == ',') && ++values > kMaxValues)
      throw std::runtime_error("its manifest has more than 2,000,000 values");
  }
}

// Within bounds, so that sums of such numbers cannot overflow.
template <class Number>
Number whole_number(const json& object, const char* name,
                    Number most = std::numeric_limits<Number>::max() / 2) {
  const json& value = object.at(name);
  return value.is_number_unsigned()
             ? static_cast<Number>(std::min<std::uint64_t>(value.get<std::uint64_t>(), most))
             : 0;
}

}  // namespace

std::string frame_key(const std::string& module_path, std::uint32_t offset) {
  return fmt::format("{}+{:#x}", module_path, offset);
}

std::string serialise(const Manifest& manifest) {
  json root{{"format", kFormatVersion}, {"command", manifest.command},
            {"host", manifest.host},    {"fixes", manifest.fixes},
            {"notes", manifest.notes},  {"device_figures", manifest.device_figures},
            {"places", json::object()}};
  if (manifest.wall) root["wall_ns"] = *manifest.wall;
  if (manifest.started) root["started_ns"] = *manifest.started;
  if (manifest.missing_processes > 0)
    root["missing"] = {{"processes", manifest.missing_processes}, {"cause", manifest.missing_cause}};
  if (manifest.rank) root["rank"] = {{"number", manifest.rank->number}, {"count", manifest.rank->count}};
  if (const auto& outcome = manifest.outcome) {
    root["outcome"] = {{"exit_code", outcome->exit_code},
                       {"signal", outcome->signal},
                       {"cpu_ns", outcome->cpu},
                       {"peak_memory_bytes", outcome->peak_memory_bytes}};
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
  constexpr Nanos kLongestTime = Nanos{1} << 54;
  require_modest_json(text);
  try {
    const json root = json::parse(text);
    require_known_version(whole_number<std::uint32_t>(root, "format"));
    Manifest manifest;
    root.at("command").get_to(manifest.command);
    root.at("host").get_to(manifest.host);
    root.at("fixes").get_to(manifest.fixes);
    root.at("notes").get_to(manifest.notes);
    root.at("device_figures").get_to(manifest.device_figures);
    if (root.contains("wall_ns")) manifest.wall = whole_number(root, "wall_ns", kLongestTime);
    if (root.contains("started_ns")) manifest.started = whole_number<Nanos>(root, "started_ns");
    if (root.contains("rank")) {
      manifest.rank = Rank{whole_number<std::uint32_t>(root["rank"], "number"),
                           whole_number<std::uint32_t>(root["rank"], "count")};
    }
    if (root.contains("missing")) {
      manifest.missing_processes = whole_number<std::uint32_t>(root["missing"], "processes");
      manifest.missing_cause = whole_number<int>(root["missing"], "cause");
    }
    if (root.contains("outcome")) {
      const json& outcome = root["outcome"];
      manifest.outcome =
          platform::Outcome{whole_number<int>(outcome, "exit_code"), whole_number<int>(outcome, "signal"),
                            whole_number(outcome, "cpu_ns", kLongestTime),
                            whole_number<std::uint64_t>(outcome, "peak_memory_bytes")};
    }
    for (const auto& [frame, places] : root.at("places").items()) {
      for (const json& place : places) {
        manifest.places[frame].push_back(
            {place.at("function"), place.at("file"), whole_number<int>(place, "line")});
      }
    }
    return manifest;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace backstall::trace
