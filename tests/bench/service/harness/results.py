"""What the runs measured, and how it stands against the targets."""

from dataclasses import dataclass, field
from statistics import median

from .rows import Row
from .stage import Sample
from .trials import Trial

# Past this share of its core, the load program may be what limits a figure.
LOAD_BOUND = 0.95


@dataclass(frozen=True)
class Spread:
    """Over the runs."""

    median: float
    least: float
    most: float

    @staticmethod
    def of(values: list[float]) -> "Spread":
        return Spread(median(values), min(values), max(values))


@dataclass(frozen=True)
class Standing:
    ours: Spread
    # These three are None in a row that stands against none.
    rival: Trial | None
    theirs: float | None
    ratio: Spread | None
    met: bool | None  # None without a target.
    unmeasured: list[str]  # Rivals that might have been better.


@dataclass
class Results:
    # A trial that failed in any run has no samples.
    samples: dict[Trial, list[Sample]] = field(default_factory=dict)
    failures: dict[Trial, str] = field(default_factory=dict)

    def spread(self, trial: Trial, name: str) -> Spread:
        return Spread.of([sample[name] for sample in self.samples[trial]])

    def load_bound(self, trial: Trial) -> bool:
        return median(sample.get("load_busy", 0) for sample in self.samples[trial]) > LOAD_BOUND

    def standing(self, row: Row) -> Standing | None:
        """None unless both sides were measured. Each ratio is of two figures from one run."""
        name, more_is_better = row.metric.field, row.metric.more_is_better
        rivals = [trial for trial in row.against if trial in self.samples]
        if row.ours not in self.samples or (row.against and not rivals):
            return None
        best = max if more_is_better else min
        figure = self.spread(row.ours, name)

        def meets(value: float) -> bool | None:
            return None if row.target is None else best(value, row.target) == value

        if not row.against:
            worst = figure.least if more_is_better else figure.most
            return Standing(figure, None, None, None, meets(worst), [])
        rival = best(rivals, key=lambda trial: self.spread(trial, name).median)
        # In the middle of a run, one side has a sample more.
        pairs = zip(self.samples[row.ours], self.samples[rival], strict=False)
        ratio = Spread.of([ours[name] / theirs[name] for ours, theirs in pairs])
        return Standing(
            ours=figure,
            rival=rival,
            theirs=self.spread(rival, name).median,
            ratio=ratio,
            met=meets(ratio.median),
            unmeasured=[trial.contender for trial in row.against if trial not in self.samples],
        )
