import pytest
import torch
from torch.nn import functional

from dragoman_models.checkpoint import Checkpoint
from dragoman_models.errors import InvalidInput
from dragoman_training.corpus.vocabulary import BEGIN
from dragoman_training.trainer.batches import Batch
from dragoman_training.trainer.config import WordDistillationSettings
from dragoman_training.trainer.distillation import DistillationTask, Selector
from dragoman_training.trainer.run import train
from dragoman_training.trainer.team import Team
from tests.training.toy_runs import random_checkpoint, toy_config, toy_corpus


@pytest.fixture
def corpus(tmp_path_factory):
    return toy_corpus(tmp_path_factory)


def chosen(level, *batches):
    select = Selector(WordDistillationSettings(teachers="run", level=level, queue=8))
    return [select(torch.tensor(batch, dtype=torch.float32)).tolist() for batch in batches]


def test_a_batch_is_ranked_by_itself_or_among_the_last_pieces():
    batches = [9, 7, 8, 6], [1, 2, 3, 4], [5, 0, 5, 5]
    assert chosen("batch", *batches) == [[0, 2], [2, 3], [0, 2, 3]]
    # The easy batch has nothing to be taught, and by the third the hard one is forgotten.
    assert chosen("global", *batches) == [[0, 2], [], [0, 2, 3]]


def test_the_loss_is_the_papers(corpus, tmp_path):
    teachers = [random_checkpoint(tmp_path / k, corpus, k) for k in ("transformer", "rnmt")]
    distillation = {"teachers": [teacher.folder for teacher in teachers], "level": "batch"}
    config = toy_config(corpus, tmp_path / "run")
    config = config.model_copy(update={"distillation": WordDistillationSettings(**distillation)})
    task = DistillationTask(config, Team(torch.device("cpu")))
    student = task.network.eval()
    batch = Batch.of([(task.streams[0], line) for line in range(150)])

    def predicted(network):
        return network.log_probabilities(network(batch.source, batch.target.shifted(BEGIN)))

    own, wanted = predicted(student), batch.target.pieces
    taught = torch.stack([predicted(one.network()).exp() for one in teachers]).mean(0).detach()
    losses = functional.nll_loss(own, wanted, reduction="none")
    hardest = losses >= losses.sort(descending=True).values[(len(losses) + 1) // 2 - 1]
    plain = functional.cross_entropy(own, wanted, reduction="sum", label_smoothing=0.1)
    plain = plain + functional.kl_div(own[hardest], taught[hardest], reduction="sum")

    fused = task.loss(batch).objective
    torch.testing.assert_close(fused, plain)
    weights = list(student.parameters())
    torch.testing.assert_close(
        *(torch.autograd.grad(loss / len(wanted), weights) for loss in (fused, plain))
    )


def test_a_run_learns_from_its_teacher_even_if_a_batch_has_nothing_hard(corpus, tmp_path):
    teacher = random_checkpoint(tmp_path / "teacher", corpus, "transformer").folder
    settings = WordDistillationSettings(teachers=teacher, share=0.01)
    config = toy_config(corpus, tmp_path / "taught").model_copy(update={"distillation": settings})
    runs = train(config), train(toy_config(corpus, tmp_path / "alone"))
    taught, alone = (Checkpoint(run.checkpoint).weights()["embedding.weight"] for run in runs)
    assert taught.isfinite().all()
    assert not torch.equal(taught, alone)


def test_a_teacher_of_another_direction_is_refused(corpus, tmp_path):
    teacher = random_checkpoint(tmp_path / "teacher", corpus, "transformer", target="en").folder
    settings = WordDistillationSettings(teachers=teacher)
    with pytest.raises(InvalidInput, match="same directions"):
        train(toy_config(corpus, tmp_path / "run").model_copy(update={"distillation": settings}))
