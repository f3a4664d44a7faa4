// Tests Pipeline on an OpenCL device, against the same passes computed whole on the host.

#include "library/common/opencl_driver.hpp"

#include <gtest/gtest.h>

#include "backstall/pipeline.hpp"
#include "library/programs/diffuse/device.hpp"
#include "random.hpp"

namespace backstall::library_tests {
namespace {

// Each byte depends on the rows at both ends of each input's reach, on one between, and on other columns.
constexpr const char* kMixSource = R"(
#define TAPS(name, shape) (BACKSTALL_ROW(name, y - shape.y)[(x + 1) % BACKSTALL_WIDTH * shape.x] * 3u + \
                           BACKSTALL_ROW(name, y + shape.y)[x * shape.x + shape.x - 1] * 5u + \
                           BACKSTALL_ROW(name, y + (x + y) % (2 * shape.y + 1) - shape.y)[x / 2 * shape.x] * 7u)
#define PUT(name, bytes, value) for (int i = 0; i < bytes; ++i) BACKSTALL_ROW(name, y)[x * bytes + i] = value + i * x + y
#define BEGIN const int x = get_global_id(0), y = get_global_id(1); if (!BACKSTALL_INSIDE(x, y)) return

kernel void mix11(BACKSTALL_STRIP, BACKSTALL_INPUT(uchar, a), BACKSTALL_OUTPUT(uchar, p), int2 sa, int np) {
  BEGIN;
  PUT(p, np, TAPS(a, sa));
}
kernel void mix21(BACKSTALL_STRIP, BACKSTALL_INPUT(uchar, a), BACKSTALL_INPUT(uchar, b), BACKSTALL_OUTPUT(uchar, p),
                  int2 sa, int2 sb, int np) {
  BEGIN;
  PUT(p, np, TAPS(a, sa) + TAPS(b, sb));
}
kernel void mix22(BACKSTALL_STRIP, BACKSTALL_INPUT(uchar, a), BACKSTALL_INPUT(uchar, b), BACKSTALL_OUTPUT(uchar, p),
                  BACKSTALL_OUTPUT(uchar, q), int2 sa, int2 sb, int np, int nq) {
  BEGIN;
  PUT(p, np, TAPS(a, sa) + TAPS(b, sb));
  PUT(q, nq, TAPS(a, sa) + TAPS(b, sb) + 1);
})";

struct Mixers {
  diffuse::Device device{device_wish()};
  opencl::api::Program program = device.build(std::string(kernel_prelude()) + kMixSource);
  std::array<opencl::api::Kernel, 3> kernels{device.kernel(program, "mix11"), device.kernel(program, "mix21"),
                                             device.kernel(program, "mix22")};
};

const Mixers& mixers() {
  // Never destroyed: the driver may be gone by then.
  static const Mixers* const kMixers = new Mixers;
  return *kMixers;
}

cl_command_queue usual_queue() { return mixers().device.queue(); }

opencl::api::Queue new_queue(cl_command_queue_properties properties) {
  const library::OrderedQueue usual(usual_queue());
  return opencl::api::Queue(
      library::opencl_functions(),
      library::opencl_functions().clCreateCommandQueue(usual.context(), usual.device(), properties, nullptr));
}

// A random pipeline, and the same computed whole on the host.
class RandomPipeline {
 public:
  RandomPipeline(Random& random, std::size_t width, std::uint32_t max_rows)
      : width_(width),
        gap_(random.one_in(2) ? 0 : random.between(1, 9)),
        graph_(random_graph(random, width, max_rows)),
        pipeline_(width, graph_.height) {
    for (const plan::PlaneShape& shape : graph_.planes) {
      std::vector<std::uint8_t>& bytes = actual_.emplace_back((shape.row_bytes + gap_) * graph_.height);
      for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.below(256));
      const std::size_t pixel = shape.row_bytes / width;
      if (shape.role == plan::PlaneRole::kInput) pipeline_.input(bytes.data(), pixel, shape.row_bytes + gap_);
      if (shape.role == plan::PlaneRole::kOutput)
        pipeline_.output(bytes.data(), pixel, shape.row_bytes + gap_);
      if (shape.role == plan::PlaneRole::kIntermediate) pipeline_.intermediate(pixel);
    }
    expected_ = actual_;
    for (const plan::PassShape& shape : graph_.passes) {
      add(shape);
      compute(shape);
    }
  }

  Pipeline& pipeline() { return pipeline_; }

  // The gaps between rows, and the inputs, must be as they were.
  void expect_untiled_result(const RunResult& result) const {
    EXPECT_FALSE(result.cancelled);
    EXPECT_EQ(result.computed_rows, graph_.passes.size() * graph_.height);
    for (std::size_t plane = 0; plane < actual_.size(); ++plane)
      EXPECT_TRUE(graph_.planes[plane].role == plan::PlaneRole::kIntermediate ||
                  actual_[plane] == expected_[plane])
          << plane;
  }

 private:
  [[nodiscard]] int pixel_bytes(std::uint32_t plane) const {
    return static_cast<int>(graph_.planes[plane].row_bytes / width_);
  }

  std::uint8_t& at(std::uint32_t plane, int y, int byte) {
    const auto row = static_cast<std::size_t>(std::clamp(y, 0, static_cast<int>(graph_.height) - 1));
    return expected_[plane][row * (graph_.planes[plane].row_bytes + gap_) + static_cast<std::size_t>(byte)];
  }

  void add(const plan::PassShape& shape) {
    Pass pass{mixers().kernels.at(shape.reads.size() + shape.writes.size() - 2).get()};
    if (shape.reads.size() > shape.writes.size()) pass.work_group = {8, 4};
    for (const auto [plane, reach] : shape.reads) {
      pass.inputs.push_back({Plane{plane}, reach});
      pass.arguments.emplace_back(std::array{pixel_bytes(plane), static_cast<int>(reach)});
    }
    for (const std::uint32_t plane : shape.writes) {
      pass.outputs.push_back(Plane{plane});
      pass.arguments.emplace_back(pixel_bytes(plane));
    }
    pipeline_.add(pass);
  }

  void compute(const plan::PassShape& shape) {
    const int width = static_cast<int>(width_);
    for (int y = 0; y < static_cast<int>(graph_.height); ++y) {
      for (int x = 0; x < width; ++x) {
        int value = 0;
        for (const plan::PlaneRead& read : shape.reads) {
          const int bytes = pixel_bytes(read.plane);
          const int reach = static_cast<int>(read.reach);
          value += at(read.plane, y - reach, (x + 1) % width * bytes) * 3 +
                   at(read.plane, y + reach, x * bytes + bytes - 1) * 5 +
                   at(read.plane, y + (x + y) % (2 * reach + 1) - reach, x / 2 * bytes) * 7;
        }
        for (const std::uint32_t plane : shape.writes) {
          for (int byte = 0; byte < pixel_bytes(plane); ++byte)
            at(plane, y, x * pixel_bytes(plane) + byte) = static_cast<std::uint8_t>(value + byte * x + y);
          ++value;
        }
      }
    }
  }

  std::size_t width_;
  std::size_t gap_;
  plan::PassGraph graph_;
  Pipeline pipeline_;
  std::vector<std::vector<std::uint8_t>> actual_;
  std::vector<std::vector<std::uint8_t>> expected_;
};

// For its lifetime, the library sees a device with these limits.
class SmallDevice {
 public:
  SmallDevice(std::uint64_t announced, std::uint64_t real) {
    original = library::opencl_functions();
    announced_limit = announced;
    real_limit = real;
    table().clCreateBuffer =
        +[](cl_context context, cl_mem_flags flags, std::size_t size, void* host, cl_int* status) -> cl_mem {
      if (size <= real_limit) return original.clCreateBuffer(context, flags, size, host, status);
      if (status != nullptr) *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
      return nullptr;
    };
    table().clGetDeviceInfo =
        +[](cl_device_id device, cl_device_info name, std::size_t room, void* value, std::size_t* size) {
          if (name != CL_DEVICE_MAX_MEM_ALLOC_SIZE)
            return original.clGetDeviceInfo(device, name, room, value, size);
          return opencl::api::Reply{room, value, size}.send(std::as_bytes(std::span(&announced_limit, 1)));
        };
  }
  ~SmallDevice() { table() = original; }

 private:
  static opencl::api::Table& table() { return const_cast<opencl::api::Table&>(library::opencl_functions()); }

  static inline opencl::api::Table original;
  static inline std::uint64_t announced_limit;
  static inline std::uint64_t real_limit;
};

template <class Action>
void expect_error(const std::string& words, const Action& action) {
  try {
    action();
    ADD_FAILURE() << "no error about " << words;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

TEST(Pipeline, RandomGraphsSizesAndBudgetsGiveTheUntiledResult) {
  const opencl::api::Queue out_of_order = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const opencl::api::Queue second = new_queue(0);
  unsigned spilling = 0;
  for (unsigned seed = 0; seed < seeds(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    RandomPipeline sample(random, random.between(1, 200), random.one_in(6) ? 600 : 60);
    const std::uint64_t least = sample.pipeline().least_budget();
    RunOptions options{.budget = random_budget(random, least)};
    const SmallDevice limits(random.one_in(3) ? random.between(least, options.budget) : UINT32_MAX,
                             UINT64_MAX);
    const std::array<cl_command_queue, 4> queues{usual_queue(), out_of_order.get(), second.get(), nullptr};
    options.upload_queue = queues.at(random.below(4));
    options.download_queue = queues.at(random.below(4));
    const RunResult result = sample.pipeline().run(queues.at(random.below(2)), options);
    sample.expect_untiled_result(result);
    EXPECT_LE(result.device_bytes, options.budget);
    spilling += result.spill_bytes > 0 ? 1 : 0;
  }
  EXPECT_GT(spilling, 4U);
}

TEST(Pipeline, PagesLargerThanAChunkOfTheRingArriveWhole) {
  Random random(8);
  RandomPipeline sample(random, 300'007, 3);
  sample.expect_untiled_result(sample.pipeline().run(usual_queue()));
}

TEST(Pipeline, ASmallBudgetIsToldTheLeastThatWorks) {
  Random random(3);
  RandomPipeline sample(random, 50, 60);
  try {
    sample.pipeline().run(usual_queue(), {.budget = 100});
    FAIL();
  } catch (const BudgetTooSmall& error) {
    expect_error(std::to_string(error.least_bytes()),
                 [&] { sample.pipeline().run(usual_queue(), {error.least_bytes() - 1}); });
    sample.expect_untiled_result(sample.pipeline().run(usual_queue(), {error.least_bytes()}));
  }
}

TEST(Pipeline, AFailedAllocationLeadsToASmallerPlan) {
  Random random(5);
  RandomPipeline sample(random, 100, 200);
  const std::uint64_t least = sample.pipeline().least_budget();
  {
    const SmallDevice limits(UINT32_MAX, least / 2);
    expect_error("CL_MEM_OBJECT_ALLOCATION_FAILURE", [&] { sample.pipeline().run(usual_queue()); });
  }
  const SmallDevice limits(UINT32_MAX, least);
  const RunResult result = sample.pipeline().run(usual_queue());
  EXPECT_GT(result.failed_allocations, 0U);
  sample.expect_untiled_result(result);
}

TEST(Pipeline, ItReportsProgressAndRunsAgainAfterBeingCancelled) {
  Random random(1);
  RandomPipeline sample(random, 100, 600);
  RunOptions options{sample.pipeline().least_budget(), [](double done) { return done == 0; }};
  const RunResult cancelled = sample.pipeline().run(usual_queue(), options);
  EXPECT_TRUE(cancelled.cancelled);

  options.progress = [](double done) { return done == 0 ? true : throw Error("from the callback"); };
  expect_error("from the callback", [&] { sample.pipeline().run(usual_queue(), options); });

  std::vector<double> shares;
  options.progress = [&](double done) { return shares.emplace_back(done) >= 0; };
  const RunResult whole = sample.pipeline().run(usual_queue(), options);
  sample.expect_untiled_result(whole);
  EXPECT_LT(cancelled.launches, whole.launches);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
  const std::string plan = sample.pipeline().describe_plan(usual_queue(), options.budget);
  EXPECT_NE(plan.find("Launches        " + std::to_string(whole.launches) + ","), std::string::npos) << plan;
}

TEST(Pipeline, AnEstimateTellsWhatTheRunMoves) {
  Random random(1);
  RandomPipeline sample(random, 100, 600);
  const std::uint64_t least = sample.pipeline().least_budget();
  const Estimate roomy = sample.pipeline().estimate(usual_queue());
  const Estimate tight = sample.pipeline().estimate(usual_queue(), least);
  EXPECT_EQ(roomy.spill_bytes, 0U);
  EXPECT_GT(tight.model_seconds, roomy.model_seconds);
  // The first run has another budget than the last estimate, so it must not take that estimate's plan.
  for (const auto& [budget, estimate] : {std::pair{kNoBudget, roomy}, std::pair{least, tight}}) {
    const RunResult result = sample.pipeline().run(usual_queue(), {budget});
    sample.expect_untiled_result(result);
    EXPECT_EQ(result.device_bytes, estimate.device_bytes);
    EXPECT_EQ(result.spill_bytes, estimate.spill_bytes);
    EXPECT_EQ(result.uploaded_bytes, estimate.uploaded_bytes);
    EXPECT_EQ(result.downloaded_bytes, estimate.downloaded_bytes);
    EXPECT_EQ(sample.pipeline().estimate(usual_queue(), least).device_bytes, tight.device_bytes);
  }
  EXPECT_THROW(static_cast<void>(sample.pipeline().estimate(usual_queue(), least - 1)), BudgetTooSmall);
}

TEST(Pipeline, APassAddedAfterAnEstimateIsRun) {
  std::array<std::array<std::uint8_t, 16>, 3> pixels{};
  Pipeline pipeline(4, 4);
  const Plane in = pipeline.input(pixels[0].data(), 1);
  for (std::size_t passes = 1; passes <= 2; ++passes) {
    pipeline.add({mixers().kernels[0].get(),
                  {{in}},
                  {pipeline.output(pixels.at(passes).data(), 1)},
                  {std::array{1, 0}, 1}});
    EXPECT_EQ(pipeline.estimate(usual_queue()).downloaded_bytes, passes * 16);
  }
  EXPECT_EQ(pipeline.run(usual_queue()).computed_rows, 8U);
}

TEST(Pipeline, MistakesAreNamed) {
  std::array<std::uint8_t, 64> pixels{};
  cl_kernel kernel = mixers().kernels[0].get();
  expect_error("width and height", [] { Pipeline(0, 4); });
  Pipeline pipeline(4, 4);
  expect_error("no passes", [&] { pipeline.run(usual_queue()); });
  expect_error("row pitch", [&] { pipeline.input(pixels.data(), 1, 3); });
  expect_error("null", [&] { pipeline.input(nullptr, 1); });
  const Plane left = pipeline.input(pixels.data(), 1, 8);
  expect_error("shares memory", [&] { pipeline.output(&pixels[3], 1, 8); });
  const Plane right = pipeline.output(&pixels[4], 1, 8);
  const Plane between = pipeline.intermediate(1);
  expect_error("no earlier pass writes", [&] { pipeline.add({kernel, {{between}}, {right}}); });
  expect_error("is an input", [&] { pipeline.add({kernel, {{left}}, {left}}); });
  expect_error("another pipeline", [&] { pipeline.add({kernel, {{Plane{9}}}, {right}}); });
  expect_error("more planes", [&] { pipeline.add({kernel, {{left}}, {right}, {1, 2, 3}}); });
  expect_error("CL_INVALID_KERNEL", [&] { pipeline.add({nullptr, {{left}}, {right}}); });
  pipeline.add({kernel, {{left}}, {between}, {'a'}});
  expect_error("no pass writes", [&] { pipeline.run(usual_queue()); });
  pipeline.add({kernel, {{between}}, {right}});
  expect_error("argument 6 of mix11", [&] { pipeline.run(usual_queue()); });
}

}  // namespace
}  // namespace backstall::library_tests
