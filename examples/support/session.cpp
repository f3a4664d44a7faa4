#include "session.hpp"

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace example {
namespace {

constexpr const char* kWorkSource = R"(
kernel void work(global float* data, uint steps) {
  if (get_global_id(0) > 0) return;
  float x = 1.0f;
  for (uint i = 0; i < steps; ++i) x = x * 0.999f + 1.0f;
  if (steps > 0) data[0] = x;
})";

cl_device_id choose_device() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  clGetPlatformIDs(platforms.size(), platforms.data(), &count);
  const char* wish = std::getenv("EXAMPLE_DEVICE");
  std::vector<cl_device_type> types{CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  if (wish != nullptr) types.assign(1, std::string(wish) == "cpu" ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU);
  for (const cl_device_type type : types) {
    for (cl_platform_id platform :
         std::span(platforms).first(std::min<std::size_t>(count, platforms.size()))) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platform, type, 1, &device, nullptr) == CL_SUCCESS) return device;
    }
  }
  throw std::runtime_error("there is no OpenCL device");
}

// `make` is called with a pointer for its error code.
template <class Make>
auto owned(Make&& make) {
  cl_int status = CL_SUCCESS;
  Owned<decltype(make(&status))> object(make(&status));
  check(status);
  return object;
}

// NVIDIA's driver 580 shares under GLX without listing cl_khr_gl_sharing, so every GPU is tried. To test
// this, run pixel-buffer on such a GPU.
bool may_share(cl_device_id device) {
  cl_device_type type = 0;
  check(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, nullptr));
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return true;
  std::size_t size = 0;
  check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, nullptr, &size));
  std::string extensions(size, '\0');
  check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, size, extensions.data(), nullptr));
  return extensions.find("cl_khr_gl_sharing") != std::string::npos;
}

Owned<cl_context> make_context(cl_device_id device, std::vector<cl_context_properties> sharing) {
  if (sharing.empty())
    return owned(
        [&](cl_int* status) { return clCreateContext(nullptr, 1, &device, nullptr, nullptr, status); });
  cl_context_properties platform = 0;
  check(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, nullptr));
  sharing.insert(sharing.end(), {CL_CONTEXT_PLATFORM, platform, 0});
  cl_int status = CL_SUCCESS;
  Owned<cl_context> context(clCreateContext(sharing.data(), 1, &device, nullptr, nullptr, &status));
  // PoCL 3.1 has no sharing, but creates the context, and then ends the program at the first shared buffer.
  // To test this, run pixel-buffer on PoCL: it must print the message below.
  if (context && may_share(device)) return context;
  const std::string cause = context ? "it lacks cl_khr_gl_sharing" : "error " + std::to_string(status);
  throw std::runtime_error("the driver refuses to share with OpenGL (" + cause +
                           "); try: backstall fix --with sharing -- PROGRAM");
}

}  // namespace

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

Session::Session(std::vector<cl_context_properties> sharing)
    : device_(choose_device()),
      context_(make_context(device_, std::move(sharing))),
      queue_(new_queue()),
      work_(kernel(kWorkSource, "work")) {
  if (const char* given = std::getenv("EXAMPLE_STEPS_PER_MS"))
    steps_per_millisecond_ = std::strtod(given, nullptr);
}

std::string Session::device_name() const {
  std::array<char, 256> name{};
  check(clGetDeviceInfo(device_, CL_DEVICE_NAME, name.size(), name.data(), nullptr));
  return name.data();
}

Owned<cl_command_queue> Session::new_queue(cl_command_queue_properties properties) const {
  return owned([&](cl_int* status) { return clCreateCommandQueue(context(), device_, properties, status); });
}

Buffer Session::buffer(std::size_t bytes, cl_mem_flags flags, void* host) const {
  return owned([&](cl_int* status) { return clCreateBuffer(context(), flags, bytes, host, status); });
}

Buffer Session::image(std::size_t width, std::size_t height) const {
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height};
  return owned([&](cl_int* status) {
    return clCreateImage(context(), CL_MEM_READ_WRITE, &format, &shape, nullptr, status);
  });
}

Owned<cl_program> Session::build(const char* source, const char* options) const {
  auto program = owned(
      [&](cl_int* status) { return clCreateProgramWithSource(context(), 1, &source, nullptr, status); });
  check(clBuildProgram(program.get(), 1, &device_, options, nullptr, nullptr));
  return program;
}

Owned<cl_kernel> Session::kernel(const char* source, const char* name, const char* options) const {
  return owned([&](cl_int* status) { return clCreateKernel(build(source, options).get(), name, status); });
}

void Session::launch(const Owned<cl_kernel>& kernel, std::size_t items, std::size_t group) const {
  check(clEnqueueNDRangeKernel(queue(), kernel.get(), 1, nullptr, &items, &group, 0, nullptr, nullptr));
}

void Session::enqueue_work(const Buffer& data, double milliseconds, cl_event* event, cl_command_queue queue) {
  const auto steps = static_cast<cl_uint>(milliseconds > 0 ? milliseconds * steps_per_millisecond() : 0);
  // One work-item does the work, so that a CPU device leaves the host a core. The others make the launch look
  // as wide as a real one.
  const std::size_t size = steps > 0 ? 256 * kGroupSize : kGroupSize;
  set_arguments(work_.get(), data.get(), steps);
  check(clEnqueueNDRangeKernel(queue != nullptr ? queue : queue_.get(), work_.get(), 1, nullptr, &size,
                               &kGroupSize, 0, nullptr, event));
}

double Session::steps_per_millisecond() {
  constexpr double kTrialSteps = 2e6;
  if (steps_per_millisecond_ > 0) return steps_per_millisecond_;
  steps_per_millisecond_ = kTrialSteps;
  const Buffer data = buffer(sizeof(float));
  const auto profiled = new_queue(CL_QUEUE_PROFILING_ENABLE);
  double shortest = 1e9;
  for (int trial = 0; trial < 4; ++trial) {
    cl_event event = nullptr;
    enqueue_work(data, 1, &event, profiled.get());
    const Event done(event);
    sleep_until_done(profiled.get());
    cl_ulong start = 0;
    cl_ulong end = 0;
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
    shortest = std::min(shortest, static_cast<double>(end - start) / 1e6);
  }
  return steps_per_millisecond_ = kTrialSteps / shortest;
}

void Session::sleep_until_done(cl_command_queue queue) const {
  if (queue == nullptr) queue = queue_.get();
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event));
  const Event marker(event);
  check(clFlush(queue));
  for (cl_int status = CL_QUEUED;; sleep_briefly()) {
    check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
    if (status <= CL_COMPLETE) break;
  }
  check(clFinish(queue));
}

PinnedBytes::PinnedBytes(const Session& session, std::size_t size)
    : session_(session), buffer_(session.buffer(size, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)) {
  cl_int status = CL_SUCCESS;
  void* start = clEnqueueMapBuffer(session.queue(), buffer_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                   size, 0, nullptr, nullptr, &status);
  check(status);
  bytes_ = {static_cast<char*>(start), size};
}

PinnedBytes::~PinnedBytes() {
  clEnqueueUnmapMemObject(session_.queue(), buffer_.get(), bytes_.data(), 0, nullptr, nullptr);
  clFinish(session_.queue());
}

int number_from(const std::string& word) {
  int number = -1;
  const char* end = word.data() + word.size();
  if (std::from_chars(word.data(), end, number).ptr == end && number >= 0) return number;
  std::fprintf(stderr, "\"%s\" is not a whole number\n", word.c_str());
  std::exit(1);
}

int run_main(void (*body)()) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace example
