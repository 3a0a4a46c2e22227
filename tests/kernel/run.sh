#!/bin/bash
# run.sh BUILD: boots a real kernel under qemu, and runs guest.sh on its dma-bufs and cameras.
set -euo pipefail
build=$1
here=$(dirname "$0")
folder=$build/kernel

"$here/make_initrd.sh" "$folder" "$here/guest.sh" "$build/librknnrt.so" "$build/examples/camera" \
  "$build/unit_tests" "$build/wait_for_fence" "$build/bars.rknn"
timeout 600 qemu-system-x86_64 -accel tcg -cpu max -m 768 -nic none -display none -no-reboot \
  -serial stdio -kernel "$folder/vmlinuz" -initrd "$folder/initrd" \
  -append 'console=ttyS0 quiet panic=-1' </dev/null | tee "$folder/log"
grep -q '^RESULT=0' "$folder/log"
