"""Checks that Sallyport stays steady under load, faults and oversized input. Linux only.

Prints one line for each claim, and exits with 1 if any fails.
"""

import argparse
import sys
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import contenders
from calls import WrongReply
from steady import Finding, Findings, endurance, fairness, faults, growth, limits, neighbours, strangers

import harness

CHECKS = {
    check.__name__.replace("_", "-"): check
    for check in [
        faults.faults,
        faults.restart,
        neighbours.spinners,
        neighbours.hoarders,
        neighbours.slow_clients,
        fairness.reports,
        fairness.too_many_reports,
        fairness.dense_requests,
        fairness.dense_reply,
        fairness.unread_stdout,
        strangers.unverified_programs,
        strangers.audit_flood,
        strangers.unfinished_forms,
        strangers.idle_sockets,
        growth.large_specs,
        growth.large_replies,
        growth.many_pages,
        limits.oversized_requests,
        limits.oversized_arguments,
        limits.oversized_replies,
        limits.too_many_calls,
        endurance.endurance,
    ]
}
VERDICTS = {True: "pass", False: "FAIL", None: "skip"}


def findings(name: str, scale: float) -> Findings:
    """Each check has its own appliance, so that one that fails midway spoils no other."""
    try:
        with harness.Simulators(harness.REAL_SPECS) as simulators:
            yield from CHECKS[name](contenders.sallyport(simulators), scale)
    except (WrongReply, OSError, EOFError) as error:
        yield Finding(f"{name} runs to its end", False, "".join(traceback.format_exception_only(error)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"only these, of: {', '.join(CHECKS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of calls, clients and rows")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.checks if name not in CHECKS]:
        parser.error(f"there is no check {unknown[0]}; choose from {', '.join(CHECKS)}")

    if not harness.REAL_SPECS:
        print("The simulated appliance serves its own small OpenAPI files, not real ones.")
    failures = 0
    for name in arguments.checks or CHECKS:
        for claim, holds, figures in findings(name, arguments.scale):
            print(f"{VERDICTS[holds]}  {claim}: {figures}", flush=True)
            failures += holds is False
    print(f"{failures} failed" if failures else "None failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
