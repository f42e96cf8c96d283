"""Timing several ways to do one job, in turns."""

import sys
import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any, NamedTuple

Report = dict[str, Any]


class Timed(NamedTuple):
    result: Any
    wall: float
    cpu: float
    gpu_bytes: int = 0

    def seconds(self) -> dict[str, float]:
        return {"wall": rounded(self.wall), "cpu": rounded(self.cpu)}

    def costs(self) -> dict[str, float]:
        return self.seconds() | ({"peak_gpu_gb": rounded(self.gpu_bytes / 1e9)} if self.gpu_bytes else {})


def timed(way: Callable[[], Any]) -> Timed:
    torch = sys.modules.get("torch")
    cuda = torch.cuda if torch and torch.cuda.is_initialized() else None
    if cuda:
        cuda.synchronize()
        cuda.reset_peak_memory_stats()
    wall, cpu = time.perf_counter(), time.process_time()
    result = way()
    if cuda:
        cuda.synchronize()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return Timed(result, wall, cpu, cuda.max_memory_allocated() if cuda else 0)


def in_turns(
    ways: Mapping[str, Callable[[], Any]], rounds: int, timer: Callable[[Callable[[], Any]], Timed] = timed
) -> dict[str, Timed]:
    """Each way's median times and last result. Taking turns spreads a change in the machine's load over all."""
    runs: dict[str, list[Timed]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            runs[name].append(timer(way))
    return {
        name: own[-1]._replace(wall=median(run.wall for run in own), cpu=median(run.cpu for run in own))
        for name, own in runs.items()
    }


def versus(ours: Timed, baseline: Timed, agrees: object, **details: Any) -> Report:
    """`ratio` is by the clock. On one thread of a busy machine, `cpu_ratio` is the steadier figure."""
    return {
        "ratio": rounded(baseline.wall / ours.wall),
        "agrees": bool(agrees),
        "cpu_ratio": rounded(baseline.cpu / ours.cpu),
        "ours": ours.costs(),
        "baseline": baseline.costs(),
        **details,
    }


def worst(reports: Mapping[str, Report]) -> Report:
    """The lowest ratios of several comparisons, and the comparisons themselves."""
    return {
        "ratio": min(report["ratio"] for report in reports.values()),
        "agrees": all(report["agrees"] for report in reports.values()),
        "cpu_ratio": min(report["cpu_ratio"] for report in reports.values()),
        **reports,
    }


def rounded(value: float) -> float:
    return float(f"{value:.3g}")
