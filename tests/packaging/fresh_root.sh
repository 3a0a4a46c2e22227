#!/bin/bash
# fresh_root.sh [COMMAND...]: clones HEAD into a new, minimal Debian 12, and runs each command in a
# copy of that system. The default is the README's two commands. It needs root and debootstrap, and
# takes the package mirror from MIRROR and the real models from RKNN_TEST_DATA, if they are set.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")
[ $# -gt 0 ] || set -- './setup demo' './setup test'
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

debootstrap --variant=minbase bookworm "$work/fresh" ${MIRROR:+"$MIRROR"} >"$work/log" ||
  { cat "$work/log" && exit 1; }
git clone -q --no-hardlinks "$checkout" "$work/fresh/outcrop"
[ -z "${RKNN_TEST_DATA:-}" ] || cp -rL "$RKNN_TEST_DATA" "$work/fresh/shared"

for command in "$@"; do
  echo "==== $command"
  rm -rf --one-file-system "$work/system"
  cp -a "$work/fresh" "$work/system"
  # Every running system has /proc. The mount ends with the command.
  unshare --mount --mount-proc="$work/system/proc" chroot "$work/system" \
    env -u CI -u RKNN_TEST_DATA PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root \
    sh -c "cd /outcrop && $command"
done
