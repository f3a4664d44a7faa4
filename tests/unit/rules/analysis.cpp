#include "analysis.hpp"

#include <cmath>
#include <stdexcept>

#include "backends/registry/advice/tables.hpp"
#include "findings/analyse.hpp"

namespace backstall::synthetic {

const Value& Evidence::value_of(std::string_view key) const {
  for (const auto& [name, value] : fields_) {
    if (name == key) return value;
  }
  throw std::out_of_range("the evidence has no field " + std::string(key));
}

std::uint64_t Evidence::integer(std::string_view key) const { return std::get<std::uint64_t>(value_of(key)); }
double Evidence::real(std::string_view key) const { return std::get<double>(value_of(key)); }
Nanos Evidence::time(std::string_view key) const { return std::llround(real(key) * kSecond); }
std::string Evidence::text(std::string_view key) const { return std::get<std::string>(value_of(key)); }
bool Evidence::flag(std::string_view key) const { return std::get<bool>(value_of(key)); }
bool Evidence::is_null(std::string_view key) const {
  return std::holds_alternative<std::monostate>(value_of(key));
}

std::vector<Evidence> Finding::table(std::string_view name) const {
  for (const auto& [table_name, rows] : tables) {
    if (table_name == name) return rows;
  }
  throw std::out_of_range("the finding has no table " + std::string(name));
}

std::vector<Finding> all_findings(const RunBuilder& run) {
  const model::Run loaded = run.load();
  std::vector<Finding> all;
  for (const findings::Finding& found :
       findings::analyse(findings::AnalysisContext(loaded, backends::advice_tables()))) {
    Finding finding{Evidence(found.evidence), found.id, found.title, found.advice, found.fix,
                    found.quotation};
    for (const model::Place& place : found.where) finding.sites.push_back(place.site);
    finding.saved_wall = found.saves.wall;
    finding.saved_cpu = found.saves.cpu;
    finding.saved_bytes = found.saves.bytes;
    for (const auto& [name, rows] : found.tables)
      finding.tables.emplace_back(name, std::vector<Evidence>(rows.begin(), rows.end()));
    all.push_back(std::move(finding));
  }
  return all;
}

std::vector<std::string> finding_ids(const RunBuilder& run) {
  std::vector<std::string> ids;
  for (const Finding& finding : all_findings(run)) ids.push_back(finding.id);
  return ids;
}

std::size_t count_devices_worth_measuring(const RunBuilder& run) {
  return findings::devices_worth_measuring(run.load()).size();
}

std::vector<Finding> Rule::findings(const RunBuilder& run) const {
  std::vector<Finding> all = all_findings(run);
  std::erase_if(all, [&](const Finding& finding) { return finding.id != id_; });
  return all;
}

Finding Rule::finding(const RunBuilder& run) const {
  std::vector<Finding> all = findings(run);
  if (all.size() != 1)
    throw std::runtime_error(std::to_string(all.size()) + " findings have the id " + std::string(id_));
  return std::move(all.front());
}

testing::AssertionResult mentions(const std::string& text, std::string_view words) {
  return testing::AssertionResult(text.find(words) != std::string::npos) << "the text is: " << text;
}

}  // namespace backstall::synthetic
