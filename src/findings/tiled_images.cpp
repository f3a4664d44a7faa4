#include "findings/tiled_images.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "text/units.hpp"

namespace backstall::findings {
namespace {

using model::Index;
using model::kNone;

constexpr std::size_t kMaxOpenGroups = 16;
constexpr std::size_t kMaxNeighboursTried = 256;
constexpr std::uint64_t kMinTileBytes = 4096;

// Whether the region is one unbroken run of bytes, as whole rows that follow each other are.
bool is_band(const HostRegion& region) { return region.rows == 1 || region.row_pitch == region.row_bytes; }

// It is 0 for a single row, such as an upload to a plain buffer.
std::uint64_t pitch_of(const HostRegion& region) {
  return region.rows * region.slices > 1 ? region.row_pitch : 0;
}

// Whether two regions of one pitch share a byte or an edge.
bool are_neighbours(const HostRegion& one, const HostRegion& other) {
  const HostRegion& first = one.address <= other.address ? one : other;
  const HostRegion& second = one.address <= other.address ? other : one;
  const std::uint64_t distance = second.address - first.address;
  if (is_band(first) && is_band(second)) return distance <= first.bytes();
  const std::uint64_t row = distance / first.row_pitch;
  const std::uint64_t column = distance % first.row_pitch;
  // Other memory may follow an image by chance, so a shared edge has to be a whole one.
  if (row == first.rows) return column == 0 && first.row_bytes == second.row_bytes;
  if (row == 0 && column == first.row_bytes) return first.rows == second.rows;
  // The second may begin to the left of the first, one row further down.
  const bool begins_to_the_left = row + 1 < first.rows && column + second.row_bytes > first.row_pitch;
  return begins_to_the_left || (row < first.rows && column < first.row_bytes);
}

// Uploads that touch each other in host memory, and so may be the tiles of one image.
struct Group {
  Index process = 0;
  std::vector<Index> uploads;
  std::set<std::uint64_t> addresses;
};

std::vector<Group> group_neighbours(const model::Run& run) {
  std::vector<Group> closed;
  std::vector<Group> open;
  const auto close = [&](std::vector<Group>::iterator group) {
    if (group->uploads.size() > 1) closed.push_back({group->process, std::move(group->uploads), {}});
    open.erase(group);
  };
  for (Index index = 0; index < run.transfers.size(); ++index) {
    const model::Transfer& upload = run.transfers[index];
    const HostRegion& host = upload.host;
    const bool is_flat = host.slices == 1 || host.extent() == host.bytes();
    if (!upload.is_upload() || host.bytes() < kMinTileBytes || !is_flat || host.row_pitch < host.row_bytes)
      continue;
    const Index process = run.process_of(run.calls[upload.call]);
    auto group = std::ranges::find_if(open, [&](const Group& candidate) {
      const model::Transfer& first = run.transfers[candidate.uploads.front()];
      if (candidate.process != process || pitch_of(first.host) != pitch_of(host) ||
          first.element_size != upload.element_size)
        return false;
      return candidate.addresses.contains(host.address) ||
             std::ranges::any_of(
                 std::span(candidate.uploads).last(std::min(candidate.uploads.size(), kMaxNeighboursTried)),
                 [&](Index other) { return are_neighbours(run.transfers[other].host, host); });
    });
    // A second upload from the same address begins another pass, or another image in the same memory.
    if (group != open.end() && group->addresses.contains(host.address)) {
      close(group);
      group = open.end();
    }
    if (group == open.end()) {
      if (open.size() == kMaxOpenGroups) close(open.begin());
      group = open.insert(open.end(), {process, {}, {}});
    }
    group->uploads.push_back(index);
    group->addresses.insert(host.address);
    std::rotate(group, group + 1, open.end());
  }
  while (!open.empty()) close(open.begin());
  return closed;
}

// The length that neighbours share along one axis, if the tiles form a regular grid there. Uploads that
// overlap by chance, as when memory is freed and allocated again, form no such grid.
std::optional<std::uint64_t> shared_length(
    const std::map<std::uint64_t, std::set<std::uint64_t>>& ends_by_start) {
  std::vector<std::uint64_t> shared;
  std::uint64_t last_end = 0;
  const std::uint64_t whole = *ends_by_start.rbegin()->second.rbegin();
  for (const auto& [start, ends] : ends_by_start) {
    if (ends.size() > 1 || *ends.begin() < last_end || (last_end != 0 && start > last_end))
      return std::nullopt;
    // A tile that is cut off by the image's edge shares less.
    if (last_end != 0 && last_end < whole) shared.push_back(last_end - start);
    last_end = *ends.begin();
  }
  if (shared.empty()) return ends_by_start.size() == 1 ? std::optional<std::uint64_t>(0) : std::nullopt;
  // The last tile may have been moved back to fit.
  const std::size_t regular = shared.size() > 2 ? shared.size() - 1 : shared.size();
  const bool is_grid = std::ranges::all_of(std::span(shared).first(regular),
                                           [&](std::uint64_t each) { return each == shared.front(); });
  return is_grid ? std::optional(shared.front()) : std::nullopt;
}

// The first launch that uses the upload's object; null if there is none soon after.
const model::Command* launch_on(const model::Run& run, const model::Transfer& upload) {
  constexpr Index kLookAhead = 4096;
  if (upload.allocation == kNone) return nullptr;
  const Index parent = run.allocations[upload.allocation].parent;
  const Index allocation = parent != kNone ? parent : upload.allocation;
  const Index first = upload.command != kNone ? upload.command : run.allocations[allocation].first_use;
  for (Index index = first; index < run.commands.size() && index - first < kLookAhead; ++index) {
    const model::Command& command = run.commands[index];
    const bool uses_it = std::ranges::count(run.uses_of(command), allocation) > 0;
    if (uses_it && command.transfer == kNone) return &command;
  }
  return nullptr;
}

// Converts the tiles from bytes to pixels or rows. A transfer to a buffer tells neither, but they can be
// inferred if the kernel's global size divides the tiles exactly.
void find_units(const model::Run& run, const model::Transfer& upload, const model::Command& launch,
                TiledImage& image) {
  const model::GlobalSize size = run.global_size_of(launch);
  const auto divides_all = [&](std::uint64_t unit) {
    return unit > 0 && std::ranges::all_of(image.tiles, [&](const plan::Rectangle& tile) {
             return tile.x % unit == 0 && tile.size.width % unit == 0;
           });
  };
  const auto exact_unit = [&](std::uint64_t length, std::uint64_t count) {
    return count > 0 && length % count == 0 && divides_all(length / count) ? length / count : 0;
  };
  std::uint64_t element = upload.element_size;
  if (pitch_of(upload.host) == 0) {
    const std::uint64_t row = exact_unit(upload.host.row_bytes, size[1]);
    if (row != 0) {
      const std::uint64_t width = size[0] > 0 && row % size[0] == 0 ? size[0] : row;
      for (plan::Rectangle& tile : image.tiles) tile = {0, tile.x / row, {width, tile.size.width / row}};
      image.unit = "rows";
      return;
    }
  }
  if (element == 1 && run.allocations[upload.allocation].type != trace::Allocation::kImage) {
    element = exact_unit(upload.host.row_bytes, size[0]);
    if (element == 0 || element > 64) {
      element = 1;
      image.unit = "bytes";
    }
  }
  for (plan::Rectangle& tile : image.tiles)
    tile = {tile.x / element, tile.y, {tile.size.width / element, tile.size.height}};
}

// Two runs of bytes can overlap by chance. They are tiles if their results are read back side by side.
bool results_join_up(const model::Run& run, const Group& group) {
  const HostRegion* previous = nullptr;
  int downloads = 0;
  for (Index index = group.uploads.front(); index < run.transfers.size() && downloads < 8; ++index) {
    const model::Transfer& transfer = run.transfers[index];
    if (!transfer.is_download()) continue;
    if (previous != nullptr && previous->address + previous->bytes() == transfer.host.address) return true;
    previous = &transfer.host;
    ++downloads;
  }
  return false;
}

std::optional<TiledImage> as_tiled_image(const model::Run& run, const Group& group) {
  const model::Transfer& first = run.transfers[group.uploads.front()];
  const std::uint64_t pitch = pitch_of(first.host);
  if (pitch == 0 && group.uploads.size() == 2 && !results_join_up(run, group)) return std::nullopt;
  std::uint64_t corner = UINT64_MAX;
  for (const Index index : group.uploads) corner = std::min(corner, run.transfers[index].host.address);
  TiledImage image{group.uploads};
  for (const Index index : group.uploads) {
    const HostRegion& host = run.transfers[index].host;
    const std::uint64_t offset = host.address - corner;
    if (pitch != 0 && offset % pitch + host.row_bytes > pitch) return std::nullopt;
    image.tiles.push_back({pitch != 0 ? offset % pitch : offset,
                           pitch != 0 ? offset / pitch : 0,
                           {host.row_bytes, host.rows * host.slices}});
  }
  const model::Command* launch = launch_on(run, first);
  if (launch == nullptr) return std::nullopt;
  find_units(run, first, *launch, image);

  std::map<std::uint64_t, std::set<std::uint64_t>> columns;
  std::map<std::uint64_t, std::set<std::uint64_t>> rows;
  std::uint64_t work = 0;
  for (const plan::Rectangle& tile : image.tiles) {
    columns[tile.x].insert(tile.right());
    rows[tile.y].insert(tile.bottom());
    image.size = {std::max(image.size.width, tile.right()), std::max(image.size.height, tile.bottom())};
    work += tile.size.area();
  }
  const std::optional<std::uint64_t> across = shared_length(columns);
  const std::optional<std::uint64_t> down = shared_length(rows);
  if (!across || !down) return std::nullopt;
  image.halo = {(*across + 1) / 2, (*down + 1) / 2};
  image.work_ratio = share_of(work, plan::covered_area(image.tiles));
  return image;
}

}  // namespace

std::vector<TiledImage> find_tiled_images(const model::Run& run) {
  std::vector<TiledImage> images;
  for (const Group& group : group_neighbours(run)) {
    if (std::optional<TiledImage> image = as_tiled_image(run, group)) images.push_back(std::move(*image));
  }
  std::ranges::sort(images, {}, [](const TiledImage& image) { return image.uploads.front(); });
  return images;
}

}  // namespace backstall::findings
