"""Time lcsrec beside its peers, with the answers checked equal."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import around
import hard
import headline
import nightly
import reading
import report
import scale
import shapes
import strings
import threads
from timing import Result

PARTS = (
    "peers",
    "classical",
    "pairs",
    "strings",
    "shapes",
    "forms",
    "reading",
    "around",
    "scale",
    "nightly",
    "dense",
    "appending",
    "hard",
)


def with_scaling(results: Iterator[Result]) -> Iterator[Result]:
    """Adds what a second thread gained to the jobs that are long enough to show it."""
    alone: dict[str, float] = {}
    for result in results:
        if result.threads == 1:
            alone[result.work] = result.seconds
        elif result.threads == 2 and alone.get(result.work, 0) > 1:
            gain, target = (
                alone[result.work] / result.seconds,
                1.9 if alone[result.work] > 10 else 1.7,
            )
            result.note = "; ".join(filter(None, [result.note, f"{gain:.2f}x one thread"]))
            result.other_target = f"{result.other_target} {target}x one thread".lstrip()
            result.missed |= gain < target
        yield result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="time the main jobs on this ratings file instead")
    parser.add_argument("--quick", action="store_true", help="smaller inputs: about a minute")
    parser.add_argument("--only", nargs="+", choices=[*PARTS, "threads", "largest"], default=PARTS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--seed", type=int, default=1, help="of the sweep of shapes")
    parser.add_argument("--out", type=Path, default=Path("results"), help="folder for the reports")
    parser.add_argument("--targets", action="store_true", help="show each row's target")
    options = parser.parse_args()
    parts = {
        "peers": headline.run(options.quick, options.threads),
        "classical": headline.classical(options.quick, options.threads),
        "pairs": headline.pairs(options.quick),
        "strings": strings.run(options.quick, options.threads, options.seed),
        "shapes": shapes.run(options.quick, options.seed),
        "forms": shapes.in_each_form(options.quick, options.seed),
        "reading": reading.run(options.quick, options.threads),
        "around": around.run(options.quick),
        "scale": scale.run(options.quick, options.threads),
        "nightly": nightly.run(options.quick),
        "dense": nightly.dense(options.quick),
        "appending": nightly.appending(options.quick),
        "threads": threads.run(options.quick, options.threads),
        "largest": nightly.largest(options.quick),
        "hard": hard.run(options.quick),
    }
    chosen = itertools.chain.from_iterable(parts[name] for name in options.only)
    results = []
    print(report.header(options.targets))
    for result in with_scaling(
        headline.on_own_file(options.file, options.threads) if options.file else chosen
    ):
        results.append(result)
        print(report.line(result, options.targets), flush=True)
    report.write(results, options.out, options.targets)
    print(f"\n{len(results)} rows; reports are in {options.out}")
    if options.targets:
        print(f"{sum(not result.meets_targets for result in results)} are short of a target")


if __name__ == "__main__":
    main()
