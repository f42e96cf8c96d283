import shutil
import threading

from likecase.engine.artefacts.machine import installed, pinned
from likecase.engine.artefacts.record import Record, all_records


def test_a_scan_passes_over_a_folder_that_is_withdrawn_meanwhile(tmp_path):
    def write(name):
        Record(rule="r", name=name, folder=(folder := f"published/{name}-0123456789ab"), settings={}, parents={}).write(
            tmp_path / folder
        )
        return folder

    def withdraw_and_publish():
        while not done.is_set():
            shutil.rmtree(tmp_path / write("going"))

    staying, done = write("staying"), threading.Event()
    (other := threading.Thread(target=withdraw_and_publish)).start()
    try:
        assert all(staying in all_records(tmp_path) for _ in range(1000))
    finally:
        done.set()
        other.join()


def test_under_conda_the_versions_are_the_pins_for_its_python_and_not_the_drivers(tmp_path, monkeypatch):
    pins = ["imagecodecs==1.0 ; python_full_version < '3.12'", "imagecodecs==2.0 ; python_full_version >= '3.12'"]
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs/main.yaml").write_text(f"dependencies: [python=3.12, pip, {{pip: {[*pins, 'Py-Cool==3']}}}]")
    assert pinned(["numpy", "pandas"]).keys() == installed(["numpy", "pandas"]).keys()
    monkeypatch.setattr("likecase.engine.artefacts.machine.HOME", tmp_path)
    assert pinned(["imagecodecs", "py_cool", "absent"]) == {"imagecodecs": "2.0", "py_cool": "3"}
