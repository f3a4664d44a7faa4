// Tests what `doctor` concludes from the times of hand-overs, and how it says so.

#include "backends/opencl/calibration/hand_over_cause.hpp"

#include <gtest/gtest.h>

#include <regex>

#include "backends/opencl/calibration/sharing_verdict.hpp"

namespace backstall::opencl::calibration {
namespace {

using Milliseconds = std::vector<double>;

// At the experiment's three sizes. The quick times are the medians unless they are given.
std::vector<HandOvers::Sample> series(const Milliseconds& medians, const Milliseconds& quick = {}) {
  constexpr std::array<std::uint64_t, 3> kBytes{960'000, 15'360'000, 61'440'000};
  const auto nanos = [](double time) { return static_cast<Nanos>(time * kMillisecond); };
  std::vector<HandOvers::Sample> samples;
  samples.reserve(medians.size());
  for (std::size_t i = 0; i < medians.size(); ++i)
    samples.push_back(
        {kBytes.at(i), nanos(medians[i]), nanos((quick.empty() ? medians : quick)[i]), kSecond / 60});
  return samples;
}

HandOvers timed(const Milliseconds& usual, const Milliseconds& fine_timer, const Milliseconds& interval_0) {
  return {"WGL",      series(usual), series(fine_timer), series(interval_0), "A GPU, OpenGL 4.6",
          15'625'000, 1'000'000};
}

HandOverCause::Kind kind_of(const HandOvers& hand_overs) { return cause_of(hand_overs).kind; }

std::string text_of(const HandOvers& hand_overs) {
  Screen screen;
  write_sharing({.native = hand_overs}, screen, 15);
  return std::regex_replace(screen.text(), std::regex(R"(\s+)"), " ");
}

const Milliseconds kSlow{16, 16, 16};
const Milliseconds kQuick{0.9, 0.9, 0.9};
const Milliseconds kCopies{0.5, 8, 31};

TEST(HandOverCause, IsWhatTheChangeThatCuresItPointsTo) {
  EXPECT_EQ(kind_of(timed(kSlow, kQuick, kSlow)), HandOverCause::kTimerTick);
  EXPECT_EQ(kind_of(timed(kSlow, kSlow, kQuick)), HandOverCause::kDisplayFrame);
  EXPECT_EQ(kind_of(timed(kSlow, kQuick, kQuick)), HandOverCause::kTickAndFrame);
  EXPECT_EQ(kind_of(timed(kSlow, kSlow, kSlow)), HandOverCause::kFixedDelay);
  EXPECT_EQ(kind_of(timed(kCopies, kCopies, kCopies)), HandOverCause::kCopy);
  EXPECT_EQ(kind_of(timed(kQuick, kQuick, {0.1, 0.1, 0.1})), HandOverCause::kNone);
}

TEST(HandOverCause, NeedsACureToHalveTheTime) {
  EXPECT_EQ(kind_of(timed(kSlow, {8, 8, 8}, kSlow)), HandOverCause::kTimerTick);
  EXPECT_EQ(kind_of(timed(kSlow, {8.1, 8.1, 8.1}, kSlow)), HandOverCause::kFixedDelay);
}

TEST(HandOverCause, TakesNoiseForNeitherACureNorACopy) {
  EXPECT_EQ(kind_of(timed(kSlow, {1, 16, 16}, kSlow)), HandOverCause::kFixedDelay);
  HandOvers busy = timed({}, kCopies, kCopies);
  busy.samples = series({6, 14, 40}, kCopies);
  EXPECT_EQ(kind_of(busy), HandOverCause::kCopy);
  busy = timed({}, kSlow, kSlow);
  busy.samples = series({16, 16, 40}, kSlow);
  EXPECT_FALSE(cause_of(busy).grows_with_size);
}

TEST(HandOverCause, SeesACopyOnTopOfADelay) {
  const HandOverCause cured = cause_of(timed({16, 16, 47}, {1.5, 9, 32}, {16, 16, 47}));
  EXPECT_EQ(cured.kind, HandOverCause::kTimerTick);
  EXPECT_TRUE(cured.grows_with_size);
  EXPECT_EQ(kind_of(timed({4.6, 12, 35}, {}, {})), HandOverCause::kFixedDelay);
  EXPECT_EQ(kind_of(timed({4.4, 12, 35}, {}, {})), HandOverCause::kCopy);
}

TEST(HandOverCause, DoesNotTakeTheBeatOfTickAndFrameForACopy) {
  const HandOverCause cause = cause_of(timed({5, 8, 12}, kQuick, kSlow));
  EXPECT_EQ(cause.kind, HandOverCause::kTimerTick);
  EXPECT_FALSE(cause.grows_with_size);
}

TEST(SharingVerdict, NamesThreadedOptimisationOnlyWhereNothingCuresADelay) {
  const auto says = [](const HandOvers& hand_overs, const char* words) {
    return text_of(hand_overs).find(words) != std::string::npos;
  };
  EXPECT_TRUE(
      says(timed(kSlow, kSlow, kSlow), "Neither a timer period of 1 ms nor swap interval 0 cures it"));
  EXPECT_TRUE(says(timed(kSlow, kSlow, kSlow), "Threaded optimization"));
  EXPECT_FALSE(says(timed(kSlow, kQuick, kSlow), "Threaded optimization"));
  EXPECT_FALSE(says(timed(kCopies, kCopies, kCopies), "Threaded optimization"));
  EXPECT_FALSE(says(timed(kSlow, kSlow, {}), "Neither"));
}

TEST(SharingVerdict, IsNullForAChangeThatWasRefused) {
  const std::string json = sharing_json({.native = timed(kSlow, kSlow, {})}).compact_text();
  EXPECT_NE(json.find(R"("timer_period_1ms":{"cures":false)"), std::string::npos) << json;
  EXPECT_NE(json.find(R"("swap_interval_0":{"cures":null)"), std::string::npos) << json;
}

TEST(HandOversText, SurvivesADriversChatterAndCarriageReturns) {
  for (const HandOvers& given : {timed(kSlow, kQuick, {}), HandOvers{}}) {
    const std::string text = to_text(given);
    const auto parsed =
        parse_hand_overs("hello\n" + std::regex_replace(text, std::regex("\n"), "\r\n") + "1 2 3 4\n");
    ASSERT_TRUE(parsed);
    EXPECT_EQ(to_text(*parsed), text);
  }
}

}  // namespace
}  // namespace backstall::opencl::calibration
