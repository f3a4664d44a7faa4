#include "trace/live_objects.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace backstall::trace {
namespace {

// With a depth of 0, as the calls around it are not kept.
std::string copy_of(const RecordView& view) {
  std::string bytes(reinterpret_cast<const char*>(view.bytes.data()), view.bytes.size());
  bytes[offsetof(Header, depth)] = 0;
  return bytes;
}

template <class Record>
std::string encoded(Record record, std::uint8_t depth = 0, std::string tail = {}) {
  tail.resize((tail.size() + kRecordAlignment - 1) / kRecordAlignment * kRecordAlignment);
  record.header = {Record::kKind, depth, static_cast<std::uint16_t>(sizeof record + tail.size())};
  return std::string(reinterpret_cast<const char*>(&record), sizeof record) + tail;
}

void append_block(std::string& blocks, std::uint32_t thread, const std::string& records,
                  StopCause stop_cause = StopCause::kNone) {
  const BlockHeader header{BlockHeader::kMagic, static_cast<std::uint32_t>(sizeof header + records.size()),
                           thread, stop_cause, 0};
  blocks.append(reinterpret_cast<const char*>(&header), sizeof header).append(records);
}

}  // namespace

void LiveObjects::absorb(const Block& block) {
  if (block.header.stop_cause != StopCause::kNone) stop_cause_ = block.header.stop_cause;
  ThreadState& state = threads_[block.header.thread];
  state.last_seen = std::max(state.last_seen, block.header.time);
  block.for_each_record([&](const RecordView& view) { read(view, block.header.thread, state); });
  forget_old_threads();
}

void LiveObjects::read(const RecordView& view, std::uint32_t thread, ThreadState& state) {
  std::optional<Call>& latest =
      state.latest_call.at(std::min<std::size_t>(view.header.depth, state.latest_call.size() - 1));
  if (view.header.kind == Kind::kCall) latest = view.as<Call>();
  if (view.header.kind == Kind::kQuickCall) latest.reset();
  if (!is_lasting(view.header.kind)) return;
  const Origin origin{latest ? thread : 0, latest};
  // Most of these records begin with their id.
  const Id id = view.as<Released>().id;
  switch (view.header.kind) {
    case Kind::kDevice:
    case Kind::kModule:
    case Kind::kStack: return define(id, {}, copy_of(view));
    case Kind::kSync:
      if (view.as<Sync>().type == Sync::kUserEvent) return;
      [[fallthrough]];
    case Kind::kQueue:
    case Kind::kKernel:
    case Kind::kObject: return define(id, origin, copy_of(view));
    case Kind::kAllocation: return define(id, origin, copy_of(view), {view.as<Allocation>().parent});
    case Kind::kBuild: state.build = copy_of(view); return;
    case Kind::kSource: return define_build(view, origin, state);
    case Kind::kKernelVariant: return define_variant(view);
    case Kind::kReleased: return release(id, origin);
    case Kind::kOwner:
    case Kind::kLabel:
      if (const auto entry = entries_.find(id); entry == entries_.end()) {
        if (id == 0) process_records_ += copy_of(view);
      } else if (view.header.kind == Kind::kLabel) {
        entry->second.label = copy_of(view);
      } else {
        entry->second.records += copy_of(view);
      }
      return;
    case Kind::kRange:
      if (half_ranges_.erase(id) == 0) half_ranges_[id] = copy_of(view);
      return;
    case Kind::kFixState: fix_states_[view.tail<FixState>().next_text()] = copy_of(view); return;
    case Kind::kThreadSample: {
      const auto sample = view.as<ThreadSample>();
      ThreadState& sampled = threads_[sample.thread];
      sampled.sample = sample;
      sampled.last_seen = std::max(sampled.last_seen, sample.time);
      if (std::string name = view.tail<ThreadSample>().next_text(); !name.empty()) sampled.name = name;
      return;
    }
    default: process_records_ += copy_of(view);
  }
}

void LiveObjects::define(Id id, const Origin& origin, std::string records, std::array<Id, 2> needs) {
  for (Id& needed : needs) {
    const auto entry = entries_.find(needed);
    if (entry == entries_.end() || needed == id) {
      needed = 0;
    } else {
      ++entry->second.needed_by;
    }
  }
  entries_[id] = {.origin = origin, .records = std::move(records), .needs = needs};
  if (const auto early = early_releases_.extract(id)) release(id, early.mapped());
}

// A program needs its latest build, which a later variant may name.
void LiveObjects::define_build(const RecordView& view, const Origin& origin, ThreadState& state) {
  const auto source = view.as<Source>();
  define(source.id, origin, std::exchange(state.build, {}) + copy_of(view));
  Entry& build = entries_[source.id];
  build.is_owned = false;
  const auto program = entries_.find(source.program);
  if (program == entries_.end()) return erase_if_unused(source.id);
  ++build.needed_by;
  let_go(std::exchange(program->second.needs[0], source.id));
}

// Nothing releases a variant, so a program that builds without end loses its oldest ones. The first half
// stays, as a program's regular kernels are among its first.
void LiveObjects::define_variant(const RecordView& view) {
  constexpr std::ptrdiff_t kMaxVariants = 8192;
  const auto variant = view.as<KernelVariant>();
  define(variant.id, {}, copy_of(view), {variant.kernel, variant.build});
  variants_.push_back(variant.id);
  if (std::ssize(variants_) <= kMaxVariants) return;
  const auto oldest = variants_.begin() + kMaxVariants / 2;
  if (entries_.contains(*oldest)) release(*oldest, {});
  variants_.erase(oldest);
}

void LiveObjects::release(Id id, const Origin& origin) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) {
    early_releases_[id] = origin;
    return;
  }
  entry->second.release = origin;
  entry->second.is_owned = false;
  erase_if_unused(id);
}

void LiveObjects::let_go(Id id) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end() || entry->second.needed_by == 0) return;
  --entry->second.needed_by;
  erase_if_unused(id);
}

void LiveObjects::erase_if_unused(Id id) {
  // A damaged file may chain any number of entries, so this does not recurse.
  for (std::vector<Id> ids{id}; !ids.empty();) {
    const auto entry = entries_.find(ids.back());
    ids.pop_back();
    if (entry == entries_.end() || entry->second.is_owned || entry->second.needed_by > 0) continue;
    const std::array<Id, 2> needs = entry->second.needs;
    entries_.erase(entry);
    for (const Id needed : needs) {
      const auto other = entries_.find(needed);
      if (other == entries_.end() || other->second.needed_by == 0) continue;
      if (--other->second.needed_by == 0) ids.push_back(needed);
    }
  }
}

void LiveObjects::forget_old_threads() {
  constexpr std::size_t kMaxThreads = 1024;
  while (threads_.size() > kMaxThreads)
    threads_.erase(
        std::ranges::min_element(threads_, {}, [](const auto& each) { return each.second.last_seen; }));
}

std::string LiveObjects::blocks() const {
  std::string records = process_records_;
  for (const auto& [name, state] : fix_states_) records += state;
  for (const auto& [id, range] : half_ranges_) records += range;
  for (const auto& [id, thread] : threads_) {
    if (thread.sample) records += encoded(*thread.sample, 0, thread.name.substr(0, 256) + '\0');
  }
  std::string blocks;
  append_block(blocks, 0, records, stop_cause_);

  const auto append = [&](const Origin& origin, const std::string& of_call) {
    append_block(blocks, origin.thread, origin.call ? encoded(*origin.call) + of_call : of_call);
  };
  // Ids rise with time, so what is needed comes before what needs it.
  std::vector<Id> ids;
  ids.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) ids.push_back(id);
  std::ranges::sort(ids);
  for (const Id id : ids) append(entries_.at(id).origin, entries_.at(id).records + entries_.at(id).label);
  for (const Id id : ids) {
    if (const std::optional<Origin>& release = entries_.at(id).release)
      append(*release, encoded(Released{{}, id}));
  }
  for (const auto& [id, origin] : early_releases_) append(origin, encoded(Released{{}, id}));

  // A thread's next block may begin with records that belong to its latest call.
  for (const auto& [id, thread] : threads_) {
    records.clear();
    for (std::size_t depth = 0; depth < thread.latest_call.size(); ++depth) {
      if (const std::optional<Call>& call = thread.latest_call.at(depth))
        records += encoded(*call, static_cast<std::uint8_t>(depth));
    }
    if (!records.empty()) append_block(blocks, id, records + thread.build);
  }
  return blocks;
}

}  // namespace backstall::trace
