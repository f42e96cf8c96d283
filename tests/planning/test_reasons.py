from likecase.planning.reasons import EDITED, _in_a_line


def test_settings_come_first_and_edited_files_are_named_once_and_briefly():
    reasons = [EDITED + "a.py", "retrieval.k: 3 -> 5", *(f"{EDITED}{name}.py" for name in "bcde")]
    assert _in_a_line(reasons) == "retrieval.k: 3 -> 5; code changed in a.py, b.py, c.py and 2 more"
