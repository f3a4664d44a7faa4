// Finds out where each upload's bytes came from: from an earlier upload, or from a download.

#pragma once

#include "model/run.hpp"

namespace backstall::findings {

struct Provenance {
  model::Index upload = 0;
  // The download that brought these very bytes from the device, if no other upload has sent them back since.
  model::Index download = model::kNone;
  bool repeats = false;  // These very bytes were uploaded to this device before.
  // Equal full hashes prove the download or the repeat. Otherwise it is inferred from the call site's proofs.
  bool is_proven = false;
  bool looks_repeated = false;  // Its sample equals that of an earlier upload, but nothing more is known.
};

// In the order of the uploads.
model::ReallocVector<Provenance> trace_uploads(const model::Run& run);

// The end of a finding's title. It is empty if all are proven.
std::string proofs_text(std::uint64_t proven, std::uint64_t count);

}  // namespace backstall::findings
