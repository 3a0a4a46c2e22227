#include "api/ext_ports.h"

#include "api/ext_structs.h"

namespace outcrop {

Result<const Endpoint*> find_port(Context& context, const rknn_ext_port& port) {
  ASSIGN_OR_RETURN(const auto direction, read_enum(port.direction, RKNN_EXT_OUTPUT, "direction"));
  const bool is_input = direction == RKNN_EXT_INPUT;
  const std::vector<Endpoint>& all =
      is_input ? context.model().inputs() : context.model().outputs();
  for (const Endpoint& endpoint : all) {
    if (port.name == nullptr ? endpoint.index() == port.index
                             : endpoint.tensor().name == port.name) {
      return &endpoint;
    }
  }
  std::string names;
  for (const Endpoint& endpoint : all) {
    names += (names.empty() ? "" : ", ") + endpoint.describe();
  }
  return Status::invalid_argument(
      "the model has no {} {}; it has {}", is_input ? "input" : "output",
      port.name == nullptr ? std::to_string(port.index) : fmt::format("'{}'", port.name), names);
}

}  // namespace outcrop
