"""Boots a Debian kernel with systemd and thprof in QEMU, and runs shell scripts in it."""
