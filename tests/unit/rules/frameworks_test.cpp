// Tests what changes when a framework or CUDA's runtime stands between the program and the driver.

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"
#include "report/summary.hpp"

namespace backstall::synthetic {
namespace {

using Stack = std::vector<StackFrame>;

Stack script_calling(const std::string& module) {
  return {{"/env/site-packages/nvidia/lib/libcudart.so.13"},
          {"/env/site-packages/" + module},
          {"/home/train.py", "step"}};
}
Stack through_torch() { return script_calling("torch/lib/libtorch_cuda.so"); }

RunBuilder tiny_launches_in(const Stack& stack) {
  RunBuilder run(Api::kCuda);
  run.in_stack(stack).launching("ns::scale<float>");
  for (int i = 0; i < 2000; ++i) run.launch({.time = kUs, .call_time = 10 * kUs});
  return run;
}

TEST(Frameworks, AdviceIsInTheWordsOfTheOneInTheStack) {
  for (const auto& [module, words] : {std::pair{"torch/lib/libtorch_cuda.so", "reduce-overhead"},
                                      {"cupy/cuda/function.so", "cupy.fuse"},
                                      {"jax_plugins/xla_cuda13/xla_cuda_plugin.so", "jax.jit"},
                                      {"numba_cuda/numba/cuda/dispatcher.py", "Python loop into the kernel"},
                                      {"other/kernels.so", "cudaStreamBeginCapture"}}) {
    const Finding found = Rule("tiny-launches").finding(tiny_launches_in(script_calling(module)));
    EXPECT_TRUE(mentions(found.advice, words));
    EXPECT_EQ(found.sites.at(0), "step (train.py:1)");
  }
}

TEST(Frameworks, TheirTimeBeforeALaunchIsAPartOfItsCost) {
  for (const bool framework : {false, true}) {
    RunBuilder run(Api::kCuda);
    run.in_stack(framework ? through_torch() : script_calling("other/kernels.so"));
    for (int i = 0; i < 2000; ++i) run.work(37 * kUs).launch({.time = 10 * kUs, .call_time = 3 * kUs});
    ASSERT_EQ(Rule("tiny-launches").fires(run.wait()), framework);
    if (!framework) continue;
    // The kernels' own 20 ms remain.
    EXPECT_NEAR(Rule("tiny-launches").finding(run).saved_wall.value_or(0), 60 * kMs, kMs);
  }
}

TEST(Frameworks, ALongImportHidesNeitherTheWasteNorWhereTheWorkIs) {
  RunBuilder run(Api::kCuda);
  run.in_stack(through_torch()).launch().work(kSecond);
  for (int i = 0; i < 10'000; ++i) run.launch({.time = kUs, .call_time = 10 * kUs});
  EXPECT_TRUE(Rule("tiny-launches").fires(run.wait()));
  const model::Run loaded = run.load();
  EXPECT_TRUE(
      mentions(report::Summary(loaded, backends::advice_tables()).notes.at(0), "--from 1.00 --to 1.11."));
}

TEST(Frameworks, OneThatOnlyCalledTheUsersCodeDoesNotCount) {
  Stack stack = script_calling("cupy/cuda/function.so");
  stack.push_back({"/env/site-packages/torch/nn/modules/module.py", "_call_impl"});
  EXPECT_TRUE(mentions(Rule("tiny-launches").finding(tiny_launches_in(stack)).advice, "cupy.fuse"));
}

TEST(Frameworks, TheSiteIsOutsideTheRuntimeStubsAndGeneratedCode) {
  const StackFrame launch{"/app", "cudaLaunchKernel"};
  for (const Stack& inner : std::vector<Stack>{
           {{"/app", "libcudart_static_4d8b"},
            launch,
            {"/app", "__device_stub__ZN2ns5scale", "/tmp/a.cudafe1.stub.c"},
            {"/app", "ns::__wrapper__device_stub_scale"},
            {"/app", "ns::scale", "app.cu"}},
           {{"/opt/libcudart.so.12"}, {"/app", "ns::scale", "app.cu"}},
           {launch, {"/app", "thrust::sort", "/opt/cuda/targets/x86_64-linux/include/thrust/sort.h"}},
           {{"/tmp/torchinductor_me/ab/cabc.py", "call"}}}) {
    Stack stack = inner;
    stack.push_back({"/app", "cuda_step", "app.cu"});
    EXPECT_EQ(Rule("tiny-launches").finding(tiny_launches_in(stack)).sites.at(0), "cuda_step (app.cu:1)");
  }
}

TEST(Frameworks, TheUsersLineComesBeforeThoseOfTheirOwnThreads) {
  RunBuilder run = tiny_launches_in({{"/env/site-packages/torch/lib/libtorch_cuda.so", "backward"}});
  run.in_stack(through_torch());
  for (int i = 0; i < 500; ++i) run.launch({.time = kUs, .call_time = 10 * kUs});
  EXPECT_EQ(Rule("tiny-launches").finding(run).sites.at(0), "step (train.py:1)");
}

TEST(Frameworks, ACacheThatGrowsIsNoLeak) {
  for (const bool cached : {false, true}) {
    RunBuilder run(Api::kCuda);
    run.in_stack(cached ? through_torch() : script_calling("numba/cuda/api.py"));
    for (int i = 0; i < 40; ++i) {
      run.allocate(2 * kMiB);
      run.create_queue();
      run.launch().wait();
    }
    EXPECT_EQ(finding_ids(run), cached ? std::vector<std::string>() : std::vector<std::string>(2, "leak"));
  }
}

TEST(Frameworks, ACacheIsChurnOnlyIfItIsEmptiedThroughoutTheRun) {
  for (const int later_launches : {0, 100}) {
    RunBuilder run(Api::kCuda);
    run.in_stack(through_torch());
    for (int i = 0; i < 20; ++i) run.release(run.allocate(20 * kMiB, {.time = kMs})).launch();
    for (int i = 0; i < later_launches; ++i) run.launch();
    ASSERT_EQ(Rule("allocation-churn").fires(run), later_launches == 0);
    if (later_launches > 0) continue;
    EXPECT_TRUE(mentions(Rule("allocation-churn").finding(run).advice, "empty_cache"));
  }
}

TEST(Frameworks, AFailureCountsOnlyIfTheWorkEndsWithIt) {
  for (const char* error : {"CUDA_ERROR_OUT_OF_MEMORY", "CUDA_ERROR_NOT_PERMITTED"}) {
    RunBuilder run(Api::kCuda);
    run.in_stack(through_torch()).launch().call({.function = "cuMemCreate", .error = error});
    EXPECT_TRUE(Rule("failed-call").fires(run));
    EXPECT_FALSE(Rule("failed-call").fires(run.launch()));
  }
}

TEST(Frameworks, OnlyTheUsersKernelsHaveALaunchShapeToChange) {
  const auto findings_of = [](const Stack& stack, const char* kernel) {
    RunBuilder run(Api::kCuda);
    run.in_stack(stack).launching(kernel).launch({.time = 50 * kMs, .width = 1 << 20, .group = 1}).wait();
    return Rule("launch-shape").findings(run);
  };
  const Stack own{{"/app", "main", "app.cu"}};
  EXPECT_TRUE(mentions(findings_of(own, "blur").at(0).title, "in blocks of 1"));
  EXPECT_FALSE(findings_of(script_calling("cupy/_core/raw.so"), "blur").empty());
  Stack cupy = script_calling("cupy/cuda/function.so");
  EXPECT_FALSE(findings_of(cupy, "blur").empty());
  EXPECT_TRUE(findings_of(cupy, "cupy_scan").empty());
  cupy.insert(cupy.end() - 1, {"/env/site-packages/cupy/_core/_kernel.so"});
  EXPECT_TRUE(findings_of(cupy, "blur").empty());
  EXPECT_TRUE(findings_of(through_torch(), "blur").empty());
  EXPECT_TRUE(findings_of({{"/opt/libcublas.so.13"}, own[0]}, "gemv").empty());
  EXPECT_TRUE(findings_of(own, "cub::DeviceScanKernel").empty());
}

}  // namespace
}  // namespace backstall::synthetic
