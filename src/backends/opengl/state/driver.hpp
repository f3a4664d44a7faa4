// The driver's functions that Backstall may call in one context, and the driver's description of itself.

#pragma once

#include <string>

#include "backends/opengl/api/opengl.hpp"
#include "backends/opengl/api/window_system.hpp"

namespace backstall::opengl {

// A function is null unless the context's version or extensions allow it, as calling it would raise an error.
struct Driver {
  // Asks the context that is current.
  static Driver probe(api::LookUp look_up);

  std::string renderer;
  std::string vendor;
  std::string version;
  bool is_software = false;
  bool reports_free_memory = false;

  void (*get_integer)(GLenum, GLint*) = nullptr;
  void (*flush)() = nullptr;

  PFNGLFENCESYNCPROC fence_sync = nullptr;
  PFNGLCLIENTWAITSYNCPROC client_wait_sync = nullptr;
  PFNGLDELETESYNCPROC delete_sync = nullptr;

  PFNGLQUERYCOUNTERPROC query_counter = nullptr;
  PFNGLGENQUERIESPROC gen_queries = nullptr;
  PFNGLDELETEQUERIESPROC delete_queries = nullptr;
  PFNGLGETQUERYOBJECTUI64VPROC get_query_object = nullptr;
  PFNGLGETINTEGER64VPROC get_integer64 = nullptr;

  PFNGLGETPROGRAMINTERFACEIVPROC get_program_interface = nullptr;
  PFNGLGETPROGRAMRESOURCEIVPROC get_program_resource = nullptr;
  PFNGLGETPROGRAMIVPROC get_program = nullptr;
  PFNGLISPROGRAMPROC is_program = nullptr;
  PFNGLGETSHADERINFOLOGPROC get_shader_log = nullptr;
  PFNGLGETPROGRAMINFOLOGPROC get_program_log = nullptr;
};

}  // namespace backstall::opengl
