// Tests which transfers are hashed in full, with made-up times and costs.

#include "runtime/recorder/hash_schedule.hpp"

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <vector>

namespace backstall::runtime {
namespace {

class Hashing : public testing::Test {
 protected:
  // A hash takes 0.15 ns a byte, as long as the transfer does.
  bool transfer(bool is_upload, std::uint64_t site, std::uint64_t sample) {
    const Nanos time = static_cast<Nanos>(bytes) * 15 / 100;
    now += time;
    const HashSchedule::Transfer made{site, sample, bytes};
    if (!(is_upload ? schedule->admit_upload(made, now) : schedule->admit_download(made, now))) return false;
    schedule->note_hash(bytes, time);
    now += time;
    spent += time;
    ++hashes[sample];
    return true;
  }
  bool upload(std::uint64_t sample, std::uint64_t site = 1) { return transfer(true, site, sample); }
  bool download(std::uint64_t sample, std::uint64_t site = 2) { return transfer(false, site, sample); }

  std::unique_ptr<HashSchedule> schedule = std::make_unique<HashSchedule>();
  std::uint64_t bytes = 100'000'000;
  Nanos now = 10 * kSecond;
  Nanos spent = 0;
  std::map<std::uint64_t, int> hashes;  // By sample.
};

TEST_F(Hashing, LeavesNewContentsAndOneRepeatAlone) {
  upload(1);
  for (std::uint64_t sample = 1; sample < 20; ++sample) {
    upload(sample);
    download(100 + sample);
  }
  EXPECT_EQ(spent, 0);
}

TEST_F(Hashing, ProvesALargeRepeatEarlyAndAgainLater) {
  std::vector<int> hashed;
  for (int number = 1; number <= 40; ++number) {
    if (upload(1)) hashed.push_back(number);
  }
  EXPECT_EQ(hashed, (std::vector{3, 4, 17}));
}

TEST_F(Hashing, HasALateHashEvenIfEarlyOnesUsedUpTheTime) {
  bytes = 10'000'000;
  for (int number = 1; number < 17; ++number) upload(1);
  EXPECT_EQ(hashes[1], 3);
  EXPECT_TRUE(upload(1));
}

TEST_F(Hashing, KeepsCheckingALongRunWithinItsShare) {
  bytes = 1'000'000;
  const Nanos start = now;
  int last_hashed = 0;
  for (int number = 0; number < 100'000; ++number) {
    if (upload(1)) last_hashed = number;
  }
  EXPECT_GT(last_hashed, 99'000);
  EXPECT_LT(spent, (now - start) / 100);
}

TEST_F(Hashing, ProvesContentsThatComeTwiceEach) {
  bytes = 1'000'000;
  for (std::uint64_t number = 2; number < 40; ++number) upload(number / 2);
  EXPECT_GE(std::ranges::count_if(hashes, [](const auto& entry) { return entry.second == 2; }), 2);
}

TEST_F(Hashing, ReachesARareContentBesideAFrequentOne) {
  bytes = 10'000'000;
  for (int number = 1; number <= 5000; ++number) upload(number % 50 == 0 ? 2 : 1);
  EXPECT_GE(hashes[2], 2);
}

TEST_F(Hashing, ProvesALargeRoundTripOnceAndHashesNoOtherDownload) {
  for (std::uint64_t frame = 1; frame <= 25; ++frame) {
    upload(frame, 3);
    const bool hashed = download(frame);
    EXPECT_EQ(upload(frame), hashed);
    download(100 + frame, 4);
  }
  EXPECT_EQ(hashes, (std::map<std::uint64_t, int>{{2, 2}}));
}

TEST_F(Hashing, ProvesARepeatedDownloadAsItDoesAnUpload) {
  std::vector<int> hashed;
  for (int number = 1; number <= 40; ++number) {
    if (download(1)) hashed.push_back(number);
  }
  EXPECT_EQ(hashed, (std::vector{3, 4, 17}));
}

TEST_F(Hashing, HasALimitForAProgramWithManyCallSites) {
  const Nanos start = now;
  for (std::uint64_t site = 1; site <= 200; ++site) {
    for (int number = 0; number < 4; ++number) upload(site, site);
  }
  EXPECT_LT(spent, 120 * kMillisecond + (now - start) * 3 / 100);
}

}  // namespace
}  // namespace backstall::runtime
