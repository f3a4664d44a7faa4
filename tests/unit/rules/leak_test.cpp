// Tests the rule leak.

#include <array>

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kLeak("leak");

RunBuilder leaking_events(int count, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  for (int i = 0; i < count; ++i)
    run.launch({.function = api == Api::kOpenGl ? "glFenceSync" : nullptr, .leaks_event = true});
  return run;
}

RunBuilder leaking_memory(int count, Api api = Api::kOpenCl, MemoryKind kind = MemoryKind::kBuffer) {
  RunBuilder run(api);
  for (int i = 0; i < count; ++i) run.launch({.uses = {run.allocate(kMiB, {}, kind)}}).wait();
  return run;
}

TEST(Leak, NeedsAHundredEvents) {
  const Finding found = kLeak.finding(leaking_events(100));
  EXPECT_EQ(found.text("kind"), "event");
  EXPECT_EQ(found.integer("count"), 100U);
  EXPECT_FALSE(found.saved_bytes);
  EXPECT_TRUE(mentions(found.title, "100 events piled up"));
  EXPECT_TRUE(mentions(found.advice, "Call clReleaseEvent"));
  EXPECT_TRUE(mentions(found.advice, "pass a null pointer"));
  EXPECT_EQ(found.fix, "");
  EXPECT_FALSE(kLeak.fires(leaking_events(99)));
  EXPECT_EQ(kLeak.finding(leaking_events(99).leak_user_event()).text("kind"), "event");
}

TEST(Leak, NeedsAHundredFences) {
  const Finding found = kLeak.finding(leaking_events(100, Api::kOpenGl));
  EXPECT_EQ(found.text("kind"), "sync");
  EXPECT_TRUE(mentions(found.title, "100 fences"));
  EXPECT_EQ(found.advice, "Call glDeleteSync on each once you are done with it.");
  EXPECT_FALSE(kLeak.fires(leaking_events(99, Api::kOpenGl)));
}

TEST(Leak, NeedsAHundredSemaphores) {
  RunBuilder run;
  for (int i = 0; i < 99; ++i) run.leak_semaphore().launch();
  EXPECT_FALSE(kLeak.fires(run));
  const Finding found = kLeak.finding(run.leak_semaphore());
  EXPECT_EQ(found.text("kind"), "sync");
  EXPECT_TRUE(mentions(found.title, "100 semaphores"));
  EXPECT_EQ(found.advice, "Call clReleaseSemaphoreKHR on each once you are done with it.");
}

TEST(Leak, NeedsSixteenMemoryObjects) {
  const Finding found = kLeak.finding(leaking_memory(16));
  EXPECT_EQ(found.text("kind"), "memory");
  EXPECT_EQ(found.integer("count"), 16U);
  EXPECT_EQ(found.integer("bytes"), 16 * kMiB);
  EXPECT_EQ(found.saved_bytes, 15 * kMiB);
  EXPECT_EQ(found.advice, "Call clReleaseMemObject on each once you are done with it.");
  EXPECT_FALSE(kLeak.fires(leaking_memory(15)));
}

TEST(Leak, NamesTheOpenGlFunctionThatDeletes) {
  const auto advice_for = [](MemoryKind kind) {
    return kLeak.finding(leaking_memory(16, Api::kOpenGl, kind)).advice;
  };
  EXPECT_TRUE(mentions(advice_for(MemoryKind::kBuffer), "glDeleteBuffers"));
  EXPECT_TRUE(mentions(advice_for(MemoryKind::kImage), "glDeleteTextures"));
  EXPECT_TRUE(mentions(advice_for(MemoryKind::kRenderbuffer), "glDeleteRenderbuffers"));
}

TEST(Leak, CountsObjectsThatEndOnlyWithTheirContext) {
  const auto ended_by = [](const char* function) {
    RunBuilder run(Api::kOpenGl);
    std::vector<Memory> buffers(16);
    for (Memory& buffer : buffers) {
      buffer = run.allocate(kMiB);
      run.launch({.uses = {buffer}});
    }
    for (const Memory buffer : buffers) run.release(buffer, {.function = function});
    return run;
  };
  EXPECT_TRUE(kLeak.fires(ended_by("eglDestroyContext")));
  EXPECT_FALSE(kLeak.fires(ended_by("glDeleteBuffers")));
}

TEST(Leak, NeedsASixteenthOfTheObjectsFromEachQuarterOfTheWork) {
  const auto by_quarter = [](const std::array<int, 4>& counts) {
    RunBuilder run;
    for (const int count : counts) {
      for (int i = 0; i < 60; ++i) run.launch({.leaks_event = i < count});
    }
    return run;
  };
  EXPECT_TRUE(kLeak.fires(by_quarter({50, 50, 50, 10})));
  EXPECT_FALSE(kLeak.fires(by_quarter({50, 50, 51, 9})));
  EXPECT_FALSE(kLeak.fires(by_quarter({9, 50, 51, 50})));
}

TEST(Leak, IgnoresDataThatIsUsedAgainOverAQuarterOfTheWorkLater) {
  const auto used_again_after = [](std::size_t launches) {
    RunBuilder run;
    std::vector<Memory> buffers(64);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      buffers[i] = run.allocate(kMiB);
      run.launch({.uses = {buffers[i], buffers[i >= launches ? i - launches : i]}});
    }
    return run;
  };
  EXPECT_TRUE(kLeak.fires(used_again_after(16)));
  EXPECT_FALSE(kLeak.fires(used_again_after(17)));
}

TEST(Leak, CountsEachProcessByItself) {
  EXPECT_FALSE(kLeak.fires(leaking_events(99).start_process().launch({.leaks_event = true})));
}

TEST(Leak, NeedsThreeTimesAsManyInARecordingThatStoppedEarly) {
  EXPECT_TRUE(mentions(kLeak.finding(leaking_events(300).ends(Ending::kRecordingStopped)).title,
                       "when the recording ended"));
  EXPECT_FALSE(kLeak.fires(leaking_events(299).ends(Ending::kRecordingStopped)));
  EXPECT_TRUE(kLeak.fires(leaking_memory(48).ends(Ending::kRecordingStopped)));
}

TEST(Leak, CountsKernelsAndProgramsOnlyIfTheyAreEqual) {
  const auto making_kernels = [](bool equal) {
    RunBuilder run;
    for (int i = 0; i < 60; ++i) {
      run.create_kernel(equal ? "blur" : std::to_string(i));
      run.launch();
    }
    return run;
  };
  EXPECT_EQ(kLeak.finding(making_kernels(true)).text("kind"), "kernel");
  EXPECT_FALSE(kLeak.fires(making_kernels(false)));
  const auto making_programs = [](bool equal) {
    RunBuilder run(Api::kOpenGl);
    for (std::uint64_t i = 1; i <= 20; ++i) run.build({.source = equal ? 1 : i}).launch();
    return run;
  };
  EXPECT_TRUE(mentions(kLeak.finding(making_programs(true)).advice, "glDeleteProgram"));
  EXPECT_FALSE(kLeak.fires(making_programs(false)));
}

TEST(Leak, CountsQueuesAndContexts) {
  RunBuilder queues;
  RunBuilder contexts;
  RunBuilder tidy;
  for (int i = 0; i < 12; ++i) {
    queues.create_queue();
    queues.launch().wait();
    contexts.create_context();
    contexts.launch().wait();
    const Context context = tidy.create_context();
    tidy.launch().wait().release(tidy.queue()).release(context);
  }
  EXPECT_EQ(kLeak.finding(queues).text("kind"), "queue");
  EXPECT_EQ(kLeak.finding(contexts).text("kind"), "context");
  EXPECT_FALSE(kLeak.fires(tidy));
}

TEST(Leak, NamesTheOneObjectThatKeepsEachContextAlive) {
  const auto with_contexts = [](int count) {
    RunBuilder run;
    for (int i = 0; i < count; ++i) {
      const Context context = run.in_function("open").create_context();
      run.in_function("step").launch({.leaks_event = true}).wait().release(run.queue()).release(context);
    }
    return run;
  };
  const Finding found = kLeak.finding(with_contexts(4));
  EXPECT_EQ(found.text("held_by"), "an event");
  EXPECT_EQ(found.sites, std::vector<std::string>{"step (app.cpp:1)"});
  EXPECT_FALSE(kLeak.fires(with_contexts(3))) << "the last context ends with the program";
}

TEST(Leak, CountsEventsThatAreHoardedForNoUse) {
  const auto hoarding = [](int launches_between_waits) {
    RunBuilder run;
    for (int i = 1; i <= 600; ++i) {
      run.launch({.leaks_event = true});
      if (i % launches_between_waits == 0) run.wait();
    }
    run.release_leaked_events();
    return run;
  };
  EXPECT_TRUE(kLeak.finding(hoarding(10)).flag("hoarded"));
  EXPECT_FALSE(kLeak.fires(hoarding(600)));
  EXPECT_FALSE(kLeak.fires(hoarding(10).quick_calls("clGetEventProfilingInfo", 1200)));
}

TEST(Leak, CountsMemoryThatIsHoardedUnlessItIsReadAtTheEnd) {
  const auto hoarding = [](bool reads) {
    RunBuilder run;
    std::vector<Memory> buffers(40);
    for (Memory& buffer : buffers) run.launch({.uses = {buffer = run.allocate(kMiB)}}).wait();
    if (reads) run.launch({.uses = buffers});
    for (const Memory buffer : buffers) run.release(buffer);
    return run;
  };
  EXPECT_TRUE(mentions(kLeak.finding(hoarding(false)).title, "released only at its end"));
  EXPECT_FALSE(kLeak.fires(hoarding(true)));
}

}  // namespace
}  // namespace backstall::synthetic
