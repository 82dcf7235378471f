"""Results go to standard output, and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from irl import terminal

if TYPE_CHECKING:
    from irl.evaluation import Estimate, Evaluation


def report(result: Mapping[str, Any], lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result))
        return
    for line in lines:
        print(terminal.printable(line))


def report_file(path: Any, as_json: bool, played: "Evaluation | None" = None) -> None:
    """Summarise what is stored at `path`, and how its policy `played`."""
    from irl.summaries import in_words, summarise

    summary = summarise(path)
    lines = in_words(summary)
    if played is not None:
        summary["evaluation"] = evaluation_json(played)
        lines += evaluation_lines(played)
    report(summary, lines, as_json)


def evaluation_json(played: "Evaluation") -> dict[str, Any]:
    result: dict[str, Any] = {"episodes": len(played.lengths)}
    if played.setting:
        result["setting"] = played.setting
    return (
        result | estimates_json(played.estimates()) | {"terminated": int(played.terminated.sum())}
    )


def estimates_json(estimates: Mapping[str, "Estimate | None"]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, estimate in estimates.items():
        result[name] = estimate and estimate.mean
        result[f"{name}_interval"] = estimate[1:] if estimate and None not in estimate else None
    return result


def evaluation_lines(played: "Evaluation") -> list[str]:
    count, ended = len(played.lengths), int(played.terminated.sum())
    where = f" of {played.setting}" if played.setting else ", by the world's own reward"
    return [
        f"Over {count:,} episodes{where} (mean ± 95% interval)",
        *(
            f"  {name.replace('_', ' '):<12} {value or 'unknown'}"
            for name, value in played.estimates().items()
        ),
        f"  {'endings':<12} {ended:,} ended by the world; {count - ended:,} ran out of time",
    ]


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. Shows a bar only in a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # The bar needs control characters, and passes on whatever is printed while it shows.
    with Progress(console=Console(file=sys.__stderr__), transient=True) as bar, terminal.guarded():
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)
