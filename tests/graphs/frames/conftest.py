import pytest

from graphs.frames import FrameNet
from tests.graphs.frames.tiny_framenet import write_framenet


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return write_framenet(tmp_path_factory.mktemp("nltk"))


@pytest.fixture(scope="session")
def framenet(release):
    return FrameNet.compile(release)
