"""Having the C library reuse freed memory."""

from functools import cache

LARGE_BLOCK = 31 * 2**20  # in bytes; glibc's threshold rises to 32 MB at most


@cache
def keep_freed_memory() -> None:
    """Free one large block, after which glibc keeps smaller ones for reuse (M_MMAP_THRESHOLD in mallopt(3)).

    Otherwise each tensor gets its pages from the system anew, which can take as long as its arithmetic.
    """
    bytes(LARGE_BLOCK)
