#include "backends/opengl/state/driver.hpp"

#include <algorithm>
#include <array>

namespace backstall::opengl {
namespace {

std::string text_from(const GLubyte* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

class Probe {
 public:
  Probe(api::LookUp look_up, Driver& driver) : look_up_(look_up), driver_(driver) {}

  void run() {
    const GLubyte* (*get_string)(GLenum) = nullptr;
    if (!load(get_string, "glGetString") || !load(driver_.get_integer, "glGetIntegerv")) return;
    driver_.renderer = text_from(get_string(GL_RENDERER));
    driver_.vendor = text_from(get_string(GL_VENDOR));
    driver_.version = text_from(get_string(GL_VERSION));
    read_version();
    extensions_ = " " + (version_ >= 30 ? indexed_extensions() : text_from(get_string(GL_EXTENSIONS))) + " ";
    // OpenGL has no query that tells a software renderer, so go by its name.
    constexpr std::array kSoftware{"llvmpipe",
                                   "softpipe",
                                   "SwiftShader",
                                   "SWR",
                                   "Software Rasterizer",
                                   "GDI Generic",
                                   "Microsoft Basic Render Driver"};
    driver_.is_software = std::ranges::any_of(
        kSoftware, [&](const char* name) { return driver_.renderer.find(name) != std::string::npos; });
    driver_.reports_free_memory = !driver_.is_software && has("GL_NVX_gpu_memory_info");
    load_functions();
  }

 private:
  template <class Function>
  bool load(Function& function, const std::string& name) {
    function = reinterpret_cast<Function>(look_up_(name.c_str()));
    return function != nullptr;
  }
  [[nodiscard]] bool has(const std::string& extension) const {
    return extensions_.find(" " + extension + " ") != std::string::npos;
  }
  [[nodiscard]] bool is_at_least(int desktop, int embedded) const {
    return version_ >= (embedded_ ? embedded : desktop);
  }

  void read_version() {
    const std::string& text = driver_.version;
    embedded_ = text.starts_with("OpenGL ES");
    const std::size_t digit = text.find_first_of("0123456789");
    if (digit != std::string::npos && digit + 2 < text.size())
      version_ = (text[digit] - '0') * 10 + (text[digit + 2] - '0');
  }

  std::string indexed_extensions() {
    PFNGLGETSTRINGIPROC get_string = nullptr;
    GLint count = 0;
    if (load(get_string, "glGetStringi")) driver_.get_integer(GL_NUM_EXTENSIONS, &count);
    std::string all;
    for (GLint index = 0; index < count; ++index) all += text_from(get_string(GL_EXTENSIONS, index)) + " ";
    return all;
  }

  void load_functions() {
    if (is_at_least(20, 20)) {
      load(driver_.get_shader_log, "glGetShaderInfoLog");
      load(driver_.get_program_log, "glGetProgramInfoLog");
    }
    if ((is_at_least(32, 30) || has("GL_ARB_sync")) && load(driver_.flush, "glFlush") &&
        load(driver_.client_wait_sync, "glClientWaitSync") && load(driver_.delete_sync, "glDeleteSync")) {
      load(driver_.fence_sync, "glFenceSync");
    }
    if (is_at_least(43, 31) && load(driver_.get_program_resource, "glGetProgramResourceiv") &&
        load(driver_.is_program, "glIsProgram")) {
      load(driver_.get_program_interface, "glGetProgramInterfaceiv");
      load(driver_.get_program, "glGetProgramiv");
    }
    const bool has_timers = embedded_ ? version_ >= 30 && has("GL_EXT_disjoint_timer_query")
                                      : version_ >= 33 || (has("GL_ARB_timer_query") && has("GL_ARB_sync"));
    const std::string suffix = embedded_ ? "EXT" : "";
    PFNGLGETQUERYIVPROC get_query = nullptr;
    GLint bits = 0;
    if (has_timers && load(get_query, "glGetQueryiv" + suffix))
      get_query(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
    if (bits > 0 && load(driver_.gen_queries, "glGenQueries") &&
        load(driver_.delete_queries, "glDeleteQueries") &&
        load(driver_.get_query_object, "glGetQueryObjectui64v" + suffix) &&
        load(driver_.get_integer64, "glGetInteger64v")) {
      load(driver_.query_counter, "glQueryCounter" + suffix);
    }
  }

  api::LookUp look_up_;
  Driver& driver_;
  std::string extensions_;
  int version_ = 0;  // 43 for 4.3.
  bool embedded_ = false;
};

}  // namespace

Driver Driver::probe(api::LookUp look_up) {
  Driver driver;
  if (look_up != nullptr) Probe(look_up, driver).run();
  return driver;
}

}  // namespace backstall::opengl
