#include "backends/opencl/fpga/link.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/fpga/channel_counting.hpp"
#include "backends/opencl/fpga/counters.hpp"
#include "backends/opencl/fpga/source.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fpga {
namespace {

constexpr std::string_view kCountingOption = " -DBACKSTALL_COUNTERS=";

api::Table below;

// Counted kernels call into this process, so every device must be the emulator.
bool is_emulated(cl_context context) {
  const auto devices = api::info_list<cl_device_id>(below.clGetContextInfo, CL_CONTEXT_DEVICES, context);
  return !devices.empty() && std::ranges::all_of(devices, [](cl_device_id device) {
    return api::info_text(below.clGetDeviceInfo, CL_DEVICE_NAME, device).find("FPGA Emulation") !=
               std::string::npos &&
           api::info_text(below.clGetDeviceInfo, CL_DEVICE_EXTENSIONS, device).find("cl_intel_channels") !=
               std::string::npos;
  });
}

std::optional<std::string> original_source_of(cl_program program) {
  std::optional<std::string> source;
  runtime::catch_all(
      [&] { source = original_source(api::info_text(below.clGetProgramInfo, CL_PROGRAM_SOURCE, program)); });
  return source;
}

cl_program create_with_source(cl_context context, cl_uint count, const char** strings, const size_t* lengths,
                              cl_int* status) {
  // The driver checks the arguments.
  cl_program program = below.clCreateProgramWithSource(context, count, strings, lengths, status);
  if (program == nullptr) return nullptr;
  runtime::catch_all([&] {
    record_note("");
    if (!is_emulated(context)) return;
    const auto source = countable_source(api::info_text(below.clGetProgramInfo, CL_PROGRAM_SOURCE, program));
    if (!source) return;
    const char* text = source->c_str();
    if (cl_program countable = below.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr))
      below.clReleaseProgram(std::exchange(program, countable));
  });
  return program;
}

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* lengths, const unsigned char** binaries, cl_int* binary_status,
                              cl_int* status) {
  cl_program program =
      below.clCreateProgramWithBinary(context, count, devices, lengths, binaries, binary_status, status);
  runtime::catch_all([&] {
    record_note(
        program != nullptr && is_emulated(context)
            ? "A program came as a binary, whose channels cannot be counted; have it built from source."
            : "");
  });
  return program;
}

void note_depth_mode() {
  const char* mode = std::getenv("CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE");
  if (mode != nullptr && std::string_view(mode) == "strict") return;
  record_note(
      "The emulator makes channels deeper than they are declared, unless "
      "CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE=strict is set.");
}

// Another program with that source, in the same context.
cl_program create_in_same_context(cl_program program, const std::string& source) {
  const char* text = source.c_str();
  auto* context = api::info<cl_context>(below.clGetProgramInfo, CL_PROGRAM_CONTEXT, program);
  return below.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
}

// The emulator gives a program whose build has failed no second chance, so a twin goes first.
bool would_build(cl_program program, const std::string& options) {
  cl_program copy =
      create_in_same_context(program, api::info_text(below.clGetProgramInfo, CL_PROGRAM_SOURCE, program));
  const bool built = below.clBuildProgram(copy, 0, nullptr, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
  if (built) add_kernel_names(api::info_text(below.clGetProgramInfo, CL_PROGRAM_KERNEL_NAMES, copy));
  below.clReleaseProgram(copy);
  return built;
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     void(CL_CALLBACK* callback)(cl_program, void*), void* user_data) {
  static std::atomic<std::uint32_t> builds{0};
  if (!original_source_of(program))
    return below.clBuildProgram(program, count, devices, options, callback, user_data);
  std::string counting;
  runtime::catch_all([&] {
    std::string wanted = std::string(options != nullptr ? options : "").append(kCountingOption) +
                         std::to_string(reinterpret_cast<std::uintptr_t>(&handle_message)) +
                         "UL -DBACKSTALL_BUILD=" + std::to_string(++builds);
    if (!would_build(program, wanted))
      return record_note("A program did not build with the channel counters, and was left without them.");
    note_depth_mode();
    counting = std::move(wanted);
  });
  return below.clBuildProgram(program, count, devices, counting.empty() ? options : counting.c_str(),
                              callback, user_data);
}

std::string build_options(cl_program program, cl_device_id device) {
  return api::info_text(below.clGetProgramBuildInfo, CL_PROGRAM_BUILD_OPTIONS, program, device);
}

cl_int send_text(const std::string& text, const api::Reply& reply) {
  return reply.send(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
}

using Binaries = std::vector<std::vector<unsigned char>>;

Binaries build_binaries(cl_program like, const std::string& source, const std::string& options) {
  cl_program plain = create_in_same_context(like, source);
  below.clBuildProgram(plain, 0, nullptr, options.c_str(), nullptr, nullptr);
  Binaries binaries;
  std::vector<unsigned char*> places;
  for (const std::size_t size :
       api::info_list<std::size_t>(below.clGetProgramInfo, CL_PROGRAM_BINARY_SIZES, plain))
    places.push_back(binaries.emplace_back(size).data());
  below.clGetProgramInfo(plain, CL_PROGRAM_BINARIES, std::span(places).size_bytes(), places.data(), nullptr);
  below.clReleaseProgram(plain);
  return binaries;
}

// A counted binary holds an address in this process, so the program must never get one to save. Those that it
// gets instead are kept, as it asks for their sizes first.
const Binaries* uncounted_binaries(cl_program program, const std::string& source) {
  struct BinaryCache {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, Binaries> binaries;
  };
  for (cl_device_id device :
       api::info_list<cl_device_id>(below.clGetProgramInfo, CL_PROGRAM_DEVICES, program)) {
    const std::string options = build_options(program, device);
    const std::size_t ours = options.rfind(kCountingOption);
    if (ours == std::string::npos) continue;
    auto& cache = runtime::per_process<BinaryCache>();
    std::unique_lock lock(cache.mutex);
    if (const auto found = cache.binaries.find({source, options}); found != cache.binaries.end())
      return &found->second;
    lock.unlock();
    Binaries binaries = build_binaries(program, source, options.substr(0, ours));
    lock.lock();
    return &cache.binaries.try_emplace({source, options}, std::move(binaries)).first->second;
  }
  return nullptr;
}

cl_int send_binaries(const Binaries& binaries, cl_program_info name, const api::Reply& reply) {
  std::vector<std::size_t> sizes;
  sizes.reserve(binaries.size());
  for (const auto& binary : binaries) sizes.push_back(binary.size());
  if (name == CL_PROGRAM_BINARY_SIZES) return reply.send(std::as_bytes(std::span(sizes)));
  const std::size_t needed = binaries.size() * sizeof(unsigned char*);
  if (reply.value != nullptr && reply.room < needed) return CL_INVALID_VALUE;
  if (reply.size != nullptr) *reply.size = needed;
  for (std::size_t i = 0; reply.value != nullptr && i < binaries.size(); ++i) {
    if (unsigned char* place = static_cast<unsigned char**>(reply.value)[i])
      std::ranges::copy(binaries[i], place);
  }
  return CL_SUCCESS;
}

cl_int program_info(cl_program program, cl_program_info name, size_t room, void* value, size_t* size) {
  const bool may_show =
      name == CL_PROGRAM_SOURCE || name == CL_PROGRAM_BINARIES || name == CL_PROGRAM_BINARY_SIZES;
  const std::optional<std::string> source = may_show ? original_source_of(program) : std::nullopt;
  if (!source) return below.clGetProgramInfo(program, name, room, value, size);
  if (name == CL_PROGRAM_SOURCE) return send_text(*source, {room, value, size});
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  runtime::catch_all([&] {
    const Binaries* binaries = uncounted_binaries(program, *source);
    status = binaries != nullptr ? send_binaries(*binaries, name, {room, value, size})
                                 : below.clGetProgramInfo(program, name, room, value, size);
  });
  return status;
}

cl_int program_build_info(cl_program program, cl_device_id device, cl_program_build_info name, size_t room,
                          void* value, size_t* size) {
  std::optional<cl_int> status;
  runtime::catch_all([&] {
    const std::string options = name == CL_PROGRAM_BUILD_OPTIONS ? build_options(program, device) : "";
    if (const std::size_t ours = options.rfind(kCountingOption); ours != std::string::npos)
      status = send_text(options.substr(0, ours), {room, value, size});
  });
  return status ? *status : below.clGetProgramBuildInfo(program, device, name, room, value, size);
}

}  // namespace

void install_channel_counting(api::Table& table) {
  below = table;
  table.clCreateProgramWithSource = create_with_source;
  table.clCreateProgramWithBinary = create_with_binary;
  table.clBuildProgram = build_program;
  table.clGetProgramInfo = program_info;
  table.clGetProgramBuildInfo = program_build_info;
}

void push_channel_counting_layer(api::LayerStack& stack) { install_channel_counting(stack.top()); }

}  // namespace backstall::opencl::fpga
