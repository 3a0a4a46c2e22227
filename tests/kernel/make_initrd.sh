#!/bin/bash
# make_initrd.sh FOLDER SCRIPT FILE...
# Leaves Debian's kernel and an initrd in FOLDER. The guest has the files in /bin, with the
# libraries that they need. It runs SCRIPT, prints RESULT= with its status, and powers off.
set -euo pipefail
folder=$1
script=$2
shift 2
mkdir -p "$folder"

# Debian 12's default kernel has neither dma-buf heaps nor udmabuf.
if [ ! -f "$folder/vmlinuz" ]; then
  package=$(apt-cache depends linux-image-6.12-amd64 | awk '/Depends/ { print $2; exit }')
  (cd "$folder" && apt-get download -qq "$package" 2>/dev/null)
  dpkg-deb -x "$folder"/linux-image-*.deb "$folder/package"
  version=$(ls "$folder/package/lib/modules")
  /sbin/depmod -b "$folder/package" "$version"
  mkdir -p "$folder/modules"
  number=10 # The names keep the order of loading.
  for module in $(/sbin/modprobe -d "$folder/package" -S "$version" -aD vgem vivid |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
    xz -dcf "$module" >"$folder/modules/$number-$(basename "$module" .xz)"
    number=$((number + 1))
  done
  mv "$folder/package/boot/vmlinuz-$version" "$folder/vmlinuz"
  rm -r "$folder/package" "$folder"/linux-image-*.deb
fi

root=$folder/root
rm -rf "$root"
mkdir -p "$root"/{bin,dev,proc,tmp}
cp -r "$folder/modules" "$root"
cp /bin/busybox "$@" "$root/bin"
cp "$script" "$root/script"
{ ldd "$@" 2>/dev/null || true; } | grep -Eo '\s/(usr/)?lib\S*' | sort -u |
  xargs -I LIBRARY cp -L --parents LIBRARY "$root"
cat >"$root/init" <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
for module in /modules/*; do
  case $module in
    *vivid*) insmod "$module" n_devs=2 node_types=1,1 multiplanar=1,2 ;;
    *) insmod "$module" ;;
  esac
done
LD_LIBRARY_PATH=/bin sh /script
echo "RESULT=$?"
sleep 1 # Or the last lines would not have left the serial port.
poweroff -f
INIT
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$folder/initrd"
