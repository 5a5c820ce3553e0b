"""Each test gets both servers, with an appliance each."""

import contenders
import pytest
from subject import Subject

import harness


@pytest.fixture
def servers(tmp_path_factory):
    if not harness.REAL_SPECS:
        pytest.skip("it needs ../shared/data/safeguard-openapi")
    with (
        Subject(contenders.vendor, tmp_path_factory.mktemp("vendor")) as vendor,
        Subject(contenders.sallyport, tmp_path_factory.mktemp("sallyport")) as ours,
    ):
        yield vendor, ours
