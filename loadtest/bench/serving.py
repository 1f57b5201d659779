"""Dragoman against the bare engine and tuned LibreTranslate, on the same t5-small weights."""

from functools import cache

import ctranslate2

from dragoman_models.hardware import usable_cores
from dragoman_models.manifest import ENGINE_FOLDER
from loadtest import harness
from loadtest.bench import bare
from loadtest.bench.common import BLEU_MARGIN, EN_DE, NEWS, print_results
from loadtest.bench.dialects import LIBRETRANSLATE, NATIVE, as_one_text, line_by_line

WIDEST_BEAM = 4


def news(bench):
    return bench.sample(NEWS, EN_DE).spread(bench.size(1000, 6))


@cache
def tuned_engine(bench):
    store = bench.routes(EN_DE).models
    return bare.tuned(bench, store, "t5-small", news(bench), 2, bench.size(128, 2))


@cache
def bare_result(bench, beam):
    return tuned_engine(bench).result(news(bench), beam)


def narrowest_beam(bench, bleu):
    """The first at which the bare engine scores that much, or else the widest."""
    enough = (beam for beam in range(1, WIDEST_BEAM) if bare_result(bench, beam).bleu >= bleu)
    return next(enough, WIDEST_BEAM)


def bulk(bench):
    with bench.server(bench.routes(EN_DE)) as server:
        ours = news(bench).timed("Dragoman, over HTTP", as_one_text(NATIVE.caller(server, EN_DE)))
    close = narrowest_beam(bench, ours.bleu - BLEU_MARGIN)
    peers = [bare_result(bench, beam) for beam in range(1, close + 1)]
    bench.compare(f"Bulk, BLEU within {BLEU_MARGIN}", ours, peers[-1], 1.5)
    if peers[-1].bleu < ours.bleu and close < WIDEST_BEAM:
        peers.append(bare_result(bench, close + 1))
        bench.compare("Bulk, against the next beam", ours, peers[-1], 1.5)
    print_results(f"{len(ours.outputs)} lines of news", [ours, *peers])


def libretranslate(bench, store, beam):
    python = harness.peer_python(
        "libretranslate",
        *("torch==2.13.0", "libretranslate==1.9.6", "sentencex"),
        f"ctranslate2=={ctranslate2.__version__}",
    )
    manifest, port = store.get("t5-small"), harness.free_port()
    folder = store.folder(manifest)
    tuned = {
        "ARGOS_INTER_THREADS": usable_cores(),
        "ARGOS_INTRA_THREADS": 1,
        "ARGOS_BATCH_SIZE": 1024,
        "ARGOS_BEAM_SIZE": beam,
    }
    script = bench.data.parent / "bench/serve_libretranslate.py"
    command = [python, script, folder / ENGINE_FOLDER, folder / manifest.tokenizer.source, port]
    return harness.running(command, port, "/languages", tuned)


def three_loads(bench, name, server):
    """Both servers are asked through LibreTranslate's API."""
    many, _ = line_by_line(name, server, news(bench), 32)
    one, latency = line_by_line(name, server, news(bench).spread(bench.size(40, 2)), 1)
    ask = LIBRETRANSLATE.caller(server, EN_DE)
    document = news(bench).spread(bench.size(200, 4)).timed(name, as_one_text(ask))
    return many, one, latency, document


def serving(bench):
    """LibreTranslate gets the narrowest beam at which these weights come close to our BLEU."""
    routes = bench.routes(EN_DE)
    with bench.server(routes) as server:
        many, one, latency, document = three_loads(bench, "Dragoman", server)
    print(f"Ready in {server.seconds_to_ready:.1f} s; at most {server.peak_bytes / 1e6:.0f} MB.\n")
    beam = narrowest_beam(bench, many.bleu - BLEU_MARGIN)
    peer = f"LibreTranslate, beam {beam}"
    with libretranslate(bench, routes.models, beam) as server:
        their_many, their_one, their_latency, their_document = three_loads(bench, peer, server)

    print_results(f"32 clients, {len(many.outputs)} sentences", [many, their_many])
    lone = (one, latency), (their_one, their_latency)
    harness.print_table(
        [f"One client, {len(one.outputs)} sentences", "p50, ms", "Words/s", "BLEU", "chrF"],
        [[result.name, round(1000 * seconds), *result.cells] for result, seconds in lone],
    )
    print_results(f"One text of {len(document.outputs)} lines", [document, their_document])
    bench.compare("32 clients", many, their_many, 4)
    bench.judge("One client, by p50", peer, their_latency / latency, 2, (one.bleu, their_one.bleu))
    bench.compare("One long document", document, their_document, 10)
