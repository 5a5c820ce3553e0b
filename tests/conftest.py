"""Its place here lets every pytest suite below import `harness`."""

import pytest

import harness


def pytest_sessionstart():
    if not harness.BINARY.is_file():
        pytest.exit(f"{harness.BINARY} is missing: run `make build`, or set SALLYPORT_TEST_BINARY", returncode=2)
