"""The expressions within a formula, such as `log(dose + 1)` or `ns(age, 3)`.

formulaic would run them as Python. A formula also comes from model files, so they are read here
instead, as arithmetic on columns with a fixed list of functions. Nothing is executed.
"""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from formulaic import transforms

from ordhinge._inputs import listing

MAX_BASIS = 100
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_PLAIN = {"I": np.positive} | {
    name: getattr(np, name) for name in ("abs", "exp", "log", "log2", "log10", "log1p", "sqrt")
}
State = dict[str, Any]


def _size(value: float) -> int:
    if not (1 <= value <= MAX_BASIS and value == int(value)):
        raise ValueError(f"df and degree must be whole numbers from 1 to {MAX_BASIS}")
    return int(value)


def _bs(state: State, x: np.ndarray, df: Any = None, knots: Any = None, degree: Any = 3) -> Any:
    df, knots = df and _size(df), knots and sorted(knots)
    basis = transforms.basis_spline(
        x, df, knots, _size(degree), extrapolation="extend", _state=state
    )
    return np.column_stack(list(basis.values()))


def _cr(state: State, x: np.ndarray, df: Any = None, knots: Any = None) -> Any:
    """The basis sums to 1, which the thresholds stand for, so its first column is left out."""
    basis = transforms.natural_cubic_spline(x, df and _size(df), knots, _state=state)
    return np.column_stack(list(basis.values())[1:])


def _ns(state: State, x: np.ndarray, df: Any = 3, knots: Any = None) -> Any:
    """With the knots of R's ns, less any that ties make equal.

    If ties at the ends leave none, as when most values are 0, the other values place them.
    """
    if knots is None and not state:
        shares, inner = np.linspace(0, 1, _size(df) + 1), x[(x > np.min(x)) & (x < np.max(x))]
        if len(shares) < 3 or not len(inner):
            raise ValueError("a spline needs df of at least 2, and three distinct values")
        knots = np.unique(np.quantile(x, shares))[1:-1].tolist()
        knots = knots or np.unique(np.quantile(inner, shares[1:-1])).tolist()
    return _cr(state, x, knots=knots)


def _poly(state: State, x: np.ndarray, degree: Any = 1) -> Any:
    # JSON would turn the keys of the library's dicts into text, so they are kept as lists.
    own = {name: dict(enumerate(values)) for name, values in state.items()}
    basis = transforms.poly(x, _size(degree), _state=own)
    state.update({name: [values[k] for k in sorted(values)] for name, values in own.items()})
    return np.asarray(basis)


# These learn from the training rows, and keep what they learn in a state.
_LEARNED: dict[str, Callable[..., Any]] = {
    "bs": _bs,
    "cr": _cr,
    "ns": _ns,
    "poly": _poly,
    "center": lambda state, x: transforms.center(x, _state=state),
    "scale": lambda state, x: transforms.scale(x, _state=state),
}


class Expression:
    """One factor of a formula. If it is a column, or `C` of one, `column` names it."""

    def __init__(self, text: str, *, is_name: bool) -> None:
        self.text, self.states = text, dict[str, State]()
        self.column: str | None = text if is_name else None
        self.categorical, self.reference, self.inputs = False, None, [text]
        if is_name:
            return
        self._quoted: dict[str, str] = {}
        self._tree = ast.parse(re.sub(r"`([^`]*)`", self._alias, text).strip(), mode="eval").body
        self.inputs = []
        if isinstance(self._tree, ast.Call) and ast.unparse(self._tree.func) == "C":
            self._read_factor(self._tree)
        else:
            self._check(self._tree)

    def evaluate(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """A vector, or a matrix with a column for each basis function."""
        if self.column is not None:
            return columns[self.column]
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self._value(self._tree, columns), float)
            if not values.ndim:
                raise ValueError("it uses no column")
        except (TypeError, ValueError) as error:
            raise ValueError(f"Cannot work out {self.text} in the formula: {error}.") from None
        if bad := np.count_nonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1)):
            raise ValueError(
                f"{self.text} in the formula is infinite or undefined in {bad:,} rows."
            )
        return values

    def _alias(self, match: re.Match[str]) -> str:
        self._quoted[alias := f"_quoted_{len(self._quoted)}"] = match[1]
        return alias

    def _name(self, node: ast.Name) -> str:
        return self._quoted.get(node.id, node.id)

    def _read_factor(self, call: ast.Call) -> None:
        """C(site), or C(site, "north") and its spellings in patsy and formulaic."""
        match [*call.args, *(keyword.value for keyword in call.keywords)]:
            case [ast.Name() as name]:
                pass
            case [ast.Name() as name, given]:
                spellings = ("Treatment", "contr.treatment")
                if isinstance(given, ast.Call) and ast.unparse(given.func) in spellings:
                    given = next(iter([*given.args, *(k.value for k in given.keywords)]), given)
                match given:
                    case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                        self.reference = ast.literal_eval(given)
                    case _:
                        self._refuse(given)
            case _:
                self._refuse(call)
        self.column, self.categorical = self._name(name), True
        self.inputs = [self.column]

    def _check(self, node: ast.AST) -> None:
        """Refuse all but what `_value` knows, and list the columns."""
        children: list[Any] = []
        match node:
            case ast.Name():
                self.inputs += [] if self._name(node) in self.inputs else [self._name(node)]
            case ast.Constant(int() | float()):
                pass
            case ast.List(items) | ast.Tuple(items):
                children = items
            case ast.UnaryOp(op, only) if type(op) in _OPERATORS:
                children = [only]
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                children = [a, b]
            case ast.Call(_, [_], []) if _function(node) in _PLAIN:
                children = node.args
            case ast.Call() if _function(node) in _LEARNED:
                children = [*node.args, *(keyword.value for keyword in node.keywords)]
            case _:
                self._refuse(node)
        for child in children:
            self._check(child)

    def _refuse(self, node: ast.AST) -> None:
        raise ValueError(
            f"The formula cannot use {ast.unparse(node)}, in {self.text}. It may hold columns, "
            "numbers, + - * / **, comparisons, C(column, reference_level), and "
            f"{listing([*_PLAIN, *_LEARNED], 20, quote=False)}."
        )

    def _value(self, node: Any, columns: Mapping[str, np.ndarray]) -> Any:
        def value(child: Any) -> Any:
            return self._value(child, columns)

        match node:
            case ast.Name():
                return columns[self._name(node)]
            case ast.Constant():
                return float(node.value)  # type: ignore[arg-type]
            case ast.List(items) | ast.Tuple(items):
                return [float(value(item)) for item in items]
            case ast.UnaryOp(op, only):
                return _OPERATORS[type(op)](value(only))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]):
                return 1.0 * _OPERATORS[type(op)](value(a), value(b))
        arguments = [value(argument) for argument in node.args]
        if (name := _function(node)) in _PLAIN:
            return _PLAIN[name](*arguments)
        options = {keyword.arg: value(keyword.value) for keyword in node.keywords}
        return _LEARNED[name](self.states.setdefault(ast.unparse(node), {}), *arguments, **options)


def _function(call: ast.Call) -> str:
    return ast.unparse(call.func).removeprefix("np.")
