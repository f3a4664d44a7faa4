// Chooses, when a context is made, between the driver's sharing and ours.

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/exit_cleanup.hpp"
#include "backends/opencl/gl_sharing/extension_calls.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/gl_sharing/state.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using Notify = void (*)(const char*, const void*, std::size_t, void*);
using Properties = std::vector<cl_context_properties>;

// A list of context properties, taken apart.
struct Request {
  explicit Request(const cl_context_properties* list) {
    for (; list != nullptr && list[0] != 0; list += 2) {
      const cl_context_properties key = list[0];
      void* value = reinterpret_cast<void*>(list[1]);  // NOLINT(performance-no-int-to-ptr)
      given.insert(given.end(), list, list + 2);
      if (key == CL_GL_CONTEXT_KHR) {
        address.context = value;
      } else if (key >= CL_EGL_DISPLAY_KHR && key <= CL_CGL_SHAREGROUP_KHR) {
        if (value == nullptr) continue;
        address = {key, value, address.context};
        ++displays;
      } else {
        without_gl.insert(without_gl.end(), list, list + 2);
        if (key == CL_CONTEXT_PLATFORM) platform = static_cast<cl_platform_id>(value);
        has_others |= key != CL_CONTEXT_PLATFORM;
        has_user_sync |= key == CL_CONTEXT_INTEROP_USER_SYNC;
      }
    }
    given.push_back(0);
    without_gl.push_back(0);
  }

  void validate() const {
    require(displays > 0 && address.context != nullptr, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    require(displays == 1 &&
                (address.display_kind == CL_EGL_DISPLAY_KHR || address.display_kind == CL_GLX_DISPLAY_KHR),
            CL_INVALID_OPERATION);
  }

  Properties given;
  Properties without_gl;
  GlContextHandle address;
  cl_platform_id platform = nullptr;
  int displays = 0;
  bool has_others = false;
  bool has_user_sync = false;
};

// Some drivers take the properties and have no sharing all the same.
bool really_shares(cl_context context, std::span<const cl_device_id> devices) {
  if (std::ranges::all_of(devices, driver_knows_gl)) return true;
  cl_int status = CL_SUCCESS;
  const api::Memory none(
      next, next.clCreateFromGLTexture(context, CL_MEM_READ_WRITE, GL_TEXTURE_2D, 0, 0, &status));
  return status != CL_INVALID_OPERATION;
}

template <class Create>
cl_context provide(const Request& request, Create&& create) {
  request.validate();
  require(!request.has_user_sync, CL_INVALID_PROPERTY);
  cl_int status = CL_SUCCESS;
  api::Context context(next,
                       create(request.without_gl.size() > 1 ? request.without_gl.data() : nullptr, &status));
  require(static_cast<bool>(context), status);
  const auto group = std::make_shared<SharedContext>();
  group->context = context.get();
  group->properties = request.given;
  group->gl = GlWorker::start(request.address);
  group->interop = VulkanInterop::create(context.get(), group->gl);
  stop_at_exit(group);

  const auto devices = api::info_list<cl_device_id>(next.clGetContextInfo, CL_CONTEXT_DEVICES, context.get());
  enter(&Registry::contexts, context.get(), group);
  runtime::FixStatus& report = runtime::status_of(Fix::kSharing);
  report.count_action();
  report.skip(group->interop ? "" : "there is no bridge through Vulkan, so copies go through the host");
  const std::lock_guard lock(registry().mutex);
  registry().served_devices.insert(devices.begin(), devices.end());
  return context.detach();
}

// `create` makes a context from a list of properties, and `list_devices` tells which it would have.
template <class Create, class ListDevices>
cl_context create_shared(const cl_context_properties* properties, cl_int* error, Create&& create,
                         ListDevices&& list_devices) {
  std::optional<Request> request;
  std::vector<cl_device_id> devices;
  runtime::catch_all([&] {
    if (request.emplace(properties).address.context != nullptr) devices = list_devices(request->platform);
  });
  if (devices.empty() || std::ranges::count(devices, nullptr) > 0 || runtime::disabled())
    return create(properties, error);
  return catch_into(error, [&] {
    runtime::FixStatus& report = runtime::status_of(Fix::kSharing);
    cl_int refusal = CL_SUCCESS;
    if (std::ranges::all_of(devices, driver_may_share)) {
      api::Context native(next, create(properties, &refusal));
      if (native && really_shares(native.get(), devices)) {
        report.skip("the driver shares with OpenGL by itself");
        return native.detach();
      }
    }
    cl_context context = nullptr;
    const cl_int status = catch_status([&] { context = provide(*request, create); });
    if (status != CL_SUCCESS) report.skip("it could not join the share group of the program's GL context");
    const bool ours_says_more =
        refusal == CL_SUCCESS || refusal == CL_INVALID_OPERATION || request->has_user_sync;
    require(status == CL_SUCCESS, ours_says_more ? status : refusal);
    return context;
  });
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          Notify notify, void* data, cl_int* error) {
  return create_shared(
      properties, error,
      [&](const cl_context_properties* list, cl_int* status) {
        return next.clCreateContext(list, count, devices, notify, data, status);
      },
      [&](cl_platform_id) { return std::vector(devices, devices != nullptr ? devices + count : devices); });
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type,
                                    Notify notify, void* data, cl_int* error) {
  return create_shared(
      properties, error,
      [&](const cl_context_properties* list, cl_int* status) {
        return next.clCreateContextFromType(list, type, notify, data, status);
      },
      [&](cl_platform_id platform) { return devices_of(platform, type); });
}

cl_int get_gl_context_info(const cl_context_properties* properties, cl_gl_context_info name, std::size_t room,
                           void* value, std::size_t* size) {
  return catch_status([&] {
    require(name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR || name == CL_DEVICES_FOR_GL_CONTEXT_KHR,
            CL_INVALID_VALUE);
    const Request request(properties);
    std::vector<cl_device_id> devices = devices_of(request.platform);
    if (std::ranges::any_of(devices, driver_knows_gl)) {
      // Not every loader exports it.
      const auto native = reinterpret_cast<decltype(&::clGetGLContextInfoKHR)>(
          next.clGetExtensionFunctionAddressForPlatform(platform_of(devices[0]), "clGetGLContextInfoKHR"));
      std::size_t answer = 0;
      if (native != nullptr && native(properties, name, 0, nullptr, &answer) == CL_SUCCESS && answer > 0)
        return check(native(properties, name, room, value, size));
    }
    require(!request.has_others, CL_INVALID_VALUE);
    request.validate();
    const runtime::DriverCallScope inside(api::id_of(api::Function::clGetGLContextInfoKHR));
    open_window_system(request.address)->check_context();
    if (name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR) {
      std::stable_partition(devices.begin(), devices.end(), driver_may_share);
      devices.resize(std::min<std::size_t>(devices.size(), 1));
    }
    check(api::Reply{room, value, size}.send(std::as_bytes(std::span(devices))));
  });
}

cl_int get_context_info(cl_context context, cl_context_info name, std::size_t room, void* value,
                        std::size_t* size) {
  const auto group = name == CL_CONTEXT_PROPERTIES ? look_up(&Registry::contexts, context) : nullptr;
  if (!group) return next.clGetContextInfo(context, name, room, value, size);
  return api::Reply{room, value, size}.send(std::as_bytes(std::span(group->properties)));
}

cl_int retain_context(cl_context context) {
  count_reference(&Registry::contexts, context, +1);
  return next.clRetainContext(context);
}

cl_int release_context(cl_context context) {
  count_reference(&Registry::contexts, context, -1);
  return next.clReleaseContext(context);
}

}  // namespace

void install_contexts(api::Table& table) {
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clGetGLContextInfoKHR = get_gl_context_info;
  table.clGetContextInfo = get_context_info;
  table.clRetainContext = retain_context;
  table.clReleaseContext = release_context;
}

}  // namespace backstall::opencl::gl_sharing
