// Writes Perfetto's protobuf trace format: tracks, and events on them.

#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "findings/finding.hpp"
#include "text/sink.hpp"
#include "text/value.hpp"

namespace backstall::report {

class TraceWriter {
 public:
  using Id = std::uint64_t;

  struct Slice {
    model::Interval time;
    Id name = 0;
    std::span<const Id> starts_flows;
    Id ends_flow = 0;
    Fields arguments;
  };

  explicit TraceWriter(const Sink& sink);

  // Processes of different hosts may share a pid, and Perfetto would merge them. The later process is given
  // an invented pid.
  Id add_process(std::uint32_t pid, std::string_view name);
  // Perfetto shows tracks with the same name and parent as one track.
  Id add_track(Id parent, std::string_view name);
  Id add_byte_counter(Id parent, std::string_view name);
  // Interns a name for slices.
  Id add_name(std::string_view name);

  // The slices of a track must come in order, and not overlap.
  void add_slice(Id track, const Slice& slice);
  void add_count(Id counter, Nanos time, std::uint64_t value);
  // Passes on what is still buffered. Call it after the last event.
  void flush();

 private:
  // `add_fields` is called with a protozero writer for the packet, the track descriptor or the event.
  template <class AddFields>
  void write_packet(AddFields&& add_fields);
  template <class AddFields>
  Id write_track(AddFields&& add_fields);
  template <class AddFields>
  void write_event(Id track, std::uint64_t type, Nanos time, AddFields&& add_fields);

  const Sink& sink_;
  std::string buffer_;
  Id last_track_ = 0;
  Id last_name_ = 0;
  std::set<std::uint32_t> pids_;
};

}  // namespace backstall::report
