#!/bin/bash
# Reads a command from the host, and runs it with the following lines as its input, up to an empty one.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
while read -r command; do
    sed --unbuffered '/^$/Q' | bash -c "$command" | cat
done
busybox poweroff -f
