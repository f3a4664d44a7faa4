#include "report/perfetto/trace_writer.hpp"

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <variant>

#include "text/printable.hpp"

namespace backstall::report {
namespace {

// A nested message is complete when its writer is destroyed.
using protozero::pbf_writer;

// Field numbers and values from perfetto_trace.proto, by message.
namespace proto {
constexpr std::uint32_t kTracePacket = 1;
namespace packet {
constexpr std::uint32_t kTimestamp = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kTrack = 60;
constexpr std::uint64_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace track {
constexpr std::uint32_t kUuid = 1, kName = 2, kProcess = 3, kParent = 5, kCounter = 8;
constexpr std::uint32_t kPid = 1, kProcessName = 6, kUnit = 3;
constexpr std::uint64_t kBytes = 3;
}  // namespace track
namespace event {
constexpr std::uint32_t kArgument = 4, kType = 9, kName = 10, kTrack = 11, kCount = 30, kFlow = 47,
                        kFlowEnd = 48;
constexpr std::uint64_t kBegin = 1, kEnd = 2, kCounter = 4;
}  // namespace event
namespace argument {
constexpr std::uint32_t kBool = 2, kUnsigned = 3, kText = 6, kName = 10;
}
namespace interned {
constexpr std::uint32_t kEventName = 2, kId = 1, kText = 2;
}
}  // namespace proto

void add_argument(pbf_writer& event, const std::string& name, const Value& value) {
  using namespace proto::argument;
  pbf_writer argument(event, proto::event::kArgument);
  argument.add_string(kName, name);
  if (const auto* flag = std::get_if<bool>(&value)) argument.add_bool(kBool, *flag);
  if (const auto* count = std::get_if<std::uint64_t>(&value)) argument.add_uint64(kUnsigned, *count);
  if (const auto* text = std::get_if<std::string>(&value)) argument.add_string(kText, printable(*text));
}

}  // namespace

template <class AddFields>
void TraceWriter::write_packet(AddFields&& add_fields) {
  constexpr std::size_t kChunkBytes = 1 << 20;
  // Sequence 1 is that of Perfetto's own service.
  constexpr std::uint64_t kOwnSequence = 2;
  {
    pbf_writer trace(buffer_);
    pbf_writer packet(trace, proto::kTracePacket);
    add_fields(packet);
    packet.add_uint64(proto::packet::kSequence, kOwnSequence);
  }
  if (buffer_.size() >= kChunkBytes) flush();
}

template <class AddFields>
TraceWriter::Id TraceWriter::write_track(AddFields&& add_fields) {
  write_packet([&](pbf_writer& packet) {
    pbf_writer track(packet, proto::packet::kTrack);
    add_fields(track);
    track.add_uint64(proto::track::kUuid, ++last_track_);
  });
  return last_track_;
}

template <class AddFields>
void TraceWriter::write_event(Id track, std::uint64_t type, Nanos time, AddFields&& add_fields) {
  write_packet([&](pbf_writer& packet) {
    packet.add_uint64(proto::packet::kTimestamp, static_cast<std::uint64_t>(std::max<Nanos>(time, 0)));
    packet.add_uint64(proto::packet::kFlags, proto::packet::kNeedsState);
    pbf_writer event(packet, proto::packet::kEvent);
    event.add_uint64(proto::event::kType, type);
    event.add_uint64(proto::event::kTrack, track);
    add_fields(event);
  });
}

TraceWriter::TraceWriter(const Sink& sink) : sink_(sink) {
  write_packet(
      [](pbf_writer& packet) { packet.add_uint64(proto::packet::kFlags, proto::packet::kStateCleared); });
}

TraceWriter::Id TraceWriter::add_process(std::uint32_t pid, std::string_view name) {
  // Invented pids start above the real ones that are kept, so that the two cannot collide.
  constexpr std::uint32_t kFirstInventedPid = 1U << 22;
  if (pid == 0 || pid >= kFirstInventedPid || pids_.contains(pid))
    pid = kFirstInventedPid + static_cast<std::uint32_t>(pids_.size());
  pids_.insert(pid);
  return write_track([&](pbf_writer& track) {
    pbf_writer process(track, proto::track::kProcess);
    process.add_uint32(proto::track::kPid, pid);
    process.add_string(proto::track::kProcessName, printable(name));
  });
}

TraceWriter::Id TraceWriter::add_track(Id parent, std::string_view name) {
  return write_track([&](pbf_writer& track) {
    track.add_uint64(proto::track::kParent, parent);
    track.add_string(proto::track::kName, printable(name));
  });
}

TraceWriter::Id TraceWriter::add_byte_counter(Id parent, std::string_view name) {
  return write_track([&](pbf_writer& track) {
    track.add_uint64(proto::track::kParent, parent);
    track.add_string(proto::track::kName, printable(name));
    pbf_writer(track, proto::track::kCounter).add_uint64(proto::track::kUnit, proto::track::kBytes);
  });
}

TraceWriter::Id TraceWriter::add_name(std::string_view name) {
  write_packet([&](pbf_writer& packet) {
    packet.add_uint64(proto::packet::kFlags, proto::packet::kNeedsState);
    pbf_writer interned(packet, proto::packet::kInterned);
    pbf_writer entry(interned, proto::interned::kEventName);
    entry.add_uint64(proto::interned::kId, ++last_name_);
    entry.add_string(proto::interned::kText, printable(name));
  });
  return last_name_;
}

void TraceWriter::add_slice(Id track, const Slice& slice) {
  using namespace proto::event;
  write_event(track, kBegin, slice.time.begin, [&](pbf_writer& event) {
    event.add_uint64(kName, slice.name);
    for (const Id flow : slice.starts_flows) event.add_fixed64(kFlow, flow);
    if (slice.ends_flow != 0) event.add_fixed64(kFlowEnd, slice.ends_flow);
    for (const auto& [name, value] : slice.arguments) add_argument(event, name, value);
  });
  write_event(track, kEnd, slice.time.end, [](pbf_writer&) {});
}

void TraceWriter::add_count(Id counter, Nanos time, std::uint64_t value) {
  using namespace proto::event;
  write_event(counter, kCounter, time, [&](pbf_writer& event) { event.add_uint64(kCount, value); });
}

void TraceWriter::flush() {
  sink_(buffer_);
  buffer_.clear();
}

}  // namespace backstall::report
