"""safeguard-mcp and Sallyport give the same results, but for the differences that the migration page lists."""

import alike
import pytest
from differences import DIFFERENCES, UNPROBED

from harness import REPOSITORY

PAGE = (REPOSITORY / "docs/migration.md").read_text().split("\n## ")[1]


@pytest.mark.parametrize("name", [name for name in vars(alike) if name.startswith("probe_")])
def test_alike(servers, name):
    vendor, ours = map(getattr(alike, name), servers)
    assert vendor and ours == vendor


@pytest.mark.parametrize(
    ("probe", "words", "vendor", "ours"), DIFFERENCES, ids=[row[0].__name__ for row in DIFFERENCES]
)
def test_differs_as_the_page_says(servers, probe, words, vendor, ours):
    assert words in " ".join(PAGE.split())
    assert list(map(probe, servers)) == [vendor, ours]


def test_every_argument_of_the_vendors_tools_is_taken_with_its_type(servers):
    vendor, ours = map(alike.listed, servers)
    for name, tool in vendor.items():
        theirs, mine = tool["inputSchema"], ours[name]["inputSchema"]
        # The vendor's server demands a reason too, but only when it is called.
        assert set(mine.get("required", [])) <= {"reasonComment", *theirs.get("required", [])}, name
        for argument, schema in theirs.get("properties", {}).items():
            assert mine["properties"][argument]["type"] in schema["type"], (name, argument)


def test_every_row_of_the_page_has_a_probe_or_a_reason():
    rows = [line.split("|")[1] for line in PAGE.splitlines() if line.startswith("| ")][1:]
    covered = [*UNPROBED, *(words for _, words, _, _ in DIFFERENCES)]
    assert rows and [row for row in rows if not any(words in row for words in covered)] == []
    assert [words for words in UNPROBED if words not in PAGE] == []
