#include "backends/opencl/recording/kernel_variants.hpp"

#include <algorithm>

#include "backends/opencl/api/info.hpp"

namespace backstall::opencl::recording {

trace::Id note_variant(Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel, const VariantKey& key) {
  // A program that builds without end must not make the recorder's memory grow with it.
  constexpr std::size_t kMaxVariants = 256;
  const auto query = [&]<class T>(cl_kernel_work_group_info name, T /*type*/) {
    return api::info<T>(recorder.driver.clGetKernelWorkGroupInfo, name, kernel, key.device);
  };
  trace::KernelVariant record{
      .id = log.process.new_id(),
      .build = key.build,
      .local_size = key.local_size,
      .max_group_size = static_cast<std::uint32_t>(query(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{})),
      .group_multiple =
          static_cast<std::uint32_t>(query(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, std::size_t{})),
      .local_bytes = query(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{}),
      .private_bytes = query(CL_KERNEL_PRIVATE_MEM_SIZE, cl_ulong{})};
  if (record.max_group_size != 0) record.flags |= trace::KernelVariant::kHasMemorySizes;
  if (record.local_size[0] == 0) {
    std::ranges::transform(query(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, std::array<std::size_t, 3>{}),
                           record.local_size.begin(),
                           [](std::size_t size) { return static_cast<std::uint32_t>(size); });
  }
  if (record.local_size[0] == 0) record.flags |= trace::KernelVariant::kDriverChoosesGroups;
  {
    const auto objects = recorder.objects.lock();
    auto* state = objects.find<RecordedKernel>(kernel);
    if (state == nullptr) return 0;
    record.kernel = objects.id_of(kernel);
    if (state->program.allows_uneven_groups) record.flags |= trace::KernelVariant::kUnevenGroups;
    std::map<VariantKey, trace::Id>& variants = state->named->variants;
    if (variants.size() == kMaxVariants) variants.erase(variants.begin());
    variants[key] = record.id;
  }
  log.write(record);
  return record.id;
}

void note_failed_launch(const Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel) {
  std::string name;
  {
    const auto objects = recorder.objects.lock();
    if (const auto* state = objects.find<RecordedKernel>(kernel)) name = state->named->name;
  }
  if (!name.empty()) log.write_texts(trace::FailedKernel{}, {name});
}

}  // namespace backstall::opencl::recording
