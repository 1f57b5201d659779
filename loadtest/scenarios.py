"""Runs the Locust scenarios with more and more users, and plots latency against throughput."""

import csv
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from loadtest import harness

SCENARIOS = {
    "interactive": (["Interactive"], [2, 8, 32, 64]),
    "bulk": (["Bulk"], [1, 2, 4]),
    "mixed": (["Interactive", "Bulk"], [16, 32, 64]),
    "overload": (["Impatient"], [64, 256, 512]),
}


def locust(url, kinds, users, seconds, folder):
    """Locust's statistics, by the name of the kind of user."""
    command = [sys.executable, "-m", "locust", "-f", Path(__file__).with_name("locustfile.py")]
    command += ["--headless", "--only-summary", "--loglevel", "ERROR", "--host", url]
    command += ["--users", users, "--spawn-rate", users, "--run-time", seconds]
    command += ["--sentences", folder / "sentences", "--csv", folder / "run", *kinds]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    with (folder / "run_stats.csv").open() as file:
        return {row["Name"]: row for row in csv.DictReader(file)}


def measure(url, scenarios, seconds, folder):
    for scenario in scenarios:
        kinds, steps = SCENARIOS[scenario]
        for users in steps:
            rows = locust(url, kinds, users, seconds, folder)
            refused = rows.get("Refused", {}).get("Request Count", 0)
            for row in filter(None, map(rows.get, kinds)):
                name = f"{scenario}: {row['Name'].lower()}" if len(kinds) > 1 else scenario
                rate = round(float(row["Requests/s"]), 2)
                yield name, users, rate, int(row["50%"]), int(row["95%"]), refused


def plot(rows, path):
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in dict.fromkeys(row[0] for row in rows):
        _, users, rates, medians, tails, _ = zip(*(r for r in rows if r[0] == name), strict=True)
        (line,) = axes.loglog(rates, medians, "o-", label=name)
        axes.loglog(rates, tails, ":", color=line.get_color())
        for count, *point in zip(users, rates, medians, strict=True):
            axes.annotate(count, point, (4, -10), textcoords="offset points", fontsize=8)
    axes.set(xlabel="Requests served a second", ylabel="Latency, ms (median; dotted: p95)")
    for axis in axes.xaxis, axes.yaxis:
        axis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=""
        )
    axes.legend(title="Labels count users")
    figure.savefig(path)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--home", type=Path, help="Serve this home's en-de, not t5-small.")
    parser.add_argument("--seconds", type=int, default=20, help="For each number of users.")
    parser.add_argument("--plot", type=Path, default=Path("latency.svg"))
    options = parser.parse_args()
    with (
        nullcontext() if options.home else harness.t5_small() as routes,
        harness.dragoman_server(options.home or routes.models.home) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        Path(folder, "sentences").write_text("\n".join(harness.news(options.shared, "en")), "utf-8")
        rows = list(measure(server.url, options.only, options.seconds, Path(folder)))
    harness.print_table(["Scenario", "Users", "Served/s", "p50, ms", "p95, ms", "429s"], rows)
    plot(rows, options.plot)


if __name__ == "__main__":
    main()
