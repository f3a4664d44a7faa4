#include "library/pipeline/definition.hpp"

#include "library/common/opencl_driver.hpp"

namespace backstall::library::pipeline {
namespace {

constexpr std::size_t kMaxSide = std::size_t{1} << 28;
constexpr std::size_t kMaxRowBytes = std::size_t{1} << 30;

// Two planes whose address ranges overlap may still share no byte, such as the left and right halves of one
// image.
bool share_bytes(const HostRegion& one, const HostRegion& other) {
  if (one.address == 0 || other.address == 0 || !one.overlaps(other)) return false;
  if (one.row_pitch != other.row_pitch) return true;
  if (other.address < one.address) return share_bytes(other, one);
  const std::uint64_t column = (other.address - one.address) % one.row_pitch;
  return column < one.row_bytes || column + other.row_bytes > one.row_pitch;
}

}  // namespace

Definition::Definition(std::size_t width, std::size_t height) : width_(width) {
  if (width == 0 || height == 0 || width > kMaxSide || height > kMaxSide)
    throw Error("a pipeline's width and height must be from 1 to " + std::to_string(kMaxSide));
  graph_.height = static_cast<std::uint32_t>(height);
}

Plane Definition::add_plane(plan::PlaneRole role, const void* pixels, std::size_t pixel_bytes,
                            std::size_t row_pitch) {
  if (pixel_bytes == 0 || pixel_bytes > kMaxRowBytes / width_)
    throw Error("a plane's rows must have from 1 byte to 1 GiB");
  const std::size_t row_bytes = pixel_bytes * width_;
  const std::size_t pitch = row_pitch != 0 ? row_pitch : row_bytes;
  if (pitch < row_bytes) throw Error("a plane's row pitch is less than its rows' length");
  if (role != plan::PlaneRole::kIntermediate && pixels == nullptr) throw Error("a plane's pixels are null");
  const HostRegion host{reinterpret_cast<std::uintptr_t>(pixels), row_bytes, graph_.height, 1, pitch, 0};
  for (std::size_t other = 0; other < hosts_.size(); ++other) {
    const bool written =
        role == plan::PlaneRole::kOutput || graph_.planes[other].role == plan::PlaneRole::kOutput;
    if (written && share_bytes(host, hosts_[other]))
      throw Error("an output shares memory with another plane");
  }
  hosts_.push_back(host);
  filled_.push_back(role == plan::PlaneRole::kInput);
  graph_.planes.push_back({row_bytes, role});
  return static_cast<Plane>(hosts_.size() - 1);
}

plan::PassShape Definition::shape_of(const Pass& pass, const std::string& name) const {
  const auto index_of = [&](Plane plane) {
    const auto index = static_cast<std::uint32_t>(plane);
    if (index >= hosts_.size()) throw Error(name + " uses a plane of another pipeline");
    return index;
  };
  plan::PassShape shape;
  for (const Input& input : pass.inputs) {
    if (!filled_[index_of(input.plane)]) throw Error(name + " reads a plane that no earlier pass writes");
    shape.reads.push_back({index_of(input.plane), static_cast<std::uint32_t>(std::min<std::size_t>(
                                                      input.reach, graph_.height - 1))});
  }
  for (const Plane plane : pass.outputs) {
    if (filled_[index_of(plane)] || std::ranges::count(pass.outputs, plane) > 1)
      throw Error(name + " writes a plane that is an input, or is written already");
    shape.writes.push_back(index_of(plane));
  }
  if (shape.writes.empty()) throw Error(name + " has no output");
  return shape;
}

void Definition::add_pass(Pass pass) {
  const opencl::api::Table& cl = opencl_functions();
  check(pass.kernel != nullptr ? cl.clRetainKernel(pass.kernel) : CL_INVALID_KERNEL, "use a pass's kernel");
  KernelCall call{opencl::api::Kernel(cl, pass.kernel),
                  opencl::api::info_text(cl.clGetKernelInfo, CL_KERNEL_FUNCTION_NAME, pass.kernel),
                  std::move(pass.arguments), pass.work_group,
                  pass.items_per_row != 0 ? pass.items_per_row : width_};
  const std::string name = "pass " + std::to_string(calls_.size() + 1) + " (" + call.name + ")";
  plan::PassShape shape = shape_of(pass, name);
  if ((call.work_group[0] == 0) != (call.work_group[1] == 0))
    throw Error(name + " has half a work-group size");
  const std::size_t listed = kLeadingArguments +
                             kArgumentsPerPlane * (shape.reads.size() + shape.writes.size()) +
                             call.arguments.size();
  if (listed > opencl::api::info<cl_uint>(cl.clGetKernelInfo, CL_KERNEL_NUM_ARGS, pass.kernel))
    throw Error(name + " lists more planes and arguments than its kernel takes after BACKSTALL_STRIP");
  for (const std::uint32_t plane : shape.writes) filled_[plane] = true;
  graph_.passes.push_back(std::move(shape));
  calls_.push_back(std::move(call));
}

const plan::PassGraph& Definition::graph() const {
  if (calls_.empty()) throw Error("the pipeline has no passes");
  for (std::size_t plane = 0; plane < filled_.size(); ++plane) {
    if (graph_.planes[plane].role == plan::PlaneRole::kOutput && !filled_[plane])
      throw Error("no pass writes one of the pipeline's outputs");
  }
  return graph_;
}

}  // namespace backstall::library::pipeline
