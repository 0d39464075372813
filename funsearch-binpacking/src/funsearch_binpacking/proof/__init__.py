"""Proving that a program scores each bin by its own room, the item, and the extremes over the bins.

The proof reads the program's syntax tree and gives every expression a kind (`values`). It knows a list of
statements (`statements`), expressions (`expressions`) and library functions (`library`), and gives up on anything
else. So a proved program has no state, and no way to learn a bin's position or how many bins there are.
Maxima and minima are the only link between bins, and `pointwise` watches those as the program runs.
"""

from funsearch_binpacking.proof.pointwise import Depends, Pointwise, prove
from funsearch_binpacking.proof.values import Unproved

__all__ = ["Depends", "Pointwise", "Unproved", "prove"]
