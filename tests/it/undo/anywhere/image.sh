#!/bin/bash
# Turns the test image into one for many rounds. Its arguments are paths: each becomes a directory, with
# a file PATH.conf beside it.
set -eu

# Every round walks all that is left, three times.
cd /usr/share
rm -rf bash-completion ca-certificates git-core lintian man perl perl5 zoneinfo
cd /usr/lib
rm -rf git-core terminfo ./*-linux-gnu/{gconv,perl,perl-base,security}
cd python3*/encodings/..
rm -rf asyncio ctypes distutils email http lib2to3 multiprocessing test unittest xml
find encodings -type f \( -name 'cp*' -o -name 'iso*' -o -name 'mac*' \) -delete
rm -rf /etc/{alternatives,ssl} /var/lib/dpkg

# What a round copies into each of its places.
mkdir -p /work /template/t-dir/sub /template/t-empty
cd /template
for name in t-a t-b 't- "odd" *' $'t-\xff\n' t-dir/a t-dir/sub/b; do
    seq -f 'line %g' 3 >"$name"
done
seq 200000 >t-big
ln -s t-dir/a t-link
ln -s t-dir/sub t-dirlink
ln -s sub/b t-dir/link
chmod 4755 t-b
chmod 750 t-dir/sub
chown 1:2 t-dir/a
python3 -Bc 'import sqlite3; sqlite3.connect("t-dir/db").execute("create table t (n)")'

for path; do
    cp -a t-dir "$path"
    echo "$path" >"$path.conf"
done
