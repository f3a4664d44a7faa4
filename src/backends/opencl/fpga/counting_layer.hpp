// The layer that adds channel counters to programs for Intel's FPGA emulator, and hides them from the host
// program.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/opencl/api/layer.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opencl::fpga {

// Where the counts go. The functions are described in counters.hpp.
struct Counters {
  int (*handle_message)(const void*, const void*);
  std::function<void(std::string_view)> add_kernel_names;
  std::function<void(const std::string&)> record_note;
};

class ChannelCountingLayer : public api::Layer {
 public:
  // One for each of a program's devices.
  using Binaries = std::vector<std::vector<unsigned char>>;

  ChannelCountingLayer(api::Table& top, Counters counters);

 private:
  // By source and build options.
  struct BinaryCache {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, Binaries> binaries;
  };

  cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                                const std::size_t* lengths, cl_int* status);
  cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                                const std::size_t* lengths, const unsigned char** binaries,
                                cl_int* binary_status, cl_int* status);
  cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                       void(CL_CALLBACK* callback)(cl_program, void*), void* user_data);
  cl_int program_info(cl_program program, cl_program_info name, std::size_t room, void* value,
                      std::size_t* size);
  cl_int program_build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                            std::size_t room, void* value, std::size_t* size);

  bool would_build(cl_program program, const std::string& options);
  void note_depth_mode();
  const Binaries* uncounted_binaries(cl_program program, const std::string& source);

  Counters counters_;
  std::atomic<std::uint32_t> builds_{0};
  runtime::PerProcess<BinaryCache> cache_;
};

}  // namespace backstall::opencl::fpga
