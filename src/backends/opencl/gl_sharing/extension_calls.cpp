// Lists the two extensions, and hands out their functions.

#include "backends/opencl/gl_sharing/extension_calls.hpp"

#include <algorithm>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/gl_sharing/state.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

constexpr std::string_view kSharingExtension = "cl_khr_gl_sharing";
constexpr std::string_view kEventExtension = "cl_khr_gl_event";

bool has_word(const std::string& list, std::string_view word) {
  return (" " + list + " ").find(" " + std::string(word) + " ") != std::string::npos;
}

// We could not keep this promise in a context where the driver shares by itself.
bool promises_events(cl_device_id device) {
  if (!driver_may_share(device)) return true;
  if (!provides_any()) return false;
  const std::lock_guard lock(registry().mutex);
  return registry().served_devices.contains(device);
}

template <class Query, class AnalysisContext>
void send_extensions(Query query, cl_uint name, AnalysisContext subject, bool versioned, bool with_events,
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
    if (!has_word(all, extension)) all.append(all.empty() || all.ends_with(' ') ? "" : " ").append(extension);
  }
  check(reply.send(std::as_bytes(std::span(all.c_str(), all.size() + 1))));
}

cl_int get_device_info(cl_device_id device, cl_device_info name, std::size_t room, void* value,
                       std::size_t* size) {
  if (device == nullptr || (name != CL_DEVICE_EXTENSIONS && name != CL_DEVICE_EXTENSIONS_WITH_VERSION))
    return next.clGetDeviceInfo(device, name, room, value, size);
  return catch_status([&] {
    send_extensions(next.clGetDeviceInfo, name, device, name != CL_DEVICE_EXTENSIONS, promises_events(device),
                    {room, value, size});
  });
}

cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, std::size_t room, void* value,
                         std::size_t* size) {
  if (name != CL_PLATFORM_EXTENSIONS && name != CL_PLATFORM_EXTENSIONS_WITH_VERSION)
    return next.clGetPlatformInfo(platform, name, room, value, size);
  return catch_status([&] {
    send_extensions(next.clGetPlatformInfo, name, platform, name != CL_PLATFORM_EXTENSIONS,
                    std::ranges::all_of(devices_of(platform), promises_events), {room, value, size});
  });
}

void* ours_or(void* drivers, const char* wanted) {
  const std::string_view name = wanted != nullptr ? wanted : "";
#define CORE(function, operation, parameters, version)                               \
  if constexpr (std::string_view(#function).find("GL") != std::string_view::npos &&  \
                std::string_view(#function).find("EGL") == std::string_view::npos) { \
    if (name == #function) return api::entry_point(api::Function::function);         \
  }
#define EXTENSION(function, operation)
#define PROVISIONAL(function)
#include "backends/opencl/api/functions.def"
  const bool takes_memory_objects =
      name.starts_with("clCommand") ||
      (name.starts_with("clEnqueue") && name.find("Semaphore") == std::string_view::npos &&
       name.find("Acquire") == std::string_view::npos && name.find("Release") == std::string_view::npos);
  if (drivers != nullptr && takes_memory_objects) catch_status(stop_watching_uses);
  return drivers;
}

void* find_for_platform(cl_platform_id platform, const char* name) {
  return ours_or(next.clGetExtensionFunctionAddressForPlatform(platform, name), name);
}

void* find_anywhere(const char* name) { return ours_or(next.clGetExtensionFunctionAddress(name), name); }

}  // namespace

bool driver_lists(cl_device_id device, std::string_view extension) {
  return has_word(api::info_text(next.clGetDeviceInfo, CL_DEVICE_EXTENSIONS, device), extension);
}

bool driver_knows_gl(cl_device_id device) {
  return driver_lists(device, kSharingExtension) || driver_lists(device, kEventExtension);
}

bool driver_may_share(cl_device_id device) {
  return (api::info<cl_device_type>(next.clGetDeviceInfo, CL_DEVICE_TYPE, device) & CL_DEVICE_TYPE_GPU) !=
             0 ||
         driver_knows_gl(device);
}

cl_platform_id platform_of(cl_device_id device) {
  return api::info<cl_platform_id>(next.clGetDeviceInfo, CL_DEVICE_PLATFORM, device);
}

std::vector<cl_device_id> devices_of(cl_platform_id platform, cl_device_type type) {
  if (platform == nullptr) next.clGetPlatformIDs(1, &platform, nullptr);
  cl_uint count = 0;
  if (next.clGetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  if (next.clGetDeviceIDs(platform, type, count, devices.data(), nullptr) != CL_SUCCESS) devices.clear();
  return devices;
}

void install_extensions(api::Table& table) {
  table.clGetDeviceInfo = get_device_info;
  table.clGetPlatformInfo = get_platform_info;
  table.clGetExtensionFunctionAddressForPlatform = find_for_platform;
  table.clGetExtensionFunctionAddress = find_anywhere;
}

}  // namespace backstall::opencl::gl_sharing
