#!/bin/sh
# Builds the package `hello` as the file $1. It has a program, a link, a settings file and a script.
set -eu
tree=$(mktemp -d)
chmod 755 "$tree"
cd "$tree"
mkdir -p DEBIAN etc/hello usr/bin
printf 'Package: hello\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: greets\n' >DEBIAN/control
printf '#!/bin/sh\nmkdir -p /var/lib/hello\necho configured >/var/lib/hello/state\n' >DEBIAN/postinst
echo /etc/hello/conf >DEBIAN/conffiles
echo 'greeting=hello' >etc/hello/conf
printf '#!/bin/sh\necho hello\n' >usr/bin/hello
ln -s hello usr/bin/hi
chmod 755 DEBIAN/postinst usr/bin/hello
dpkg-deb --build "$tree" "$1" >/dev/null
rm -r "$tree"
