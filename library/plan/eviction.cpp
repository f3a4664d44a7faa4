#include "library/plan/eviction.hpp"

#include <queue>
#include <utility>

namespace backstall::plan {
namespace {

// The pages of one bank that wait on the device for their next use, grouped by the launch of that use.
class WaitingPages {
 public:
  struct Page {
    std::uint32_t number = 0;
    std::size_t last_use = 0;
  };

  explicit WaitingPages(std::size_t launches) : lists_(launches, kEnd) {}

  void add(const Page& page, std::uint32_t next_launch) {
    if (lists_[next_launch] == kEnd) launches_.push(next_launch);
    const Node node{page, lists_[next_launch]};
    if (unused_ == kEnd) {
      lists_[next_launch] = static_cast<std::uint32_t>(nodes_.size());
      nodes_.push_back(node);
    } else {
      lists_[next_launch] = std::exchange(unused_, nodes_[unused_].next);
      nodes_[lists_[next_launch]] = node;
    }
  }

  // Removes the pages that a launch uses.
  void remove(std::uint32_t launch) {
    while (lists_[launch] != kEnd) pop(launch);
  }

  std::optional<Page> take_furthest() {
    while (!launches_.empty() && lists_[launches_.top()] == kEnd) launches_.pop();
    return launches_.empty() ? std::nullopt : std::optional(pop(launches_.top()));
  }

 private:
  static constexpr std::uint32_t kEnd = UINT32_MAX;

  struct Node {
    Page page;
    std::uint32_t next = kEnd;
  };

  Page pop(std::uint32_t launch) {
    const std::uint32_t index = std::exchange(lists_[launch], nodes_[lists_[launch]].next);
    nodes_[index].next = std::exchange(unused_, index);
    return nodes_[index].page;
  }

  std::vector<Node> nodes_;
  std::vector<std::uint32_t> lists_;  // The first node of each launch's linked list.
  std::uint32_t unused_ = kEnd;
  std::priority_queue<std::uint32_t> launches_;  // Every launch that has a list, and some that had one.
};

}  // namespace

PageUses::PageUses(const PageGrid& grid, std::span<const Strip> strips)
    : lifetimes(grid.graph().planes.size(), 0) {
  constexpr std::size_t kUnused = SIZE_MAX;
  std::vector<std::pair<std::size_t, std::uint32_t>> last_use_and_launch(grid.count(), {kUnused, 0});
  for (std::uint32_t launch = 0; launch < strips.size(); ++launch) {
    grid.for_each_page(strips[launch], [&](const PageWindow& window, std::uint32_t page) {
      auto& last = last_use_and_launch[grid.number(window.plane, page)];
      if (last.first != kUnused) {
        next_launch[last.first] = launch;
        lifetimes[window.plane] += launch - last.second;
      }
      last = {next_launch.size(), launch};
      next_launch.push_back(kNever);
    });
  }
}

std::optional<std::vector<bool>> choose_evictions(const PageGrid& grid, std::span<const Strip> strips,
                                                  const PageUses& uses, const BankLayout& layout,
                                                  std::span<const std::uint32_t> bank_of_plane) {
  std::vector<bool> evicted(uses.next_launch.size(), false);
  std::vector<std::uint8_t> resident(grid.count(), 0);
  std::vector<std::uint64_t> occupied(layout.banks, 0);
  std::vector waiting(layout.banks, WaitingPages(strips.size()));
  std::size_t use = 0;
  for (std::uint32_t launch = 0; launch < strips.size(); ++launch) {
    grid.for_each_page(strips[launch], [&](const PageWindow& window, std::uint32_t page) {
      if (std::exchange(resident[grid.number(window.plane, page)], 1) == 0)
        ++occupied[bank_of_plane[window.plane]];
    });
    for (std::size_t bank = 0; bank < layout.banks; ++bank) {
      waiting[bank].remove(launch);
      for (; occupied[bank] + layout.in_transit > layout.slots; --occupied[bank]) {
        const std::optional<WaitingPages::Page> victim = waiting[bank].take_furthest();
        if (!victim) break;
        evicted[victim->last_use] = true;
        resident[victim->number] = 0;
      }
      if (occupied[bank] > layout.slots) return std::nullopt;
    }
    grid.for_each_page(strips[launch], [&](const PageWindow& window, std::uint32_t page) {
      const std::uint32_t next = uses.next_launch[use];
      if (next == kNever) {
        --occupied[bank_of_plane[window.plane]];
      } else if (next != launch) {
        waiting[bank_of_plane[window.plane]].add({grid.number(window.plane, page), use}, next);
      }
      ++use;
    });
  }
  return evicted;
}

}  // namespace backstall::plan
