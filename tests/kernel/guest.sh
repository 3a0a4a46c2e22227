#!/bin/sh
# Runs inside the virtual machine. vivid's two cameras, one single-planar and one multi-planar, show
# 75% colour bars: the red one is number 5. vivid's own text darkens it a little.
set -eu
export RKNN_CHECK=fatal

films() {
  expected=$1
  shift
  echo "camera $*"
  camera /bin/bars.rknn "$@" --frames 5 >/log 2>&1 || true
  cat /log
  grep -q "$expected" /log
  [ "$(grep -c ': class 5 0\.7[0-6]' /log)" = 5 ]
  [ "$(wc -l </log)" = 7 ]
}

for memory in heap udmabuf driver; do
  films "with no copy" /dev/video0 --memory $memory
done
films "converted" /dev/video0 --memory heap --format nv12
films "converted" /dev/video0 --memory udmabuf --format yuyv --size 1280x720
films "with no copy" /dev/video1 --memory heap
films "converted" /dev/video1 --memory driver --format nv12

wait_for_fence

# The runtime's own memory, from each of its sources in turn.
unset RKNN_CHECK
test_memory() {
  EXPECTED_MEMORY=$1 unit_tests "-#" "[#memory_test],[#check_mode_test],[#init_flags_test]"
}
mv /dev/udmabuf /dev/hidden
test_memory dma-buf
rm -r /dev/dma_heap
test_memory memfd
mv /dev/hidden /dev/udmabuf
test_memory dma-buf
