// Typed forms of the clGet*Info functions. A failed query gives an empty value.

#pragma once

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::api {

template <class T, class Query, class... Subject>
T info(Query query, cl_uint name, Subject... subject) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers to structs.
  return query(subject..., name, sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
}

template <class T, class Query, class... Subject>
std::vector<T> info_list(Query query, cl_uint name, Subject... subject) {
  std::size_t size = 0;
  if (query(subject..., name, 0, nullptr, &size) != CL_SUCCESS || size == 0) return {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers to structs.
  std::vector<T> values((size + sizeof(T) - 1) / sizeof(T));
  if (query(subject..., name, size, values.data(), nullptr) != CL_SUCCESS) values.clear();
  return values;
}

template <class Query, class... Subject>
std::string info_text(Query query, cl_uint name, Subject... subject) {
  const std::vector<char> text = info_list<char>(query, name, subject...);
  return text.empty() ? std::string() : std::string(text.data(), strnlen(text.data(), text.size()));
}

// The three last parameters of every clGet*Info function, for a layer that answers or changes a query.
struct Reply {
  std::size_t room;
  void* value;
  std::size_t* size;

  [[nodiscard]] cl_int send(std::span<const std::byte> answer) const {
    if (value != nullptr && room < answer.size()) return CL_INVALID_VALUE;
    if (value != nullptr && !answer.empty()) std::memcpy(value, answer.data(), answer.size());
    if (size != nullptr) *size = answer.size();
    return CL_SUCCESS;
  }

  // Changes an answer that the driver has given. The program's memory need not be aligned.
  template <class T, class Change>
  void amend(Change&& change) const {
    if (value == nullptr || room < sizeof(T)) return;
    T answer;
    std::memcpy(&answer, value, sizeof answer);
    answer = change(answer);
    std::memcpy(value, &answer, sizeof answer);
  }
};

// A negative status is an error; a query that fails counts as one.
inline cl_int execution_status(const Table& cl, cl_event event) {
  cl_int status = CL_COMPLETE;
  const cl_int error =
      cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return error == CL_SUCCESS ? status : error;
}

inline bool has_ended(const Table& cl, cl_event event) { return execution_status(cl, event) <= CL_COMPLETE; }

}  // namespace backstall::opencl::api
