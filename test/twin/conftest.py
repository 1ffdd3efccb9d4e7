import pytest
import torch


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On busy cores, the threads of torch wait for each other far longer than forward kinematics takes."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
