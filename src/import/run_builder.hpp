// What all importers share to fill a run: bounded sums, tables of names, warnings and timeline spans.

#pragma once

#include <map>

#include "import/text.hpp"
#include "model/channels.hpp"
#include "model/imported.hpp"
#include "model/places.hpp"
#include "model/run.hpp"

namespace backstall::imports {

// Bounds for values from a file, so that sums of them cannot overflow.
inline constexpr Nanos kMaxTime = Nanos{1} << 52;
inline constexpr std::uint64_t kMaxCount = std::uint64_t{1} << 60;

inline Nanos time_of(double seconds) {
  return seconds > 0 ? static_cast<Nanos>(std::min(seconds * 1e9 + 0.5, static_cast<double>(kMaxTime))) : 0;
}
inline std::uint64_t count_of(double value) {
  return value > 0 ? static_cast<std::uint64_t>(std::min(value + 0.5, static_cast<double>(kMaxCount))) : 0;
}
inline void add_time(Nanos& sum, Nanos more) { sum = std::min(sum + more, kMaxTime); }
inline void add_count(std::uint64_t& sum, std::uint64_t more) {
  sum = std::min(sum + std::min(more, kMaxCount), kMaxCount);
}

// A sum that was unknown starts at 0.
inline void add_time(std::optional<Nanos>& sum, Nanos more) { add_time(sum ? *sum : sum.emplace(0), more); }
inline void add_count(std::optional<std::uint64_t>& sum, std::uint64_t more) {
  add_count(sum ? *sum : sum.emplace(0), more);
}

inline void add_moment(std::vector<model::Interval>& moments, model::Interval moment) {
  if (moments.size() < model::kMaxMoments) moments.push_back(moment);
}

// Numbers names in the order in which they first appear. Throws if they are too many or too long.
class NameTable {
 public:
  std::uint32_t number_of(std::string_view name);
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::map<std::string, std::uint32_t, std::less<>> numbers_;
  std::vector<std::string> names_;
};

// What all importers do to fill a run.
class RunBuilder {
 public:
  RunBuilder(const char* format, const char* title);

  model::Run& run() { return run_; }
  model::Imported& imported() { return run_.attachments.get_or_add<model::Imported>(); }
  model::ChannelGraph& channel_graph() { return run_.attachments.get_or_add<model::ChannelGraph>(); }

  void note(std::string sentence) { run_.manifest.notes.push_back(std::move(sentence)); }
  // Past the first few, warnings are only counted.
  void warn(std::string sentence);
  void warn(std::size_t line, const std::string& rest_of_sentence);
  void warn_of_cut(std::size_t line) { warn(line, "is cut short, and is left out"); }

  void warn_of_damage(const Line& line, const std::string& kind) {
    if (line.may_be_cut) return warn_of_cut(line.number);
    warn(line.number,
         "looks like " + kind + ", but is incomplete or has a number that cannot be right; it is left out");
  }

  void add_span(std::string_view track, std::string_view name, Nanos start, Nanos end);
  // The index of the stage of that name, which is added if it is new.
  std::size_t stage(const std::string& name, const std::string& kernel);

  // Sorts the tables, and starts the timeline at `origin`.
  model::Run finish(Nanos origin = 0) &&;

 private:
  model::Run run_;
  NameTable tracks_;
  NameTable span_names_;
  NameTable stages_;
  std::size_t warnings_ = 0;
  std::size_t spans_ = 0;
};

// Adds up times by name.
class TotalsTable {
 public:
  void add(std::string_view name, std::optional<std::uint64_t> count, Nanos time);
  std::vector<model::NamedTotal> take() { return std::move(totals_); }

 private:
  NameTable names_;
  std::vector<model::NamedTotal> totals_;
};

}  // namespace backstall::imports
