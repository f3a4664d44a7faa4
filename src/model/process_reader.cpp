#include "model/process_reader.hpp"

#include <algorithm>

namespace backstall::model {

void ProcessReader::start_process() {
  run_.processes.emplace_back();
  key_base_ = highest_key_;
  pages_.clear();
}

// Where early calls were dropped, the ids that are left lie far apart, in runs. Each page of ids that is in
// use gets the next page of keys.
Key ProcessReader::renumbered_key(trace::Id id) {
  constexpr trace::Id kPage = 16;
  Key& used = unresolved_.renumbered_keys;
  if (id == 0 || used >= kMaxIds) return 0;
  const auto [page, is_new] = pages_.try_emplace(id / kPage, used + 1);
  if (is_new) used += kPage;
  return page->second + id % kPage;
}

void ProcessReader::read(const trace::RecordView& view) {
  using trace::Kind;
  constexpr std::size_t kMaxArguments = 1024;
  constexpr std::size_t kMaxInternalErrors = 8;
  switch (view.header.kind) {
    case Kind::kDevice: {
      const auto record = view.as<trace::Device>();
      trace::Tail tail = view.tail<trace::Device>();
      define(run_.devices, record.id, UnresolvedRun::Kind::kDevice,
             {process(), tail.next_text(), tail.next_text(), tail.next_text(), tail.next_text(), record.api,
              record.clock, record.traits, record.compute_units});
      return;
    }
    case Kind::kQueue: {
      const auto record = view.as<trace::Queue>();
      define(run_.queues, record.id, UnresolvedRun::Kind::kQueue,
             {.device = key(record.device),
              .in_order = (record.flags & trace::Queue::kOutOfOrder) == 0,
              .orders_others = (record.flags & trace::Queue::kOrdersOthers) != 0,
              .independent = (record.flags & trace::Queue::kIndependent) != 0,
              .implicit = (record.flags & trace::Queue::kImplicit) != 0});
      return;
    }
    case Kind::kModule: {
      trace::Tail tail = view.tail<trace::Module>();
      define(run_.modules, view.as<trace::Module>().id, UnresolvedRun::Kind::kModule,
             {tail.next_text(), tail.next_text(), tail.next_text()});
      return;
    }
    case Kind::kStack: {
      std::vector<Frame>& frames =
          define(run_.stacks, view.as<trace::Stack>().id, UnresolvedRun::Kind::kStack, {});
      for (trace::Tail tail = view.tail<trace::Stack>(); !tail.empty();) {
        const auto frame = tail.next<trace::Frame>();
        frames.push_back({key(frame.module), frame.offset});
      }
      return;
    }
    case Kind::kProcess: {
      const auto record = view.as<trace::Process>();
      Process& current = run_.processes.back();
      current.pid = record.pid;
      current.main_thread = record.pid;
      current.parent_pid = record.parent_pid;
      current.through_layer = record.through_layer != 0;
      for (trace::Tail tail = view.tail<trace::Process>();
           !tail.empty() && current.arguments.size() < kMaxArguments;)
        current.arguments.push_back(tail.next_text());
      while (!current.arguments.empty() && current.arguments.back().empty()) current.arguments.pop_back();
      return;
    }
    case Kind::kMainThread: run_.processes.back().main_thread = view.as<trace::MainThread>().thread; return;
    case Kind::kProblem: {
      const trace::Problem::Type type = view.as<trace::Problem>().type;
      Process& current = run_.processes.back();
      if (type == trace::Problem::kGap) current.has_gap = true;
      if (type == trace::Problem::kError && current.internal_errors.size() < kMaxInternalErrors)
        current.internal_errors.push_back(view.tail<trace::Problem>().next_text());
      return;
    }
    case Kind::kFixState: {
      const auto record = view.as<trace::FixState>();
      trace::Tail tail = view.tail<trace::FixState>();
      const std::string name = tail.next_text();
      fix_states_[name] = {
          name,          record.acted, tail.next_text(), record.peak_device_bytes, record.peak_pinned_bytes,
          record.threads};
      return;
    }
    default: return;
  }
}

void ProcessReader::finish_process() {
  for (const auto& [name, state] : fix_states_) {
    auto fix = std::ranges::find(run_.fixes, name, &FixOutcome::name);
    if (fix == run_.fixes.end()) fix = run_.fixes.insert(fix, FixOutcome{name});
    fix->acted += state.acted;
    if (!state.skip_reason.empty()) fix->skip_reason = state.skip_reason;
    fix->peak_device_bytes = std::max(fix->peak_device_bytes, state.peak_device_bytes);
    fix->peak_pinned_bytes = std::max(fix->peak_pinned_bytes, state.peak_pinned_bytes);
    fix->threads = std::max(fix->threads, state.threads);
  }
  fix_states_.clear();
}

}  // namespace backstall::model
