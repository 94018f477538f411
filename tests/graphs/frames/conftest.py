import pytest

from graphs.frames import FrameNet
from tests.graphs.frames.tiny_framenet import write_framenet


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return write_framenet(tmp_path_factory.mktemp("nltk"))


@pytest.fixture(scope="session")
def framenet(release):
    FrameNet.compile(release, release.parent / "index.json")
    return FrameNet.load(release.parent / "index.json")
