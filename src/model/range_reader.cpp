#include "model/range_reader.hpp"

#include "model/plausibility.hpp"

namespace backstall::model {

void RangeReader::read(const trace::RecordView& view) {
  const auto record = view.as<trace::Range>();
  Process& process = run_.processes.back();
  const Interval time{std::max<Nanos>(bounded(record.start), 0), bounded(record.end)};
  process.last_seen = std::max({process.last_seen, time.begin, time.end});
  if (const auto other = unpaired_.extract(record.id)) {
    Nanos& end = run_.ranges[other.mapped()].time.end;
    end = std::max(end, time.end);
    return;
  }
  std::string name = view.tail<trace::Range>().next_text();
  if (name.empty()) name = "(unnamed)";
  const auto [entry, is_new] = names_.try_emplace(name, static_cast<Index>(names_.size()));
  if (is_new) run_.range_names.push_back(std::move(name));
  unpaired_[record.id] = static_cast<Index>(run_.ranges.size());
  run_.ranges.push_back({time, entry->second, static_cast<Index>(run_.processes.size() - 1), record.thread});
}

void RangeReader::finish_process() {
  for (const auto& [id, index] : unpaired_) {
    Range& range = run_.ranges[index];
    if (range.time.end == trace::Range::kOpen) range.time.end = run_.processes[range.process].last_seen;
  }
  unpaired_.clear();
}

void RangeReader::finish() {
  for (Range& range : run_.ranges) range.time.end = std::max(range.time.begin, range.time.end);
  std::ranges::sort(run_.ranges, {},
                    [](const Range& range) { return std::pair(range.name, range.time.begin); });
}

}  // namespace backstall::model
