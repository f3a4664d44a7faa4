#include "findings/frameworks.hpp"

#include <algorithm>

#include "base/file_name.hpp"
#include "model/stack_frames.hpp"

namespace backstall::findings {

using namespace model;

namespace {

bool has_mark(const Framework& framework, std::string_view text) {
  return std::ranges::any_of(framework.marks,
                             [&](std::string_view mark) { return text.find(mark) != text.npos; });
}

// What lies between a call and the user's innermost line. What lies further out only called that line, as a
// framework calls the user's model.
struct InsideCallSite {
  std::vector<std::string> texts;  // Paths and functions.
  std::string outermost_path;

  [[nodiscard]] bool shows(const Framework& framework) const {
    if (framework.has(Framework::kIsCalledDirectly)) return has_mark(framework, outermost_path);
    return std::ranges::any_of(texts, [&](const std::string& text) { return has_mark(framework, text); });
  }
};

InsideCallSite inside_call_site(const Run& run, Index stack) {
  std::span<const Frame> frames = run.stacks[stack];
  const std::vector<NamedFrame> named = named_frames_of(run, stack);
  const auto own = std::ranges::find(named, NamedFrame::Origin::kOwnLine, &NamedFrame::origin);
  if (own != named.end()) frames = frames.first(own->depth + 1);
  InsideCallSite inside;
  for (const Frame& frame : frames) {
    const Module& module = run.modules[frame.module];
    const bool is_own = own != named.end() && &frame == &frames.back();
    if (!is_own) inside.outermost_path = inside.texts.emplace_back(comparable_path(module.path));
    const auto places = run.manifest.places.find(trace::frame_key(module.path, frame.offset));
    if (places == run.manifest.places.end()) continue;
    // A library of headers is inlined into the user's function, which comes last.
    for (const trace::SourcePlace& place : places->second) {
      if (!is_own || &place != &places->second.back()) inside.texts.push_back(place.function);
    }
  }
  return inside;
}

}  // namespace

Frameworks::Frameworks(const Run& run, const Advisor& advisor) : run_(run) {
  for (const trace::ApiInfo& info : run.functions.apis()) {
    Api& api = apis_.emplace_back(Api{advisor.table_of(info.name)});
    const auto main = std::ranges::find_if(api.table.frameworks, [&](const Framework& framework) {
      return framework.has(Framework::kCaches) && !framework.has(Framework::kRunsUsersKernels) &&
             std::ranges::any_of(run.modules, [&](const Module& module) {
               return has_mark(framework, comparable_path(module.path));
             });
    });
    if (main != api.table.frameworks.end()) api.main = &*main;
  }
}

const Framework* Frameworks::of_stack(trace::ApiId api, Index stack) const {
  const std::span<const Framework> frameworks = apis_[api].table.frameworks;
  if (stack == kNone || frameworks.empty()) return apis_[api].main;
  const auto [entry, is_new] = by_stack_.try_emplace({api, stack});
  if (!is_new) return entry->second;
  const InsideCallSite inside = inside_call_site(run_, stack);
  const auto found =
      std::ranges::find_if(frameworks, [&](const Framework& each) { return inside.shows(each); });
  return entry->second = found != frameworks.end() ? &*found : nullptr;
}

bool Frameworks::any() const {
  return std::ranges::any_of(apis_, [](const Api& api) { return api.main != nullptr; });
}

bool Frameworks::caches(const Call& call) const {
  const Framework* framework = of(call);
  return framework != nullptr && framework->has(Framework::kCaches);
}

const Framework* Frameworks::for_advice(std::string_view api, Index stack) const {
  const auto info = std::ranges::find(run_.functions.apis(), api, &trace::ApiInfo::name);
  if (info == run_.functions.apis().end()) return nullptr;
  const Framework* framework = of_stack(info->id, stack);
  // A library's frames can fill the recorded stack, and hide the framework that called it.
  const bool is_library =
      framework != nullptr && framework->entries.empty() && !framework->has(Framework::kRunsUsersKernels);
  return is_library ? apis_[info->id].main : framework;
}

bool Frameworks::is_users_launch(const Command& launch) const {
  const Call& call = run_.calls[launch.call];
  if (const Framework* caller = of(call); caller != nullptr && !caller->has(Framework::kRunsUsersKernels))
    return false;
  // A library that is linked into the program shows only in the names of its kernels.
  return std::ranges::none_of(apis_[run_.api_of(call).id].table.frameworks, [&](const Framework& framework) {
    return has_mark(framework, run_.kernel_names[launch.kernel]);
  });
}

bool Frameworks::is_collective(const Command& command) const {
  return command.kernel != kNone &&
         std::ranges::any_of(
             apis_[run_.api_of(run_.calls[command.call]).id].table.collective_kernels,
             [&](std::string_view prefix) { return run_.kernel_names[command.kernel].starts_with(prefix); });
}

Frameworks::CachedMemory Frameworks::cached_part_of(std::span<const Index> allocations) const {
  std::map<const Framework*, std::uint64_t> bytes;
  CachedMemory cached;
  for (const Index index : allocations) {
    const Allocation& allocation = run_.allocations[index];
    if (!caches(run_.calls[allocation.created])) continue;
    const Framework* framework = of(run_.calls[allocation.created]);
    cached.bytes += allocation.bytes;
    bytes[framework] += allocation.bytes;
    if (cached.framework == nullptr || bytes[framework] > bytes[cached.framework])
      cached.framework = framework;
  }
  return cached;
}

}  // namespace backstall::findings
