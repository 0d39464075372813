"""Whether a run waits for its models or for its evaluator."""

from dataclasses import dataclass

import numpy as np

from funsearch.report.history import RequestHistory, SampleHistory

_SATURATED, _IDLE = 0.75, 0.2


@dataclass(frozen=True)
class Load:
    model: float
    """The share of the time in which some request was in flight."""
    evaluator: float
    """The share of the workers' time that went to scoring."""
    workers: int
    request_seconds: float
    scoring_seconds: float

    @property
    def bottleneck(self) -> str | None:
        if max(self.model, self.evaluator) < _IDLE:
            return None
        # Full workers hold requests back, though some may be in flight all the time.
        return "evaluator" if self.evaluator >= min(self.model, _SATURATED) else "model"


def load_of(samples: SampleHistory, requests: RequestHistory, seconds: float, workers: int) -> Load | None:
    """Measured from the first request on, so that starting up counts for neither."""
    spans = requests.spans()
    if not len(spans):
        return None
    starts, reach = spans[:, 0], np.maximum.accumulate(spans[:, 1])
    gaps = np.maximum(starts[1:] - reach[:-1], 0).sum()
    window = max(max(seconds, reach[-1]) - starts[0], 1e-9)
    return Load(
        model=float((reach[-1] - starts[0] - gaps) / window),
        evaluator=float(min(samples.scoring_seconds / (workers * window), 1)),
        workers=workers,
        request_seconds=float((spans[:, 1] - starts).mean()),
        scoring_seconds=samples.scoring_seconds / max(samples.scored, 1),
    )
