#!/bin/bash
# run.sh BUILD [WAY...]: gets Outcrop in each way that a user can, in a folder outside the checkout,
# and classifies a picture with it. It installs nothing on this machine.
# The ways deb, tar and wheel pack the build folder's files; fetch and pip compile a git repository.
# For another processor's build, set CC and EMULATOR.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
shift
[ $# -gt 0 ] || set -- deb tar wheel fetch pip
read -ra emulator <<<"${EMULATOR:-}"
compiler=${CC:-cc}
python=${PYTHON:-/usr/bin/python3}
# GCC with optimisation would take three times as long, and the build folder has shown that it works.
quickly=(-DCMAKE_BUILD_TYPE=None -DOUTCROP_UNITY_BUILD=ON -DCMAKE_CXX_COMPILER=clang++
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/tests/packaging/application" "$root/demo/fashion.rknn" "$work"
cd "$work"
unset LD_LIBRARY_PATH PYTHONPATH
export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# With make, and the build folder in the same place within the sources, fetch and pip give the
# compiler the same relative paths. So the second one finds its objects in the first one's cache.
export CMAKE_GENERATOR='Unix Makefiles' TMPDIR=$work CCACHE_DIR=$work/cache CCACHE_BASEDIR=$work
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
folders_as_for_pip="SOURCE_DIR;$work/outcrop;BINARY_DIR;$work/outcrop/build/wheel/cmake"
folders_as_for_pip+=";PATCH_COMMAND;mkdir;-p;build/wheel/cmake"

quietly() {
  "$@" >"$work/log" 2>&1 || { cat "$work/log" && return 1; }
}

# It holds the working tree, so that changes are tested before they are committed.
make_repository() {
  [ ! -d repository ] || return 0
  git init -q -b main repository
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" -c --null --ignore-failed-read -T - | tar -C repository -x
  git -C repository add -A
  git -C repository -c user.name=test -c user.email=test@localhost commit -q -m Test
}

# with_cmake FOLDER OPTION...
with_cmake() {
  quietly cmake -S application -B "$@"
  quietly cmake --build "$1" -j "${JOBS:-$(nproc)}"
  "${emulator[@]}" "$1/application" fashion.rknn
}

# use_installed PREFIX LIBDIR
use_installed() {
  local demo=$1/share/outcrop/demo flags
  "${emulator[@]}" "$1/bin/rknn" run "$demo/fashion.rknn" "$demo/boot.png" --labels "$demo/labels.txt" |
    tee log
  grep -q 'ankle boot' log
  test -s "$1/share/doc/outcrop/NOTICE" -a -s "$2/libvirtual_npu.so"

  with_cmake "$(mktemp -d -p .)" -DCMAKE_PREFIX_PATH="$1"
  read -ra flags <<<"$(PKG_CONFIG_LIBDIR=$2/pkgconfig pkg-config --cflags --libs rknnrt)"
  "$compiler" application/main.c "${flags[@]}" -o by_pkg_config
  LD_LIBRARY_PATH=$2 "${emulator[@]}" ./by_pkg_config fashion.rknn
}

# use_from_python WHAT: what pip is to install.
use_from_python() {
  quietly "$python" -m venv --clear --without-pip --system-site-packages venv
  quietly venv/bin/python -m pip install --no-deps --find-links /usr/share/python-wheels "$1"
  venv/bin/python -I application/main.py fashion.rknn
}

from_deb() {
  quietly cpack --config "$build/CPackConfig.cmake" -G DEB -B packages
  [ -n "${EMULATOR:-}" ] || quietly apt-get install --simulate ./packages/*.deb
  # Configuring would only run ldconfig, which this root lacks.
  mkdir -p system/var/lib/dpkg/{info,updates}
  PATH=$PATH:/usr/sbin:/sbin quietly dpkg --root=system --log=dpkg.log \
    --force-architecture,not-root --unpack packages/*.deb
  use_installed "$work/system/usr" "$work/system/usr/lib/$("$compiler" -print-multiarch)"
}

from_tar() {
  quietly cpack --config "$build/CPackConfig.cmake" -G TGZ -B packages
  mkdir unpacked
  tar -C unpacked -x --strip-components=1 -f packages/*.tar.gz
  use_installed "$work/unpacked" "$work/unpacked/lib"
}

from_wheel() {
  make_repository
  OUTCROP_PREBUILT=$build quietly "$python" -m pip wheel --no-build-isolation --no-deps -w wheels \
    ./repository
  use_from_python wheels/*.whl
}

from_fetch() {
  make_repository
  with_cmake fetched -DOUTCROP_URL="file://$work/repository" -DFOLDERS="$folders_as_for_pip" \
    "${quickly[@]}"
}

from_pip() {
  make_repository
  CMAKE_ARGS=${quickly[*]} use_from_python "git+file://$work/repository"
}

for way in "$@"; do
  echo "-- $way"
  "from_$way"
done
