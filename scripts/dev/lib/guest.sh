# shellcheck shell=bash disable=SC2154 # common.sh comes first and sets $repo and $cache
# A virtual machine with Debian 12's own kernel, Linux 6.1, and a small Debian to run commands in.

readonly guest_packages=(
    base-files bash dash coreutils findutils grep sed tar procps util-linux mount libc-bin
    git python3 sudo strace busybox-static
)
# In the order of their dependencies. A kernel that has one built in has no such file.
readonly guest_modules=(
    virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk virtio_console
    crc16 crc32c_generic mbcache jbd2 ext4 overlay
)

# need_guest MACHINE: x86_64 or aarch64. Exports HH_TEST_GUEST, a program that boots it with the
# binary that a last argument gives as QEMU's `-drive`. Its stdin and stdout lead to tests/it/kernel/guest/session.sh.
need_guest() {
    local machine=$1 architecture package console board
    case $machine in
    x86_64)
        architecture=amd64 package=qemu-system-x86 console=ttyS0 board=(-cpu qemu64)
        ;;
    aarch64)
        architecture=arm64 package=qemu-system-arm console=ttyAMA0 board=(-machine virt -cpu cortex-a72)
        ;;
    *) die "there is no guest for $machine" ;;
    esac
    local guest=$cache/guests/$architecture qemu=$cache/$package libraries
    libraries=lib/$(uname -m)-linux-gnu
    locked "$package" unpack_qemu "$package"
    locked "guest-$architecture" make_guest_disk "$guest" "$architecture"
    locked "guest-$architecture" make_guest_initramfs "$guest"
    # The console goes to stderr, and shows only trouble.
    locked "guest-$architecture" write_launcher "$guest/boot" \
        env LD_LIBRARY_PATH="$qemu/usr/$libraries:$qemu/$libraries" QEMU_MODULE_DIR="$qemu/usr/$libraries/qemu" \
        "$qemu/usr/bin/qemu-system-$machine" -L "$qemu/usr/share/qemu" -L "$qemu/usr/share/seabios" "${board[@]}" \
        -m 1024 -nodefaults -display none -nic none -no-reboot \
        -kernel "$guest/kernel" -initrd "$guest/initramfs" -append "console=$console loglevel=3 panic=-1" \
        -chardev file,id=console,path=/dev/stderr,append=on -serial chardev:console \
        -chardev stdio,id=session,signal=off -device virtio-serial-pci -device virtserialport,chardev=session \
        -drive "file=$guest/disk,format=raw,if=virtio,snapshot=on" -drive
    export HH_TEST_GUEST=$guest/boot
}

# To install it would remove the other QEMU packages of a machine that has them from backports.
unpack_qemu() {
    [[ ! -d $cache/$1 ]] || return 0
    say "Unpacking Debian's $1"
    local new=$cache/$1.new missing package
    rm -rf "$new"
    mkdir "$new"
    cd "$new" || return
    as_root apt-get -qq update >&2 || say "Some package lists could not be updated; going on"
    missing=$(apt-get --simulate --no-install-recommends install "$1" | awk '$1 == "Inst" { print $2 }')
    xargs apt-get -qq download "$1" qemu-system-common qemu-system-data seabios <<<"$missing" >&2
    for package in ./*.deb; do
        dpkg-deb --extract "$package" .
        rm "$package"
    done
    mv "$new" "$cache/$1"
}

# The packages are only unpacked, since nothing of another processor's can be run here.
make_guest_disk() {
    local guest=$1 architecture=$2 holds="${guest_packages[*]} ${guest_modules[*]}"
    [[ -f $guest/holds && $(<"$guest/holds") == "$holds" ]] && return
    say "Building a virtual machine from Debian's $architecture packages"
    need_packages mmdebstrap debian-archive-keyring e2fsprogs
    local image=$guest/files/image module
    as_root rm -rf "$guest"
    mkdir -p "$guest"/{files,boot.d/modules}
    as_root mmdebstrap --quiet --variant=extract --architectures="$architecture" \
        --include="${guest_packages[*]} linux-image-cloud-$architecture" bookworm "$image" >&2
    cp "$image"/boot/vmlinuz-* "$guest/kernel"
    cp "$image/bin/busybox" "$guest/boot.d/"
    for module in "${guest_modules[@]}"; do
        find "$image/lib/modules" -name "$module.ko" -exec cp {} "$guest/boot.d/modules/" \;
        [[ ! -f $guest/boot.d/modules/$module.ko ]] || echo "$module" >>"$guest/boot.d/modules/order"
    done
    as_root rm -rf "$image"/{boot,lib/modules,usr/share/{doc,locale,man}}
    as_root /sbin/mke2fs -q -t ext4 -d "$guest/files" "$guest/disk" 2G >&2
    as_root chmod 644 "$guest/disk"
    as_root rm -rf "$guest/files"
    echo "$holds" >"$guest/holds"
}

make_guest_initramfs() {
    need_command cpio cpio
    install --mode 755 "$repo/tests/it/kernel/guest/init.sh" "$1/boot.d/init"
    install --mode 755 "$repo/tests/it/kernel/guest/session.sh" "$1/boot.d/session"
    (cd "$1/boot.d" && find . | cpio --quiet --create --format newc --owner 0:0) >"$1/initramfs.new"
    mv "$1/initramfs.new" "$1/initramfs"
}
