// Holds the parts of a run that only some sources give, so that `Run` need not know their types.

#pragma once

#include <any>
#include <list>

namespace backstall::model {

// At most one value of each type. References to the values stay valid when others are added.
class Attachments {
 public:
  // Null if there is none.
  template <class T>
  [[nodiscard]] const T* find() const {
    for (const std::any& value : values_) {
      if (const T* found = std::any_cast<T>(&value)) return found;
    }
    return nullptr;
  }

  template <class T>
  T& get_or_add() {
    for (std::any& value : values_) {
      if (T* found = std::any_cast<T>(&value)) return *found;
    }
    return values_.emplace_back().emplace<T>();
  }

 private:
  std::list<std::any> values_;
};

}  // namespace backstall::model
