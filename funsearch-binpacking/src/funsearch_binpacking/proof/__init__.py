"""Proving that a program scores each bin by its own room, the item, and extremes over the bins.

The proof reads the program's syntax tree and gives every expression a kind (`values`). It knows a list of
`statements`, `expressions` and `library` functions, and gives up on anything else. So a proved program has no
state, and no way to learn a bin's position or how many bins there are. Maxima and minima are the only link
between bins, and `extremes` watches those as the program runs.
"""

from funsearch_binpacking.proof.extremes import Depends, ManyOffers, OneOffer
from funsearch_binpacking.proof.pointwise import Pointwise, prove
from funsearch_binpacking.proof.values import Unproved

__all__ = ["Depends", "ManyOffers", "OneOffer", "Pointwise", "Unproved", "prove"]
