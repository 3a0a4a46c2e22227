// These run only in a build that can load OpenCL.
#include "support/custom_ops.h"

namespace outcrop::test {

TEST_CASE("a kernel that does not build fails with its log", "[.opencl]") {
  const Client client(chain_of({"cstA"}));
  std::string source = "kernel void twice(global float* x) { x[0] = no_such_name; }";
  rknn_custom_op op = cpu_op("cstA");
  op.target = RKNN_TARGET_TYPE_GPU;
  copy_terminated("twice", op.cl_kernel_name);
  op.cl_kernel_source = source.data();
  op.cl_source_size = source.size();
  {
    LogCapture log;  // The compiler may write lines of its own.
    CHECK(rknn_register_custom_ops(client, &op, 1) == RKNN_ERR_FAIL);
    CHECK_THAT(log.take_lines().back(), Catch::Contains("no_such_name"));
  }
  TemporaryFile file({source.begin(), source.end()});
  op.cl_kernel_source = file.path();
  op.cl_source_size = 0;
  copy_terminated("-Dno_such_name=1", op.cl_build_options);
  REQUIRE(rknn_register_custom_ops(client, &op, 1) == RKNN_SUCC);
  CHECK(client.run({{1, 2}}) == Values{2, 4});
}

}  // namespace outcrop::test
