// Runs the analysis on a synthetic run, and gives its findings in a form that is easy to assert on.
// Only analysis.cpp knows how the rules are declared.

#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "run_builder.hpp"
#include "text/value.hpp"

namespace backstall::synthetic {

// Every accessor throws, and so fails the test, if the field is missing or has another type.
class Evidence {
 public:
  Evidence() = default;
  explicit Evidence(Fields fields) : fields_(std::move(fields)) {}

  [[nodiscard]] std::uint64_t integer(std::string_view key) const;
  [[nodiscard]] double real(std::string_view key) const;
  [[nodiscard]] Nanos time(std::string_view key) const;  // Of a field in seconds.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] bool is_null(std::string_view key) const;

 private:
  [[nodiscard]] const Value& value_of(std::string_view key) const;
  Fields fields_;
};

struct Finding : Evidence {
  std::string id;
  std::string title;
  std::string advice;
  std::string fix;
  std::string quotation;
  std::vector<std::string> sites;
  std::optional<Nanos> saved_wall;
  std::optional<Nanos> saved_cpu;
  std::optional<std::uint64_t> saved_bytes;
  std::vector<std::pair<std::string, std::vector<Evidence>>> tables;

  [[nodiscard]] std::vector<Evidence> table(std::string_view name) const;
};

// In the order of the report.
std::vector<Finding> all_findings(const RunBuilder& run);
std::vector<std::string> finding_ids(const RunBuilder& run);
std::size_t count_devices_worth_measuring(const RunBuilder& run);

// The findings of one id.
class Rule {
 public:
  explicit constexpr Rule(std::string_view id) : id_(id) {}

  [[nodiscard]] std::vector<Finding> findings(const RunBuilder& run) const;
  // Throws unless there is exactly one.
  [[nodiscard]] Finding finding(const RunBuilder& run) const;
  [[nodiscard]] bool fires(const RunBuilder& run) const { return !findings(run).empty(); }

 private:
  std::string_view id_;
};

testing::AssertionResult mentions(const std::string& text, std::string_view words);

}  // namespace backstall::synthetic
