// Adds cl_khr_gl_sharing and cl_khr_gl_event to the lists of extensions, and hands out their functions.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

// We cannot add cl_khr_gl_event to a context in which the driver shares by itself. So a device that may get
// such a context lists the extension only once we have provided a context on it.
bool can_list_gl_event(SharingLayer& layer, cl_device_id device) {
  return !driver_may_share(layer.next(), device) || layer.has_provided_context_on(device);
}

// Replies with the driver's list of extensions, and ours added to it.
template <class Query, class Subject>
void send_extensions(Query query, cl_uint name, Subject subject, bool versioned, bool with_events,
                     const api::Reply& reply) {
  std::size_t size = 0;
  check(query(subject, name, 0, nullptr, &size));
  std::vector<std::string_view> ours{kSharingExtension};
  if (with_events) ours.push_back(kEventExtension);
  if (versioned) {
    auto all = api::info_list<cl_name_version>(query, name, subject);
    for (const std::string_view extension : ours) {
      if (std::ranges::any_of(all, [&](const cl_name_version& entry) { return entry.name == extension; }))
        continue;
      extension.copy(all.emplace_back(cl_name_version{CL_MAKE_VERSION(1, 0, 0)}).name, extension.size());
    }
    return check(reply.send(std::as_bytes(std::span(all))));
  }
  std::string all = api::info_text(query, name, subject);
  for (const std::string_view extension : ours) {
    if (!contains_extension(all, extension))
      all.append(all.empty() || all.ends_with(' ') ? "" : " ").append(extension);
  }
  check(reply.send(std::as_bytes(std::span(all.c_str(), all.size() + 1))));
}

cl_int get_device_info(SharingLayer& layer, cl_device_id device, cl_device_info name, std::size_t room,
                       void* value, std::size_t* size) {
  if (device == nullptr || (name != CL_DEVICE_EXTENSIONS && name != CL_DEVICE_EXTENSIONS_WITH_VERSION))
    return layer.next().clGetDeviceInfo(device, name, room, value, size);
  return catch_status([&] {
    send_extensions(layer.next().clGetDeviceInfo, name, device, name != CL_DEVICE_EXTENSIONS,
                    can_list_gl_event(layer, device), {room, value, size});
  });
}

cl_int get_platform_info(SharingLayer& layer, cl_platform_id platform, cl_platform_info name,
                         std::size_t room, void* value, std::size_t* size) {
  if (name != CL_PLATFORM_EXTENSIONS && name != CL_PLATFORM_EXTENSIONS_WITH_VERSION)
    return layer.next().clGetPlatformInfo(platform, name, room, value, size);
  return catch_status([&] {
    send_extensions(
        layer.next().clGetPlatformInfo, name, platform, name != CL_PLATFORM_EXTENSIONS,
        std::ranges::all_of(devices_of(layer.next(), platform),
                            [&](cl_device_id device) { return can_list_gl_event(layer, device); }),
        {room, value, size});
  });
}

// Returns our own entry point for a GL sharing function, and the driver's function for any other name.
void* choose_function(SharingLayer& layer, void* drivers_function, const char* wanted) {
  const std::string_view name = wanted != nullptr ? wanted : "";
#define CORE(function, operation, parameters, version)                               \
  if constexpr (std::string_view(#function).find("GL") != std::string_view::npos &&  \
                std::string_view(#function).find("EGL") == std::string_view::npos) { \
    if (name == #function) return api::entry_point(api::Function::function);         \
  }
#define EXTENSION(function, operation)
#define PROVISIONAL(function)
#include "backends/opencl/api/functions.def"
  // The program will call the driver's function directly, so we will not see which objects it uses.
  const bool takes_memory_objects =
      name.starts_with("clCommand") ||
      (name.starts_with("clEnqueue") && name.find("Semaphore") == std::string_view::npos &&
       name.find("Acquire") == std::string_view::npos && name.find("Release") == std::string_view::npos);
  if (drivers_function != nullptr && takes_memory_objects)
    catch_status([&] { assume_untracked_uses(layer); });
  return drivers_function;
}

void* get_function_for_platform(SharingLayer& layer, cl_platform_id platform, const char* name) {
  return choose_function(layer, layer.next().clGetExtensionFunctionAddressForPlatform(platform, name), name);
}

void* get_function(SharingLayer& layer, const char* name) {
  return choose_function(layer, layer.next().clGetExtensionFunctionAddress(name), name);
}

}  // namespace

void install_extension_calls(api::Table& top, SharingLayer& layer) {
  layer.handle<get_device_info>(top.clGetDeviceInfo);
  layer.handle<get_platform_info>(top.clGetPlatformInfo);
  layer.handle<get_function_for_platform>(top.clGetExtensionFunctionAddressForPlatform);
  layer.handle<get_function>(top.clGetExtensionFunctionAddress);
}

}  // namespace backstall::opencl::gl_sharing
