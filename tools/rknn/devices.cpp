// rknn devices: what this machine has.
#include "rknn/commands.h"
#include "rknn/machine.h"

namespace outcrop::tool {

Status devices(const DevicesOptions& options) {
  const Json document = describe_machine(npu_driver::Survey::take());
  options.prints_json ? print_json(document) : print_document(document);
  return Status::ok();
}

}  // namespace outcrop::tool
