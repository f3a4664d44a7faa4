// Tests how advice is looked up, and that an API with no table of its own gets neutral advice.

#include <regex>
#include <set>

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"
#include "backends/registry/functions.hpp"
#include "findings/advice/advisor.hpp"
#include "findings/advice/neutral_advice.hpp"
#include "settings/settings.hpp"

namespace backstall::synthetic {
namespace {

using findings::Cause;

constexpr auto kAcmeEntries = std::to_array<findings::AdviceEntry>({
    {.cause = Cause::kUnusedAcquire, .text = "Acme wasted it {times}."},
    {.cause = Cause::kPageFaults, .fix = "transfers"},
});
constexpr std::array kAcmeTables{findings::AdviceTable{"Acme", {.event = "token"}, kAcmeEntries}};

TEST(Advisor, PrefersTheTableOfTheApi) {
  const findings::Advisor advisor(kAcmeTables);
  EXPECT_EQ(advisor.advice_for({Cause::kUnusedAcquire, "Acme", {{"times", "twice"}}}),
            "Acme wasted it twice.");
  EXPECT_EQ(advisor.advice_for({Cause::kUnusedAcquire, "Other", {{"times", "twice"}}}),
            "An object was acquired and never used, twice: leave it out.");
  EXPECT_EQ(advisor.terms_of("Acme").event, "token");
  EXPECT_EQ(advisor.terms_of("Other").event, "event");
}

TEST(Advisor, AnEntryMayAddOnlyAFix) {
  const findings::Advisor advisor(kAcmeTables);
  EXPECT_EQ(advisor.advice_for({Cause::kPageFaults, "Acme"}), findings::neutral_advice(Cause::kPageFaults));
  EXPECT_EQ(advisor.fix_for({Cause::kPageFaults, "Acme"}), "transfers");
  EXPECT_EQ(advisor.fix_for({Cause::kPageFaults, "Other"}), "");
}

// Values come from the recording, as the name of a stage does.
TEST(Advisor, LeavesBracesInAValueAlone) {
  EXPECT_EQ(findings::Advisor(kAcmeTables).advice_for({Cause::kUnusedAcquire, "Acme", {{"times", "{x}"}}}),
            "Acme wasted it {x}.");
}

TEST(AdviceTables, NameKnownApisFixesAndPlaceholders) {
  const std::regex placeholder(R"(\{\w*\})");
  ASSERT_FALSE(backends::advice_tables().empty());
  for (const findings::AdviceTable& table : backends::advice_tables()) {
    EXPECT_EQ(std::ranges::count(backends::function_table().apis(), table.api, &trace::ApiInfo::name), 1);
    std::set<Cause> causes;
    for (const findings::AdviceEntry& entry : table.entries) {
      const std::string text(entry.text);
      SCOPED_TRACE(text);
      // An entry for one system would never be found after the general one.
      EXPECT_FALSE(causes.contains(entry.cause));
      if (entry.system.empty()) causes.insert(entry.cause);
      EXPECT_TRUE(entry.fix.empty() || std::ranges::count(kFixes, entry.fix, &FixInfo::name) == 1)
          << entry.fix;
      for (std::sregex_iterator each(text.begin(), text.end(), placeholder); each != std::sregex_iterator();
           ++each)
        EXPECT_TRUE(mentions(std::string(findings::neutral_advice(entry.cause)), each->str()));
    }
  }
}

TEST(AdviceTables, FrameworksGiveWholeTextsAndNoFixes) {
  for (const findings::AdviceTable& table : backends::advice_tables()) {
    for (const findings::Framework& framework : table.frameworks) {
      std::set<Cause> causes;
      for (const findings::AdviceEntry& entry : framework.entries) {
        EXPECT_TRUE(causes.insert(entry.cause).second && entry.fix.empty()) << entry.text;
        EXPECT_TRUE(entry.text.ends_with('.') && entry.text.find('{') == entry.text.npos) << entry.text;
      }
    }
  }
}

TEST(Advice, NamesNoClassOfTheLibraryAndNoFileOfTheProject) {
  const std::regex inner_words(R"(backstall::|docs/|\.md\b)");
  for (int cause = 0; cause <= UINT8_MAX; ++cause) {
    const std::string text(findings::neutral_advice(static_cast<Cause>(cause)));
    EXPECT_FALSE(std::regex_search(text, inner_words)) << text;
  }
  for (const findings::AdviceTable& table : backends::advice_tables()) {
    for (const findings::AdviceEntry& entry : table.entries)
      EXPECT_FALSE(std::regex_search(std::string(entry.text), inner_words)) << entry.text;
  }
}

// Returns the one finding with this id, after checking that it has nothing of OpenCL or OpenGL in it.
Finding neutral_finding(std::string_view id, const RunBuilder& run) {
  const std::regex api_words(R"(Open[CG]L|\b[CG]L\b|\b(cl|gl)[A-Z_]|\b[CG]L_|orphan)");
  Finding found = Rule(id).finding(run);
  EXPECT_FALSE(std::regex_search(found.title, api_words)) << found.title;
  EXPECT_FALSE(std::regex_search(found.advice, api_words)) << found.advice;
  EXPECT_EQ(found.fix, "");
  return found;
}

TEST(UnknownApi, SpinWait) {
  RunBuilder run(Api::kAcme);
  run.launch({.time = 20 * kMs}).wait({.cpu_percent = 100});
  const Finding found = neutral_finding("spin-wait", run);
  EXPECT_TRUE(found.title.ends_with("in acmeWait")) << found.title;
  EXPECT_TRUE(mentions(found.advice, "This driver spins while it waits"));
}

TEST(UnknownApi, DriverThreadSpin) {
  RunBuilder run(Api::kAcme);
  run.sleep(400 * kMs).sample({.cpu = 100 * kMs, .yields = 100'000, .started_in = "acmeStart"});
  const Finding found = neutral_finding("driver-thread-spin", run);
  EXPECT_EQ(found.text("started_in"), "acmeStart");
  EXPECT_TRUE(mentions(found.advice, "Drivers keep such a thread polling"));
}

TEST(UnknownApi, FailedCall) {
  RunBuilder run(Api::kAcme);
  run.call({.function = "acmeAllocate", .error = "ACME_NO_MEMORY"});
  const Finding found = neutral_finding("failed-call", run);
  EXPECT_EQ(found.title, "acmeAllocate failed with ACME_NO_MEMORY");
  EXPECT_TRUE(mentions(found.advice, "may have run out of memory"));
}

TEST(UnknownApi, Rebuild) {
  RunBuilder run(Api::kAcme);
  run.build({.time = 10 * kMs, .source = 1}).build({.time = 10 * kMs, .source = 1});
  EXPECT_TRUE(mentions(neutral_finding("rebuild", run).advice, "Keep the compiled program"));
}

TEST(UnknownApi, Leaks) {
  RunBuilder events(Api::kAcme);
  for (int i = 0; i < 100; ++i) events.launch({.leaks_event = true});
  EXPECT_TRUE(mentions(neutral_finding("leak", events).title, "100 events piled up"));

  RunBuilder memory(Api::kAcme);
  for (int i = 0; i < 16; ++i) memory.launch({.uses = {memory.allocate(kMiB)}}).wait();
  EXPECT_EQ(neutral_finding("leak", memory).advice, "Release each once you are done with it.");
}

TEST(UnknownApi, AllocationChurn) {
  RunBuilder run(Api::kAcme);
  for (int i = 0; i < 20; ++i) run.release(run.allocate(kMiB, {.time = kMs}));
  EXPECT_TRUE(mentions(neutral_finding("allocation-churn", run).advice, "Make them once"));
}

TEST(UnknownApi, CopiesOfPageableMemory) {
  RunBuilder run(Api::kAcme);
  run.calibrate({.pageable_rate = 1'000'000'000, .pinned_write_rate = 10'000'000'000});
  const Memory buffer = run.allocate(10 * kMiB);
  for (int i = 0; i < 4; ++i)
    run.launch({.time = 5 * kMs}).upload(buffer, {.time = 10 * kMs, .mode = CopyMode::kBlocksAnyway});
  EXPECT_TRUE(mentions(neutral_finding("pageable-transfer", run).advice, "pinned memory"));
  EXPECT_TRUE(mentions(neutral_finding("hidden-wait", run).advice, "Use pinned memory"));
}

TEST(UnknownApi, IsNamedWhereItSharesWithAKnownOne) {
  RunBuilder run(Api::kAcme);
  const Memory texture = run.allocate(kMiB);
  for (int i = 0; i < 5; ++i) {
    run.launch({.function = "acmeAcquire", .time = kMs, .uses = {texture}}).launch({.uses = {texture}});
    run.launch({.function = "acmeRelease", .time = kMs, .uses = {texture}}).wait();
  }
  const Finding found = Rule("interop-cost").finding(run);
  EXPECT_TRUE(mentions(found.title, "Handing objects from OpenGL to Acme and back"));
  EXPECT_EQ(found.advice, "Hand over once a frame, and do the passes that follow each other in one API.");
}

}  // namespace
}  // namespace backstall::synthetic
