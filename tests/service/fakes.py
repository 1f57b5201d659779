"""An engine that does as a test says, for what a sound model cannot be made to do."""

from dragoman_models.engines import Hypothesis
from tests.models.tiny import cipher


class ScriptedEngine:
    """`script(text)` gives a translation, or a list of them, and may also wait or raise."""

    is_packed = False

    def __init__(self, script=cipher):
        self.script = script
        self.batches = []

    @property
    def seen(self):
        return [text for batch in self.batches for text in batch]

    def generate(self, prompts, search, max_pieces):
        texts = ["".join(prompt.source[:-1]).replace("▁", " ").strip() for prompt in prompts]
        self.batches.append(texts)
        return [self._hypotheses(self.script(text))[: search.n_best] for text in texts]

    def score(self, prompts, targets):
        return [-float(len(target)) for target in targets]

    @staticmethod
    def _hypotheses(texts):
        return [
            Hypothesis(list(text.replace(" ", "▁")), -1.0 - rank, finished=True)
            for rank, text in enumerate([texts] if isinstance(texts, str) else texts)
        ]
