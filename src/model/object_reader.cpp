#include "model/object_reader.hpp"

namespace backstall::model {

Index ObjectReader::extent_index(const Extent& extent, std::uint64_t bytes) {
  if (extent == Extent{bytes, 1, 1}) return kNone;
  // An image often has the extent of the image before it.
  if (run_.extents.empty() || run_.extents.back() != extent) run_.extents.push_back(extent);
  return static_cast<Index>(run_.extents.size() - 1);
}

Index ObjectReader::kernel_name(std::string name) {
  const auto [entry, is_new] = kernel_names_.try_emplace(name, static_cast<Index>(kernel_names_.size()));
  if (is_new) run_.kernel_names.push_back(std::move(name));
  return entry->second;
}

void ObjectReader::add_object(trace::Id id, Object::Kind kind, Index call, Index kernel) {
  processes_.define(run_.objects, id, UnresolvedRun::Kind::kObject,
                    {.kind = kind, .kernel = kernel, .created = call});
}

void ObjectReader::read_for_call(const trace::RecordView& view, Index call) {
  using trace::Kind;
  switch (view.header.kind) {
    case Kind::kAllocation: {
      const auto record = view.as<trace::Allocation>();
      const std::uint64_t bytes = std::min(record.bytes, kMaxBytes);
      processes_.define(run_.allocations, record.id, UnresolvedRun::Kind::kAllocation,
                        {.created = call,
                         .parent = processes_.key(record.parent),
                         .extent = extent_index(record.extent, bytes),
                         .type = record.type,
                         .kind = record.kind,
                         .uses_unknown = (record.flags & trace::Allocation::kUsesUnknown) != 0,
                         .variant = record.variant,
                         .bytes = bytes});
      return;
    }
    case Kind::kBuild: {
      trace::Tail tail = view.tail<trace::Build>();
      const auto record = view.as<trace::Build>();
      run_.builds.push_back(
          {call, record.fingerprint, tail.next_text(), tail.next_text(), record.source_bytes});
      unresolved_.build_keys.push_back(0);
      return;
    }
    case Kind::kSource: {
      if (run_.builds.empty() || run_.builds.back().call != call) return;
      const auto record = view.as<trace::Source>();
      Build& build = run_.builds.back();
      build.program = processes_.key(record.program);
      build.unoptimised = (record.flags & trace::Source::kUnoptimised) != 0;
      build.is_part = (record.flags & trace::Source::kPart) != 0;
      build.text = record.text;
      build.skeleton = record.skeleton;
      unresolved_.build_keys.back() = processes_.new_key(record.id);
      return;
    }
    case Kind::kObject: {
      const auto record = view.as<trace::Object>();
      if (record.type == trace::Object::kContext) add_object(record.id, Object::Kind::kContext, call);
      if (record.type == trace::Object::kProgram) add_object(record.id, Object::Kind::kProgram, call);
      return;
    }
    case Kind::kQueue: run_.queues.back().created = call; return;
    case Kind::kFailedAllocation:
      run_.failed_allocations.emplace_back(call, view.as<trace::FailedAllocation>().bytes);
      return;
    case Kind::kFailedKernel:
      run_.failed_kernels.emplace_back(call, kernel_name(view.tail<trace::FailedKernel>().next_text()));
      return;
    default: return;
  }
}

void ObjectReader::read(const trace::RecordView& view, Index call) {
  using trace::Kind;
  switch (view.header.kind) {
    case Kind::kSync: {
      const auto record = view.as<trace::Sync>();
      const bool is_event = record.type == trace::Sync::kUserEvent;
      return add_object(record.id, is_event ? Object::Kind::kUserEvent : Object::Kind::kSemaphore, call);
    }
    case Kind::kKernel:
      return add_object(view.as<trace::Kernel>().id, Object::Kind::kKernel, call,
                        kernel_name(view.tail<trace::Kernel>().next_text()));
    case Kind::kKernelVariant: {
      const auto record = view.as<trace::KernelVariant>();
      processes_.define(run_.variants, record.id, UnresolvedRun::Kind::kVariant,
                        {processes_.key(record.kernel), processes_.key(record.build), record.flags,
                         record.local_size, record.max_group_size, record.group_multiple,
                         std::min(record.local_bytes, kMaxBytes), std::min(record.private_bytes, kMaxBytes)});
      return;
    }
    case Kind::kOwner: {
      const auto record = view.as<trace::Owner>();
      return unresolved_.owners.push_back(
          {processes_.key(record.id), processes_.key(record.context), processes_.process()});
    }
    case Kind::kLabel:
      unresolved_.labelled.push_back(processes_.key(view.as<trace::Label>().id));
      return run_.labels.push_back(view.tail<trace::Label>().next_text());
    default:
      if (call != kNone) read_for_call(view, call);
  }
}

}  // namespace backstall::model
