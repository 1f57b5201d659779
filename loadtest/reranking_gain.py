"""What reranking adds to flan-t5-base from German to English, on lines that tuning did not see."""

from dragoman import Settings, Translator
from dragoman_models.hardware import Hardware
from dragoman_models.routes import Decoding, Route
from dragoman_models.tuning import tune_route
from loadtest import harness


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--serve", action="store_true", help="Also run the tuned route at best.")
    options = parser.parse_args()
    sources, references = (
        harness.read_lines(options.shared / f"data/flores/dev.{code}.gz") for code in ("de", "en")
    )
    origins = "google/flan-t5-base", "google-t5/t5-small", "distilbert/distilgpt2"
    forward, reverse, language_model = (origin.partition("/")[2] for origin in origins)
    models = {"forward": (forward,), "reverse": reverse, "language_model": language_model}
    route = Route(source="de", target="en", decoding=Decoding(exhaustive=True), **models)
    with harness.scratch_routes(*origins) as routes:
        tuning = tune_route(routes, route, sources, references, Hardware.detect())
        rows = [
            ["Top beam", f"{tuning.top_beam_bleu:.2f}"],
            ["Reranked", f"{tuning.tuned_bleu:.2f}"],
        ]
        if options.serve:
            routes.set(tuning.applied_to(route))
            held_out = slice(-tuning.held_out_lines, None)
            with Translator(Settings(home=routes.models.home)) as translator:
                served = translator.translate(sources[held_out], "en", source="de", quality="best")
            bleu, _ = harness.quality([one.text for one in served], references[held_out])
            rows.append(["Served at best", f"{bleu:.2f}"])
    print(f"Weights: {tuning.weights}\n")
    harness.print_table([f"{tuning.held_out_lines} held-out lines", "BLEU"], rows)


if __name__ == "__main__":
    main()
