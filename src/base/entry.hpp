// One function of a table: either a plain function, or a member function of a layer object.

#pragma once

namespace backstall {

template <class Signature>
class Entry;

// It is two words and is copied freely. It does not own the object.
template <class Result, class... Arguments>
class Entry<Result(Arguments...)> {
 public:
  using Pointer = Result (*)(Arguments...);
  using Thunk = Result (*)(void* object, Arguments...);

  constexpr Entry() = default;
  constexpr Entry(Pointer function) : function_(function) {}
  constexpr Entry(Thunk thunk, void* object) : thunk_(thunk), object_(object) {}

  // Makes this entry call `Method` on `object`, as in `top.finish.bind<&WaitsLayer::finish>(*this)`.
  template <auto Method, class Object>
  void bind(Object& object) {
    *this = Entry([](void* self,
                     Arguments... arguments) { return (static_cast<Object*>(self)->*Method)(arguments...); },
                  &object);
  }

  [[gnu::always_inline]] Result operator()(Arguments... arguments) const {
    return object_ != nullptr ? thunk_(object_, arguments...) : function_(arguments...);
  }

  // Null if this entry calls a member function.
  [[nodiscard]] Pointer plain_function() const { return object_ == nullptr ? function_ : nullptr; }

 private:
  union {
    Pointer function_ = nullptr;
    Thunk thunk_;
  };
  void* object_ = nullptr;
};

}  // namespace backstall
