// Tests what is kept of records that are dropped.

#include "trace/live_objects.hpp"

#include <gtest/gtest.h>

#include <set>

#include "trace/spool_history.hpp"

namespace backstall::trace {
namespace {

template <class... Records>
void absorb(LiveObjects& objects, std::uint32_t thread, Records... records) {
  std::string bytes;
  const auto append = [&bytes]<class Record>(Record record) {
    record.header = {Record::kKind, 0, (sizeof record + 7) / 8 * 8};
    bytes.append(reinterpret_cast<const char*>(&record), sizeof record).resize((bytes.size() + 7) / 8 * 8);
  };
  (append(records), ...);
  objects.absorb({{.thread = thread}, std::as_bytes(std::span(bytes))});
}

template <class Visitor>
void for_each_kept(const LiveObjects& objects, Visitor&& visit) {
  const std::string blocks = objects.blocks();
  split_into_blocks(std::as_bytes(std::span(blocks)),
                    [&](const Block& block) { block.for_each_record(visit); });
}

std::set<Id> kept(const LiveObjects& objects, Kind kind) {
  std::set<Id> ids;
  for_each_kept(objects, [&](const RecordView& view) {
    if (view.header.kind == kind) ids.insert(view.as<Released>().id);
  });
  return ids;
}

using Ids = std::set<Id>;

TEST(LiveObjects, AnObjectGoesWithItsReleaseInEitherOrder) {
  LiveObjects objects;
  absorb(objects, 1, Call{}, Allocation{.id = 1}, Allocation{.id = 2}, Released{.id = 1}, Released{.id = 3},
         ReleasedEvent{.id = 4});
  EXPECT_EQ(kept(objects, Kind::kAllocation), Ids{2});
  EXPECT_EQ(kept(objects, Kind::kReleased), Ids{3});
  absorb(objects, 2, Call{}, Allocation{.id = 3});
  EXPECT_EQ(kept(objects, Kind::kAllocation), Ids{2});
  EXPECT_EQ(kept(objects, Kind::kReleased), Ids{});
}

TEST(LiveObjects, AViewKeepsItsParent) {
  LiveObjects objects;
  absorb(objects, 1, Call{}, Allocation{.id = 1}, Allocation{.id = 2, .parent = 1}, Released{.id = 1});
  EXPECT_EQ(kept(objects, Kind::kAllocation), (Ids{1, 2}));
  EXPECT_EQ(kept(objects, Kind::kReleased), Ids{1});
  absorb(objects, 1, Released{.id = 2});
  EXPECT_EQ(kept(objects, Kind::kAllocation), Ids{});
}

TEST(LiveObjects, AVariantKeepsItsKernelAndItsBuild) {
  LiveObjects objects;
  absorb(objects, 1, Call{}, Object{.id = 1}, Build{}, Source{.id = 2, .program = 1}, Kernel{.id = 3},
         Kernel{.id = 4}, KernelVariant{.id = 5, .kernel = 3, .build = 2}, Build{},
         Source{.id = 6, .program = 1}, Released{.id = 1}, Released{.id = 3}, Released{.id = 4});
  EXPECT_EQ(kept(objects, Kind::kKernel), Ids{3});
  EXPECT_EQ(kept(objects, Kind::kSource), Ids{2});
  EXPECT_EQ(kept(objects, Kind::kObject), Ids{});
}

TEST(LiveObjects, AnObjectKeepsItsCallFromTheBlockBefore) {
  LiveObjects objects;
  absorb(objects, 1, Call{.stack = 7});
  absorb(objects, 2, Call{.stack = 8});
  absorb(objects, 1, Allocation{.id = 1}, Call{.stack = 9});
  Id latest = 0;
  Id of_allocation = 0;
  for_each_kept(objects, [&](const RecordView& view) {
    if (view.header.kind == Kind::kCall) latest = view.as<Call>().stack;
    if (view.header.kind == Kind::kAllocation) of_allocation = latest;
  });
  EXPECT_EQ(of_allocation, 7);
}

TEST(LiveObjects, OnlyOpenRangesStay) {
  LiveObjects objects;
  absorb(objects, 1, Range{.id = 1}, Range{.id = 2}, Range{.id = 2, .end = 5});
  EXPECT_EQ(kept(objects, Kind::kRange), Ids{1});
}

TEST(SavedHistory, SurvivesItsFileAndAnyCut) {
  SavedHistory history;
  history.until = 99;
  history.blocks[3] = "blocks";
  for (const std::uint64_t sequence : {2, 5}) history.absorbed.insert(sequence);
  const std::string text = history.text();
  const SavedHistory read = SavedHistory::parse(text);
  EXPECT_EQ(read.text(), text);
  for (std::uint64_t sequence = 1; sequence < 8; ++sequence)
    EXPECT_EQ(read.absorbed.contains(sequence), sequence == 2 || sequence == 5);
  for (std::size_t size = 0; size < text.size(); ++size)
    EXPECT_NE(SavedHistory::parse(text.substr(0, size)).text(), text);
}

}  // namespace
}  // namespace backstall::trace
