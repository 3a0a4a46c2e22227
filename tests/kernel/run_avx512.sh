#!/bin/bash
# run_avx512.sh BUILD: runs the kernels' tests on an Ice Lake CPU that Bochs emulates, for machines
# without AVX-512. qemu cannot emulate it.
set -euo pipefail
build=$(realpath "$1")
here=$(dirname "$0")
folder=$build/kernel

"$here/make_initrd.sh" "$folder" "$here/guest_avx512.sh" "$build/librknnrt.so" "$build/unit_tests" \
  "$build/matmul_properties" \
  "$build/examples/classify" "$here"/../../demo/{fashion.rknn,labels.txt,boot.png}
cd "$folder"
# Bochs 2.7 misreports the sizes of the compact XSAVE forms.
echo 'DEFAULT vmlinuz initrd=initrd console=ttyS0,115200 quiet mitigations=off' \
  'clearcpuid=xsaves,xsavec,pku,fsrm' >syslinux.cfg
rm -f disk.img*
mformat -i disk.img -C -t 130 -h 16 -s 63 ::
mcopy -i disk.img vmlinuz initrd syslinux.cfg ::
syslinux --install disk.img
cat >bochsrc <<'CONFIG'
cpu: model=corei7_icelake_u, ips=200000000
megs: 512
ata0-master: type=disk, path=disk.img, cylinders=130, heads=16, spt=63
boot: disk
com1: enabled=1, mode=file, dev=avx512.log
display_library: term
speaker: enabled=0
sound: driver=dummy
log: machine.log
panic: action=fatal
CONFIG
rm -f avx512.log
# Debian's build starts in its debugger, and reports the guest's power-off as a failure.
echo continue >commands
TERM=vt100 timeout -s KILL 3600 bochs -q -f bochsrc -rc commands </dev/null >bochs.log 2>&1 || true
cat avx512.log
grep -q '^RESULT=0' avx512.log
