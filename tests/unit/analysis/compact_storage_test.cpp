// The containers that keep a report's memory small must give what plain ones would.

#include <gtest/gtest.h>

#include <random>

#include "model/busy_times.hpp"
#include "model/intervals.hpp"
#include "model/scale_factors.hpp"
#include "text/json/json_writer.hpp"

namespace backstall {
namespace {

using model::Index;
using model::Interval;

TEST(ReallocVector, KeepsItsElementsAsItGrowsAndShrinks) {
  model::ReallocVector<int> values{7};
  std::vector<int> expected{7};
  for (int i = 0; i < 100'000; ++i) {
    values.push_back(i % 2 == 0 ? i : values.front());
    expected.push_back(i % 2 == 0 ? i : expected.front());
  }
  const model::ReallocVector<int> copy = values;
  EXPECT_TRUE(std::ranges::equal(values, expected));
  values.erase_if([](int value) { return value != 7; });
  EXPECT_EQ(values.size(), 50'001U);
  values.truncate(0);
  values.append(copy);
  EXPECT_TRUE(std::ranges::equal(values, expected));
}

TEST(ScaleFactors, AChangeLeavesTheOthersAtOne) {
  model::ScaleFactors factors(1000);
  factors.multiply(999, 0.5);
  factors.multiply(999, 0.5);
  for (Index index = 0; index < 1000; ++index) EXPECT_EQ(factors[index], index == 999 ? 0.25 : 1);
}

TEST(BusyTimes, AgreesWithCountingEachNanosecond) {
  constexpr Nanos kLength = 2000;
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  const auto some_time = [&](Nanos from, Nanos longest) {
    return Interval{from, from + static_cast<Nanos>(random()) % longest};
  };
  model::Run run;
  model::TimeSet set;
  std::vector<bool> busy(2 * kLength);
  std::vector<bool> busy_or_in_call(2 * kLength);
  for (Index index = 0; index < 100; ++index) {
    const Interval call = some_time(index * kLength / 100, 30);
    const Interval work = some_time(static_cast<Nanos>(random()) % kLength, 40);
    run.calls_by_start.push_back(index);
    run.calls.push_back(
        model::Call{.start = call.begin, .duration = call.length(), .operation = trace::Operation::kLaunch});
    run.commands.push_back({.start = work.begin, .end = work.end, .call = index});
    set.add(work);
    std::fill_n(busy.begin() + work.begin, work.length(), true);
    for (const Interval time : {call, work})
      std::fill_n(busy_or_in_call.begin() + time.begin, time.length(), true);
  }
  set.close();
  const model::BusyTimes times(run);
  EXPECT_EQ(times.total(), std::ranges::count(busy, true));
  EXPECT_EQ(times.total_with_calls(), std::ranges::count(busy_or_in_call, true));
  EXPECT_EQ(times.span().length(), set.span().length());
  for (Nanos begin = 0; begin < kLength; ++begin) {
    const Interval window = some_time(begin, 100);
    const auto expected = std::count(busy.begin() + window.begin, busy.begin() + window.end, true);
    ASSERT_EQ(times.within(window), expected);
    ASSERT_EQ(set.within(window), expected);
  }
}

TEST(JsonObject, RowsThatAreMadeOnDemandReadLikeStoredOnes) {
  const std::vector<Fields> rows(5000, {{"text", std::string("two\nlines")}, {"count", std::uint64_t{3}}});
  const std::vector<Fields> no_rows;
  const auto document = [&](bool on_demand) {
    std::vector<JsonObject> runs(2);
    for (const auto& [key, list] : {std::pair("rows", &rows), std::pair("none", &no_rows)}) {
      if (on_demand) runs[1].set_rows(key, *list, std::identity());
      if (!on_demand) runs[1].set_objects(key, objects_of(*list, std::identity()));
    }
    JsonObject json;
    json.set_integers("before", {1, 2}).set_objects("runs", runs).set_object("after", runs[1]);
    return json;
  };
  JsonObject on_demand = document(true);
  JsonObject stored = document(false);
  EXPECT_TRUE(on_demand.text() == stored.text());
  EXPECT_EQ(on_demand.compact_size(), stored.compact_text().size());
  on_demand.shorten(2, 3);
  stored.shorten(2, 3);
  EXPECT_EQ(on_demand.compact_text(), stored.compact_text());
}

}  // namespace
}  // namespace backstall
