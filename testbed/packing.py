"""Both bin packing problems written naively, and a generator of programs to compare with them."""

import random

import numpy as np


def naive_bins(priority, sequence):
    """The bin of each item, by the loop of `baseline.binpacking`."""
    room, bins = np.full(len(sequence.sizes), sequence.capacity), []
    for item in sequence.sizes.tolist():
        fits = np.flatnonzero(room >= item)
        scores = priority(item, room[fits])
        if np.shape(scores) != fits.shape:
            raise ValueError("not a score for each bin")
        bins.append(int(fits[np.argmax(scores)]))
        room[bins[-1]] -= item
    return bins


def naive_histogram(priority, sequence):
    """The room left in each bin, sorted."""
    capacity, rooms = sequence.capacity, []
    for item in sequence.sizes.tolist():
        scores = np.asarray(priority(item, np.bincount(np.array(rooms, int), minlength=capacity + 1)))
        available = sorted({room for room in rooms if room >= item} | {capacity})
        best = available[np.argmax(scores[available])]
        if best < capacity:
            rooms.remove(best)
        rooms.append(best - item)
    return sorted(rooms)


def or_library(instance):
    """An instance as the text of an OR-Library file."""
    lines = [len(instance.sequences)]
    for each in instance.sequences:
        lines += [f" s{each.name} ", f" {each.capacity} {len(each.sizes)} {each.lower_bound}", *each.sizes]
    return "".join(f"{line}\n" for line in lines)


# Each symbol has forms that score a bin by its own room, and forms that only look as if they did.
_FORMS = {
    "number": (
        "item|item|0|1|2|3|7|25|0.5|-0.0|1.5|-2.5|1e-9|({number} + {number})|({number} * {number})|item % 3"
        "|math.sqrt(item)|np.exp(-item / 9)|min(item, 20)|t|{array}.max()|np.min({array})|bins.min()|max(bins)"
        "|np.max(bins)|(bins.max() - bins.min())|np.min(bins) ** 0.5|({number} if {test} else {number})",
        "2**62|2**53 + 1|np.inf|np.nan|len(bins)|bins.size|bins[0]|bins[-1]|np.mean({array})|{mask}.sum()"
        "|np.argmin({array})|a[m].max()|len(a[m])|count()|np.float32(0.1)|1 / (item - 30)",
    ),
    "test": (
        "item > 40|item % 2 == 0|{number} < {number}|{mask}.any()|np.all({mask})|len(bins) == 0|not m.any()",
        "len(bins) > 50|len(bins) == 1|isinstance(t, int)|a is b|a.dtype == float",
    ),
    "array": (
        "bins|a|b|(bins - item)|({array} + {array})|({array} - {number})|({number} * {array})|(-{array})"
        "|({array} / {array})|({array} / {number})|({array} // 7)|({array} % item)|({array} ** 2)|np.sqrt({array})"
        "|(np.abs({array}) ** 0.7)|np.exp(-{array} / 30)|np.log({array})|np.sin({array})|np.tanh({array})"
        "|np.where({mask}, {array}, {number})|np.maximum({array}, {number})|np.clip({array}, 0, {number})"
        "|{array}.astype(float)|{array}.astype(int)|np.asarray({array})|np.round({array} / 9)|({mask} * 4)"
        "|np.zeros(len(bins))|np.full_like({array}, 3)|shape({array}, {number})|np.nan_to_num({array})"
        "|np.array([{entry} for x in {array}], dtype=float)|np.select([{mask}, m], [{array}, 2.0], 1)"
        "|np.array([{entry} for x in bins])|{array}.astype(float, copy=False)"
        "|sum({array} % k for k in (3, 5))|np.divide(a, b, out=np.zeros(bins.shape), where=b != 0)",
        "np.arange(len(bins))|{array}[::-1]|np.cumsum({array})|np.sort({array})|{array}.astype(np.float32)"
        "|np.array([{entry} for x in {array}])|({array} ** -1)|(2 ** {array})|a[{array} % 2]|np.roll({array}, 1)"
        "|np.array([i for i, x in enumerate(bins)])|np.flatnonzero(m)"
        "|(np.array([{entry} for x in bins]) * 2**58)|({array} * 10**17)|spoil({array})",
    ),
    "mask": (
        "m|n|({array} > {number})|(bins - item < 9)|(a < 30)|({array} == {array})|({mask} & {mask})|(~{mask})"
        "|(bins == bins.max())|(bins == np.min(bins))|(bins >= item)|np.isnan({array})"
        "|np.isin({array}, [20, 31.0, item])",
        "({mask} * 1)|np.asarray({mask}, dtype=bool)|spoil({mask})|np.where({mask}, True, False)",
    ),
    "entry": (
        "x|(x - item)|({entry} * {number})|abs({entry} - 20)|({entry} if x - item < 12 else {number})|1 / (x + 1)",
        "math.log(x - item)|x * 2**55 + item|count()",
    ),
    "statement": (
        "a = {array}|b = {array}|b = a|m = {mask}|n = m|t = {number}|a += {array}|b *= {number}|a -= {number}"
        "|a[m] = {number}|a[m] += b[m] * 2|b[{mask}] -= {number}|a[b > 9] = b[b > 9] - item|a[:] = {array}"
        "|np.maximum(b, {number}, out=a)|j = np.where({mask})[0]\na[j] = b[j] + 1"
        "|j = np.nonzero(m)\n{statement}\na[j] = b[m]"
        "|m &= {mask}|p = b[m]|a[m] = p|t += 1|bins -= item|if {test}:\n {statement}\nelse:\n {statement}"
        "|if {test}:\n return {array}|if m.any():\n a[m] = b[m] + {number}|for k in range(3):\n {statement}"
        "|for i, x in enumerate(b):\n a[i] = {entry}|for k in (1, 2):\n {statement}\n {statement}"
        "|c = []\nfor x in bins:\n if x - item < 5:\n  c.append({entry})\n  continue\n c.append(-x)\nreturn c",
        "a[n] = b[m]|a[0] += 5|a[1:] -= a[:-1]|n[m] = False|a[m] = 2.0 ** b[m]|if m.any():\n a[m] = 1\n b += 9"
        "|for i, x in enumerate(b):\n t += x\n a[i] = t|for i, x in enumerate(b):\n a[i] = a.max() - x"
        "|for i, x in enumerate(b):\n if x < 50:\n  break\n a[i] = 99|for x in bins:\n t = x"
        "|for i, x in enumerate(b):\n if x < 50:\n  t = x\n a[i] = t|for i in range(len(a)):\n a[i] = b[i - 1]"
        "|try:\n a[m] = b[:3]\nexcept ValueError:\n a = -a|np.negative(a, b)",
    ),
}
_PROGRAM = """\
calls = [0]
def priority(item, bins):
 def count():
  calls[0] += 1
  return calls[0] % 5
 def shape(x, y=2.0):
  return np.abs(x - y)
 def spoil(x):
  x[:] = x == 0
  return x
 t = 2
 a, b = (item - bins) * 1.0, bins + 0.0
 m, n = bins - item < 15, bins % 2 == 0
 p = b[m]
{body}
 return {result}
"""


def generated_program(seed):
    """A program for `binpacking`, which may or may not score each bin by its own room, and may raise."""
    choose = random.Random(seed)

    def expand(symbol, depth):
        plain, tricky = (each.split("|") for each in _FORMS[symbol])
        forms = tricky if depth and choose.random() < 0.08 else plain
        form = choose.choice([each for each in forms if depth or "{" not in each])
        while "{" in form:
            before, _, rest = form.partition("{")
            inner, _, after = rest.partition("}")
            line = before.rpartition("\n")[2]
            indent = "\n" + " " * (len(line) - len(line.lstrip()))
            form = before + expand(inner, depth - 1).replace("\n", indent) + after
        return form

    body = "\n".join(expand("statement", 2) for _ in range(choose.randint(1, 6)))
    return _PROGRAM.format(body=" " + body.replace("\n", "\n "), result=f"a + {expand('array', 2)}")
