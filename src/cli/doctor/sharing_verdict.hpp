#pragma once

#include "cli/doctor/measured.hpp"
#include "text/json/json_writer.hpp"
#include "text/terminal.hpp"

namespace backstall::cli {

void write_sharing(const MeasuredSharing& sharing, Screen& screen, std::size_t label_width);
JsonObject sharing_json(const MeasuredSharing& sharing);

}  // namespace backstall::cli
