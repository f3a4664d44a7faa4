#include "report/perfetto/trace_writer.hpp"

#include "text/terminal.hpp"

namespace backstall::report {
namespace {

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

Message argument_of(const std::string& name, const Value& value) {
  Message argument;
  argument.text(proto::argument::kName, name);
  if (const auto* flag = std::get_if<bool>(&value)) argument.number(proto::argument::kBool, *flag ? 1 : 0);
  if (const auto* count = std::get_if<std::uint64_t>(&value))
    argument.number(proto::argument::kUnsigned, *count);
  if (const auto* text = std::get_if<std::string>(&value))
    argument.text(proto::argument::kText, printable(*text));
  return argument;
}

}  // namespace

TraceWriter::TraceWriter(const Sink& sink) : sink_(sink) {
  write_packet(packet_.number(proto::packet::kFlags, proto::packet::kStateCleared));
}

TraceWriter::Id TraceWriter::add_process(std::uint32_t pid, std::string_view name) {
  constexpr std::uint32_t kBeyondLinuxPids = 1U << 22;
  if (pid == 0 || pid >= kBeyondLinuxPids || pids_.contains(pid))
    pid = kBeyondLinuxPids + static_cast<std::uint32_t>(pids_.size());
  pids_.insert(pid);
  return describe(Message().message(
      proto::track::kProcess,
      Message().number(proto::track::kPid, pid).text(proto::track::kProcessName, printable(name))));
}

TraceWriter::Id TraceWriter::add_track(Id parent, std::string_view name) {
  return describe(Message().number(proto::track::kParent, parent).text(proto::track::kName, printable(name)));
}

TraceWriter::Id TraceWriter::add_byte_counter(Id parent, std::string_view name) {
  return describe(
      Message()
          .number(proto::track::kParent, parent)
          .text(proto::track::kName, name)
          .message(proto::track::kCounter, Message().number(proto::track::kUnit, proto::track::kBytes)));
}

TraceWriter::Id TraceWriter::add_name(std::string_view name) {
  Message entry;
  entry.number(proto::interned::kId, ++last_name_).text(proto::interned::kText, printable(name));
  write_packet(packet_.clear()
                   .number(proto::packet::kFlags, proto::packet::kNeedsState)
                   .message(proto::packet::kInterned, Message().message(proto::interned::kEventName, entry)));
  return last_name_;
}

void TraceWriter::add_slice(Id track, const Slice& slice) {
  using namespace proto::event;
  event_.clear().number(kType, kBegin).number(kTrack, track).number(kName, slice.name);
  if (slice.starts_flow != 0) event_.fixed(kFlow, slice.starts_flow);
  if (slice.ends_flow != 0) event_.fixed(kFlowEnd, slice.ends_flow);
  for (const auto& [name, value] : slice.arguments) event_.message(kArgument, argument_of(name, value));
  write_event(slice.time.begin);
  event_.clear().number(kType, kEnd).number(kTrack, track);
  write_event(slice.time.end);
}

void TraceWriter::add_count(Id counter, Nanos time, std::uint64_t value) {
  using namespace proto::event;
  event_.clear().number(kType, kCounter).number(kTrack, counter).number(kCount, value);
  write_event(time);
}

void TraceWriter::finish() {
  sink_(trace_.bytes());
  trace_.clear();
}

TraceWriter::Id TraceWriter::describe(Message descriptor) {
  descriptor.number(proto::track::kUuid, ++last_track_);
  write_packet(packet_.clear().message(proto::packet::kTrack, descriptor));
  return last_track_;
}

void TraceWriter::write_event(Nanos time) {
  write_packet(packet_.clear()
                   .number(proto::packet::kTimestamp, static_cast<std::uint64_t>(std::max<Nanos>(time, 0)))
                   .number(proto::packet::kFlags, proto::packet::kNeedsState)
                   .message(proto::packet::kEvent, event_));
}

void TraceWriter::write_packet(Message& packet) {
  constexpr std::size_t kPiece = 1 << 20;
  // Sequence 1 is that of Perfetto's own service.
  constexpr std::uint64_t kOwnSequence = 2;
  trace_.message(proto::kTracePacket, packet.number(proto::packet::kSequence, kOwnSequence));
  if (trace_.bytes().size() >= kPiece) finish();
}

}  // namespace backstall::report
