#pragma once

#include <set>

#include "findings/finding.hpp"
#include "report/perfetto/message.hpp"
#include "text/sink.hpp"

namespace backstall::report {

// Writes Perfetto's own format: tracks, and events on them.
class TraceWriter {
 public:
  using Id = std::uint64_t;

  struct Slice {
    model::Interval time;
    Id name = 0;
    Id starts_flow = 0;
    Id ends_flow = 0;
    Fields arguments;
  };

  explicit TraceWriter(const Sink& sink);

  // Processes of different hosts may share a pid, and Perfetto would join them. The later one gets another.
  Id add_process(std::uint32_t pid, std::string_view name);
  // Perfetto shows tracks of one name and parent as one.
  Id add_track(Id parent, std::string_view name);
  Id add_byte_counter(Id parent, std::string_view name);
  Id add_name(std::string_view name);

  // The slices of a track must come in order, and not overlap.
  void add_slice(Id track, const Slice& slice);
  void add_count(Id counter, Nanos time, std::uint64_t value);
  void finish();

 private:
  Id describe(Message descriptor);
  void write_event(Nanos time);
  void write_packet(Message& packet);

  const Sink& sink_;
  Message trace_;
  Message packet_;
  Message event_;
  Id last_track_ = 0;
  Id last_name_ = 0;
  std::set<std::uint32_t> pids_;
};

}  // namespace backstall::report
