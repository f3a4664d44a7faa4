#include "backends/opengl/recording/contexts.hpp"

#include "runtime/per_process.hpp"

namespace backstall::opengl::recording {
namespace {

struct RecordedContexts {
  struct Entry {
    trace::Id id = 0;
    Word display = 0;
  };
  std::mutex mutex;
  std::unordered_map<Word, Entry> by_handle;
  std::unordered_map<std::string, trace::Id> devices;  // By the renderer's name.
};

}  // namespace

void note_context_call(runtime::ThreadLog& log, const Call& call, Word result) {
  if (call.effect == Effect::kMakeCurrent || call.effect == Effect::kShareObjects ||
      api::wgl_refused(call, result))
    return;
  auto& contexts = runtime::per_process<RecordedContexts>();
  const std::lock_guard lock(contexts.mutex);
  const Word display = call.get(Parameter::kDisplay);
  const bool creates = call.effect == Effect::kCreateContext;
  // If a new context has a known handle, the old one ended when its display was closed.
  const Word ended = creates ? result : call.get(Parameter::kContext);
  std::erase_if(contexts.by_handle, [&](const auto& entry) {
    const bool has_ended =
        call.effect == Effect::kDestroyContexts ? entry.second.display == display : entry.first == ended;
    if (has_ended) log.write(trace::Released{{}, entry.second.id});
    return has_ended;
  });
  if (!creates || result == 0) return;
  const trace::Id id = log.process.new_id();
  contexts.by_handle[result] = {id, display};
  log.write(trace::Object{{}, id, trace::Object::kContext});
}

trace::Id note_queue(runtime::ThreadLog& log, const Context& context) {
  const Driver& driver = *context.driver;
  auto& contexts = runtime::per_process<RecordedContexts>();
  const std::lock_guard lock(contexts.mutex);
  trace::Id& device = contexts.devices[driver.renderer];
  if (device == 0) {
    device = log.process.new_id();
    constexpr std::uint16_t kSoftware = trace::Device::kSoftwareRenderer | trace::Device::kSharesHostMemory;
    log.write_texts(
        trace::Device{.id = device,
                      .api = api::kApiId,
                      .clock = trace::Device::kRunClock,
                      .traits = driver.is_software ? kSoftware : std::uint16_t{trace::Device::kGpu}},
        {driver.renderer, driver.vendor, driver.version, ""});
  }
  const trace::Id queue = log.process.new_id();
  log.write(trace::Queue{{}, queue, device, 0});
  if (const auto known = contexts.by_handle.find(context.handle); known != contexts.by_handle.end())
    log.write(trace::Owner{{}, queue, known->second.id});
  return queue;
}

}  // namespace backstall::opengl::recording
