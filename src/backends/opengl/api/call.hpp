// One call of an OpenGL, GLX, EGL or WGL function, in a form that does not depend on its signature.

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/opengl/api/functions.hpp"

namespace backstall::opengl::api {

// An argument or a result. Signed values are sign-extended.
using Word = std::uint64_t;
using Name = std::uint32_t;
using Enum = std::uint32_t;

// What a function does, as far as Backstall cares. functions.def gives each function one.
enum class Effect : std::uint8_t {
  // clang-format off
  kNone, kLookUp, kCreateContext, kDestroyContext, kDestroyContexts, kShareObjects, kMakeCurrent, kSwap,
  kFinish, kFlush, kFence, kAwaitFence, kDeleteFence,
  kDispatch, kDraw, kCallList, kPaint,
  kStoreBuffer, kCommitPages, kDeleteBuffers, kWriteBuffer, kReadBuffer, kMap, kUnmap, kChangeBuffer,
  kStoreLevel, kStoreTexture, kMakeMipmaps, kDeleteTextures, kWriteTexture, kReadTexture, kReadPixels,
  kChangeTexture, kStoreRenderbuffer, kDeleteRenderbuffers,
  kBindBuffer, kBindIndexedBuffer, kBindIndexedBuffers, kBindVertexArray, kSetElementBuffer, kChooseUnit,
  kBindTexture, kBindUnits, kBindImages, kCreateTextures, kBindRenderbuffer, kSetPixelStore,
  kCreateProgram, kSetSource, kCompileShader, kAttachShader, kDetachShader, kLinkProgram, kLoadProgram,
  kBuildProgram, kReadBinary,
  kUseProgram, kUsePipeline, kChangeProgram, kDeleteProgram, kAskBuild, kAskError, kLabel, kPushGroup, kPopGroup,
  kBeginList, kEndList, kBeginPrimitive, kEndPrimitive, kNameQuery, kReadQuery,
  kHideUses,  // From now on, commands may use objects that are not bound.
  // clang-format on
};

Effect effect_of(Function function);

// Whether the call writes to the framebuffer.
constexpr bool renders(Effect effect) {
  return effect == Effect::kDraw || effect == Effect::kCallList || effect == Effect::kPaint;
}

// Whether what was known of the program object that the call names may no longer hold.
constexpr bool changes_program(Effect effect) {
  return effect == Effect::kChangeProgram || effect == Effect::kLinkProgram ||
         effect == Effect::kLoadProgram || effect == Effect::kDeleteProgram;
}

// The parameters that Backstall reads. call.cpp lists the names that Khronos's registry has for each.
enum class Parameter : std::uint8_t {
  // clang-format off
  kText, kDisplay, kContext, kShareContext, kSync, kFlags, kTimeout, kGroupsX, kGroupsY, kGroupsZ,
  kTarget, kBuffer, kTexture, kRenderbuffer, kObject, kSourceTarget, kSource, kDestinationTarget, kDestination,
  kOffset, kSize, kData, kCommit, kAccess, kCount, kNames, kIndex,
  kLevel, kLevels, kSamples, kInternalFormat, kWidth, kHeight, kDepth, kFormat, kType, kImageSize,
  kProperty, kValue, kIdentifier, kInstances, kStrings,
  kNone
  // clang-format on
};

// Each parameter's index among a function's arguments, or -1 if the function lacks it.
using Positions = std::array<std::int8_t, static_cast<std::size_t>(Parameter::kNone)>;
const Positions& positions_of(Function function);

struct Call {
  static constexpr std::size_t kMaxArguments = 15;

  Function function;
  Effect effect;
  const Positions& positions;
  Word (*invoker)(const Call&);
  void* real;
  std::array<Word, kMaxArguments> words;

  // Makes the call to the driver.
  Word invoke() const { return invoker(*this); }  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] bool has(Parameter parameter) const { return position(parameter) >= 0; }
  [[nodiscard]] Word get(Parameter parameter, Word otherwise = 0) const {
    return has(parameter) ? words[static_cast<std::size_t>(position(parameter))] : otherwise;
  }
  void set(Parameter parameter, Word value) {
    words.at(static_cast<std::size_t>(position(parameter))) = value;
  }
  // For an object's name or an enumerant.
  [[nodiscard]] std::uint32_t number(Parameter parameter) const {
    return static_cast<std::uint32_t>(get(parameter));
  }
  // A negative size, which the driver refuses, is returned as 0.
  [[nodiscard]] std::uint64_t size(Parameter parameter, Word otherwise = 0) const {
    const Word value = get(parameter, otherwise);
    return static_cast<std::int64_t>(value) < 0 ? 0 : value;
  }
  template <class T = void>
  [[nodiscard]] T* pointer(Parameter parameter) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the word holds a pointer.
    return reinterpret_cast<T*>(get(parameter));
  }
  [[nodiscard]] std::span<const Name> names() const {
    const auto* first = pointer<const Name>(Parameter::kNames);
    return {first, first != nullptr ? size(Parameter::kCount) : 0};
  }

 private:
  [[nodiscard]] int position(Parameter parameter) const {
    return positions[static_cast<std::size_t>(parameter)];
  }
};

}  // namespace backstall::opengl::api
