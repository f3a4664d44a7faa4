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

// What several runs have in common, told by the one where it weighs most.
struct MergedFinding {
  const findings::Finding* finding = nullptr;
  std::size_t member = 0;            // Whose finding that is.
  std::vector<std::size_t> members;  // All that have it.
  findings::Saving saves;            // Like the totals: CPU time adds up, and the rest is the largest.
};

// The runs of one report, which are taken to have gone on side by side. Often there is just one.
struct Merged {
  Merged(std::vector<Source> sources, findings::AdviceTables advice);

  [[nodiscard]] bool is_single() const { return members.size() == 1; }
  // "ranks 0-2 and 5", or the files' names.
  [[nodiscard]] std::string labels_of(const std::vector<std::size_t>& some) const;
  // One sentence.
  [[nodiscard]] std::string slowest_text() const;

  std::deque<Member> members;  // By rank.
  Totals totals;
  std::vector<MergedFinding> findings;
  std::size_t slowest = 0;
  // Ranks that wait for each other do. The slowest is then the one with the most GPU time.
  bool end_together = false;
  std::vector<std::string> warnings;
};

}  // namespace backstall::report
