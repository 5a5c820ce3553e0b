"""Limits a child's memory as Kubernetes does: past the limit, the kernel kills it.

RLIMIT_DATA would not do. It also counts mappings whose pages have gone back to the system.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import usage


@contextmanager
def memory_cap(pid: int, limit: int) -> Iterator[bool]:
    """False where no cap can be set: that needs the right to make a cgroup (v1) below this process's own."""
    own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
    parent = Path(f"/sys/fs/cgroup/memory{own[1]}") if own else None
    if not parent or not os.access(parent, os.W_OK):
        yield False
        return
    group = parent / f"sallyport-soak-{pid}"
    group.mkdir()
    try:
        # What the child already holds is not charged to its new group.
        (group / "memory.limit_in_bytes").write_text(str(limit - int(usage.resident_mb(pid) * 1e6)))
        (group / "memory.swappiness").write_text("0")
        (group / "cgroup.procs").write_text(str(pid))
        yield True
    finally:
        with suppress(ProcessLookupError):
            (parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()
