"""Changes to ELF files that the loader does not mind."""

import struct


def loaded_size(image):
    """Where the last of the segments of a 64-bit image ends."""
    table, = struct.unpack_from("<Q", image, 32)
    count, = struct.unpack_from("<H", image, 56)
    return max(sum(struct.unpack_from("<8xQ16xQ", image, table + 56 * i)) for i in range(count))


def drop_section_headers(path, forget=True):
    """Cuts the file off after its segments. Unless it is to `forget`, its header still has them."""
    image = bytearray(path.read_bytes())
    if forget:
        struct.pack_into("<Q", image, 40, 0)
        struct.pack_into("<3H", image, 58, 0, 0, 0)
    path.write_bytes(image[:loaded_size(image)])
    return path
