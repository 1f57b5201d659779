"""Dragoman against tuned LibreTranslate and the bare engine, on the same t5-small weights."""

from statistics import median

import ctranslate2
import sentencepiece

from dragoman_models.hardware import Hardware, usable_cores
from dragoman_models.manifest import ENGINE_FOLDER
from dragoman_models.routes import Decoding
from loadtest import harness

BEAM = Decoding().beam_size


def libretranslate(shared, engine, pieces):
    python = harness.peer_python(
        "libretranslate",
        *("torch==2.13.0", "libretranslate==1.9.6", "sentencex"),
        f"ctranslate2=={ctranslate2.__version__}",
    )
    port = harness.free_port()
    tuned = {
        "ARGOS_INTER_THREADS": str(usable_cores()),
        "ARGOS_INTRA_THREADS": "1",
        "ARGOS_BATCH_SIZE": "1024",
    }
    command = [python, shared / "bench/serve_libretranslate.py", engine, pieces, port]
    return lambda **more: harness.running(command, port, "/languages", tuned | more)


def row(name, server, clients, sources, references):
    """Both servers are asked through LibreTranslate's API."""
    bodies = [{"q": line, "source": "en", "target": "de"} for line in sources]
    harness.post_all(f"{server.url}/translate", bodies[:4], 2)
    load = harness.post_all(f"{server.url}/translate", bodies, clients)
    return [
        name,
        clients,
        round(harness.words(sources) / load.seconds),
        round(1000 * median(load.latencies)),
        *harness.quality([reply["translatedText"] for reply in load.replies], references),
    ]


def bare(engine, pieces, sources, **batching):
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(pieces))
    translator = ctranslate2.Translator(
        str(engine), compute_type="int8", inter_threads=usable_cores(), intra_threads=1
    )

    def translate(lines):
        prompts = [f"translate English to German: {line}" for line in lines]
        batch = [[*prompt, "</s>"] for prompt in tokenizer.encode(prompts, out_type=str)]
        results = translator.translate_batch(batch, beam_size=BEAM, **batching)
        return [tokenizer.decode(result.hypotheses[0]) for result in results]

    translate(sources[:4])
    return harness.timed(translate, sources)


def long_text(server, sources):
    body = {"text": "\n".join(sources), "source": "en", "target": "de"}
    load = harness.post_all(f"{server.url}/v1/translate", [body], 1)
    return load.replies[0]["translations"][0]["text"].split("\n"), load.seconds


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--lines", type=int, help="Use only the first lines of the news.")
    options = parser.parse_args()
    sources, references = (
        harness.news(options.shared, code)[: options.lines] for code in ("en", "de")
    )
    few = sources[::25], references[::25]
    with harness.t5_small() as routes:
        manifest = routes.models.get("t5-small")
        folder = routes.models.folder(manifest)
        engine, pieces = folder / ENGINE_FOLDER, folder / manifest.tokenizer.source
        peer = libretranslate(options.shared, engine, pieces)

        with harness.dragoman_server(routes.models.home) as ours:
            rows = [row("Dragoman", ours, 32, sources, references), row("Dragoman", ours, 1, *few)]
            texts = {"Dragoman": long_text(ours, sources)}
        print(f"Ready in {ours.seconds_to_ready:.1f} s; at most {ours.peak_bytes / 1e6:.0f} MB.\n")
        same = {"batch_type": "tokens", "max_batch_size": Hardware().batch_pieces // BEAM}
        texts["Bare, the same batches"] = bare(engine, pieces, sources, **same)
        texts["Bare, 32 sentences a batch"] = bare(engine, pieces, sources, max_batch_size=32)
        harness.print_table(
            ["One long text", "Words/s", "BLEU", "chrF"],
            [
                [name, round(harness.words(sources) / seconds), *harness.quality(lines, references)]
                for name, (lines, seconds) in texts.items()
            ],
        )

        for name, settings in ("beam 4", {}), (f"beam {BEAM}", {"ARGOS_BEAM_SIZE": str(BEAM)}):
            with peer(**settings) as server:
                rows.append(row(f"LibreTranslate, {name}", server, 32, sources, references))
                rows.append(row(f"LibreTranslate, {name}", server, 1, *few))
        harness.print_table(
            ["A sentence a request", "Clients", "Words/s", "p50, ms", "BLEU", "chrF"], rows
        )


if __name__ == "__main__":
    main()
