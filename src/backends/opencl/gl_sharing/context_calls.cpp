// Creates contexts, choosing for each one between the driver's sharing and ours, and answers queries about
// them.

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "backends/opencl/gl_sharing/exit_cleanup.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using Notify = void (*)(const char*, const void*, std::size_t, void*);
using Properties = std::vector<cl_context_properties>;

// A list of context properties, with those for OpenGL taken out.
struct ParsedProperties {
  explicit ParsedProperties(const cl_context_properties* list) {
    for (; list != nullptr && list[0] != 0; list += 2) {
      const cl_context_properties key = list[0];
      void* value = reinterpret_cast<void*>(list[1]);  // NOLINT(performance-no-int-to-ptr)
      given.insert(given.end(), list, list + 2);
      if (key == CL_GL_CONTEXT_KHR) {
        gl_context.context = value;
      } else if (key >= CL_EGL_DISPLAY_KHR && key <= CL_CGL_SHAREGROUP_KHR) {
        if (value == nullptr) continue;
        gl_context = {key, value, gl_context.context};
        ++displays;
      } else {
        without_gl.insert(without_gl.end(), list, list + 2);
        if (key == CL_CONTEXT_PLATFORM) platform = static_cast<cl_platform_id>(value);
        has_other_keys |= key != CL_CONTEXT_PLATFORM;
        has_user_sync |= key == CL_CONTEXT_INTEROP_USER_SYNC;
      }
    }
    given.push_back(0);
    without_gl.push_back(0);
  }

  void validate() const {
    require(displays > 0 && gl_context.context != nullptr, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    require(displays == 1 && (gl_context.display_kind == CL_EGL_DISPLAY_KHR ||
                              gl_context.display_kind == CL_GLX_DISPLAY_KHR),
            CL_INVALID_OPERATION);
  }

  Properties given;
  Properties without_gl;
  GlContextHandle gl_context;
  cl_platform_id platform = nullptr;
  int displays = 0;
  bool has_other_keys = false;
  bool has_user_sync = false;
};

// A driver may accept the GL properties and still have no sharing. It then answers even an invalid texture
// with CL_INVALID_OPERATION. Test: test_sharing.Fix.test_a_gpu_that_takes_the_properties_and_does_not_share.
bool really_shares(SharingLayer& layer, cl_context context, std::span<const cl_device_id> devices) {
  if (std::ranges::all_of(devices, std::bind_front(driver_lists_gl, std::cref(layer.next())))) return true;
  cl_int status = CL_SUCCESS;
  const api::Memory probe(layer.next(), layer.next().clCreateFromGLTexture(context, CL_MEM_READ_WRITE,
                                                                           GL_TEXTURE_2D, 0, 0, &status));
  return status != CL_INVALID_OPERATION;
}

template <class Create>
cl_context provide_context(SharingLayer& layer, const ParsedProperties& request, Create&& create) {
  request.validate();
  require(!request.has_user_sync, CL_INVALID_PROPERTY);
  cl_int status = CL_SUCCESS;
  api::Context context(layer.next(),
                       create(request.without_gl.size() > 1 ? request.without_gl.data() : nullptr, &status));
  require(static_cast<bool>(context), status);
  const auto shared = std::make_shared<SharedContext>(layer, context.get());
  shared->properties = request.given;
  shared->worker = GlWorker::start(layer.window_system_of(request.gl_context), request.gl_context.context);
  shared->interop = VulkanInterop::create(layer.next(), context.get(), shared->worker);
  stop_at_exit(shared);

  layer.add_context(shared, devices_of(layer.next(), context.get()));
  runtime::FixStatus& fix = runtime::status_of(Fix::kSharing);
  fix.count_action();
  fix.skip(shared->interop ? "" : "there is no bridge through Vulkan, so copies go through the host");
  return context.detach();
}

// Tries the driver's own sharing first, and then ours. `create` makes a context from a list of properties,
// and `list_devices` returns the devices that such a context would have.
template <class Create, class ListDevices>
cl_context create_shared(SharingLayer& layer, const cl_context_properties* properties, cl_int* error,
                         Create&& create, ListDevices&& list_devices) {
  std::optional<ParsedProperties> request;
  std::vector<cl_device_id> devices;
  runtime::catch_all([&] {
    if (request.emplace(properties).gl_context.context != nullptr) devices = list_devices(request->platform);
  });
  if (devices.empty() || std::ranges::count(devices, nullptr) > 0 || runtime::disabled())
    return create(properties, error);
  return catch_into(error, [&] {
    runtime::FixStatus& fix = runtime::status_of(Fix::kSharing);
    cl_int refusal = CL_SUCCESS;
    if (std::ranges::all_of(devices, std::bind_front(driver_may_share, std::cref(layer.next())))) {
      api::Context native(layer.next(), create(properties, &refusal));
      if (native && really_shares(layer, native.get(), devices)) {
        fix.skip("the driver shares with OpenGL by itself");
        return native.detach();
      }
    }
    cl_context context = nullptr;
    const cl_int status = catch_status([&] { context = provide_context(layer, *request, create); });
    if (status != CL_SUCCESS) fix.skip("it could not join the share group of the program's GL context");
    const bool our_error_is_clearer =
        refusal == CL_SUCCESS || refusal == CL_INVALID_OPERATION || request->has_user_sync;
    require(status == CL_SUCCESS, our_error_is_clearer ? status : refusal);
    return context;
  });
}

cl_context create_context(SharingLayer& layer, const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* devices, Notify notify, void* data, cl_int* error) {
  return create_shared(
      layer, properties, error,
      [&](const cl_context_properties* list, cl_int* status) {
        return layer.next().clCreateContext(list, count, devices, notify, data, status);
      },
      [&](cl_platform_id) { return std::vector(devices, devices != nullptr ? devices + count : devices); });
}

cl_context create_context_from_type(SharingLayer& layer, const cl_context_properties* properties,
                                    cl_device_type type, Notify notify, void* data, cl_int* error) {
  return create_shared(
      layer, properties, error,
      [&](const cl_context_properties* list, cl_int* status) {
        return layer.next().clCreateContextFromType(list, type, notify, data, status);
      },
      [&](cl_platform_id platform) { return devices_of(layer.next(), platform, type); });
}

cl_int get_gl_context_info(SharingLayer& layer, const cl_context_properties* properties,
                           cl_gl_context_info name, std::size_t room, void* value, std::size_t* size) {
  return catch_status([&] {
    require(name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR || name == CL_DEVICES_FOR_GL_CONTEXT_KHR,
            CL_INVALID_VALUE);
    const ParsedProperties request(properties);
    std::vector<cl_device_id> devices = devices_of(layer.next(), request.platform);
    if (std::ranges::any_of(devices, std::bind_front(driver_lists_gl, std::cref(layer.next())))) {
      // Not every loader exports this function, so ask the platform for it.
      const auto native = reinterpret_cast<decltype(&::clGetGLContextInfoKHR)>(
          layer.next().clGetExtensionFunctionAddressForPlatform(platform_of(layer.next(), devices[0]),
                                                                "clGetGLContextInfoKHR"));
      std::size_t answer = 0;
      if (native != nullptr && native(properties, name, 0, nullptr, &answer) == CL_SUCCESS && answer > 0)
        return check(native(properties, name, room, value, size));
    }
    require(!request.has_other_keys, CL_INVALID_VALUE);
    request.validate();
    const runtime::DriverCallScope inside(api::id_of(api::Function::clGetGLContextInfoKHR));
    layer.window_system_of(request.gl_context)->check_context();
    if (name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR) {
      std::stable_partition(devices.begin(), devices.end(),
                            std::bind_front(driver_may_share, std::cref(layer.next())));
      devices.resize(std::min<std::size_t>(devices.size(), 1));
    }
    check(api::Reply{room, value, size}.send(std::as_bytes(std::span(devices))));
  });
}

cl_int get_context_info(SharingLayer& layer, cl_context context, cl_context_info name, std::size_t room,
                        void* value, std::size_t* size) {
  const auto shared = name == CL_CONTEXT_PROPERTIES ? layer.look_up<ContextEntry>(context).context : nullptr;
  if (!shared) return layer.next().clGetContextInfo(context, name, room, value, size);
  return api::Reply{room, value, size}.send(std::as_bytes(std::span(shared->properties)));
}

cl_int release_context(SharingLayer& layer, cl_context context) {
  layer.remove<ContextEntry>(context);
  return layer.next().clReleaseContext(context);
}

}  // namespace

void install_context_calls(api::Table& top, SharingLayer& layer) {
  layer.handle<create_context>(top.clCreateContext);
  layer.handle<create_context_from_type>(top.clCreateContextFromType);
  layer.handle<get_gl_context_info>(top.clGetGLContextInfoKHR);
  layer.handle<get_context_info>(top.clGetContextInfo);
  layer.handle<release_context>(top.clReleaseContext);
}

}  // namespace backstall::opencl::gl_sharing
