#!/bin/bash
# make_archive.sh ARCHIVE OBJECT...: a static library that a C program can link, and that clashes
# with no C++ program. It is one object, which holds the C++ runtime and shows only the API.
# CXX, LD, OBJCOPY and AR name the tools.
set -euo pipefail
archive=$1
shift
read -ra compiler <<<"$CXX"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ ${compiler[0]} == *zig ]]; then
  # Zig builds its runtime on demand, and tells where only in a link's command line.
  mapfile -t runtime < <("${compiler[@]}" -v -O3 -s -fPIC -shared "$1" -o "$work/probe.so" 2>&1 |
    grep -oE '[^ ]*/lib(c\+\+|c\+\+abi|unwind)\.a')
else
  runtime=("$("${compiler[@]}" -print-file-name=libstdc++.a)")
fi
mapfile -t roots < <(nm --defined-only --extern-only "$@" | awk '$3 ~ /^rknn_/ { print "-u" $3 }')

"$LD" -r --gc-sections --force-group-allocation "${roots[@]}" -o "$work/rknnmrt.o" "$@" \
  --start-group "${runtime[@]}" --end-group
# GCC's unique symbols can become local only by way of weak.
"$OBJCOPY" --wildcard --weaken-symbol='_Z*' --strip-unneeded "$work/rknnmrt.o"
"$OBJCOPY" --wildcard --keep-global-symbol='rknn_*' "$work/rknnmrt.o"
"$OBJCOPY" --strip-unneeded "$work/rknnmrt.o"
rm -f "$archive"
"$AR" rcs "$archive" "$work/rknnmrt.o"
