import os

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=300
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _judged((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _judged((yield))


def _judged(report):
    """Where NUMCAST_TEST_MAY_SKIP is set, a skip fails unless the test's name has a word of it."""
    allowed = os.environ.get("NUMCAST_TEST_MAY_SKIP")
    if report.skipped and allowed is not None:
        if not any(word in report.nodeid for word in allowed.split()):
            report.outcome = "failed"
            report.longrepr = f"NUMCAST_TEST_MAY_SKIP does not name this test: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
