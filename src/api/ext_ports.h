// From an rknn_ext_port to the input or output that it names.
#pragma once

#include "api/guard.h"
#include "rknn_ext.h"

namespace outcrop {

// The caller has the turn of the context.
Result<const Endpoint*> find_port(Context& context, const rknn_ext_port& port);

// Calls body(context, endpoint) in the instance's turn.
template <typename Body>
Status with_port(const rknn_ext_port* port, Body body) {
  RETURN_IF_ERROR(check_given(port, "port"));
  ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, contexts().find(port->instance));
  return context->take_turn(Context::Queue::kWaitFor, [&]() -> Status {
    ASSIGN_OR_RETURN(const Endpoint* endpoint, find_port(*context, *port));
    return body(*context, *endpoint);
  });
}

// The same for the shapes that the bound tensors ask for.
template <typename Body>
Status with_shaped_port(const rknn_ext_port* port, Body body) {
  return with_port(port, [&](Context& context, const Endpoint& /*unshaped*/) -> Status {
    RETURN_IF_ERROR(context.tensors().select_shapes());
    RETURN_IF_ERROR(context.model().check_has_shapes());
    ASSIGN_OR_RETURN(const Endpoint* endpoint, find_port(context, *port));
    return body(context, *endpoint);
  });
}

}  // namespace outcrop
