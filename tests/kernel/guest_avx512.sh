#!/bin/sh
# Runs inside Bochs. The tests take every instruction set that the CPU has.
set -eu
RKNN_LOG_LEVEL=2 classify /bin/fashion.rknn /bin/labels.txt /bin/boot.png >/log 2>&1
cat /log
grep -q avx512vnni /log
grep -q 'ankle boot' /log
ONLY_VECTOR_KERNELS=1 unit_tests "-#" "[#kernels_test],[#convolution_test],[#general_flow_test]"
matmul_properties 5 rk3566 rk3588
