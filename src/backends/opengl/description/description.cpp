#include "backends/opengl/description/description.hpp"

#include "backends/opengl/api/call.hpp"

namespace backstall::opengl {
namespace {

std::uint32_t traits_of(api::Function function) {
  using api::Effect;
  switch (api::effect_of(function)) {
    case Effect::kSwap: return trace::FunctionInfo::kPresents;
    // These use framebuffers and vertex buffers, whose bindings the recorder does not follow.
    case Effect::kDraw:
    case Effect::kCallList:
    case Effect::kPaint:
    case Effect::kEndPrimitive:
    case Effect::kReadPixels:
    case Effect::kHideUses: return trace::FunctionInfo::kHidesUses;
    case Effect::kFlush: return trace::FunctionInfo::kFlushes;
    case Effect::kAwaitFence:
    case Effect::kReadQuery: return trace::FunctionInfo::kPolls;
    case Effect::kReadBinary: return trace::FunctionInfo::kReadsBinary;
    case Effect::kUseProgram: return trace::FunctionInfo::kMayCompile;
    case Effect::kAskError: return trace::FunctionInfo::kReadsErrors;
    default: return 0;
  }
}

std::uint32_t purpose_of(api::Function function) {
  const std::string_view name = api::name_of(function);
  if (api::operation_of(function) != trace::Operation::kQuick) return 0;
  if (api::effect_of(function) == api::Effect::kLookUp) return trace::FunctionInfo::kSetsUp;
  if (name.starts_with("glGet") || name.starts_with("glIs")) return trace::FunctionInfo::kQueries;
  const bool manages = name.starts_with("glCreate") || name.starts_with("glDelete");
  return manages ? trace::FunctionInfo::kManagesLifetime : trace::FunctionInfo::kPreparesLaunch;
}

}  // namespace

void describe_api(trace::FunctionTable& table) {
  using trace::ApiInfo;
  using trace::StatusClass;
  table.add({.id = api::kApiId,
             .name = "OpenGL",
             .queue_label = "GL context",
             .traits = ApiInfo::kGraphics | ApiInfo::kPartlyRecorded | ApiInfo::kErrorsByQuery,
             .name_prefixes = {"gl"},
             .wrappers = {.library_prefixes = {"libepoxy", "epoxy-", "gdi32", "GDI32"}},
             .statuses = {{api::kGlOutOfMemory, StatusClass::kOutOfMemory, "GL_OUT_OF_MEMORY"},
                          {api::kGlBuildFailure, StatusClass::kBuildFailed,
                           "a shader that did not compile or link"}}});
  for (std::size_t index = 0; index < api::kFunctionCount; ++index) {
    const auto function = static_cast<api::Function>(index);
    table.add(api::id_of(function),
              {std::string(api::name_of(function)), api::kApiId, api::operation_of(function),
               traits_of(function) | purpose_of(function)});
  }
}

}  // namespace backstall::opengl
