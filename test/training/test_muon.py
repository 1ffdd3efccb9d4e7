import torch

from physeval_model.training.muon import Muon


def test_it_steps_as_torch_does_one_matrix_at_a_time():
    torch.manual_seed(0)
    first = [torch.randn(shape) for shape in ((8, 16), (8, 16), (24, 8))]
    ours, theirs = ([matrix.clone().requires_grad_() for matrix in first] for _ in range(2))
    optimisers = Muon(ours, 0.1, 0.05), torch.optim.Muon(theirs, 0.1, 0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for before, mine, other in zip(first, ours, theirs, strict=True):
        # torch orthogonalises in bfloat16.
        assert (mine - other).norm() < 0.05 * (other - before).norm()
