// What a driver answers to queries about an object that was made with CL_MEM_COPY_HOST_PTR. An object that
// was made empty and then written must give the same answers, and drivers differ: one adds a default access
// flag only if there are no flags at all, and another tells an image's host pointer.

#pragma once

#include <optional>

#include "backends/opencl/api/allocation_key.hpp"
#include "backends/opencl/state/object_states.hpp"

namespace backstall::opencl::fixes {

class CopyAnswers {
 public:
  // Asks about a tiny object of the same kind. Nothing if the driver refuses to make it.
  static std::optional<CopyAnswers> sample(const api::Table& driver, const api::AllocationKey& key);

  // The flags with which to make the empty object.
  [[nodiscard]] cl_mem_flags flags_without_copy() const {
    return answers_.flags & ~cl_mem_flags{CL_MEM_COPY_HOST_PTR};
  }

  // The answers to correct for the empty object. Nothing if they cannot be told from the sample's, or if
  // others would differ too.
  [[nodiscard]] std::optional<StagedCopyAnswers> corrections_for(const api::Table& driver,
                                                                 cl_mem empty) const;

 private:
  struct Answers {
    api::MemoryShape shape;
    cl_mem_flags flags;
    const void* host_pointer;
    std::size_t size;
    std::size_t row_pitch;
    std::size_t slice_pitch;
  };

  explicit CopyAnswers(const Answers& answers) : answers_(answers) {}
  static Answers ask(const api::Table& driver, cl_mem memory);

  Answers answers_;
};

}  // namespace backstall::opencl::fixes
