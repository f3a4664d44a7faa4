#include "report/wording.hpp"

#include <fmt/core.h>

#include <set>

#include "model/imported.hpp"

namespace backstall::report {

using namespace model;

std::string joined(const std::vector<std::string>& texts, std::string_view separator) {
  std::string all;
  for (const std::string& text : texts) all += (all.empty() ? "" : std::string(separator)) + text;
  return all;
}

std::string program_name(const Run& run) {
  if (const Imported* imported = imported_of(run)) return imported->title;
  const std::string program = run.manifest.command.empty() ? "the program" : run.manifest.command.front();
  return program.substr(program.rfind('/') + 1);
}

std::string device_names(const Run& run) {
  std::set<std::string> names;
  for (const Device& device : run.devices) names.insert(device.name);
  if (const Imported* imported = imported_of(run))
    names.insert(imported->devices.begin(), imported->devices.end());
  return joined({names.begin(), names.end()}, " and ");
}

std::string ending_of(const Run& run) {
  if (!run.manifest.result) return "";
  const platform::Termination& termination = run.manifest.result->termination;
  if (termination.is_abnormal) return "ended by " + termination.name;
  return termination.code != 0 ? fmt::format("exit status {}", termination.code) : "";
}

std::string grouped(std::uint64_t count) {
  const std::string text = count_text(count, "");
  return text.substr(0, text.find(' '));
}

std::string error_text(const trace::Status& status) {
  return status.name.empty() ? fmt::format("error {}", status.code) : status.name;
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
