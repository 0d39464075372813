"""Whether a run waits for its models or for its evaluator."""

from dataclasses import dataclass

import numpy as np

from funsearch.report.history import RequestHistory, SampleHistory

_SATURATED, _IDLE = 0.75, 0.2
_CLEAR_LEAD = 1.25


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
        if self.evaluator >= min(self.model * _CLEAR_LEAD, _SATURATED):
            return "evaluator"
        return "model" if self.model >= self.evaluator * _CLEAR_LEAD else "both"


def load_of(samples: SampleHistory, requests: RequestHistory, seconds: float, workers: int) -> Load | None:
    """Measured from the first request on, so that starting up counts for neither."""
    spans = requests.spans()
    if not len(spans):
        return None
    starts, reach = spans[:, 0], np.maximum.accumulate(spans[:, 1])
    gaps = np.maximum(starts[1:] - reach[:-1], 0).sum()
    # The wait for a request in flight is not in the spans, and must not count as idle time.
    end = reach[-1] if requests.is_waiting else max(seconds, reach[-1])
    window = max(end - starts[0], 1e-9)
    return Load(
        model=float((reach[-1] - starts[0] - gaps) / window),
        evaluator=float(min(samples.scoring_seconds / (workers * window), 1)),
        workers=workers,
        request_seconds=float((spans[:, 1] - starts).mean()),
        scoring_seconds=samples.scoring_seconds / max(samples.scored, 1),
    )
