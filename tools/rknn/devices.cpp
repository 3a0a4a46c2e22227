// rknn devices: what this machine has.
#include "rknn/commands.h"
#include "rknn/machine.h"

namespace outcrop::tool {

Status devices(const DevicesOptions& options) {
  const Json document = describe_machine(npu_driver::Survey::take());
  print_report(document, options.prints_json);
  return Status::ok();
}

}  // namespace outcrop::tool
