// The commands and their options. Each returns the exit status, or throws an exception whose text is the one
// line that the user sees.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/errors.hpp"
#include "cli/fix_choice.hpp"
#include "model/load.hpp"
#include "report/text.hpp"
#include "trace/spool_recycler.hpp"

namespace backstall::cli {

enum class Format { kText, kJson, kHtml, kPerfetto };

struct RunOptions {
  std::vector<std::string> program;
  std::string output;
  FixChoice fixes;
  Nanos duration = 0;
  trace::Retention retention;
  std::uint64_t max_size = std::uint64_t{4} << 30;
  bool channels = false;
  std::size_t top = report::kUsualTop;
};
int run(const RunOptions& options);

int fix(const std::vector<std::string>& program, const FixChoice& fixes);

struct ReportOptions {
  std::vector<std::string> files;
  std::string output;
  Format format = Format::kText;
  std::vector<std::string> fail_on;
  std::vector<std::string> budgets;
  model::Part part;
  std::optional<std::size_t> top;
};
int report(const ReportOptions& options);

struct DiffOptions {
  std::string old_file;
  std::string new_file;
  std::string output;
  Format format = Format::kText;
  bool fail_on_worse = false;
  model::Part part;
  std::size_t top = 2 * report::kUsualTop;
};
int diff(const DiffOptions& options);

struct WatchOptions {
  std::string file;
  Nanos last = 5 * kSecond;
  bool once = false;
  std::size_t top = report::kUsualTop;
};
int watch(const WatchOptions& options);

struct CompareOptions {
  std::vector<std::string> program;
  FixChoice fixes;
  int runs = 5;
  std::vector<std::string> same_files;
  Format format = Format::kText;
};
int compare(const CompareOptions& options);

int doctor(Format format);

// The hidden command that `doctor` and `run` start in a process of its own. It prints one experiment's
// result.
int measure(const std::string& experiment);

}  // namespace backstall::cli
