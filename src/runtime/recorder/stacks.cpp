#include "runtime/recorder/stacks.hpp"

#include <map>
#include <mutex>
#include <unordered_map>

#include "platform/injection.hpp"
#include "platform/modules.hpp"
#include "runtime/python/interpreter.hpp"

namespace backstall::runtime {
namespace {

constexpr std::size_t kMaxStacks = 1 << 16;

struct Stacks {
  std::mutex mutex;
  std::unordered_map<std::uint64_t, Id> ids;
  std::map<std::array<std::string, 3>, Id> modules;  // By the texts of their records.
};

Id module_id(ThreadLog& log, const std::array<std::string, 3>& texts) {
  auto& stacks = per_process<Stacks>();
  const std::lock_guard lock(stacks.mutex);
  Id& id = stacks.modules[texts];
  if (id == 0) {
    id = log.process.new_id();
    log.write_texts(trace::Module{{}, id}, {texts[0], texts[1], texts[2]});
  }
  return id;
}

// This takes the dynamic linker's lock, so `Stacks::mutex` must not be held: a library's constructor runs
// under the linker's lock, and may make a call that is recorded.
Id write_stack(ThreadLog& log, std::span<const std::uintptr_t> addresses) {
  const auto own_code = reinterpret_cast<std::uintptr_t>(&record_stack);
  std::vector<trace::Frame> frames;
  const std::vector<python::Frame> script_frames = python::frames();
  platform::Module module;
  bool is_inside_interpreter = true;
  for (const std::uintptr_t address : addresses) {
    if (!module.contains(address)) module = platform::module_containing(address);
    if (!module.contains(address) || module.contains(own_code)) continue;
    // A script's frames take the place of the interpreter's, unless the call comes from the very program
    // that the interpreter is linked into.
    const bool is_interpreter = !script_frames.empty() && module.contains(python::interpreter_address());
    // The interpreter is listed even where its frames are left out, as its folder has the standard library.
    const Id id = module_id(log, {module.path, module.build_id});
    if (is_interpreter && !is_inside_interpreter) break;
    if (!is_interpreter && !platform::belongs_to_backstall(module.path)) is_inside_interpreter = false;
    frames.push_back({id, static_cast<std::uint32_t>(address - module.bias)});
  }
  for (const python::Frame& frame : script_frames)
    frames.push_back(
        {module_id(log, {frame.file, "", frame.function}), static_cast<std::uint32_t>(frame.line)});
  const Id id = log.process.new_id();
  log.write(trace::Stack{{}, id}, std::as_bytes(std::span(frames)));
  return id;
}

Id id_of(ThreadLog& log, std::span<const std::uintptr_t> addresses, std::uint64_t script) {
  // After an unload, the same addresses may mean other code.
  const std::uint64_t hash = platform::module_changes().unloads + script +
                             std::hash<std::string_view>()(
                                 {reinterpret_cast<const char*>(addresses.data()), addresses.size_bytes()});
  auto& stacks = per_process<Stacks>();
  {
    const std::lock_guard lock(stacks.mutex);
    if (const auto found = stacks.ids.find(hash); found != stacks.ids.end()) return found->second;
    if (stacks.ids.size() >= kMaxStacks) return 0;
  }
  const Id id = write_stack(log, addresses);
  const std::lock_guard lock(stacks.mutex);
  return stacks.ids[hash] = id;
}

}  // namespace

Id record_stack(ThreadLog& log, trace::FunctionId function, Walk walk) noexcept {
  const void* floor = __builtin_frame_address(0);
  if (const std::optional<Id> known = log.stacks.find(floor, python::fingerprint())) return *known;
  const Nanos began = log.now();
  if (walk == Walk::kWithinBudget && !log.sampling.stacks.admit_walk(function, began)) return 0;
  Id id = 0;
  catch_all([&] {
    const platform::StackWalk stack = platform::StackWalk::from(floor);
    python::find_interpreter();
    const std::uint64_t script = python::fingerprint();
    id = id_of(log, stack.addresses(), script);
    log.stacks.add(floor, script, stack, id);
  });
  log.sampling.stacks.note_walk(log.now() - began);
  return id;
}

}  // namespace backstall::runtime
