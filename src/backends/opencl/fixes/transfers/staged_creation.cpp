#include "backends/opencl/fixes/transfers/staged_creation.hpp"

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/fixes/transfers/copy_answers.hpp"
#include "backends/opencl/fixes/transfers/staging_trial.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr const char* kDescribedDifferently =
    "the driver would describe an object differently if the fix filled it";

// An image's size is known only once it exists, so this takes a pixel to have four bytes.
policies::TransferKind kind_of(const api::AllocationKey& key) {
  constexpr std::uint32_t kIsCreation = 1U << 31;
  const std::uint32_t format = (key.channel_order & 0xff) << 8 | (key.channel_type & 0xff);
  return {true, kIsCreation | format, key.elements() * (key.is_image() ? 4 : 1)};
}

// A driver may report another row pitch for an image that was made from memory with gaps.
bool is_packed_and_writable(const api::AllocationKey& key) {
  const bool has_row_pitch = key.made_by == api::Function::clCreateImage2D && key.size[3] != 0;
  const bool is_common_type = key.type == CL_MEM_OBJECT_BUFFER || key.type == CL_MEM_OBJECT_IMAGE2D ||
                              key.type == CL_MEM_OBJECT_IMAGE3D;
  return !has_row_pitch && is_common_type &&
         (key.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY)) == 0;
}

api::Transfer write_of_whole(cl_mem memory, const api::MemoryShape& shape, const void* contents) {
  return {.form = shape.is_image() ? api::Transfer::Form::kImage : api::Transfer::Form::kBuffer,
          .to_device = true,
          .memory = memory,
          .pointer = contents,
          .region = shape.extent};
}

}  // namespace

StagedCreation::StagedCreation(api::Table& top, const api::Table& next, const StateTracker& tracker,
                               const FixOptions& options, const StagingJudge& judge,
                               const runtime::PerProcess<StagingResources>& resources)
    : next_(next), tracker_(tracker), options_(options), judge_(judge), resources_(resources) {
  top.clGetMemObjectInfo.bind<&StagedCreation::get_memory_info>(*this);
  top.clGetImageInfo.bind<&StagedCreation::get_image_info>(*this);
}

auto StagedCreation::class_of(const ContextState& context, const api::AllocationKey& key) -> ObjectClass {
  return {context.only_device, key.flags, key.type, key.made_by, key.channel_order, key.channel_type};
}

std::shared_ptr<ContextState> StagedCreation::context_if_eligible(const CreationCall& call,
                                                                  std::uint64_t bytes) const {
  const LockedState state = tracker_.lock();
  std::shared_ptr<ContextState> context = state.context(call.empty_object.context);
  const char* obstacle = nullptr;
  if (!context || context->only_device == nullptr) {
    obstacle = "the context has several devices, or no queue yet";
  } else if (refused_classes_->contains(class_of(*context, call.empty_object))) {
    obstacle = kDescribedDifferently;
  } else if (state.process.live_bytes + bytes > context->only_device->identity.memory_bytes / 2) {
    // The write makes the driver allocate the object now, which it might have put off until its first use.
    obstacle = "the program's objects take over half of the device's memory";
  }
  if (obstacle == nullptr) return context;
  options_.status().skip(obstacle);
  return nullptr;
}

api::Memory StagedCreation::create_empty(const CreationCall& call, const ContextState& context) {
  const std::optional<CopyAnswers> answers = CopyAnswers::sample(tracker_.driver(), call.empty_object);
  api::Memory memory(next_, answers ? call.create_empty(answers->flags_without_copy()) : nullptr);
  if (!answers || !memory) return {};
  if (const auto corrections = answers->corrections_for(tracker_.driver(), memory.get())) {
    const LockedState state = tracker_.lock();
    if (MemoryState* tracked = state.memory(memory.get())) {
      tracked->staged_copy = corrections;
      has_staged_copies_ = true;
      return memory;
    }
  }
  options_.status().skip(kDescribedDifferently);
  {
    const LockedState state = tracker_.lock();
    refused_classes_->insert(class_of(context, call.empty_object));
  }
  return {};
}

cl_mem StagedCreation::create_and_fill(const CreationCall& call, const ContextState& context,
                                       const policies::TransferKind& kind) {
  Stager stager(*resources_, tracker_.driver(), options_.status());
  if (!judge_.becomes_idle_in_time(context, *context.only_device, kind) ||
      !stager.prepare(context.handle, context.only_device->handle, kind.bytes))
    return nullptr;
  const Stopwatch staged_copy;
  api::Memory memory = create_empty(call, context);
  if (!memory) return nullptr;
  const api::Table& driver = tracker_.driver();
  const api::MemoryShape shape = api::shape_of(driver, memory.get());
  if (!stager.run(driver, stager.own_queue(), write_of_whole(memory.get(), shape, call.contents), shape) ||
      driver.clFinish(stager.own_queue()) != CL_SUCCESS)
    return nullptr;
  judge_.add(*context.only_device, kind, true, staged_copy.sample(kind.bytes));
  options_.status().count_action();
  return memory.detach();
}

cl_mem StagedCreation::create(const CreationCall& call, std::optional<Measurement>& measurement) {
  const policies::TransferKind kind = kind_of(call.empty_object);
  if (kind.bytes < policies::kMinStagedBytes || !is_packed_and_writable(call.empty_object)) return nullptr;
  const std::shared_ptr<ContextState> context = context_if_eligible(call, kind.bytes);
  if (!context || !judge_.is_worth_measuring(*context->only_device)) return nullptr;
  if (const char* reason = tracker_.reason_to_pass_through()) {
    options_.status().skip(reason);
    return nullptr;
  }
  const DeviceState& device = *context->only_device;
  if (judge_.needs_rates(device, kind)) {
    if (!judge_.becomes_idle_in_time(*context, device, kind)) return nullptr;
    judge_.set_rates(device, true, measure_write_rates(tracker_.driver(), context->handle, device.handle));
  }
  const policies::GainMeter::Step step = judge_.next_step(device, kind, kind.bytes);
  if (step.acts) return create_and_fill(call, *context, kind);
  // This leaves out the upload that the driver may make later, and so errs on the side of letting through.
  if (step.is_measured) measurement = {&device, kind, {}};
  return nullptr;
}

void StagedCreation::learn(const Measurement& measurement) const noexcept {
  judge_.add(*measurement.device, measurement.kind, false,
             measurement.plain_copy.sample(measurement.kind.bytes));
}

std::optional<StagedCopyAnswers> StagedCreation::corrections_for(cl_mem memory) const noexcept {
  std::optional<StagedCopyAnswers> corrections;
  if (!has_staged_copies_) return corrections;
  runtime::catch_all([&] {
    const LockedState state = tracker_.lock();
    if (const MemoryState* tracked = state.memory(memory)) corrections = tracked->staged_copy;
  });
  return corrections;
}

cl_int StagedCreation::get_memory_info(cl_mem memory, cl_mem_info name, std::size_t room, void* value,
                                       std::size_t* size) const {
  const cl_int status = next_.clGetMemObjectInfo(memory, name, room, value, size);
  if (status == CL_SUCCESS && name == CL_MEM_FLAGS && corrections_for(memory))
    api::Reply{room, value, size}.amend<cl_mem_flags>(
        [](cl_mem_flags flags) { return flags | CL_MEM_COPY_HOST_PTR; });
  return status;
}

cl_int StagedCreation::get_image_info(cl_mem image, cl_image_info name, std::size_t room, void* value,
                                      std::size_t* size) const {
  const cl_int status = next_.clGetImageInfo(image, name, room, value, size);
  if (status != CL_SUCCESS || (name != CL_IMAGE_ROW_PITCH && name != CL_IMAGE_SLICE_PITCH)) return status;
  const StagedCopyAnswers answers = corrections_for(image).value_or(StagedCopyAnswers{});
  if (const auto pitch = name == CL_IMAGE_ROW_PITCH ? answers.row_pitch : answers.slice_pitch)
    api::Reply{room, value, size}.amend<std::size_t>([&](std::size_t) { return *pitch; });
  return status;
}

}  // namespace backstall::opencl::fixes
