import time

import pytest

from likecase.cohort.sections import extract_section, parse_sections


@pytest.mark.parametrize(
    "report",
    [
        " FINAL REPORT\n EXAM:  CHEST (PA AND LAT)\n \n FINDINGS: \n \n Clear\n lungs.\n \n IMPRESSION: \n Normal.",
        "Findings: Clear lungs.\r\nImpression: Normal.\r\nRecommendation(s): None.",
        "comparison: none\nfindings: Clear lungs.\nimpression: Normal.",
        "History: cough FINDINGS:Clear lungs. IMPRESSION : Normal. Notification: by phone.",
        "FINDINGS: Clear lungs. impression: Normal.",
        "FINDINGS\nClear lungs.\n\nConclusion\nNormal.",
        " IMPRESSION: Normal.\n FINDINGS: Clear lungs.\n NOTIFICATION: The findings were passed on.",
        " HISTORY: Cough.\n \n PA AND LATERAL VIEWS OF THE CHEST:  Clear lungs.\n \n IMPRESSION: Normal.",
        " CHEST, TWO VIEWS: Taken upright.\n FINDINGS: Clear lungs.\n IMPRESSION: Normal.",
        " WET READ: ___\n IMPRESSION: Early.\n FINAL REPORT\n FINDINGS: Clear lungs.\n IMPRESSION: Normal.",
        " FINDINGS: Clear lungs.\n IMPRESSION: Normal.\n ______________\n Checked by ___.\n FINDINGS:",
    ],
)
def test_layouts(report):
    assert parse_sections(report) == {"findings": "Clear lungs.", "impression": "Normal."}
    assert extract_section(report, "both") == "Clear lungs. Normal."


@pytest.mark.parametrize(
    "findings",
    [
        "LUNGS: Clear.\n Heart: Normal.\n CHEST: No mass.",
        "There are two new\n findings: a mass and an effusion.",
        "No change since the last\n study\n was made, for\n comparison: see above.",
        "Clear lungs.\n Other Findings: None.\n INCIDENTAL FINDINGS: A scar.",
        "Smaller by one measure since the prior study: 3 cm.",
    ],
)
def test_what_only_looks_like_a_header_stays(findings):
    assert extract_section(f" FINDINGS: {findings}\n IMPRESSION: X.", "findings") == " ".join(findings.split())


@pytest.mark.parametrize("header", ["FINDINGS AND IMPRESSION", "Findings/Impression", "CONCLUSION"])
def test_a_joint_header_is_the_impression(header):
    assert parse_sections(f" {header}: Normal.") == {"findings": "", "impression": "Normal."}


def test_a_report_without_headers_has_no_section():
    assert extract_section("Clear lungs.", "both") == ""


@pytest.mark.parametrize("piece", [" ", "\n", "chest ", "findings ", "Findings: ", "_"])
def test_long_runs_take_linear_time(piece):
    start = time.process_time()
    parse_sections("findings" + piece * 20_000 + "x")
    assert time.process_time() - start < 2
