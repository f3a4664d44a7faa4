// Combines the runs of one report, such as the ranks of a parallel job.

#pragma once

#include <deque>

#include "report/summary.hpp"

namespace backstall::report {

// A run, and the file that it came from.
struct Source {
  std::string file;
  model::Run run;
};

// One of the runs in a report.
struct Member {
  Member(Source source, findings::AdviceTables advice);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  std::string file;
  model::Run run;
  Summary summary;
  std::string label;  // "rank 2", or the file's name.
  Nanos offset = 0;   // How long after the first run it began.
};

// A finding that one or more runs have. The report shows it as found in the run where it saves most.
struct MergedFinding {
  const findings::Finding* finding = nullptr;
  std::size_t member = 0;            // The run that `finding` comes from.
  std::vector<std::size_t> members;  // All runs that have such a finding.
  findings::Saving saves;  // CPU time is the sum over the runs; wall time and bytes are the largest.
};

// The runs of one report, which are assumed to have run in parallel. Often there is just one.
struct Merged {
  Merged(std::vector<Source> sources, findings::AdviceTables advice);

  [[nodiscard]] bool is_single() const { return members.size() == 1; }
  // "ranks 0-2 and 5", or the files' names.
  [[nodiscard]] std::string labels_of(const std::vector<std::size_t>& some) const;
  // A sentence that compares the slowest run with the fastest.
  [[nodiscard]] std::string slowest_text() const;

  std::deque<Member> members;  // By rank.
  Totals totals;
  std::vector<MergedFinding> findings;
  std::size_t slowest = 0;
  // All runs took about as long, as ranks that wait for each other do. The slowest is then the one with the
  // most GPU time.
  bool end_together = false;
  std::vector<std::string> warnings;
};

}  // namespace backstall::report
