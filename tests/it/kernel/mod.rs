//! The static binary on Debian 12's own kernel, Linux 6.1, under QEMU.

mod guest;
mod recording;
mod views;
