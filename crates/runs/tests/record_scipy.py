"""Record from the real SciPy what statistics.rs holds the statistics to.

Usage: python record_scipy.py FILE
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from scipy import stats


def interquartile_mean(values: Any, axis: int = 0) -> Any:
    return stats.trim_mean(values, 0.25, axis=axis)


def describe(values: list[float]) -> dict[str, Any]:
    bootstrap = stats.bootstrap(
        (values,), interquartile_mean, n_resamples=100_000, method="percentile", rng=0
    )
    return {
        "values": values,
        "mean": [np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval()],
        "iqm": [interquartile_mean(values), *bootstrap.confidence_interval],
        "median": np.median(values),
        "std": stats.tstd(values),
    }


def share(successes: int, total: int) -> dict[str, Any]:
    interval = stats.binomtest(successes, total).proportion_ci(method="wilson")
    return {"counts": [successes, total], "share": [successes / total, *interval]}


def compare(a: list[float], b: list[float]) -> dict[str, Any]:
    wins = stats.mannwhitneyu(a, b).statistic
    return {"a": a, "b": b, "improvement": wins / (len(a) * len(b))}


def main(file: Path) -> None:
    rng = np.random.default_rng(0)
    samples = [
        np.array([-80.5, 3.0]),
        rng.normal(0.5, 0.1, 7).round(3),
        rng.normal(490, 60, 20).clip(max=500).round(),
        rng.exponential(100, 33).round(),
        rng.normal(-200, 300, 102).round(),
    ]
    arms = [sample.tolist() for sample in samples]
    counts = [(0, 2), (1, 3), (18, 20), (20, 20), (1489, 2000)]
    pairs = [(arms[0], arms[4]), (arms[3], arms[4]), (arms[2][:8], arms[2][8:])]
    cases = {
        "scipy": scipy.__version__,
        "samples": [describe(arm) for arm in arms],
        "shares": [share(*count) for count in counts],
        "pairs": [compare(*pair) for pair in pairs],
    }
    file.write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
