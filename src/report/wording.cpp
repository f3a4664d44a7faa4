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
  const std::string amounts = saving_amounts(saves);
  return amounts.empty() ? "" : "saves " + amounts;
}

std::string size_text(const std::vector<std::int64_t>& size) {
  std::vector<std::string> axes;
  axes.reserve(size.size());
  for (const std::int64_t length : size) axes.push_back(std::to_string(length));
  return joined(axes, "x");
}

std::string unchecked_text(const findings::Coverage& coverage) {
  constexpr std::size_t kMaxNamed = 4;
  std::vector<std::string> sentences;
  for (const auto& [ids, reason] : coverage.unchecked) {
    const std::string names = ids.size() <= kMaxNamed ? joined({ids.begin(), ids.end()}, ", ")
                                                      : count_text(ids.size(), "kind") + " of waste";
    sentences.push_back(fmt::format("Not checked: {}, as {}.", names, reason));
  }
  return joined(sentences, " ");
}

std::string coverage_text(const findings::Coverage& coverage) {
  std::vector<std::string> sentences;
  if (!coverage.checked.empty())
    sentences.push_back("Checked: " + joined({coverage.checked.begin(), coverage.checked.end()}, ", ") + ".");
  if (!coverage.unchecked.empty()) sentences.push_back(unchecked_text(coverage));
  sentences.emplace_back(
      "Backstall cannot look inside a kernel, or into the program's own work on the host.");
  return joined(sentences, " ");
}

std::string fix_command(const std::string& fix) {
  return fix == "pool" || fix == "sharing" ? "backstall fix --with " + fix : "backstall fix";
}

std::string identity_of(const findings::Finding& finding) {
  std::vector<std::string> causes;
  for (const auto& [key, value] : finding.evidence) {
    const std::string* text = std::get_if<std::string>(&value);
    if (text != nullptr && (key == "kind" || key == "cause" || key == "call" || key == "stage" ||
                            key == "filter" || (key == "kernel" && finding.id == "launch-shape")))
      causes.push_back(*text);
  }
  return causes.empty() ? finding.id : fmt::format("{} ({})", finding.id, joined(causes, ", "));
}

}  // namespace backstall::report
