// Tests what the channel counting layer gives the driver, and what it shows the program.

#include "backends/opencl/fpga/counting_layer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "unit/fake_opencl/driver.hpp"

namespace backstall::opencl::fpga {
namespace {

constexpr const char* kSource = "channel int c; kernel void k() { write_channel_intel(c, 1); }";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Gives the fake driver's programs a source and builds. A program's binary is its source and its options.
class FakeEmulator : public api::Layer {
 public:
  struct Program {
    std::string source;
    std::string options;
    bool has_failed = false;
  };

  FakeEmulator(api::Table& top, cl_device_id device) : Layer(top), device_(device) {
    top.clGetDeviceInfo.bind<&FakeEmulator::device_info>(*this);
    top.clCreateProgramWithSource.bind<&FakeEmulator::create>(*this);
    top.clCreateProgramWithBinary.bind<&FakeEmulator::create_with_binary>(*this);
    top.clBuildProgram.bind<&FakeEmulator::build>(*this);
    top.clGetProgramInfo.bind<&FakeEmulator::program_info>(*this);
    top.clGetProgramBuildInfo.bind<&FakeEmulator::build_info>(*this);
  }

  std::string device_name = "Intel(R) FPGA Emulation Device";
  bool counters_compile = true;
  int builds = 0;
  std::map<cl_program, Program> programs;

 private:
  static cl_int send(const std::string& text, const api::Reply& reply) {
    return reply.send(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
  }

  cl_int device_info(cl_device_id device, cl_device_info name, std::size_t room, void* value,
                     std::size_t* size) const {
    return name == CL_DEVICE_NAME ? send(device_name, {room, value, size})
                                  : next().clGetDeviceInfo(device, name, room, value, size);
  }

  cl_program create(cl_context context, cl_uint count, const char** texts, const std::size_t* lengths,
                    cl_int* error) {
    cl_program program = next().clCreateProgramWithSource(context, count, texts, lengths, error);
    programs[program] = {texts[0]};
    return program;
  }

  cl_program create_with_binary(cl_context context, cl_uint /*count*/, const cl_device_id* /*devices*/,
                                const std::size_t* /*lengths*/, const unsigned char** /*binaries*/,
                                cl_int* /*binary_status*/, cl_int* error) {
    const char* no_source = "";
    return create(context, 1, &no_source, nullptr, error);
  }

  // Like the real emulator, it never builds a program whose build has once failed.
  cl_int build(cl_program handle, cl_uint /*count*/, const cl_device_id* /*devices*/, const char* options,
               void (* /*callback*/)(cl_program, void*), void* /*data*/) {
    ++builds;
    Program& program = programs.at(handle);
    program.options = options != nullptr ? options : "";
    program.has_failed |= !counters_compile && contains(program.options, "BACKSTALL_COUNTERS");
    return program.has_failed ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
  }

  cl_int program_info(cl_program handle, cl_program_info name, std::size_t room, void* value,
                      std::size_t* size) const {
    const api::Reply reply{room, value, size};
    const Program& program = programs.at(handle);
    const std::string binary = program.source + program.options;
    const std::size_t binary_size = binary.size();
    switch (name) {
      case CL_PROGRAM_SOURCE: return send(program.source, reply);
      case CL_PROGRAM_KERNEL_NAMES: return send("k", reply);
      case CL_PROGRAM_DEVICES: return reply.send(std::as_bytes(std::span(&device_, 1)));
      case CL_PROGRAM_BINARY_SIZES: return reply.send(std::as_bytes(std::span(&binary_size, 1)));
      case CL_PROGRAM_BINARIES: std::ranges::copy(binary, *static_cast<char**>(value)); return CL_SUCCESS;
      default: return next().clGetProgramInfo(handle, name, room, value, size);
    }
  }

  cl_int build_info(cl_program handle, cl_device_id /*device*/, cl_program_build_info /*name*/,
                    std::size_t room, void* value, std::size_t* size) const {
    return send(programs.at(handle).options, {room, value, size});
  }

  cl_device_id device_;
};

class ChannelCountingTest : public testing::Test {
 protected:
  ChannelCountingTest() {
    stack.push<ChannelCountingLayer>(Counters{ignore_message,
                                              [this](std::string_view names) { kernel_names = names; },
                                              [this](const std::string& text) { notes += text; }});
    context = api::Context(cl, cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  }

  void TearDown() override {
    program.reset();
    context.reset();
    EXPECT_EQ(driver.misuses(), std::vector<std::string>());
    EXPECT_EQ(driver.live_objects(), 0U);
  }

  static int ignore_message(const void* /*message*/, const void* /*unused*/) { return 0; }

  cl_int build(const char* source) {
    program = api::Program(cl, cl.clCreateProgramWithSource(context.get(), 1, &source, nullptr, nullptr));
    return cl.clBuildProgram(program.get(), 0, nullptr, "-DN=1", nullptr, nullptr);
  }
  const FakeEmulator::Program& in_driver() { return emulator.programs.at(program.get()); }

  fake_opencl::Driver driver{{.extensions = "cl_intel_channels"}};
  cl_device_id device = driver.device();
  api::LayerStack stack{driver.table()};
  FakeEmulator& emulator = stack.push<FakeEmulator>(device);
  const api::Table& cl = stack.top();
  api::Context context;
  api::Program program;
  std::string kernel_names;
  std::string notes;
};

TEST_F(ChannelCountingTest, BuildsWithCounters) {
  ASSERT_EQ(build(kSource), CL_SUCCESS);
  EXPECT_TRUE(contains(in_driver().source, "kernel void k() { __backstall_enter0;"));
  const std::string address = std::to_string(reinterpret_cast<std::uintptr_t>(&ignore_message));
  EXPECT_EQ(in_driver().options, "-DN=1 -DBACKSTALL_COUNTERS=" + address + "UL -DBACKSTALL_BUILD=1");
  EXPECT_EQ(kernel_names, "k");
  build(kSource);
  EXPECT_TRUE(in_driver().options.ends_with("BUILD=2"));
}

TEST_F(ChannelCountingTest, ShowsTheProgramItsOwnSourceAndOptions) {
  build(kSource);
  EXPECT_EQ(api::info_text(cl.clGetProgramInfo, CL_PROGRAM_SOURCE, program.get()), kSource);
  EXPECT_EQ(api::info_text(cl.clGetProgramBuildInfo, CL_PROGRAM_BUILD_OPTIONS, program.get(), device),
            "-DN=1");
}

TEST_F(ChannelCountingTest, GivesABinaryWithoutCountersAndBuildsItOnce) {
  build(kSource);
  const int builds_before = emulator.builds;
  std::string binary(api::info<std::size_t>(cl.clGetProgramInfo, CL_PROGRAM_BINARY_SIZES, program.get()),
                     ' ');
  char* place = binary.data();
  EXPECT_EQ(cl.clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, 1, static_cast<void*>(&place), nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(cl.clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof place, static_cast<void*>(&place),
                                nullptr),
            CL_SUCCESS);
  EXPECT_EQ(binary, std::string(kSource) + "-DN=1");
  EXPECT_EQ(emulator.builds, builds_before + 1);
}

TEST_F(ChannelCountingTest, BuildsWithoutCountersIfTheyDoNotCompile) {
  emulator.counters_compile = false;
  EXPECT_EQ(build(kSource), CL_SUCCESS);
  EXPECT_EQ(in_driver().options, "-DN=1");
  EXPECT_TRUE(contains(notes, "did not build with the channel counters"));
}

TEST_F(ChannelCountingTest, LeavesOtherDevicesAlone) {
  emulator.device_name = "A real FPGA";
  build(kSource);
  EXPECT_EQ(in_driver().source, kSource);
  EXPECT_EQ(in_driver().options, "-DN=1");
}

TEST_F(ChannelCountingTest, BuildsASourceWithoutChannelsOnlyOnce) {
  build("kernel void k() {}");
  EXPECT_EQ(in_driver().source, "kernel void k() {}");
  EXPECT_EQ(emulator.builds, 1);
}

TEST_F(ChannelCountingTest, NotesThatABinaryCannotBeCounted) {
  program = api::Program(
      cl, cl.clCreateProgramWithBinary(context.get(), 1, &device, nullptr, nullptr, nullptr, nullptr));
  EXPECT_TRUE(contains(notes, "came as a binary"));
}

}  // namespace
}  // namespace backstall::opencl::fpga
