"""A pytest plugin that lets no test skip unnoticed.

A missing tool or file can be installed, so in CI it fails: see environment.lacking. What a host may rightly be without
is in Excuse. In CI any other skip fails, and every run ends by naming the tests that it skipped.
"""

import enum
import os

import pytest


class Excuse(enum.Enum):
    NO_ROOT = "only root can act as another user"
    NO_CGROUP = "needs a cgroup v2 with cgroup.kill that this user may write to"
    NO_TMPFS = "needs to mount a tmpfs, as root or in a user namespace"
    NO_NETWORK_NAMESPACE = "needs to make a network namespace, as root or in a user namespace"
    NO_CONFINEMENT = "the kernel does not allow this method of confinement"
    ONE_CPU = "needs two CPUs"
    SANITIZED = "AddressSanitizer holds on to freed memory"
    NO_PYTORCH_CHECKOUT = "needs HARROW_TEST_PYTORCH_CHECKOUT and HARROW_TEST_PYTORCH_PYTHON"
    NO_E2ESHARK_CHECKOUT = "needs HARROW_TEST_E2ESHARK_CHECKOUT and HARROW_TEST_E2ESHARK_PYTHON"
    HAS_IREE = "needs an interpreter without IREE"

    def skip(self):
        pytest.skip(self.value)

    def skip_if(self, condition):
        return pytest.mark.skipif(condition, reason=self.value)


def reason_of(report):
    return report.wasxfail if hasattr(report, "wasxfail") else report.longrepr[2].removeprefix("Skipped: ")


def fail_unless_excused(report):
    if not (report.skipped and os.environ.get("CI")):
        return
    reason = reason_of(report)
    if reason not in {excuse.value for excuse in Excuse}:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI for a reason that is no Excuse in tests/support/skips.py: {reason}"
        # Or pytest would leave an xfail out of the exit code.
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_unless_excused((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_unless_excused((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    # After pytest's own summary, so that it is the last thing in the log.
    yield
    skipped = terminalreporter.stats.get("skipped", [])
    if skipped:
        terminalreporter.section(f"NOT TESTED ON THIS HOST: {len(skipped)} skipped", "!", yellow=True, bold=True)
    for test, reason in sorted((report.nodeid, reason_of(report)) for report in skipped):
        terminalreporter.line(f"{test}: {reason}", yellow=True)
