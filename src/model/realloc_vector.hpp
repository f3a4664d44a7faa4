// A vector that grows without a second copy of its elements.

#pragma once

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

namespace backstall::model {

// A vector for lists that grow with a recording. To grow, std::vector copies its elements into a block twice
// as large, so it briefly needs three times their size. realloc moves a large block's pages without copying
// them, so this vector can afford to grow in small steps.
template <class T>
class ReallocVector {
 public:
  using value_type = T;

  ReallocVector() = default;
  ReallocVector(std::initializer_list<T> values) { append(values); }
  ReallocVector(const ReallocVector& other) { append(other); }
  ReallocVector(ReallocVector&& other) noexcept { swap(other); }
  ReallocVector& operator=(ReallocVector other) noexcept {
    swap(other);
    return *this;
  }
  ~ReallocVector() { std::free(data_); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  T& front() { return *data_; }
  T& back() { return data_[size_ - 1]; }
  T& operator[](std::size_t index) { return data_[index]; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] const T& front() const { return *data_; }
  [[nodiscard]] const T& back() const { return data_[size_ - 1]; }
  const T& operator[](std::size_t index) const { return data_[index]; }

  // `value` is a copy, as it may come from this vector, whose elements may move.
  void push_back(T value) {
    if (size_ == capacity_) reallocate(capacity_ + capacity_ / 16 + 4);
    new (data_ + size_++) T(value);
  }

  void pop_back() { --size_; }

  template <class Range>
  void append(const Range& values) {
    if (size_ + std::size(values) > capacity_ + capacity_ / 16) reallocate(size_ + std::size(values));
    for (const T& value : values) push_back(value);
  }

  // Keeps the first `size` elements, and frees the memory behind them.
  void truncate(std::size_t size) {
    size_ = std::min(size, size_);
    shrink_to_fit();
  }

  template <class Predicate>
  void erase_if(Predicate predicate) {
    truncate(static_cast<std::size_t>(std::remove_if(begin(), end(), predicate) - begin()));
  }

  // Unlike std::vector's, it frees the memory.
  void clear() { ReallocVector().swap(*this); }
  void shrink_to_fit() { empty() ? clear() : reallocate(size_); }

 private:
  void swap(ReallocVector& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  void reallocate(std::size_t capacity) {
    static_assert(std::is_trivially_copyable_v<T>, "realloc moves the elements as plain bytes");
    void* moved = std::realloc(data_, capacity * sizeof(T));
    if (moved == nullptr) throw std::bad_alloc();
    data_ = static_cast<T*>(moved);
    capacity_ = capacity;
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace backstall::model
