// The functions of rknn_ext.h for handles, errors, devices and traces.
#include "api/ext_devices.h"
#include "api/ext_objects.h"
#include "api/ext_structs.h"
#include "base/trace.h"

namespace outcrop {

RKNN_EXPORT int rknn_ext_release(void* handle) {
  return guarded(__func__,
                 [&] { return handle == nullptr ? Status::ok() : remove_object(handle); });
}

RKNN_EXPORT const char* rknn_ext_last_error(void) { return last_error(); }

RKNN_EXPORT int rknn_ext_get_device(const rknn_ext_device_filter* filter, uint32_t index,
                                    rknn_ext_device_info* info) {
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const rknn_ext_device_filter wanted, read_options(filter));
    ASSIGN_OR_RETURN(const std::vector<rknn_ext_device_info> devices, list_devices(wanted));
    return index < devices.size() ? write_struct(devices[index], info, "info") : end_of_list();
  });
}

RKNN_EXPORT int rknn_ext_get_soc(uint32_t index, rknn_ext_soc_info* info) {
  return guarded(__func__, [&] {
    const std::vector<const SocInfo*> socs = all_socs();
    if (index >= socs.size()) {
      return end_of_list();
    }
    // The table's texts are literals, and so have an end.
    const SocInfo& soc = *socs[index];
    return write_struct({0, soc.name.data(), soc.npu_design.empty() ? "" : soc.npu_design.data(),
                         static_cast<uint32_t>(soc.npu_cores), soc.has_general_flow() ? 1U : 0U},
                        info, "info");
  });
}

RKNN_EXPORT int rknn_ext_trace(uint32_t phases, const char* path) {
  return guarded(__func__, [&] { return set_trace(phases & RKNN_EXT_TRACE_ALL, path); });
}

}  // namespace outcrop
