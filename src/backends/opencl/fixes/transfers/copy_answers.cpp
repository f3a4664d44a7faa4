#include "backends/opencl/fixes/transfers/copy_answers.hpp"

#include <array>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"

namespace backstall::opencl::fixes {
namespace {

std::size_t row_bytes_of(const api::MemoryShape& shape) { return shape.element_size * shape.extent[0]; }
std::size_t slice_bytes_of(const api::MemoryShape& shape) { return row_bytes_of(shape) * shape.extent[1]; }

// An answer carries over from the sample only if it is 0, or the size of the packed contents.
std::optional<std::size_t> carry_over(std::size_t answer, std::size_t packed_in_sample, std::size_t packed) {
  if (answer == 0) return 0;
  return answer == packed_in_sample ? std::optional(packed) : std::nullopt;
}

}  // namespace

auto CopyAnswers::ask(const api::Table& driver, cl_mem memory) -> Answers {
  const api::MemoryShape shape = api::shape_of(driver, memory);
  const auto pitch = [&](cl_image_info name) {
    return shape.is_image() ? api::info<std::size_t>(driver.clGetImageInfo, name, memory) : 0;
  };
  return {shape,
          api::info<cl_mem_flags>(driver.clGetMemObjectInfo, CL_MEM_FLAGS, memory),
          api::info<void*>(driver.clGetMemObjectInfo, CL_MEM_HOST_PTR, memory),
          api::info<std::size_t>(driver.clGetMemObjectInfo, CL_MEM_SIZE, memory),
          pitch(CL_IMAGE_ROW_PITCH),
          pitch(CL_IMAGE_SLICE_PITCH)};
}

std::optional<CopyAnswers> CopyAnswers::sample(const api::Table& driver, const api::AllocationKey& key) {
  // An odd size shows whether the driver pads.
  constexpr std::size_t kSide = 3;
  constexpr std::size_t kMaxPixelBytes = 16;
  std::array<std::byte, kSide * kSide * kSide * kMaxPixelBytes> contents{};
  const cl_mem_flags flags = key.flags | CL_MEM_COPY_HOST_PTR;
  const cl_image_format format{key.channel_order, key.channel_type};
  const cl_image_desc image{
      key.has_depth() ? cl_mem_object_type{CL_MEM_OBJECT_IMAGE3D} : CL_MEM_OBJECT_IMAGE2D, kSide, kSide,
      key.has_depth() ? kSide : 0};
  const api::Memory memory(
      driver, key.is_image()
                  ? driver.clCreateImage(key.context, flags, &format, &image, contents.data(), nullptr)
                  : driver.clCreateBuffer(key.context, flags, kSide, contents.data(), nullptr));
  return memory ? std::optional(CopyAnswers(ask(driver, memory.get()))) : std::nullopt;
}

std::optional<StagedCopyAnswers> CopyAnswers::corrections_for(const api::Table& driver, cl_mem empty) const {
  const Answers real = ask(driver, empty);
  const api::MemoryShape& tiny = answers_.shape;
  const auto row_pitch = carry_over(answers_.row_pitch, row_bytes_of(tiny), row_bytes_of(real.shape));
  const auto slice_pitch = carry_over(answers_.slice_pitch, slice_bytes_of(tiny), slice_bytes_of(real.shape));
  const auto size = carry_over(answers_.size, tiny.bytes(), real.shape.bytes());
  if ((real.flags | CL_MEM_COPY_HOST_PTR) != answers_.flags || answers_.host_pointer != nullptr ||
      !row_pitch || !slice_pitch || size != real.size)
    return std::nullopt;
  return StagedCopyAnswers{row_pitch, slice_pitch};
}

}  // namespace backstall::opencl::fixes
