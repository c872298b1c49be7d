"""Copies of the first release's notebooks still run, and reach the same verdicts."""

import pytest

from labbook.reports.build import build_reports
from pages import CANNOT_TELL, DOES_NOT_HOLD, HOLDS, Page
from samples import INPUTS

pytestmark = pytest.mark.slow

EXPECTED = {
    "0_start": ([], ["1.4 % faster", "+0.8 % to +12.0 %", "4.9 times", "+4.5 % to +30.6 %", "2.3 times"]),
    "1_pr3710_softmax": ([CANNOT_TELL, HOLDS], ["8 of 9 rows gain", "(llama 7B Q4_0, tg128)", "|t| = 13.6"]),
    "2_pr19025_running_softmax": (
        [HOLDS, CANNOT_TELL, CANNOT_TELL, DOES_NOT_HOLD],
        ["Gen4, generation, +12.0 %"],
    ),
    "3_pr12627_split_k": (
        [HOLDS, HOLDS],
        ["8 workgroups become 88", "+13.0 %, +24.6 % and +44.4 %", "0.919"],
    ),
    "4_pr17103_masked_blocks": ([HOLDS, HOLDS], ["1.138 to 1.306 (prompt)", "75 % at B = 4"]),
    "5_pr13496_vector_kernel": ([HOLDS], ["At B=8 the prompt is 5.6 % slower", "changes by −2.0 %"]),
    "6_compare": ([], ["skip-on against skip-off (rows: 6 faster)", "21.7 % faster"]),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_copy(name, tmp_path):
    copy = INPUTS / "release-1" / "notebooks" / f"{name}.ipynb"
    pages, failures = build_reports([str(copy)], ["live=false"] * ("_pr" in name), tmp_path)
    assert failures == []
    page, (verdicts, phrases) = Page(pages[0]), EXPECTED[name]
    assert [claim["verdict"] for claim in page.claims] == verdicts
    assert (page.lacks(*phrases), page.stray_output) == ([], [])
