import weakref

import pytest
import torch
from pydantic import BaseModel
from safetensors.torch import load_file

from physeval_model.tensor_files import read_description, stream_tensors
from physeval_model.whole_files import whole_file


class Note(BaseModel):
    text: str


def test_streamed_tensors_are_held_one_at_a_time_and_the_library_reads_them(tmp_path):
    tensors = {
        "odd": torch.randn(3).half(),
        "turned": torch.randn(2, 5).T,
        "scalar": torch.tensor(7.0),
        "empty": torch.empty(4, 0),
        "größe": torch.randn(5).bfloat16(),
    }
    given = []

    def fetch(name):
        assert not any(earlier() is not None for earlier in given)
        given.append(weakref.ref(tensor := tensors[name].double()))
        return tensor

    stream_tensors(tmp_path / "file", {k: (v.shape, v.dtype) for k, v in tensors.items()}, fetch, Note(text="é"))
    torch.testing.assert_close(load_file(tmp_path / "file"), tensors, rtol=0, atol=0)
    assert Note.model_validate_json(read_description(tmp_path / "file")).text == "é"


def test_a_file_that_fails_halfway_leaves_the_old_one_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "file"
    with whole_file(path) as partial:
        partial.write_text("old")
    with pytest.raises(OSError, match="full"), whole_file(path) as partial:
        partial.write_text("ne")
        raise OSError("full")
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "old")]


def test_two_may_write_a_shared_file_at_once(tmp_path):
    with whole_file(tmp_path / "file", shared=True) as one, whole_file(tmp_path / "file", shared=True) as other:
        one.write_text("one")
        other.write_text("other")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["one"]
