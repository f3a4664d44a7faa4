#include "library/plan/pager.hpp"

#include <deque>

namespace backstall::plan {
namespace {

constexpr std::uint32_t kNowhere = UINT32_MAX;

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
  std::deque<Slot> vacated;
  std::deque<Slot> draining;  // Their pages are on the way to the host.
};

Slot take_front(std::deque<Slot>& slots) {
  const Slot slot = slots.front();
  slots.pop_front();
  return slot;
}

// Spreads the planes over the banks by how long their pages live.
std::vector<std::uint32_t> assign_banks(const PageUses& uses, std::uint64_t banks) {
  std::vector<std::uint32_t> bank_of_plane;
  std::vector<std::uint64_t> loads(banks, 0);
  for (const std::uint64_t lifetime : uses.lifetimes) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += lifetime + 1;
    bank_of_plane.push_back(static_cast<std::uint32_t>(lightest - loads.begin()));
  }
  return bank_of_plane;
}

class Pager {
 public:
  Pager(Schedule& schedule, const PageUses& uses, const std::vector<bool>& evicted, const BankLayout& layout)
      : schedule_(schedule),
        grid_(schedule.grid),
        graph_(grid_.graph()),
        uses_(uses),
        evicted_(evicted),
        layout_(layout),
        pages_(grid_.count()),
        banks_(layout.banks) {}

  void run(std::span<const Strip> strips) {
    schedule_.table.reserve(uses_.next_launch.size());
    schedule_.launches.reserve(strips.size());
    for (const Strip& strip : strips) launch(strip);
    for (const Bank& bank : banks_) schedule_.bank_bytes.push_back(bank.opened * grid_.page_bytes());
  }

 private:
  void launch(const Strip& strip) {
    PagedLaunch launch{.strip = strip, .table_start = schedule_.table.size()};
    grid_.for_each_page(strip, [&](const PageWindow& window, std::uint32_t index) {
      PageState& page = pages_[grid_.number(window.plane, index)];
      if (!page.slot) {
        page.plane = window.plane;
        page.top = index << grid_.shift(window.plane);
        make_resident(page);
      }
      launch.after.include({.uploads = page.uploaded_by});
      if (window.written) launch.after.include(page.slot.busy_until);
      schedule_.table.push_back(static_cast<std::uint32_t>(place_of(page.slot) / kPageAlignment));
    });
    schedule_.launches.push_back(launch);

    // The table has one entry for each use.
    std::size_t use = launch.table_start;
    grid_.for_each_page(strip, [&](const PageWindow& window, std::uint32_t index) {
      finish_use(pages_[grid_.number(window.plane, index)], window.written, use++);
    });
  }

  void finish_use(PageState& page, bool written, std::size_t use) {
    page.slot.busy_until.launches = static_cast<std::uint32_t>(schedule_.launches.size());
    if (written) {
      page.written_by = page.slot.busy_until.launches;
      page.valid_rows = std::min(schedule_.launches.back().strip.bottom - page.top, rows_of(page));
      if (role_of(page) == PlaneRole::kOutput && page.valid_rows == rows_of(page)) download(page);
    }
    if (uses_.next_launch[use] == kNever) {
      vacate(page);
      if (page.spill) free_spills_.push_back(page.spill);
    } else if (evicted_[use]) {
      download(page);
      vacate(page);
    }
  }

  void make_resident(PageState& page) {
    if (role_of(page) == PlaneRole::kInput) page.valid_rows = page.host_rows = rows_of(page);
    page.slot = take_slot(bank_of(page), page.host_rows > 0);
    if (page.host_rows == 0) return;
    PageTransfer transfer = transfer_of(page, 0, page.host_rows);
    transfer.after = page.slot.busy_until;
    transfer.after.include({.downloads = page.downloaded_by});
    schedule_.uploads.push_back(transfer);
    page.uploaded_by = static_cast<std::uint32_t>(schedule_.uploads.size());
    page.slot.busy_until.uploads = page.spill.busy_until.uploads = page.uploaded_by;
  }

  // Launches run in order anyway, so a page that a launch writes takes the slot that was vacated last. An
  // upload takes the slot that has been idle longest, so that it can start early.
  Slot take_slot(Bank& bank, bool for_upload) const {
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
  const PageUses& uses_;
  const std::vector<bool>& evicted_;
  BankLayout layout_;
  std::vector<PageState> pages_;
  std::vector<Bank> banks_;
  std::deque<Slot> free_spills_;
};

}  // namespace

bool place_pages(Schedule& schedule, std::span<const Strip> strips, const PageUses& uses,
                 const BankLayout& layout) {
  std::vector<std::uint32_t> bank_of_plane = assign_banks(uses, layout.banks);
  const std::optional<std::vector<bool>> evicted =
      choose_evictions(schedule.grid, strips, uses, layout, bank_of_plane);
  if (!evicted) return false;
  schedule.bank_of_plane = std::move(bank_of_plane);
  Pager(schedule, uses, *evicted, layout).run(strips);
  return true;
}

}  // namespace backstall::plan
