// Waits for an event with the help of its callback, where the timer is too coarse to sleep by.

#pragma once

#include "backends/opencl/api/table.hpp"
#include "policies/callback_trust.hpp"
#include "policies/wait_forecast.hpp"

namespace backstall::opencl::fixes {

struct CallbackWait {
  policies::Observed observed;
  policies::CallbackTrust::Outcome outcome;
};

// Like device::sleep_until_ended, it is no synchronisation point.
CallbackWait wait_with_callback(const api::Table& cl, cl_event event, policies::CallbackTrust::Use use,
                                const policies::WaitForecast& forecast);

}  // namespace backstall::opencl::fixes
