// The planes and passes that the caller has added to a Pipeline.

#pragma once

#include "backends/opencl/api/handle.hpp"
#include "backstall/pipeline.hpp"
#include "base/host_region.hpp"
#include "library/plan/wavefront.hpp"

namespace backstall::library::pipeline {

// A kernel's first two arguments are the page table and the strip. Each plane then takes two: its buffer and
// its view. See prelude.cpp.
inline constexpr cl_uint kLeadingArguments = 2;
inline constexpr cl_uint kArgumentsPerPlane = 2;

struct KernelCall {
  opencl::api::Kernel kernel;
  std::string name;
  std::vector<Argument> arguments;
  std::array<std::size_t, 2> work_group{};
  std::size_t items_per_row = 0;
};

// Each plane and pass is validated as it is added.
class Definition {
 public:
  Definition(std::size_t width, std::size_t height);

  Plane add_plane(plan::PlaneRole role, const void* pixels, std::size_t pixel_bytes, std::size_t row_pitch);
  void add_pass(Pass pass);

  [[nodiscard]] std::size_t width() const { return width_; }
  // Throws unless the pipeline is complete.
  [[nodiscard]] const plan::PassGraph& graph() const;
  [[nodiscard]] const KernelCall& call(std::uint32_t pass) const { return calls_[pass]; }
  // Empty for an intermediate.
  [[nodiscard]] const HostRegion& host(std::uint32_t plane) const { return hosts_[plane]; }

 private:
  [[nodiscard]] plan::PassShape shape_of(const Pass& pass, const std::string& name) const;

  std::size_t width_;
  plan::PassGraph graph_;
  std::vector<HostRegion> hosts_;
  std::vector<bool> filled_;
  std::vector<KernelCall> calls_;
};

}  // namespace backstall::library::pipeline
