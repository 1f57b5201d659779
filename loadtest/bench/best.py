"""`best` from German to English, with the catalog's weights, on text that did not tune them."""

from functools import partial

import numpy as np
import tokenizers

from dragoman_models.reranking import combine
from loadtest.bench import bare
from loadtest.bench.common import DE_EN, NEWS, print_results, through_python


class PlainScript:
    """Generates every n-best list, then has both scorers score every candidate."""

    def __init__(self, store, route, device):
        self.route, self.setting = route, bare.usual_setting(device)
        load = partial(bare.Bare, store, device=device, setting=self.setting)
        self.forward = load(route.forward[0], route.direction)
        self.reverse = load(route.reverse, route.direction.reversed)
        self.language_model = bare.runtime(
            store, route.language_model, device, self.setting.workers
        )
        manifest = store.get(route.language_model)
        path = store.folder(manifest) / manifest.tokenizer.target
        self.tokenizer = tokenizers.Tokenizer.from_file(str(path))

    def translate(self, lines):
        n_best = self.route.decoding.n_best
        lists = self.forward.search(lines, n_best, num_hypotheses=n_best, return_scores=True)
        pieces = [hypothesis for found in lists for hypothesis in found.hypotheses]
        texts = self.forward.tokenizer.decode(pieces)
        lengths = np.array([len(one) + 1 for one in pieces])
        forward = np.array([score for found in lists for score in found.scores]) * lengths

        sources = [line for line in lines for _ in range(n_best)]
        batch = {"max_batch_size": 8 * self.setting.rows, "batch_type": "tokens"}
        reverse = self.reverse.engine.score_batch(
            self.reverse.prompts(texts),
            self.reverse.tokenizer.encode(sources, out_type=str),
            **batch,
        )
        end = "<|endoftext|>"
        framed = [[end, *one.tokens, end] for one in self.tokenizer.encode_batch(texts)]
        fluency = self.language_model.score_batch(framed, **batch)

        sums = ([sum(one.log_probs) for one in scored] for scored in (reverse, fluency))
        features = np.stack([forward, *sums, lengths, np.zeros(len(texts))], axis=-1)
        choices = combine(features, self.route.weights).reshape(-1, n_best).argmax(axis=1)
        return [texts[n_best * line + choice] for line, choice in enumerate(choices)]


def best(bench):
    routes, sample = bench.routes(DE_EN), bench.sample(NEWS, DE_EN).spread(bench.size(160, 2))
    with bench.translator(routes) as translator:
        translate = through_python(translator, DE_EN, quality="best")
        translate(["Guten Tag."])
        ours = sample.timed("Dragoman", translate)
    script = PlainScript(routes.models, routes.get(DE_EN), bench.device)
    script.translate(["Guten Tag."])
    peer = sample.timed("A plain script", script.translate)
    print_results(f"flan-t5-base, {len(sample.sources)} lines of news", [ours, peer])
    print(f"They chose the same translation for {ours.agreement(peer):.0%} of the lines.\n")
    bench.compare("`best`", ours, peer, 2)
