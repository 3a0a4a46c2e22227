#include "fuzz/npu_model.h"
#include "fuzz/seeds.h"

namespace outcrop::fuzz {

Seeds npu_seeds() {
  Seeds seeds;
  for (const std::string soc : {"rk3562", "rk3566", "rk3576", "rk3588"}) {
    NpuModel model(soc);
    seeds["npu_" + soc] = model.finish();
    model.container = NpuModel::Container::kLoose;
    seeds["npu_loose_" + soc] = model.finish();
  }
  NpuModel compact("rv1106");
  compact.container = NpuModel::Container::kCompact;
  seeds["npu_rv1106"] = compact.finish();
  NpuModel dynamic("rk3566");
  dynamic.shape_sets = 2;
  seeds["npu_dynamic"] = dynamic.finish();
  NpuModel chain("rk3588");
  chain.nodes[0].op = "ConvPipline";
  seeds["npu_chain"] = chain.finish();
  NpuModel compressed("rk3588");
  compressed.compress_weights();
  seeds["npu_compressed"] = compressed.finish();
  return seeds;
}

}  // namespace outcrop::fuzz
