"""Measures Sallyport and the vendor's safeguard-mcp in turn against one simulated appliance. Linux only.

Prints a Markdown table. A wrong reply ends the run with an error; a missed target does not.
"""

import argparse
import os
import platform
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import contenders
from figures import COMPARED, OURS_ALONE, Row

import harness

FIGURES = {figure.__name__.replace("_", "-"): figure for figure in COMPARED + OURS_ALONE}


def amount(value: float | None, unit: str) -> str:
    return "" if value is None else f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def line(row: Row, ours: float, theirs: float | None) -> str:
    target, bound = "", None
    if row.ceiling is not None:
        target, bound = f"{row.ceiling:g} {row.unit}", row.ceiling
    elif row.divisor:
        target, bound = f"1/{row.divisor}" if row.divisor > 1 else "Smaller", theirs and theirs / row.divisor
    share = ""
    if theirs and ours > 0:
        share = f"1/{theirs / ours:.1f}" if ours < theirs else f"{ours / theirs:.1f}×"
    verdict = "" if bound is None else "met" if ours <= bound else "**missed**"
    return f"| {' | '.join([row.label, amount(ours, row.unit), amount(theirs, row.unit), share, target, verdict])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", help=f"only these, of: {', '.join(FIGURES)}")
    parser.add_argument("--no-vendor", action="store_true", help="measure Sallyport alone")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of calls and rows")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.figures if name not in FIGURES]:
        parser.error(f"there is no figure {unknown[0]}; choose from {', '.join(FIGURES)}")

    specs = "a real appliance's OpenAPI files" if harness.REAL_SPECS else "its own small OpenAPI files, not real ones"
    print(f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, load {os.getloadavg()[0]:.1f}. Medians.")
    print(f"The simulated appliance serves {specs}.\n")
    with harness.Simulators(harness.REAL_SPECS) as simulators:
        sallyport = contenders.sallyport(simulators)
        vendor = None if arguments.no_vendor else contenders.vendor(simulators)
        print(f"| Figure | Sallyport | Vendor {contenders.VENDOR_VERSION} | Ratio | Target | |\n{'|---' * 6}|")
        for name in arguments.figures or FIGURES:
            figure = FIGURES[name]
            ours = figure(sallyport, arguments.scale)
            theirs = figure(vendor, arguments.scale) if vendor and figure in COMPARED else {}
            for row, value in ours.items():
                print(line(row, value, theirs.get(row)), flush=True)


if __name__ == "__main__":
    main()
