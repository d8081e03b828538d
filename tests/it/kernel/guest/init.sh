#!/busybox sh
# shellcheck shell=dash
# The guest's first process. It lays the file systems out as a container engine does.
set -eu
/busybox mkdir -p /bin /dev /disk /new /proc
/busybox mount -t proc proc /proc
/busybox --install -s /bin
mount -t devtmpfs dev /dev
while read -r module; do insmod "/modules/$module.ko"; done </modules/order
until [ -e /dev/vdb ] && ls /dev/vport*p1 >/dev/null 2>&1; do sleep 0.1; done

mount -t ext4 /dev/vda /disk
mkdir /disk/upper /disk/work
mount -t overlay -o lowerdir=/disk/image,upperdir=/disk/upper,workdir=/disk/work overlay /new
cd /new
mkdir -p dev proc sys etc/pam.d usr/local/bin home/user
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev/; done
mkdir dev/pts dev/shm
mount -t devpts -o ptmxmode=666 devpts dev/pts
mount -t tmpfs -o nosuid,nodev,noexec,size=64m shm dev/shm
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
echo '127.0.0.1 localhost guest' >/disk/hosts
touch etc/hosts
mount --bind /disk/hosts etc/hosts
hostname guest
ip link set lo up

# What the packages' own scripts would have done.
printf '%s\n' root:x:0:0::/root:/bin/bash user:x:1000:1000::/home/user:/bin/bash >etc/passwd
printf '%s\n' root:x:0: user:x:1000: >etc/group
printf '%s required pam_permit.so\n' auth account session >etc/pam.d/sudo
echo 'ALL ALL=(ALL) NOPASSWD: ALL' >etc/sudoers
chown 1000:1000 home/user

# The second disk is the binary, padded to a whole sector.
cat /dev/vdb >usr/local/bin/hh-tools
chmod 755 usr/local/bin/hh-tools
cp /session usr/local/bin/session
exec 3<>"$(ls /dev/vport*p1)"
# The kernel refuses user namespaces after a mere chroot.
cd /
exec switch_root /new /usr/local/bin/session <&3 >&3 3>&-
