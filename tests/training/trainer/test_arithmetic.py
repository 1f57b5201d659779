import pytest
import torch
from torch.nn import functional

from dragoman_training.trainer.config import OptimizerSettings
from dragoman_training.trainer.loss import projected_cross_entropy
from dragoman_training.trainer.optimizers import Muon, learning_rate, orthogonalize


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_fused_loss_equals_the_plain_one(smoothing):
    torch.manual_seed(0)
    inputs = torch.randn(600, 8, requires_grad=True), torch.randn(50, 8, requires_grad=True)
    targets, logits = torch.randint(50, (600,)), inputs[0] @ inputs[1].T
    plain = functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
    fused = projected_cross_entropy(*inputs, targets, smoothing)

    torch.testing.assert_close(fused.objective, plain)
    unsmoothed = functional.cross_entropy(logits, targets, reduction="none")
    torch.testing.assert_close(fused.cross_entropy, unsmoothed)
    torch.testing.assert_close(
        torch.autograd.grad(fused.objective / 600, inputs), torch.autograd.grad(plain / 600, inputs)
    )


@pytest.mark.parametrize(
    ("schedule", "step", "done", "expected"),
    [
        ("inverse-sqrt", 25, 0, 0.25),
        ("inverse-sqrt", 100, 0, 1),
        ("inverse-sqrt", 400, 0.9, 0.5),
        ("linear", 400, 0.9, 0.1),
        ("constant", 400, 0.9, 1),
    ],
)
def test_schedules(schedule, step, done, expected):
    settings = OptimizerSettings(learning_rate=1, warmup_steps=100, schedule=schedule)
    assert learning_rate(settings, step, done) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(16, 48), (48, 16), (16, 16)])
def test_orthogonalizing_evens_out_singular_values_and_keeps_their_directions(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    result = orthogonalize(left * torch.logspace(-4, -6, 16) @ right)
    core = left.mT @ result @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert 0.6 < values.min() < values.max() < 1.3
    torch.testing.assert_close(core, values.diag_embed(), atol=5e-3, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_agrees_with_pytorchs(dtype):
    torch.manual_seed(0)
    ours, theirs = (torch.ones(48, 16, requires_grad=True) for _ in range(2))
    optimizers = (
        Muon([ours], momentum=0.9, weight_decay=0.1, dtype=dtype),
        torch.optim.Muon([theirs], 0.1, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
    )
    optimizers[0].param_groups[0]["lr"] = 0.1
    for gradient in torch.randn(4, 48, 16):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)
