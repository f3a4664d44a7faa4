#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/opengl/api/functions.hpp"

// One call of an OpenGL, GLX or EGL function, in a form that does not depend on its signature.
namespace backstall::opengl::api {

// An argument or a result. Signed values are sign-extended.
using Word = std::uint64_t;
using Name = std::uint32_t;
using Enum = std::uint32_t;

// What a function does, as far as Backstall cares. gl_functions.def gives each function one.
enum class Effect : std::uint8_t {
  // clang-format off
  kNone, kLookUp, kCreateContext, kDestroyContext, kDestroyContexts, kMakeCurrent, kSwap,
  kFinish, kFlush, kFence, kAwaitFence, kDeleteFence,
  kDispatch, kDraw, kCallList, kPaint,
  kStoreBuffer, kCommitPages, kDeleteBuffers, kWriteBuffer, kReadBuffer, kMap, kUnmap, kChangeBuffer,
  kStoreLevel, kStoreTexture, kMakeMipmaps, kDeleteTextures, kWriteTexture, kReadTexture, kReadPixels,
  kChangeTexture, kStoreRenderbuffer, kDeleteRenderbuffers,
  kBindBuffer, kBindIndexedBuffer, kBindIndexedBuffers, kBindVertexArray, kSetElementBuffer, kChooseUnit,
  kBindTexture, kBindUnits, kBindImages, kCreateTextures, kBindRenderbuffer, kSetPixelStore,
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

// The parameters that we look at. gl_call.cpp says what the registry calls each.
enum class Parameter : std::uint8_t {
  // clang-format off
  kText, kDisplay, kContext, kShareContext, kSync, kFlags, kTimeout, kGroupsX, kGroupsY, kGroupsZ,
  kTarget, kBuffer, kTexture, kRenderbuffer, kObject, kSourceTarget, kSource, kDestinationTarget, kDestination,
  kOffset, kSize, kData, kCommit, kAccess, kCount, kNames, kIndex,
  kLevel, kLevels, kSamples, kInternalFormat, kWidth, kHeight, kDepth, kFormat, kType, kImageSize,
  kProperty, kValue, kIdentifier,
  kNone
  // clang-format on
};

using Positions = std::array<std::int8_t, static_cast<std::size_t>(Parameter::kNone)>;
// -1 for those that the function lacks.
const Positions& positions_of(Function function);

struct Call {
  static constexpr std::size_t kMaxArguments = 15;

  Function function;
  Effect effect;
  const Positions& positions;
  Word (*invoker)(const Call&);
  void* real;
  std::array<Word, kMaxArguments> words;

  // Hands it to the driver.
  Word invoke() const { return invoker(*this); }  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] bool has(Parameter parameter) const { return position(parameter) >= 0; }
  [[nodiscard]] Word get(Parameter parameter, Word otherwise = 0) const {
    return has(parameter) ? words[static_cast<std::size_t>(position(parameter))] : otherwise;
  }
  void set(Parameter parameter, Word value) {
    words.at(static_cast<std::size_t>(position(parameter))) = value;
  }
  // A name or an enumerant.
  [[nodiscard]] std::uint32_t number(Parameter parameter) const {
    return static_cast<std::uint32_t>(get(parameter));
  }
  // 0 for a negative one, which the driver refuses.
  [[nodiscard]] std::uint64_t size(Parameter parameter, Word otherwise = 0) const {
    const Word value = get(parameter, otherwise);
    return static_cast<std::int64_t>(value) < 0 ? 0 : value;
  }
  template <class T = void>
  [[nodiscard]] T* pointer(Parameter parameter) const {
    return reinterpret_cast<T*>(get(parameter));  // NOLINT(performance-no-int-to-ptr): it was one.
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
