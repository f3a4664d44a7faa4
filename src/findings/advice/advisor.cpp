#include "findings/advice/advisor.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>

#include "findings/advice/neutral_advice.hpp"

namespace backstall::findings {

std::string Advisor::advice_for(const Diagnosis& diagnosis, const Framework* framework) const {
  std::string_view text = entry_for(diagnosis).text;
  if (framework != nullptr) {
    const auto own = std::ranges::find(framework->entries, diagnosis.cause, &AdviceEntry::cause);
    if (own != framework->entries.end()) text = own->text;
  }
  if (text.empty()) text = neutral_advice(diagnosis.cause);
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  for (const auto& [name, value] : diagnosis.values) values.push_back(fmt::arg(name, value));
  return fmt::vformat(text, values);
}

std::string_view Advisor::fix_for(const Diagnosis& diagnosis) const { return entry_for(diagnosis).fix; }

AdviceTable Advisor::table_of(std::string_view api) const {
  const auto found = std::ranges::find(tables_, api, &AdviceTable::api);
  return found != tables_.end() ? *found : AdviceTable{};
}

AdviceEntry Advisor::entry_for(const Diagnosis& diagnosis) const {
  const std::span<const AdviceEntry> entries = table_of(diagnosis.api).entries;
  const auto found = std::ranges::find_if(entries, [&](const AdviceEntry& entry) {
    return entry.cause == diagnosis.cause && (entry.system.empty() || entry.system == diagnosis.system);
  });
  return found != entries.end() ? *found : AdviceEntry{};
}

}  // namespace backstall::findings
