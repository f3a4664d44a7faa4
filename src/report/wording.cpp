#include "report/wording.hpp"

#include <fmt/core.h>

#include <set>

namespace backstall::report {

using namespace model;

std::string joined(const std::vector<std::string>& texts, std::string_view separator) {
  std::string all;
  for (const std::string& text : texts) all += (all.empty() ? "" : std::string(separator)) + text;
  return all;
}

std::string program_name(const Run& run) {
  if (run.imported) return run.imported->title;
  const std::string program = run.manifest.command.empty() ? "the program" : run.manifest.command.front();
  return program.substr(program.rfind('/') + 1);
}

std::string device_names(const Run& run) {
  std::set<std::string> names;
  for (const Device& device : run.devices) names.insert(device.name);
  if (run.imported) names.insert(run.imported->devices.begin(), run.imported->devices.end());
  return joined({names.begin(), names.end()}, " and ");
}

std::string ending_of(const Run& run) {
  if (!run.manifest.outcome) return "";
  const platform::Outcome& outcome = *run.manifest.outcome;
  if (outcome.signal != 0) return "ended by " + platform::signal_name(outcome.signal);
  return outcome.exit_code != 0 ? fmt::format("exit status {}", outcome.exit_code) : "";
}

std::string grouped(std::uint64_t count) {
  const std::string text = count_text(count, "");
  return text.substr(0, text.find(' '));
}

std::string error_text(const Call& call) {
  const std::string_view name = api::error_name(call.status);
  return name.empty() ? fmt::format("error {}", call.status) : std::string(name);
}

std::string saving_amounts(const findings::Saving& saves) {
  std::vector<std::string> parts;
  if (saves.wall.value_or(0) >= kMillisecond) parts.push_back(time_text(*saves.wall));
  if (saves.cpu.value_or(0) >= kMillisecond) parts.push_back(time_text(*saves.cpu) + " of CPU");
  if (saves.bytes.value_or(0) > 0) parts.push_back(bytes_text(*saves.bytes));
  return joined(parts, " and ");
}

std::string saving_text(const findings::Saving& saves) {
  if (const std::string amounts = saving_amounts(saves); !amounts.empty()) return "saves " + amounts;
  return saves.wall ? "saves no time here, as other work takes as long" : "";
}

std::string fix_command(const std::string& fix) {
  return fix == "pool" || fix == "sharing" ? "backstall fix --with " + fix : "backstall fix";
}

std::string identity_of(const findings::Finding& finding) {
  std::vector<std::string> causes;
  for (const auto& [key, value] : finding.evidence) {
    const std::string* text = std::get_if<std::string>(&value);
    if (text != nullptr &&
        (key == "kind" || key == "cause" || key == "call" || key == "stage" || key == "filter"))
      causes.push_back(*text);
  }
  return causes.empty() ? finding.id : fmt::format("{} ({})", finding.id, joined(causes, ", "));
}

}  // namespace backstall::report
