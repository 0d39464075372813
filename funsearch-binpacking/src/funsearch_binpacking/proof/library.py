"""The functions of NumPy, `math` and Python that the proof knows, each with the arguments that it may take."""

import ast
import math
from dataclasses import replace

import numpy as np

from funsearch_binpacking.proof.arrays import Arrays
from funsearch_binpacking.proof.values import Kind, Unproved, Value, entry, require


def _numpy(names: str) -> set[str]:
    return {f"numpy.{name}" for name in names.split()}


PREDICATES = _numpy(
    "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_not logical_xor "
    "isfinite isinf isnan"
)
# Not fmax and fmin, which choose between 0.0 and -0.0 by position, nor what reads the sign of a NaN.
UFUNCS = PREDICATES | _numpy(
    "add subtract multiply divide true_divide floor_divide mod remainder fmod power pow float_power negative "
    "abs absolute fabs sign reciprocal square sqrt cbrt exp exp2 expm1 log log2 log10 log1p logaddexp hypot "
    "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh floor ceil rint trunc heaviside "
    "maximum minimum gcd"
)
CONSTANTS = _numpy("pi e inf nan euler_gamma") | {f"math.{name}" for name in ("pi", "e", "tau", "inf", "nan")}
CONSTANTS |= _numpy("finfo().eps finfo().tiny finfo().max finfo().min iinfo().max iinfo().min")
_MATH = {f"math.{name}" for name in dir(math) if name[0] != "_"} - {
    "math.copysign",
    "math.frexp",
    "math.modf",
}
# Casts of large floats to narrower or unsigned integers are undefined, and vary with the position.
_FLOATS = {"float", "float64", "float32"} | _numpy("float64 float32 double")
_DTYPES = _FLOATS | {"int", "int64", "bool"} | _numpy("int64 int_ bool bool_")
_ON_SCALARS = _MATH | _DTYPES | {"round", "pow", "min", "max"}
_REDUCTIONS = {name: name for name in ("max", "min", "any", "all")}
_REDUCTIONS |= {f"numpy.{name}": name for name in _REDUCTIONS} | {"numpy.amax": "max", "numpy.amin": "min"}
# For each: the names of its positional parameters, how many are required, and its further keywords.
_ENTRY_BY_ENTRY = {
    "abs": (("x",), 1, ()),
    "numpy.where": (("condition", "x", "y"), 3, ()),
    "numpy.clip": (("a", "a_min", "a_max"), 1, ("min", "max")),
    "numpy.round": (("a", "decimals"), 1, ()),
    "numpy.around": (("a", "decimals"), 1, ()),
    "numpy.nan_to_num": (("x",), 1, ("nan", "posinf", "neginf")),
    "numpy.isclose": (("a", "b", "rtol", "atol"), 2, ()),
}
_SETTINGS = {"decimals", "nan", "posinf", "neginf", "rtol", "atol"}
_MAKERS = _numpy("zeros ones full empty zeros_like ones_like full_like empty_like")
_CONVERTERS = _numpy("array asarray copy astype")
Keywords = dict[str, Value]


def call(arrays: Arrays, node: ast.Call, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    if name in UFUNCS:
        return _ufunc(arrays, name, arguments, keywords)
    if name in ("numpy.where", "numpy.nonzero") and len(arguments) == 1 and not keywords:
        require(arguments[0].part is None, "positions among some of the bins")
        return Value(Kind.TUPLE, (arrays.positions(arguments[0]),))
    if name in _ENTRY_BY_ENTRY:
        return _entry_by_entry(arrays, name, arguments, keywords)
    if name in _MAKERS:
        return _make(arrays, node, name, arguments, keywords)
    if name in _CONVERTERS:
        return _convert(arrays, node, name, arguments, keywords)
    if name == "numpy.select":
        return _select(arrays, _named(("condlist", "choicelist", "default"), 2, arguments, keywords))
    require(arguments and not keywords, f"these arguments of {name}")
    if name in ("numpy.finfo", "numpy.iinfo"):
        return Value(Kind.LIBRARY, f"{name}()")
    if name == "numpy.isin" and len(arguments) == 2 and entry(arguments[1]).kind is Kind.SCALAR:
        require(arguments[0].kind is Kind.VECTOR, "np.isin of a single number")
        return arrays.combine(name, [arguments[0], Value(Kind.SCALAR)], boolean=True)
    if name in _ON_SCALARS and all(each.kind is Kind.SCALAR for each in arguments):
        return arrays.combine(name, arguments)
    if name == "range" and all(each.kind is Kind.SCALAR for each in arguments):
        return Value(Kind.SERIES, Value(Kind.SCALAR))
    require(len(arguments) == 1, f"these arguments of {name}")
    return _of_collection(arrays, node, name, arguments[0])


def method(arrays: Arrays, node: ast.Call, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    """`arguments[0].name(...)`."""
    require(arguments[0].kind is Kind.VECTOR, f"the method {name}")
    if name == "tolist":
        return call(arrays, node, "list", arguments, keywords)
    require(name in ("max", "min", "any", "all", "astype", "copy", "clip", "round"), f"the method {name}")
    return call(arrays, node, f"numpy.{name}", arguments, keywords)


def _of_collection(arrays: Arrays, node: ast.Call, name: str, collection: Value) -> Value:
    if collection.kind in (Kind.TUPLE, Kind.SERIES):
        if name == "sum":
            return replace(arrays.combine(name, [entry(collection)]), key=object())
        scalars = name in _REDUCTIONS and entry(collection).kind is Kind.SCALAR
        require(scalars or name == "len", f"{name} of a sequence")
        return Value(Kind.SCALAR)
    if name in _REDUCTIONS:
        require(name not in ("any", "all"), "Python's bool, which differs from NumPy's in arithmetic")
        return arrays.reduce(node, _REDUCTIONS[name], collection)
    require(collection.is_whole_vector() or collection.kind is Kind.LIST, f"the function {name}")
    if name == "len":
        return Value(Kind.LENGTH)
    require(name == "list", f"the function {name}")
    arrays.outside_bin_loop()
    return Value(Kind.LIST)


def _named(names: tuple[str, ...], required: int, arguments: list[Value], keywords: Keywords) -> Keywords:
    given = dict(zip(names, arguments, strict=False)) | keywords
    fits = len(arguments) <= len(names) and set(names[:required]) <= given.keys() <= set(names)
    require(fits, "arguments that the proof does not know")
    return {name: given[name] for name in names if name in given}


def _ufunc(arrays: Arrays, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    require(len(arguments) == getattr(np, name.removeprefix("numpy.")).nin, "an output given by position")
    result = arrays.combine(name, arguments, boolean=name in PREDICATES)
    if not keywords:
        return result
    # `where` is the usual guard against dividing by zero. Without `out`, skipped entries would be arbitrary.
    known = {"out", "where"} if name == "numpy.divide" else {"out"}
    require("out" in keywords and keywords.keys() <= known, f"keywords of {name}")
    arrays.write(keywords["out"], arrays.combine("masked", [result, *keywords.values()]))
    return keywords["out"].stored()


def _entry_by_entry(arrays: Arrays, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    positional, required, further = _ENTRY_BY_ENTRY[name]
    require(len(arguments) <= len(positional), f"these arguments of {name}")
    given = _named(positional + further, required, arguments, keywords)
    require(
        all(given[each].kind is Kind.SCALAR for each in _SETTINGS & given.keys()), "an array as a setting"
    )
    result = arrays.combine(name, list(given.values()), boolean=name == "numpy.isclose")
    # That would be an array of no dimensions, which can be changed in place and so hold state.
    require(name != "numpy.where" or result.kind is Kind.VECTOR, "np.where of single numbers")
    # `np.round` may return the very array that it is given, and a mask must not go by another description.
    require(name not in ("numpy.round", "numpy.around") or not given["a"].boolean, "rounding a mask")
    return replace(result, key=(result.key, *given))


def _select(arrays: Arrays, given: Keywords) -> Value:
    conditions, choices, *default = given.values()
    require(conditions.kind is choices.kind is Kind.TUPLE, "np.select of other than lists")
    result = arrays.combine("select", [*conditions.content, *choices.content, *default])
    require(result.kind is Kind.VECTOR, "np.select of single numbers")
    return result


def _make(arrays: Arrays, node: ast.Call, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    like, filled = name.endswith("_like"), "full" in name
    names = ("a" if like else "shape", *(["fill_value"] if filled else []), "dtype")
    given = _named(names, 1 + filled, arguments, keywords)
    model = given[names[0]]
    require(
        model.kind in ((Kind.VECTOR,) if like else (Kind.LENGTH, Kind.SHAPE)), "an array of another length"
    )
    require(not filled or given["fill_value"].kind is Kind.SCALAR, "filling with an array")
    arrays.outside_bin_loop()
    if "empty" in name:
        arrays.redirect(node, "zeros_like" if like else "zeros")
    boolean = "bool" in _dtype(given["dtype"]) if "dtype" in given else model.boolean
    return Value(Kind.VECTOR, part=model.part, boolean=boolean)


def _convert(arrays: Arrays, node: ast.Call, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    require(len(arguments) <= 2 - (name == "numpy.copy"), f"these arguments of {name}")
    given = _named(("a", "dtype", "copy"), 1, arguments, keywords)
    require(given.get("copy", Value(Kind.SCALAR)).kind is Kind.SCALAR, "an array as a setting")
    source = given["a"]
    dtype = _dtype(given["dtype"]) if "dtype" in given else None
    arrays.outside_bin_loop()
    if source.kind is Kind.LIST:
        if dtype is None and node is arrays.result:
            return Value(Kind.SCORES)
        if dtype is None:
            require(name in ("numpy.array", "numpy.asarray") and not keywords, f"{name} of a list")
            arrays.redirect(node, "array")
        return Value(Kind.VECTOR)
    require(source.kind is Kind.VECTOR, "an array of something other than the bins")
    boolean = source.boolean if dtype is None else "bool" in dtype
    # These may return their argument, which must not become a mask on the way.
    if name == "numpy.asarray" or "copy" in given:
        boolean &= source.boolean
    return Value(Kind.VECTOR, part=source.part, boolean=boolean)


def _dtype(value: Value) -> str:
    if value.kind not in (Kind.LIBRARY, Kind.TEXT) or value.content not in _DTYPES:
        raise Unproved("a dtype that the proof does not know")
    return str(value.content)
