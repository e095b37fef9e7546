"""The results as a Markdown table, as JSON with the machine's details, and as a chart."""

import dataclasses
import itertools
import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from timing import Result

import lcsrec

_PACKAGES = ("lcsrec", "numpy", "scipy", "rapidfuzz", "similaripy", "sparse_dot_topn")


def machine() -> dict[str, object]:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "cpu": found[1] if found else platform.processor(),
        "cores": os.cpu_count(),
        "instruction_set": lcsrec.INSTRUCTION_SET,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **{name: version(name) for name in _PACKAGES},
    }


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, scale = next(
        ((u, s) for u, s in (("s", 1), ("ms", 1e3)) if seconds * s >= 1), ("µs", 1e6)
    )
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def header(with_targets: bool) -> str:
    names = ["Work", "Threads", "lcsrec", "Peer", "Its time", "Ratio", "Note"]
    names += ["Target"] if with_targets else []
    return f"| {' | '.join(names)} |\n{'|---' * len(names)}|"


def line(result: Result, with_targets: bool) -> str:
    cells = [
        result.work.replace("|", "\\|"),
        str(result.threads or "all"),
        duration(result.seconds),
        result.peer,
        duration(result.peer_seconds),
        f"{result.ratio:.1f}x" if result.ratio else "",
        result.note,
    ]
    if with_targets:
        target = f"{result.least_ratio:g}x" if result.least_ratio else duration(result.most_seconds)
        parts = target, result.other_target, "" if result.meets_targets else "MISSED"
        cells.append("; ".join(filter(None, parts)))
    return f"| {' | '.join(cells)} |"


def write(results: list[Result], folder: Path, with_targets: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    details = machine()
    records = [dataclasses.asdict(result) | {"ratio": result.ratio} for result in results]
    document = json.dumps({"machine": details, "results": records}, indent=1, ensure_ascii=False)
    (folder / "speed.json").write_text(document + "\n", "utf-8")
    lines = [", ".join(f"{name} {value}" for name, value in details.items())]
    for section, group in itertools.groupby(results, lambda result: result.section):
        lines += [f"\n## {section}\n", header(with_targets)]
        lines += [line(result, with_targets) for result in group]
    (folder / "speed.md").write_text("\n".join(lines) + "\n", "utf-8")
    charted = [r for r in results if r.ratio and r.section in ("Against the peers", "Large jobs")]
    if charted:
        chart(charted, folder / "speed.png")


def chart(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    works = list(dict.fromkeys(result.work for result in results))
    thread_counts = sorted({result.threads for result in results})
    figure = Figure((9.5, 1.2 + 0.4 * len(works)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(thread_counts)
    for shift, threads in enumerate(thread_counts):
        rows = [result for result in results if result.threads == threads]
        places = [works.index(row.work) - 0.4 + height * (shift + 0.5) for row in rows]
        label = f"{threads} thread{'s' * (threads > 1)} each"
        bars = axes.barh(places, [row.ratio - 1 for row in rows], height, left=1, label=label)
        axes.bar_label(bars, [f"{row.ratio:.1f}x" for row in rows], padding=2, fontsize=8)
    axes.set_yticks(range(len(works)), works, fontsize=9, parse_math=False)
    axes.set(
        xscale="log", xlabel="times faster than the fastest peer", ylim=(len(works) - 0.5, -0.5)
    )
    axes.set_xlim(min(1, *(r.ratio for r in results)), 1.4 * max(r.ratio for r in results))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)
