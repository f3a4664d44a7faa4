#include "backends/opengl/api/call.hpp"

#include <algorithm>
#include <utility>

namespace backstall::opengl::api {
namespace {

constexpr std::array<std::pair<Parameter, std::string_view>, std::tuple_size_v<Positions>> kSpellings{{
    {Parameter::kText, "procName procname lpszProc label message"},
    {Parameter::kDisplay, "dpy"},
    {Parameter::kContext, "ctx newContext oldContext hglrc hrcSrvSource"},
    {Parameter::kShareContext, "shareList share_list share_context hShareContext hrcSrvShare"},
    {Parameter::kSync, "sync"},
    {Parameter::kFlags, "flags"},
    {Parameter::kTimeout, "timeout"},
    {Parameter::kGroupsX, "num_groups_x"},
    {Parameter::kGroupsY, "num_groups_y"},
    {Parameter::kGroupsZ, "num_groups_z"},
    {Parameter::kTarget, "target"},
    {Parameter::kBuffer, "buffer"},
    {Parameter::kTexture, "texture"},
    {Parameter::kRenderbuffer, "renderbuffer"},
    {Parameter::kObject, "program shader pipeline array vaobj name id"},
    {Parameter::kSourceTarget, "readTarget srcTarget"},
    {Parameter::kSource, "readBuffer srcName"},
    {Parameter::kDestinationTarget, "writeTarget dstTarget"},
    {Parameter::kDestination, "writeBuffer dstName"},
    {Parameter::kOffset, "offset"},
    {Parameter::kSize, "size length"},
    {Parameter::kData, "data pixels params"},
    {Parameter::kCommit, "commit"},
    {Parameter::kAccess, "access"},
    {Parameter::kCount, "n count"},
    {Parameter::kNames, "buffers textures renderbuffers ids"},
    {Parameter::kIndex, "index first unit"},
    {Parameter::kLevel, "level"},
    {Parameter::kLevels, "levels"},
    {Parameter::kSamples, "samples"},
    {Parameter::kInternalFormat, "internalformat"},
    {Parameter::kWidth, "width"},
    {Parameter::kHeight, "height"},
    {Parameter::kDepth, "depth"},
    {Parameter::kFormat, "format"},
    {Parameter::kType, "type"},
    {Parameter::kImageSize, "imageSize"},
    {Parameter::kProperty, "pname"},
    {Parameter::kValue, "param"},
    {Parameter::kIdentifier, "identifier"},
    {Parameter::kInstances, "instancecount"},
    {Parameter::kStrings, "string strings"},
}};

std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

Positions positions_among(std::string_view names) {
  Positions positions;
  positions.fill(-1);
  for (std::int8_t position = 0; !names.empty(); ++position) {
    const std::string_view name = take_word(names);
    for (auto [parameter, spellings] : kSpellings) {
      while (!spellings.empty()) {
        if (take_word(spellings) == name) positions.at(static_cast<std::size_t>(parameter)) = position;
      }
    }
  }
  return positions;
}

}  // namespace

Effect effect_of(Function function) {
  static constexpr std::array kEffects{
#define GL(name, operation, effect) Effect::effect,
#include "backends/opengl/api/functions.def"
  };
  return function != Function::kNone ? kEffects.at(static_cast<std::size_t>(function)) : Effect::kNone;
}

const Positions& positions_of(Function function) {
  static constexpr std::array kNames{
#define PARAMETERS(name, parameters) parameters,
#define ENTRY(name, function, ...)
#include "gl_entries.def"
  };
  static const auto kPositions = [] {
    std::array<Positions, kNames.size()> all{};
    std::ranges::transform(kNames, all.begin(), positions_among);
    return all;
  }();
  return kPositions.at(static_cast<std::size_t>(function));
}

}  // namespace backstall::opengl::api
