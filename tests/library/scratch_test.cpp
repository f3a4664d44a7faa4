// Tests Scratch on OpenCL, on OpenGL and on a fake device that logs its operations.

#include <gtest/gtest.h>

#include <functional>

#include "library/common/opencl_driver.hpp"
#include "library/programs/diffuse/device.hpp"
#include "library/programs/isosurface/context.hpp"
#include "library/scratch/scratch_pool.hpp"
#include "random.hpp"

#include "backstall/opencl_scratch.hpp"
#include "backstall/opengl_scratch.hpp"

namespace backstall::library_tests {
namespace {

using Words = std::vector<std::uint32_t>;
// Sets each word of the target to three times a word of the source, plus its own index.
using ScratchPass = std::function<void(const Scratch::Block& source, const Scratch::Block& target)>;

// Takes, fills and gives back blocks at random. Their contents must survive, and the peak must equal the most
// that was in use at one time.
void exercise(Scratch& scratch, const ScratchPass& run_pass, unsigned seed) {
  SCOPED_TRACE(seed);
  Random random(seed);
  std::vector<std::pair<Scratch::Block, Words>> blocks;
  std::uint64_t live = 0;
  std::uint64_t peak_live = 0;
  for (int step = 0; step < 60; ++step) {
    Words words(random.between(1, 1 << random.between(4, 15)));
    Scratch::Block block = scratch.take(words.size() * sizeof(std::uint32_t));
    live += scratch.footprint(block.size());
    peak_live = std::max(peak_live, live);
    if (blocks.empty()) {
      for (std::uint32_t& word : words) word = random.below(1000);
      scratch.upload(block, 0, std::as_bytes(std::span(words)));
    } else {
      const auto& [source, known] = blocks[random.below(blocks.size())];
      for (std::uint32_t index = 0; index < words.size(); ++index)
        words[index] = 3 * known[index % known.size()] + index;
      run_pass(source, block);
    }
    blocks.emplace_back(std::move(block), std::move(words));
    while (blocks.size() > random.between(1, 6)) {
      const auto leaving = blocks.begin() + random.below(blocks.size() - 1);
      live -= scratch.footprint(leaving->first.size());
      blocks.erase(leaving);
    }
    ASSERT_EQ(scratch.peak_bytes(), peak_live);
    if (!random.one_in(20)) continue;
    scratch.trim();
    ASSERT_EQ(scratch.held_bytes(), live);
  }
  for (const auto& [block, known] : blocks) {
    Words found(known.size());
    scratch.download(block, 0, std::as_writable_bytes(std::span(found)));
    EXPECT_TRUE(found == known);
  }
  blocks.clear();
  scratch.trim();
  EXPECT_EQ(scratch.held_bytes(), 0U);
}

TEST(Scratch, OpenClKeepsContentsInTheLargestLiveSet) {
  const diffuse::Device device(device_wish());
  const opencl::api::Table& cl = device.cl();
  const opencl::api::Program program = device.build(R"(
    kernel void pass(global uint* source, uint2 from, global uint* target, uint2 to) {
      for (uint i = get_global_id(0); i < to.y; i += 64) target[to.x + i] = 3 * source[from.x + i % from.y] + i;
    })");
  const opencl::api::Kernel kernel = device.kernel(program, "pass");
  const opencl::api::Queue out_of_order(
      cl, cl.clCreateCommandQueue(library::OrderedQueue(device.queue()).context(), device.id(),
                                  CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr));
  for (unsigned seed = 0; seed < seeds(10); ++seed) {
    cl_command_queue queue = seed % 2 == 0 ? device.queue() : out_of_order.get();
    OpenClScratch scratch(queue);
    const auto run_pass = [&](const Scratch::Block& source, const Scratch::Block& target) {
      cl_uint argument = 0;
      for (const auto [buffer, offset, size] : scratch.pass({reads(source), writes(target)})) {
        const std::array words{static_cast<cl_uint>(offset / 4), static_cast<cl_uint>(size / 4)};
        cl.clSetKernelArg(kernel.get(), argument++, sizeof(cl_mem), static_cast<const void*>(&buffer));
        cl.clSetKernelArg(kernel.get(), argument++, sizeof words, words.data());
      }
      const std::size_t items = 64;
      EXPECT_EQ(
          cl.clEnqueueNDRangeKernel(queue, kernel.get(), 1, nullptr, &items, &items, 0, nullptr, nullptr),
          CL_SUCCESS);
    };
    exercise(scratch, run_pass, seed);
  }
}

TEST(Scratch, OpenGlKeepsContentsInTheLargestLiveSet) {
  const isosurface::Context context(device_wish());
  const char* source_text = R"(#version 430
    layout(local_size_x = 64) in;
    layout(std430, binding = 0) buffer Source { uint source[]; };
    layout(std430, binding = 1) buffer Target { uint target[]; };
    void main() {
      for (int i = int(gl_LocalInvocationIndex); i < target.length(); i += 64)
        target[i] = 3u * source[i % source.length()] + uint(i);
    })";
  glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source_text));
  GLuint own = 0;
  glGenBuffers(1, &own);
  glBindBuffer(GL_COPY_WRITE_BUFFER, own);
  for (unsigned seed = 0; seed < seeds(10); ++seed) {
    OpenGlScratch scratch(isosurface::Context::function);
    const auto run_pass = [&](const Scratch::Block& source, const Scratch::Block& target) {
      GLuint binding = 0;
      for (const auto [buffer, offset, size] : scratch.pass({reads(source), writes(target)}))
        glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding++, buffer, offset, size);
      glDispatchCompute(1, 1, 1);
    };
    exercise(scratch, run_pass, seed);
  }
  GLint bound = 0;
  glGetIntegerv(GL_COPY_WRITE_BUFFER, &bound);
  EXPECT_EQ(bound, own);
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
}

// The CPU drivers run commands in order, so they cannot show a missing barrier. This scratch logs each device
// operation instead: an allocation (+), a release (-), a barrier (|) or a wait (w).
class LoggingScratch : public Scratch {
 public:
  explicit LoggingScratch(std::string& log, std::uint64_t budget = kNoBudget)
      : Scratch(std::make_shared<Pool>(std::make_unique<Device>(log), budget)) {}
  using Scratch::begin_pass;

 private:
  struct Memory : library::scratch::Storage {
    explicit Memory(std::string& notes) : log(notes) { log += '+'; }
    ~Memory() override { log += '-'; }
    void upload(std::uint64_t /*offset*/, std::span<const std::byte> /*bytes*/) override {}
    void download(std::uint64_t /*offset*/, std::span<std::byte> /*bytes*/) override {}
    void copy_from(const Storage& /*source*/, std::uint64_t /*from*/, std::uint64_t /*to*/,
                   std::uint64_t /*bytes*/) override {}
    std::string& log;
  };

  struct Device : library::scratch::ScratchDevice {
    explicit Device(std::string& notes) : log(notes) {}
    [[nodiscard]] std::uint64_t granularity() const override { return 1; }
    [[nodiscard]] std::uint64_t max_allocation() const override { return 1000; }
    std::unique_ptr<library::scratch::Storage> allocate(std::uint64_t /*bytes*/) override {
      return std::make_unique<Memory>(log);
    }
    void barrier() override { log += '|'; }
    void finish() override { log += 'w'; }
    std::string& log;
  };
};

TEST(Scratch, BarriersStandBetweenConflictsOnly) {
  std::string log;
  LoggingScratch scratch(log);
  Scratch::Block first = scratch.take(100);
  const Scratch::Block second = scratch.take(100);
  const auto notes_of = [&](const std::vector<Scratch::Use>& uses) {
    log.clear();
    scratch.begin_pass(uses);
    return log;
  };
  EXPECT_EQ(notes_of({writes(first)}), "");
  EXPECT_EQ(notes_of({writes(second)}), "");
  EXPECT_EQ(notes_of({writes(first)}), "|");
  EXPECT_EQ(notes_of({reads(first)}), "|");
  EXPECT_EQ(notes_of({reads(first), reads(second)}), "");
  first.give_back();
  const Scratch::Block in_its_place = scratch.take(40);
  const Scratch::Block beside_that = scratch.take(40);
  EXPECT_EQ(log, "");
  EXPECT_EQ(notes_of({writes(in_its_place)}), "|") << "a write after another block's read";
  EXPECT_EQ(notes_of({writes(beside_that)}), "");
}

TEST(Scratch, MemoryGoesBackAfterItsWorkAndBeforeMoreIsTaken) {
  std::string log;
  LoggingScratch scratch(log);
  scratch.take(100).give_back();
  const Scratch::Block larger = scratch.take(200);
  EXPECT_EQ(log, "+w-w+");
}

TEST(Scratch, ARepeatedPatternStopsAllocating) {
  std::string log;
  LoggingScratch scratch(log);
  for (int round = 0; round < 4; ++round) {
    log.clear();
    Scratch::Block block;
    for (const std::size_t bytes : {300, 100, 200, 50, 400, 20}) block = scratch.take(bytes);
  }
  EXPECT_EQ(log, "");
  EXPECT_EQ(scratch.peak_bytes(), 450U);
}

TEST(Scratch, MistakesAreRefused) {
  std::string log;
  LoggingScratch scratch(log, 500);
  LoggingScratch other(log);
  Scratch::Block block = scratch.take(300);
  try {
    static_cast<void>(scratch.take(201));
    FAIL();
  } catch (const BudgetTooSmall& error) {
    EXPECT_EQ(error.least_bytes(), 501U);
  }
  std::array<std::byte, 2> bytes{};
  EXPECT_THROW(scratch.download(block, 299, bytes), Error);
  EXPECT_THROW(other.begin_pass({reads(block)}), Error);
  EXPECT_THROW(static_cast<void>(other.take(SIZE_MAX)), Error);
  block.give_back();
  EXPECT_THROW(scratch.begin_pass({reads(block)}), Error);
}

}  // namespace
}  // namespace backstall::library_tests
