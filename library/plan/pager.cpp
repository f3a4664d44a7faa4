#include "library/plan/pager.hpp"

#include <deque>
#include <queue>

namespace backstall::plan {
namespace {

constexpr std::uint32_t kNowhere = UINT32_MAX;
constexpr std::uint32_t kNever = UINT32_MAX;

// A place for a page, on the device or the host. It may be overwritten once the steps `busy_until` have
// ended.
struct Slot {
  std::uint32_t index = kNowhere;
  StepCounts busy_until;

  explicit operator bool() const { return index != kNowhere; }
};

struct PageState {
  std::uint32_t plane = 0;
  std::uint32_t top = 0;
  std::uint32_t next_use = kNever;
  std::uint32_t valid_rows = 0;
  std::uint32_t host_rows = 0;   // How many of the valid rows the host has too.
  std::uint32_t written_by = 0;  // These three are step numbers, as in StepCounts.
  std::uint32_t uploaded_by = 0;
  std::uint32_t downloaded_by = 0;
  Slot slot;
  Slot spill;
};

struct Bank {
  std::uint32_t opened = 0;  // Slots that have been used at all.
  std::uint32_t occupied = 0;
  std::deque<Slot> vacated;
  std::deque<Slot> draining;  // Their pages are on the way to the host.
  // Candidates for eviction, by their next use. Entries go stale, so each is checked when it reaches the top.
  std::priority_queue<std::pair<std::uint32_t, std::uint32_t>> victims;
};

Slot take_front(std::deque<Slot>& slots) {
  const Slot slot = slots.front();
  slots.pop_front();
  return slot;
}

class Pager {
 public:
  Pager(Schedule& schedule, std::span<const Strip> strips, const BankLayout& layout)
      : schedule_(schedule),
        grid_(schedule.grid),
        graph_(grid_.graph()),
        strips_(strips),
        layout_(layout),
        may_evict_(grid_.max_live_pages(strips) > layout.slots),
        pages_(grid_.count()),
        banks_(layout.banks) {}

  bool run() {
    look_ahead();
    for (; now_ < strips_.size(); ++now_) {
      if (!launch()) return false;
    }
    for (const Bank& bank : banks_) schedule_.bank_bytes.push_back(bank.opened * grid_.page_bytes());
    return true;
  }

 private:
  template <class Visitor>
  void for_each_page(const Strip& strip, Visitor&& visit) {
    grid_.for_each_window(strip, [&](const PageWindow& window) {
      for (std::uint32_t page = window.first; page < window.end; ++page)
        visit(pages_[grid_.number(window.plane, page)], window, page);
    });
  }

  // Finds the next use that follows each use of a page, and spreads the planes over the banks by how long
  // their pages live.
  void look_ahead() {
    std::vector<std::uint64_t> weights(graph_.planes.size(), 0);
    for (auto index = static_cast<std::uint32_t>(strips_.size()); index-- > 0;) {
      const auto start = static_cast<std::ptrdiff_t>(next_uses_.size());
      for_each_page(strips_[index], [&](PageState& page, const PageWindow& window, std::uint32_t number) {
        next_uses_.push_back(page.next_use);
        if (page.next_use != kNever) weights[window.plane] += page.next_use - index;
        page.plane = window.plane;
        page.top = number << grid_.shift(window.plane);
        page.next_use = index;
      });
      std::reverse(next_uses_.begin() + start, next_uses_.end());
    }
    schedule_.table.reserve(next_uses_.size());
    std::vector<std::uint64_t> loads(banks_.size(), 0);
    for (const std::uint64_t weight : weights) {
      const auto lightest = std::ranges::min_element(loads);
      *lightest += weight + 1;
      schedule_.bank_of_plane.push_back(static_cast<std::uint32_t>(lightest - loads.begin()));
    }
  }

  bool launch() {
    const Strip& strip = strips_[now_];
    PagedLaunch launch{.strip = strip, .table_start = schedule_.table.size()};
    bool fits = true;
    for_each_page(strip, [&](PageState& page, const PageWindow& window, std::uint32_t) {
      fits = fits && (page.slot || make_resident(page));
      if (!fits) return;
      launch.after.include({.uploads = page.uploaded_by});
      if (window.written) launch.after.include(page.slot.busy_until);
      schedule_.table.push_back(static_cast<std::uint32_t>(place_of(page.slot) / kPageAlignment));
    });
    if (!fits) return false;
    schedule_.launches.push_back(launch);

    for_each_page(strip, [&](PageState& page, const PageWindow& window, std::uint32_t) {
      // A plane that a pass reads twice is visited twice. The first visit has the page's next use.
      const std::uint32_t next_use = next_uses_.back();
      next_uses_.pop_back();
      if (page.next_use == now_) finish_use(page, window.written, next_use);
    });
    for (Bank& bank : banks_) evict_ahead(bank);
    return true;
  }

  void finish_use(PageState& page, bool written, std::uint32_t next_use) {
    page.next_use = next_use;
    page.slot.busy_until.launches = now_ + 1;
    if (written) {
      page.written_by = now_ + 1;
      page.valid_rows = std::min(strips_[now_].bottom - page.top, rows_of(page));
      if (role_of(page) == PlaneRole::kOutput && page.valid_rows == rows_of(page)) download(page);
    }
    if (next_use == kNever) {
      vacate(page);
      if (page.spill) free_spills_.push_back(page.spill);
    } else if (may_evict_) {
      bank_of(page).victims.emplace(next_use, static_cast<std::uint32_t>(&page - pages_.data()));
    }
  }

  bool make_resident(PageState& page) {
    Bank& bank = bank_of(page);
    if (bank.occupied == layout_.slots && !evict(bank, now_)) return false;
    if (role_of(page) == PlaneRole::kInput) page.valid_rows = page.host_rows = rows_of(page);
    page.slot = take_slot(bank, page.host_rows > 0);
    if (page.host_rows == 0) return true;
    PageTransfer transfer = transfer_of(page, 0, page.host_rows);
    transfer.after = page.slot.busy_until;
    transfer.after.include({.downloads = page.downloaded_by});
    schedule_.uploads.push_back(transfer);
    page.uploaded_by = static_cast<std::uint32_t>(schedule_.uploads.size());
    page.slot.busy_until.uploads = page.spill.busy_until.uploads = page.uploaded_by;
    return true;
  }

  // Launches run in order anyway, so a page that a launch writes takes the slot that was vacated last. An
  // upload takes the slot that has been idle longest, so that it can start early.
  Slot take_slot(Bank& bank, bool for_upload) const {
    ++bank.occupied;
    if (!for_upload && !bank.vacated.empty()) {
      const Slot slot = bank.vacated.back();
      bank.vacated.pop_back();
      return slot;
    }
    if (bank.opened < layout_.slots) return {bank.opened++, {}};
    const bool drained_first =
        !bank.draining.empty() && (bank.vacated.empty() || bank.draining.front().busy_until.launches <
                                                               bank.vacated.front().busy_until.launches);
    return take_front(drained_first ? bank.draining : bank.vacated);
  }

  // Evicts early only once a spill has been unavoidable, so that a layout that just fits gets no spills.
  void evict_ahead(Bank& bank) {
    constexpr std::uint32_t kLaunchesSpared = 2;
    if (!spilling_) return;
    const std::uint64_t spare = std::min(layout_.spare, layout_.slots / 8);
    while (bank.occupied + spare > layout_.slots && evict(bank, now_ + kLaunchesSpared)) {
    }
  }

  // Evicts a page that no launch up to and including `spared` needs. Returns false if there is none.
  bool evict(Bank& bank, std::uint32_t spared) {
    for (; !bank.victims.empty() && bank.victims.top().first > spared; bank.victims.pop()) {
      PageState& page = pages_[bank.victims.top().second];
      if (!page.slot || page.next_use != bank.victims.top().first) continue;
      download(page);
      vacate(page);
      spilling_ = true;
      return true;
    }
    return false;
  }

  void download(PageState& page) {
    if (page.host_rows == page.valid_rows) return;
    if (role_of(page) == PlaneRole::kIntermediate && !page.spill) page.spill = take_spill();
    PageTransfer transfer = transfer_of(page, page.host_rows, page.valid_rows);
    transfer.after = {.uploads = page.spill.busy_until.uploads, .launches = page.written_by};
    schedule_.downloads.push_back(transfer);
    page.host_rows = page.valid_rows;
    page.downloaded_by = page.slot.busy_until.downloads =
        static_cast<std::uint32_t>(schedule_.downloads.size());
  }

  Slot take_spill() {
    if (!free_spills_.empty()) return take_front(free_spills_);
    schedule_.spill_bytes += grid_.page_bytes();
    return {static_cast<std::uint32_t>(schedule_.spill_bytes / grid_.page_bytes() - 1), {}};
  }

  void vacate(PageState& page) {
    Bank& bank = bank_of(page);
    const bool draining = page.downloaded_by != 0 && page.slot.busy_until.downloads == page.downloaded_by;
    (draining ? bank.draining : bank.vacated).push_back(page.slot);
    --bank.occupied;
    page.slot = {};
  }

  [[nodiscard]] PageTransfer transfer_of(const PageState& page, std::uint32_t first,
                                         std::uint32_t end) const {
    const std::uint64_t skipped = first * graph_.planes[page.plane].row_bytes;
    return {.plane = page.plane,
            .top = page.top + first,
            .rows = end - first,
            .bank_offset = place_of(page.slot) + skipped,
            .spill_offset = page.spill ? place_of(page.spill) + skipped : 0};
  }

  [[nodiscard]] std::uint64_t place_of(const Slot& slot) const { return slot.index * grid_.page_bytes(); }
  [[nodiscard]] PlaneRole role_of(const PageState& page) const { return graph_.planes[page.plane].role; }
  [[nodiscard]] std::uint32_t rows_of(const PageState& page) const {
    return std::min(1U << grid_.shift(page.plane), graph_.height - page.top);
  }
  Bank& bank_of(const PageState& page) { return banks_[schedule_.bank_of_plane[page.plane]]; }

  Schedule& schedule_;
  const PageGrid& grid_;
  const PassGraph& graph_;
  std::span<const Strip> strips_;
  BankLayout layout_;
  bool may_evict_;
  bool spilling_ = false;
  std::uint32_t now_ = 0;
  std::vector<PageState> pages_;
  std::vector<Bank> banks_;
  std::vector<std::uint32_t> next_uses_;  // In reverse order: the earliest use is last.
  std::deque<Slot> free_spills_;
};

}  // namespace

bool place_pages(Schedule& schedule, std::span<const Strip> strips, const BankLayout& layout) {
  Schedule filled = schedule;
  if (!Pager(filled, strips, layout).run()) return false;
  schedule = std::move(filled);
  return true;
}

}  // namespace backstall::plan
