#include "backends/opencl/fpga/counting_layer.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/fpga/source.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fpga {
namespace {

using Binaries = ChannelCountingLayer::Binaries;

// The layer's build options start with this one, and come after the program's own.
constexpr std::string_view kCountingOption = " -DBACKSTALL_COUNTERS=";

// A kernel with counters calls a function in this process, so every device must be the emulator.
bool is_emulated(const api::Table& cl, cl_context context) {
  const auto devices = api::info_list<cl_device_id>(cl.clGetContextInfo, CL_CONTEXT_DEVICES, context);
  return !devices.empty() && std::ranges::all_of(devices, [&](cl_device_id device) {
    return api::info_text(cl.clGetDeviceInfo, CL_DEVICE_NAME, device).find("FPGA Emulation") !=
               std::string::npos &&
           api::info_text(cl.clGetDeviceInfo, CL_DEVICE_EXTENSIONS, device).find("cl_intel_channels") !=
               std::string::npos;
  });
}

// Empty unless this layer has rewritten the program's source.
std::optional<std::string> original_source_of(const api::Table& cl, cl_program program) {
  std::optional<std::string> source;
  runtime::catch_all(
      [&] { source = original_source(api::info_text(cl.clGetProgramInfo, CL_PROGRAM_SOURCE, program)); });
  return source;
}

cl_program create_in_same_context(const api::Table& cl, cl_program program, const std::string& source) {
  const char* text = source.c_str();
  auto* context = api::info<cl_context>(cl.clGetProgramInfo, CL_PROGRAM_CONTEXT, program);
  return cl.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
}

std::string build_options(const api::Table& cl, cl_program program, cl_device_id device) {
  return api::info_text(cl.clGetProgramBuildInfo, CL_PROGRAM_BUILD_OPTIONS, program, device);
}

cl_int send_text(const std::string& text, const api::Reply& reply) {
  return reply.send(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
}

Binaries build_binaries(const api::Table& cl, cl_program like, const std::string& source,
                        const std::string& options) {
  cl_program plain = create_in_same_context(cl, like, source);
  cl.clBuildProgram(plain, 0, nullptr, options.c_str(), nullptr, nullptr);
  Binaries binaries;
  std::vector<unsigned char*> places;
  for (const std::size_t size :
       api::info_list<std::size_t>(cl.clGetProgramInfo, CL_PROGRAM_BINARY_SIZES, plain))
    places.push_back(binaries.emplace_back(size).data());
  cl.clGetProgramInfo(plain, CL_PROGRAM_BINARIES, std::span(places).size_bytes(), places.data(), nullptr);
  cl.clReleaseProgram(plain);
  return binaries;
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

}  // namespace

ChannelCountingLayer::ChannelCountingLayer(api::Table& top, Counters counters)
    : Layer(top), counters_(std::move(counters)) {
  top.clCreateProgramWithSource.bind<&ChannelCountingLayer::create_with_source>(*this);
  top.clCreateProgramWithBinary.bind<&ChannelCountingLayer::create_with_binary>(*this);
  top.clBuildProgram.bind<&ChannelCountingLayer::build_program>(*this);
  top.clGetProgramInfo.bind<&ChannelCountingLayer::program_info>(*this);
  top.clGetProgramBuildInfo.bind<&ChannelCountingLayer::program_build_info>(*this);
}

cl_program ChannelCountingLayer::create_with_source(cl_context context, cl_uint count, const char** strings,
                                                    const std::size_t* lengths, cl_int* status) {
  // Create the program as it was given first, so that the driver checks the arguments and joins the strings.
  cl_program program = next().clCreateProgramWithSource(context, count, strings, lengths, status);
  if (program == nullptr) return nullptr;
  runtime::catch_all([&] {
    counters_.record_note("");
    if (!is_emulated(next(), context)) return;
    const auto source = countable_source(api::info_text(next().clGetProgramInfo, CL_PROGRAM_SOURCE, program));
    if (!source) return;
    const char* text = source->c_str();
    if (cl_program countable = next().clCreateProgramWithSource(context, 1, &text, nullptr, nullptr))
      next().clReleaseProgram(std::exchange(program, countable));
  });
  return program;
}

cl_program ChannelCountingLayer::create_with_binary(cl_context context, cl_uint count,
                                                    const cl_device_id* devices, const std::size_t* lengths,
                                                    const unsigned char** binaries, cl_int* binary_status,
                                                    cl_int* status) {
  cl_program program =
      next().clCreateProgramWithBinary(context, count, devices, lengths, binaries, binary_status, status);
  runtime::catch_all([&] {
    counters_.record_note(
        program != nullptr && is_emulated(next(), context)
            ? "A program came as a binary, whose channels cannot be counted; have it built from source."
            : "");
  });
  return program;
}

void ChannelCountingLayer::note_depth_mode() {
  const char* mode = std::getenv("CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE");
  if (mode != nullptr && std::string_view(mode) == "strict") return;
  counters_.record_note(
      "The emulator makes channels deeper than they are declared, unless "
      "CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE=strict is set.");
}

// Workaround for Intel's FPGA emulator 2023.2, which cannot build a program again after a failed build. So
// try the counters on a copy first. Test: ChannelCountingTest.BuildsWithoutCountersIfTheyDoNotCompile.
bool ChannelCountingLayer::would_build(cl_program program, const std::string& options) {
  cl_program copy = create_in_same_context(
      next(), program, api::info_text(next().clGetProgramInfo, CL_PROGRAM_SOURCE, program));
  const bool built = next().clBuildProgram(copy, 0, nullptr, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
  if (built)
    counters_.add_kernel_names(api::info_text(next().clGetProgramInfo, CL_PROGRAM_KERNEL_NAMES, copy));
  next().clReleaseProgram(copy);
  return built;
}

cl_int ChannelCountingLayer::build_program(cl_program program, cl_uint count, const cl_device_id* devices,
                                           const char* options,
                                           void(CL_CALLBACK* callback)(cl_program, void*), void* user_data) {
  if (!original_source_of(next(), program))
    return next().clBuildProgram(program, count, devices, options, callback, user_data);
  std::string counting_options;
  runtime::catch_all([&] {
    std::string wanted = std::string(options != nullptr ? options : "").append(kCountingOption) +
                         std::to_string(reinterpret_cast<std::uintptr_t>(counters_.handle_message)) +
                         "UL -DBACKSTALL_BUILD=" + std::to_string(++builds_);
    if (!would_build(program, wanted))
      return counters_.record_note(
          "A program did not build with the channel counters, and was left without them.");
    note_depth_mode();
    counting_options = std::move(wanted);
  });
  return next().clBuildProgram(program, count, devices,
                               counting_options.empty() ? options : counting_options.c_str(), callback,
                               user_data);
}

// A binary with counters contains an address in this process, so the program must never get one that it could
// save. It gets binaries built from its own source instead. They are cached, because a program asks for the
// sizes first and the contents later. Null if the program was not built with counters.
const ChannelCountingLayer::Binaries* ChannelCountingLayer::uncounted_binaries(cl_program program,
                                                                               const std::string& source) {
  for (cl_device_id device :
       api::info_list<cl_device_id>(next().clGetProgramInfo, CL_PROGRAM_DEVICES, program)) {
    const std::string options = build_options(next(), program, device);
    const std::size_t ours = options.rfind(kCountingOption);
    if (ours == std::string::npos) continue;
    BinaryCache& cache = *cache_;
    std::unique_lock lock(cache.mutex);
    if (const auto found = cache.binaries.find({source, options}); found != cache.binaries.end())
      return &found->second;
    lock.unlock();
    Binaries binaries = build_binaries(next(), program, source, options.substr(0, ours));
    lock.lock();
    return &cache.binaries.try_emplace({source, options}, std::move(binaries)).first->second;
  }
  return nullptr;
}

cl_int ChannelCountingLayer::program_info(cl_program program, cl_program_info name, std::size_t room,
                                          void* value, std::size_t* size) {
  const bool may_reveal_counters =
      name == CL_PROGRAM_SOURCE || name == CL_PROGRAM_BINARIES || name == CL_PROGRAM_BINARY_SIZES;
  const std::optional<std::string> source =
      may_reveal_counters ? original_source_of(next(), program) : std::nullopt;
  if (!source) return next().clGetProgramInfo(program, name, room, value, size);
  if (name == CL_PROGRAM_SOURCE) return send_text(*source, {room, value, size});
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  runtime::catch_all([&] {
    const Binaries* binaries = uncounted_binaries(program, *source);
    status = binaries != nullptr ? send_binaries(*binaries, name, {room, value, size})
                                 : next().clGetProgramInfo(program, name, room, value, size);
  });
  return status;
}

cl_int ChannelCountingLayer::program_build_info(cl_program program, cl_device_id device,
                                                cl_program_build_info name, std::size_t room, void* value,
                                                std::size_t* size) {
  std::optional<cl_int> status;
  runtime::catch_all([&] {
    const std::string options =
        name == CL_PROGRAM_BUILD_OPTIONS ? build_options(next(), program, device) : "";
    if (const std::size_t ours = options.rfind(kCountingOption); ours != std::string::npos)
      status = send_text(options.substr(0, ours), {room, value, size});
  });
  return status ? *status : next().clGetProgramBuildInfo(program, device, name, room, value, size);
}

}  // namespace backstall::opencl::fpga
