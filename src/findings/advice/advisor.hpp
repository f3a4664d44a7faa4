// Turns a rule's diagnosis into advice: the API's own where its table has some, and otherwise the neutral
// one.

#pragma once

#include <string>
#include <string_view>

#include "findings/advice/advice_table.hpp"

namespace backstall::findings {

class Advisor {
 public:
  // The tables must outlive the advisor.
  explicit Advisor(AdviceTables tables) : tables_(tables) {}

  [[nodiscard]] std::string advice_for(const Diagnosis& diagnosis,
                                       const Framework* framework = nullptr) const;
  // Empty if there is none. A fix works inside one API, so only that API's table can name it.
  [[nodiscard]] std::string_view fix_for(const Diagnosis& diagnosis) const;
  [[nodiscard]] ApiTerms terms_of(std::string_view api) const { return table_of(api).terms; }
  // This and entry_for return an empty table or entry if there is none.
  [[nodiscard]] AdviceTable table_of(std::string_view api) const;

 private:
  [[nodiscard]] AdviceEntry entry_for(const Diagnosis& diagnosis) const;

  AdviceTables tables_;
};

}  // namespace backstall::findings
