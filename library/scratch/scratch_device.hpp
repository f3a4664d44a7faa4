// The device operations that Scratch needs, which OpenCL and OpenGL each implement.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace backstall::library::scratch {

// One allocation. The device is idle when it is destroyed.
class Storage {
 public:
  virtual ~Storage() = default;

  // Makes sure that the system, and not only the driver, gets the memory back. It may be slow.
  virtual void decommit() {}
  virtual void upload(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void download(std::uint64_t offset, std::span<std::byte> bytes) = 0;
  virtual void copy_from(const Storage& source, std::uint64_t from, std::uint64_t to,
                         std::uint64_t bytes) = 0;
};

class ScratchDevice {
 public:
  virtual ~ScratchDevice() = default;

  // Sizes and offsets are multiples of this.
  [[nodiscard]] virtual std::uint64_t granularity() const = 0;
  [[nodiscard]] virtual std::uint64_t max_allocation() const = 0;
  virtual std::unique_ptr<Storage> allocate(std::uint64_t bytes) = 0;
  // Later commands begin after the earlier ones' reads and writes.
  virtual void barrier() = 0;
  // Sleeps until the device is idle.
  virtual void finish() = 0;
};

}  // namespace backstall::library::scratch
