import pytest

from tests.graphs.frames.tiny_framenet import use_framenet


@pytest.fixture(scope="module", autouse=True)
def nltk_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nltk")
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_framenet(folder, monkeypatch)
        yield folder
