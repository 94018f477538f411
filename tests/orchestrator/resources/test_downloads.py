import io
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

from orchestrator.resources import downloads


def test_workers_that_start_together_fetch_a_corpus_once(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "data.tar.bz2", "w:bz2") as archive:
        for name in "wanted/a/1", "other/2":
            archive.addfile(tarfile.TarInfo(f"nltk_data/corpora/{name}"), io.BytesIO())
    fetched = []
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        downloads, "_download", lambda _, target: fetched.append(shutil.copy(archive.name, target))
    )
    with ThreadPoolExecutor(4) as workers:
        (folder,) = set(workers.map(downloads.nltk_corpus, ["wanted"] * 4))
    assert len(fetched) == 1
    assert [str(file.relative_to(folder)) for file in sorted(folder.rglob("*"))] == ["a", "a/1"]
