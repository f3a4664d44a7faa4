#include "backends/cuda/recording/builds.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "backends/cuda/device/attributes.hpp"
#include "backends/cuda/recording/module_image.hpp"
#include "platform/file.hpp"
#include "runtime/recorder/digests.hpp"
#include "runtime/recorder/source_hashes.hpp"

namespace backstall::cuda::recording {
namespace {

// All that decides what a build produces, and where its errors go.
struct BuildRecipe {
  std::string options;
  runtime::SourceHashes source;
  std::size_t source_bytes = 0;
  bool is_complete = true;  // If not, two builds that look equal may differ.
  bool is_unoptimised = false;
  const char* error_log = nullptr;
  std::size_t error_log_size = 0;

  void add(const JitOptions& jit);
  void add(const ModuleImage& image);
};

struct Linkers {
  struct Linker {
    BuildRecipe recipe;
    const void* image = nullptr;
    trace::Id build = 0;
  };
  std::mutex mutex;
  std::map<CUlinkState, Linker> linkers;
};

std::string option_name(int option) {
  switch (option) {
    case 0: return "CU_JIT_MAX_REGISTERS";
    case 1: return "CU_JIT_THREADS_PER_BLOCK";
    case 7: return "CU_JIT_OPTIMIZATION_LEVEL";
    case 9: return "CU_JIT_TARGET";
    case 11: return "CU_JIT_GENERATE_DEBUG_INFO";
    case 13: return "CU_JIT_GENERATE_LINE_INFO";
    case 14: return "CU_JIT_CACHE_MODE";
    default: return "CUjit_option_" + std::to_string(option);
  }
}

void BuildRecipe::add(const JitOptions& jit) {
  enum Option {
    kWallTime = 2,
    kErrorLog = 5,
    kErrorLogSize,
    kOptimisationLevel,
    kTargetFromContext,
    kVerboseLog = 12,
    kSymbolNames = 17,
    kSymbolAddresses,
    kKernelNames = 25,
    kVariableNames = 27,
    kLastKnown = 34,
  };
  if (jit.names == nullptr || jit.values == nullptr) return;
  for (unsigned index = 0; index < jit.count; ++index) {
    const int name = static_cast<const int*>(jit.names)[index];
    const auto number = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(jit.values[index]));
    if (name == kErrorLog) error_log = static_cast<const char*>(jit.values[index]);
    if (name == kErrorLogSize) error_log_size = number;
    if (name == kOptimisationLevel) is_unoptimised = number == 0;
    if (name == kSymbolNames || name == kSymbolAddresses || name == kKernelNames || name == kVariableNames ||
        name > kLastKnown) {
      is_complete = false;
    } else if ((name < kWallTime || name > kErrorLogSize) && name != kVerboseLog &&
               name != kTargetFromContext) {
      options += (options.empty() ? "" : " ") + option_name(name) + "=" + std::to_string(number);
    }
  }
}

void BuildRecipe::add(const ModuleImage& image) {
  // Leaving out the numbers of a longer text would take a good part of a cached build's time.
  constexpr std::size_t kMaxSkeletonBytes = 256 << 10;
  source_bytes += image.bytes.size();
  if (image.form == ModuleImage::kPtx && image.bytes.size() <= kMaxSkeletonBytes) {
    source = runtime::hash_source(image.bytes, source);
  } else {
    source = {runtime::hash_of(image.bytes, source.exact), runtime::hash_of(image.bytes, source.skeleton)};
  }
  // nvcc -G and NVRTC's -G leave this mark, as in ".target sm_90, debug".
  const std::size_t target =
      image.form == ModuleImage::kPtx ? image.bytes.find("\n.target") : std::string_view::npos;
  if (target != std::string_view::npos &&
      image.bytes.substr(target, image.bytes.find('\n', target + 1) - target).ends_with(", debug"))
    is_unoptimised = true;
}

// A library is loaded for all devices, and needs no context. The first device then stands for them.
CUdevice device_for_build(const Recorder& recorder) {
  CUdevice device = 0;
  return recorder.driver.cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

int capability_of(const Recorder& recorder) {
  const CUdevice device = device_for_build(recorder);
  const auto digit = [&](CUdevice_attribute name) {
    return device::attribute_of(recorder.driver, device, name).value_or(0);
  };
  return 10 * digit(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         digit(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

// After any other error, the arguments themselves may be bad.
bool has_read_arguments(CUresult status) {
  return status == CUDA_SUCCESS || status == CUDA_ERROR_INVALID_PTX ||
         status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || status == CUDA_ERROR_NO_BINARY_FOR_GPU;
}

// Returns whether the driver had to compile the input.
bool add_input(const Recorder& recorder, BuildRecipe& recipe, const BuildInput& input, bool is_for_linker) {
  const platform::Mapping file =
      input.path != nullptr ? platform::Mapping::read_file(input.path) : platform::Mapping();
  const auto* bytes = static_cast<const char*>(file ? file.bytes().data() : input.image);
  const std::size_t size = file ? file.bytes().size() : input.size;
  const ModuleImage image =
      examine_image(bytes, capability_of(recorder), size != 0 ? size : std::string_view::npos);
  // An archive of objects starts with text too.
  const bool compiles = image.form != ModuleImage::kMachineCode && !image.bytes.starts_with("!<arch>");
  if (compiles) {
    recipe.add(image);
  } else if (is_for_linker && bytes != nullptr && size != 0) {
    recipe.add(ModuleImage{ModuleImage::kMachineCode, {bytes, size}});
  } else {
    recipe.is_complete = false;
  }
  return compiles;
}

trace::Id write_build(const Recorder& recorder, runtime::ThreadLog& log, const BuildRecipe& recipe,
                      CUresult status, std::uint32_t flags = 0, trace::Id program = 0) {
  trace::Build build{
      {}, static_cast<std::uint32_t>(std::min<std::size_t>(recipe.source_bytes, UINT32_MAX)), 0};
  trace::Source source{.id = log.process.new_id(),
                       .program = program,
                       .flags = flags | (recipe.is_unoptimised ? trace::Source::kUnoptimised : 0U)};
  if (recipe.is_complete && recipe.source_bytes > 0 && (flags & trace::Source::kPart) == 0) {
    // Each device needs a module of its own, so only a build for the same one is a repeat.
    const runtime::SourceHashes whole = runtime::hash_source(recipe.options, recipe.source);
    const auto device = static_cast<std::uint64_t>(device_for_build(recorder));
    build.fingerprint = whole.exact + device;
    source.text = recipe.source.exact;
    source.skeleton = whole.skeleton + device;
  }
  std::string_view errors;
  if (status != CUDA_SUCCESS && recipe.error_log != nullptr)
    errors = {recipe.error_log, strnlen(recipe.error_log, recipe.error_log_size)};
  log.write_texts(build, {recipe.options, errors});
  log.write(source);
  return source.id;
}

BuildRecipe recipe_of(CUlinkState link) {
  auto& all = runtime::per_process<Linkers>();
  const std::lock_guard lock(all.mutex);
  const auto found = all.linkers.find(link);
  return found != all.linkers.end() ? found->second.recipe : BuildRecipe{.is_complete = false};
}

void store_linker(CUlinkState link, Linkers::Linker linker) {
  auto& all = runtime::per_process<Linkers>();
  const std::lock_guard lock(all.mutex);
  all.linkers[link] = std::move(linker);
}

trace::Id build_of_linked(const void* image) {
  auto& all = runtime::per_process<Linkers>();
  const std::lock_guard lock(all.mutex);
  const auto found =
      std::ranges::find(all.linkers, image, [](const auto& each) { return each.second.image; });
  return image != nullptr && found != all.linkers.end() ? found->second.build : 0;
}

}  // namespace

LoadedProgram note_load(const Recorder& recorder, runtime::ThreadLog& log, const BuildInput& input,
                        const JitOptions& options, CUresult status) {
  if (!has_read_arguments(status)) return {};
  BuildRecipe recipe;
  if (!add_input(recorder, recipe, input, false)) return {build_of_linked(input.image)};
  recipe.add(options);
  const trace::Id program = status == CUDA_SUCCESS ? log.process.new_id() : 0;
  if (program != 0) log.write(trace::Object{{}, program, trace::Object::kProgram});
  return {write_build(recorder, log, recipe, status, 0, program), program};
}

void note_link_input(const Recorder& recorder, runtime::ThreadLog& log, CUlinkState link,
                     const BuildInput& input, const JitOptions& options, CUresult status) {
  if (!has_read_arguments(status)) return;
  BuildRecipe recipe = recipe_of(link);
  BuildRecipe own = recipe;
  own.add(options);
  const bool compiles = add_input(recorder, own, input, true);
  if (compiles) write_build(recorder, log, own, status, trace::Source::kPart);
  // The buffer for this input's errors need not outlive the call.
  own.error_log = recipe.error_log;
  own.error_log_size = recipe.error_log_size;
  store_linker(link, {std::move(own)});
}

void note_link(const Recorder& recorder, runtime::ThreadLog& log, CUlinkState link, const void* image,
               CUresult status) {
  BuildRecipe recipe = recipe_of(link);
  const trace::Id build = write_build(recorder, log, recipe, status);
  if (status == CUDA_SUCCESS) store_linker(link, {std::move(recipe), image, build});
}

void note_late_build(runtime::ThreadLog& log) {
  log.write_texts(trace::Build{}, {"", ""});
  log.write(trace::Source{.id = log.process.new_id()});
}

void note_linker(CUlinkState link, const JitOptions& options) {
  BuildRecipe recipe;
  recipe.add(options);
  store_linker(link, {std::move(recipe)});
}

void forget_linker(CUlinkState link) {
  auto& all = runtime::per_process<Linkers>();
  const std::lock_guard lock(all.mutex);
  all.linkers.erase(link);
}

}  // namespace backstall::cuda::recording
