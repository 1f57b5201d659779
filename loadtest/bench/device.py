"""Whether a device translates as the CPU does, and how much of its speed reaches HTTP clients."""

from loadtest import harness
from loadtest.bench import bare
from loadtest.bench.common import EN_DE, NEWS, print_results, through_python
from loadtest.bench.dialects import NATIVE, line_by_line
from loadtest.bench.jobs import lengthened

# Other kernels round otherwise, which changes a word here and there. A broken one changes most.
LEAST_CHRF_AGAINST_THE_CPU = 90
CLIENTS = 512


def check(bench, routes, sample):
    rows, faulty = [], []
    with bench.translator(routes, "cpu") as cpu, bench.translator(routes) as other:
        for quality in "fast", "balanced", "best":
            expected, found = (
                sample.timed(quality, through_python(translator, EN_DE, quality=quality))
                for translator in (cpu, other)
            )
            _, likeness = harness.quality(found.outputs, expected.outputs)
            same = f"{found.agreement(expected):.0%}"
            rows.append([quality, same, f"{likeness:.1f}", expected.cells[1], found.cells[1]])
            faulty += [quality] * (likeness < LEAST_CHRF_AGAINST_THE_CPU)
    header = ["Quality", "Same as the CPU's", "chrF against it", "CPU's BLEU", "Device's BLEU"]
    harness.print_table(header, rows)
    if faulty:
        raise RuntimeError(f"On {bench.device}, the output differs too much at {faulty}.")


def device(bench):
    routes, news = bench.routes(EN_DE), bench.sample(NEWS, EN_DE)
    check(bench, routes, news.spread(bench.size(100, 2)))

    long = lengthened(news, bench.size(100_000, 100))
    with bench.server(routes) as server:
        ours, _ = line_by_line(f"{CLIENTS} clients", server, long, CLIENTS, NATIVE)
        _, latency = line_by_line("", server, news.spread(bench.size(100, 2)), 1, NATIVE)
    beam = routes.get(EN_DE).decoding.beam_size
    peer = bare.tuned(bench, routes.models, "t5-small", long, beam, bench.size(1000, 2))
    peer = peer.result(long, beam)
    print_results("t5-small, a sentence a request", [ours, peer])
    print(f"A lone sentence takes {1000 * latency:.1f} ms at the median.\n")
    bench.compare("HTTP at load", ours, peer, 0.9)
