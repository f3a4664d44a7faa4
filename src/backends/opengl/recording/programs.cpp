#include "backends/opengl/recording/programs.hpp"

#include <algorithm>
#include <span>

#include "runtime/recorder/digests.hpp"

namespace backstall::opengl::recording {
namespace {

bool turns_optimisation_off(std::string_view text) {
  for (std::size_t at = text.find("#pragma"); at != std::string_view::npos;
       at = text.find("#pragma", at + 1)) {
    const std::size_t line_start = text.rfind('\n', at) + 1;
    std::string line(text.substr(line_start, text.find('\n', at) - line_start));
    std::erase_if(line, [](char letter) { return letter <= ' '; });
    if (line.starts_with("#pragmaoptimize(off)")) return true;
  }
  return false;
}

// `lengths` may be null. A negative length stands for a text that ends with a NUL.
ShaderSource source_in(const Call& call, const GLint* lengths) {
  const auto* strings = call.pointer<const char* const>(Parameter::kStrings);
  std::string text;
  for (std::size_t i = 0; strings != nullptr && i < call.size(Parameter::kCount); ++i) {
    if (strings[i] == nullptr) return {};
    text += lengths != nullptr && lengths[i] >= 0 ? std::string_view(strings[i], lengths[i]) : strings[i];
  }
  return text.empty() ? ShaderSource{}
                      : ShaderSource{runtime::hash_source(text), turns_optimisation_off(text)};
}

// The hashes are summed, as the order in which shaders are attached does not matter.
ShaderSource linked_source(const GroupState& group, const Program& program) {
  ShaderSource all;
  for (const Name name : program.shaders) {
    const auto shader = group.shaders.find(name);
    if (shader == group.shaders.end() || shader->second.hashes.exact == 0) return {};
    const auto& [hashes, unoptimised] = shader->second;
    all = {{all.hashes.exact + hashes.exact, all.hashes.skeleton + hashes.skeleton},
           all.unoptimised || unoptimised};
  }
  return all;
}

void write_build(const RecordedCall& recorded, const ShaderSource& source, Program* program) {
  const std::uint64_t renderer =
      source.hashes.exact != 0 ? runtime::hash_of(recorded.context.driver->renderer, 0) : 0;
  const trace::Source details{.id = recorded.log.process.new_id(),
                              .program = program != nullptr ? program->id : 0,
                              .flags = (source.unoptimised ? trace::Source::kUnoptimised : 0U) |
                                       (program == nullptr ? trace::Source::kPart : 0U),
                              .text = source.hashes.exact,
                              .skeleton = source.hashes.skeleton + renderer};
  if (program != nullptr) program->build = details.id;
  recorded.log.write_texts(trace::Build{.fingerprint = source.hashes.exact + renderer}, {"", ""});
  recorded.log.write(details);
}

Program& add_program(const RecordedCall& recorded, GroupState& group, Word name) {
  Program& program = group.programs[static_cast<Name>(name)] = {.id = recorded.log.process.new_id()};
  recorded.log.write(trace::Object{{}, program.id, trace::Object::kProgram});
  return program;
}

void change_program(const RecordedCall& recorded, GroupState& group) {
  const Call& call = recorded.call;
  // Each of these calls has the program object first, and then the shader if it names one.
  const auto found = group.programs.find(static_cast<Name>(call.words[0]));
  if (found == group.programs.end()) return;
  Program& program = found->second;
  const auto shader = static_cast<Name>(call.words[1]);
  switch (call.effect) {
    case Effect::kAttachShader: std::erase(program.shaders, shader); return program.shaders.push_back(shader);
    case Effect::kDetachShader: std::erase(program.shaders, shader); return;
    case Effect::kLinkProgram: return write_build(recorded, linked_source(group, program), &program);
    case Effect::kLoadProgram: return write_build(recorded, {}, &program);
    case Effect::kDeleteProgram:
      if (program.id != 0) recorded.log.write(trace::Released{{}, std::exchange(program.id, 0)});
      // A program object that is in use outlives its deletion.
      if (found->first != recorded.context.bindings.program) group.programs.erase(found);
      return;
    default: return;
  }
}

}  // namespace

void note_program(const RecordedCall& recorded, Word result) {
  const Call& call = recorded.call;
  recorded.with_group([&](GroupState& group) {
    switch (call.effect) {
      case Effect::kCreateProgram:
        if (result != 0) add_program(recorded, group, result);
        return;
      case Effect::kBuildProgram:
        if (result != 0)
          write_build(recorded, source_in(call, nullptr), &add_program(recorded, group, result));
        return;
      case Effect::kSetSource:
        group.shaders[call.number(Parameter::kObject)] =
            source_in(call, call.pointer<const GLint>(Parameter::kSize));
        return;
      case Effect::kCompileShader: return write_build(recorded, {}, nullptr);
      default: return change_program(recorded, group);
    }
  });
}

}  // namespace backstall::opengl::recording
