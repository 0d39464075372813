"""Caps on cost and tokens. A request's worst case is reserved, and stored, before it is sent."""

import math
from dataclasses import dataclass

from funsearch.records import Price, Response
from funsearch.store.writer import Charge

# A request that a kill cuts off keeps its whole reservation, so only this share of a cap is in flight at once.
SHARE_IN_FLIGHT = 0.05
# No tokenizer makes more than a token of a byte. This many more cover a chat template's own words.
TEMPLATE_TOKENS = 64
_FEWEST_TOKENS = 32
# Under a tight cap, the tokens allowed before any completion has shown what it needs.
_FIRST_GUESS = 256


@dataclass(frozen=True)
class Grant:
    """Leave to send one request."""

    n: int
    max_tokens: int
    cost: float
    tokens: int


@dataclass
class _Account:
    setting: str
    cap: float
    charged: float
    """What is spent or may have been, requests in flight included."""
    in_flight: float = 0.0


class Budget:
    def __init__(self, max_cost: float | None, max_tokens: int | None, charged: tuple[float, int]) -> None:
        self._cost = _Account("max_cost", math.inf if max_cost is None else max_cost, charged[0])
        self._tokens = _Account("max_total_tokens", max_tokens or math.inf, charged[1])
        self._requests = 0
        self.exhausted: str | None = None
        """The setting that refused the last request, if waiting will not help."""

    def reserve(
        self, prompt: str, n: int, max_tokens: int, longest: int, price: Price | None
    ) -> Grant | None:
        """The request, or a smaller one, or None. `longest` is the most tokens that a completion has needed."""
        price = price or Price(0, 0)
        prompt_tokens = len(prompt.encode()) + TEMPLATE_TOKENS
        rates = [(self._cost, price.of(prompt_tokens, 0), price.of(0, 1)), (self._tokens, prompt_tokens, 1.0)]
        comfortable = min(_affordable(each.cap * SHARE_IN_FLIGHT, *rate) for each, *rate in rates)
        # The margin keeps rounding from ever taking the total over the cap.
        possible, setting = min(
            (_affordable(each.cap * (1 - 1e-9) - each.charged, *rate), each.setting) for each, *rate in rates
        )
        if n * max_tokens > min(comfortable, possible):
            needed = 3 * longest or _FIRST_GUESS
            max_tokens = int(
                min(max_tokens, max(needed, min(comfortable, possible) // (n if longest else 1)))
            )
            n = int(min(n, max(1, min(comfortable, possible) // max_tokens)))
        self.exhausted = None
        if n * max_tokens > possible:
            if self._requests:
                return None
            if possible < min(max(longest, _FEWEST_TOKENS), max_tokens):
                self.exhausted = setting
                return None
            max_tokens = int(possible)
        amounts = [fixed + n * max_tokens * rate for _, fixed, rate in rates]
        accounts = list(zip((self._cost, self._tokens), amounts, strict=True))
        if self._requests and any(
            each.in_flight + amount > each.cap * SHARE_IN_FLIGHT for each, amount in accounts
        ):
            return None
        self._requests += 1
        for account, amount in accounts:
            account.charged += amount
            account.in_flight += amount
        return Grant(n, max_tokens, amounts[0], int(amounts[1]))

    def settle(self, grant: Grant, charge: Charge) -> None:
        self._requests -= 1
        self._cost.in_flight -= grant.cost
        self._tokens.in_flight -= grant.tokens
        self._cost.charged += (charge.cost or 0) + charge.reserved_cost - grant.cost
        self._tokens.charged += (
            charge.input_tokens + charge.output_tokens + charge.reserved_tokens - grant.tokens
        )


def charge_for(response: Response, grant: Grant, price: Price | None) -> Charge:
    """What an answered request cost. Whatever the backend does not tell stays reserved."""
    cost, tokens = response.cost, (response.input_tokens or 0, response.output_tokens or 0)
    counted = response.input_tokens is not None and response.output_tokens is not None
    if cost is None and price and (counted or price == Price(0, 0)):
        cost = price.of(*tokens)
    return Charge(*tokens, cost, grant.cost if cost is None else 0.0, 0 if counted else grant.tokens)


def _affordable(amount: float, fixed: float, rate: float) -> float:
    """How many completion tokens `amount` pays for, after the prompt."""
    if fixed > max(amount, 0):
        return 0
    return max(amount - fixed, 0) / rate if rate else math.inf
