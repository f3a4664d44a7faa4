// Makes the injected library a layer of the OpenCL loader, for programs that bring a loader of their own. The
// launcher names it as the last entry of OPENCL_LAYERS.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <string>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/launch/environment.hpp"
#include "inject/attach.hpp"
#include "platform/library.hpp"
#include "runtime/runtime.hpp"
#include "settings/settings.hpp"

namespace backstall::inject {
namespace {

// From cl_layer.h, whose declarations differ between releases.
constexpr cl_uint kLayerApiVersion = 0x4240;
constexpr cl_uint kLayerName = 0x4241;
constexpr cl_uint kSupportedVersion = 100;
constexpr std::size_t kKnownEntries = sizeof(opencl::api::Dispatch) / sizeof(void*);

// ocl-icd 2.3.1 overwrites the colons in OPENCL_LAYERS with NULs, so the program's children would get only
// the first layer. It no longer needs the text when it starts the last layer, so the colons can be put back.
// Test: test_recording.Injection.test_children_keep_the_whole_list_of_layers.
void restore_layer_list() {
  char* current = std::getenv("OPENCL_LAYERS");
  const std::string& whole = opencl::launch::all_layers(settings());
  if (current == nullptr || whole.empty()) return;
  for (std::size_t i = 0; i <= whole.size(); ++i) {
    if (current[i] != whole[i] && (current[i] != '\0' || whole[i] != ':')) return;
  }
  std::replace(current, current + whole.size(), '\0', ':');
}

cl_int init_layer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                  const cl_icd_dispatch** own, const void* loader) {
  if (target == nullptr || own_entries == nullptr || own == nullptr) return CL_INVALID_VALUE;
  init_once();
  // Never freed: a loader may keep the pointer.
  auto* dispatch = new (std::nothrow) opencl::api::Dispatch{};
  if (dispatch == nullptr) return CL_OUT_OF_HOST_MEMORY;
  runtime::keep_reachable(dispatch);
  const std::size_t shared = std::min<std::size_t>(entries, kKnownEntries);
  std::memcpy(static_cast<void*>(dispatch), target, shared * sizeof(void*));
  runtime::catch_all([&] {
    const std::string path = platform::library_containing(loader);
    if (attach(opencl::api::table_of(*dispatch, shared), {Way::kLayer, path, entries > shared}) != nullptr)
      opencl::api::copy_entry_points(*dispatch, shared);
    // Our threads call the loader, so the program's dlclose must not unload it.
    if (!path.empty()) platform::Library::load(path);
  });
  runtime::catch_all(restore_layer_list);
  *own_entries = static_cast<cl_uint>(shared);
  *own = dispatch;
  return CL_SUCCESS;
}

}  // namespace
}  // namespace backstall::inject

#pragma GCC visibility push(default)
extern "C" {

cl_int clGetLayerInfo(cl_uint name, std::size_t room, void* value, std::size_t* size) {
  using namespace backstall::inject;
  const backstall::opencl::api::Reply reply{room, value, size};
  if (name == kLayerApiVersion) return reply.send(std::as_bytes(std::span(&kSupportedVersion, 1)));
  return name == kLayerName ? reply.send(std::as_bytes(std::span("Backstall"))) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  return backstall::inject::init_layer(entries, target, own_entries, own, __builtin_return_address(0));
}

cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                                 const cl_icd_dispatch** own, const cl_ulong* /*properties*/) {
  return backstall::inject::init_layer(entries, target, own_entries, own, __builtin_return_address(0));
}

// Drivers may be unloaded next, so nothing of ours may call them any more.
cl_int clDeinitLayer() {
  backstall::inject::detach();
  return CL_SUCCESS;
}
}
#pragma GCC visibility pop
