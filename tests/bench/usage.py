"""What a child process has spent and holds, as Linux reports it."""

import os
import re
import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """User and system time to the nanosecond. Unlike /proc/PID/task/*/schedstat, it includes threads that ended."""
    process_clock = (~pid << 3) | 2  # What clock_getcpuclockid(3) returns.
    return time.clock_gettime(process_clock)


def resident_mb(pid: int) -> float:
    return _status_mb(pid, "VmRSS")


def peak_mb(pid: int) -> float:
    return _status_mb(pid, "VmHWM")


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def _status_mb(pid: int, field: str) -> float:
    match = re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    if not match:
        raise ChildProcessError(f"process {pid} has ended")
    return int(match[1]) * 1024 / 1e6
