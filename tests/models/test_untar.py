import io
import tarfile

import pytest

from likecase.cohort.archives import unpack
from likecase.core.errors import UserError
from likecase.scoring.metrics.radgraph import lay_out


@pytest.fixture(autouse=True)
def debian_12(monkeypatch):
    """Python 3.11.2, whose `extractall` takes no `filter`."""
    monkeypatch.setattr(tarfile.TarFile, "extractall", lambda self, path=".", members=None: pytest.fail("unfiltered"))


def archive_of(path, *names):
    with tarfile.open(path, "w:gz") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        tar.addfile(link)
        for name in names:
            member = tarfile.TarInfo(name)
            member.size, member.mode = 2, 0
            tar.addfile(member, io.BytesIO(b"ok"))
    return path


def test_only_plain_files_are_unpacked_and_all_inside_the_folder(tmp_path):
    folder = unpack(archive_of(tmp_path / "a.tgz", "./a/b.xml", "/c.png", "link/d"), tmp_path)
    files = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    assert files == {"a/b.xml": "ok", "c.png": "ok", "link/d": "ok"}
    with pytest.raises(UserError, match="outside its own folder"):
        unpack(archive_of(tmp_path / "b.tgz", "../e"), tmp_path)


def test_radgraph_is_unpacked_in_the_same_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="holds no labels"):
        lay_out(archive_of(tmp_path / "a.tar.gz", "config.json"), "bert", "radgraph")
    assert (tmp_path / "unpacked/config.json").read_text() == "ok"
