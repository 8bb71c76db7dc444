"""Terms from a formula such as "trt * ns(age, 3) + C(site, 'north')".

formulaic parses it, decides which factors need a reference level, and supplies the splines.
"""

from functools import reduce
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError

from ordhinge._inputs import FeatureEncoder, is_pandas, listing, to_numpy
from ordhinge._inputs.labels import as_number
from ordhinge.ordinal.expressions import Expression
from ordhinge.ordinal.terms import Part, Terms, level_codes

MAX_TERMS = 10_000
_ALL = "(every column)"


class FormulaTerms(Terms):
    """The encoder covers the columns that the formula uses."""

    def __init__(self, formula: str, encoder: FeatureEncoder, state: Any = None) -> None:
        """Without a saved `state`, the first call of `expand` sets the knots and the like."""
        super().__init__(encoder)
        self._factors, self._products = _parse(formula, encoder.columns)
        self.variables = [":".join(map(self._label, factors)) for factors in self._products]
        self._levels = {
            text: found for text, factor in self._factors.items() if (found := self._order(factor))
        }
        self._codings = _codings(self._products, self._levels)
        reduced = {text for ways in self._codings for way in ways for text, drop in way if drop}
        self.levels = {self._label(t): found for t, found in self._levels.items() if t in reduced}
        self._widths: dict[str, int] = {}  # of each basis; 0 for a single column
        if state is not None:
            for text, factor in self._factors.items():
                factor.states = {
                    call: dict(saved) for call, saved in state["learned"][text].items()
                }
            self._name_terms({text: int(state["widths"][text]) for text in self._factors})

    @classmethod
    def fit(cls, formula: str, X: Any) -> tuple[Self, np.ndarray]:
        """The terms, and the design of X."""
        named = is_pandas(X) and not isinstance(X.columns, pd.RangeIndex)
        table = X.rename(columns=str) if named else pd.DataFrame(to_numpy(X)).add_prefix("x")
        factors = _parse(formula, list(table.columns))[0].values()
        if named:
            table = table.loc[:, table.columns.isin([n for f in factors for n in f.inputs])]
        marked = {factor.column for factor in factors if factor.categorical}
        table = table.astype({n: "category" for n in marked if table[n].dtype.kind in "biuf"})
        encoder, matrix = FeatureEncoder.fit(
            table if named else table.set_axis(pd.RangeIndex(table.shape[1]), axis=1)
        )
        terms = cls(formula, encoder)
        return terms, terms.expand(matrix)

    def expand(self, matrix: Any) -> np.ndarray:
        needed = {n for t, f in self._factors.items() if t not in self._levels for n in f.inputs}
        columns = {name: self._numbers(matrix, name) for name in needed}
        values = {
            text: self._indicators(matrix, text) if text in self._levels else f.evaluate(columns)
            for text, f in self._factors.items()
        }
        if not self._widths:
            self._name_terms({text: sum(found.shape[1:]) for text, found in values.items()})
        values = {text: found.reshape(len(matrix), -1) for text, found in values.items()}
        design = np.empty((len(matrix), len(self.names)), order="F")
        for k, picks in enumerate(self._picks):
            design[:, k] = reduce(np.multiply, (values[text][:, j] for text, j in picks))
        return design

    def inputs(self, variable: int) -> list[str]:
        factors = (self._factors[text] for text in self._products[variable])
        return list(dict.fromkeys(name for factor in factors for name in factor.inputs))

    def relatives(self, variable: int) -> list[int]:
        own = set(self._products[variable])
        return [v for v, factors in enumerate(self._products) if own < set(factors)]

    def with_main_effects(self, chosen: np.ndarray) -> np.ndarray:
        taken = set(self.owners[chosen].tolist())
        return chosen | [not taken.isdisjoint(self.relatives(v)) for v in self.owners]

    def get_state(self) -> Any:
        learned = {text: factor.states for text, factor in self._factors.items()}
        return {"learned": learned, "widths": self._widths}

    def _label(self, text: str) -> str:
        """C(site) is called site, unless site is in the formula in another way too."""
        column = self._factors[text].column
        uses = sum(factor.column == column for factor in self._factors.values())
        return column if column is not None and uses == 1 else text

    def _order(self, factor: Expression) -> list[str]:
        """A factor's levels, with its reference first. It has none if it stands for numbers."""
        if factor.column is None:
            return []
        j = self.encoder.columns.index(factor.column)
        levels = self.encoder.levels.get(j, [])
        if not factor.categorical:
            marked = any(
                f.categorical and f.column == factor.column for f in self._factors.values()
            )
            return [] if marked and None not in map(as_number, levels) else levels
        if factor.reference is None:
            return levels
        wanted = str(factor.reference)
        same = [n for n in levels if n == wanted or as_number(n) == factor.reference]
        if not same:
            raise ValueError(
                f"{factor.text} names a reference level that {factor.column!r} lacks. Its levels "
                f"are {listing(levels, 12)}."
            )
        return [same[0], *(level for level in levels if level != same[0])]

    def _indicators(self, matrix: np.ndarray, text: str) -> np.ndarray:
        j = self.encoder.columns.index(str(self._factors[text].column))
        order = [self.encoder.levels[j].index(level) for level in self._levels[text]]
        return 1.0 * (level_codes(self.encoder, matrix, j)[:, None] == order)

    def _numbers(self, matrix: np.ndarray, name: str) -> np.ndarray:
        j = self.encoder.columns.index(name)
        if j not in self.encoder.levels:
            return matrix[:, np.searchsorted(self.encoder.term_columns, j)].astype(float)
        numbers = [as_number(level) for level in self.encoder.levels[j]]
        if None in numbers:
            raise ValueError(f"The formula does arithmetic on {name!r}, which holds text.")
        return np.array(numbers)[level_codes(self.encoder, matrix, j)]

    def _name_terms(self, widths: dict[str, int]) -> None:
        """List the terms, each as a product of one column from each of its factors."""

        def choices(text: str, drop_first: bool) -> list[tuple[str, int]]:
            return [(text, j) for j in range(drop_first and widths[text] > 1, widths[text] or 1)]

        def part(text: str, j: int) -> Part:
            if text in self._levels:
                return Part(self._label(text), level=self._levels[text][j])
            return Part(self._label(text), basis=j + 1 if widths[text] else None)

        self._widths, self._picks, owners = widths, list[tuple[tuple[str, int], ...]](), []
        for v, ways in enumerate(self._codings):
            for way in ways:
                for picks in product(*(choices(*factor) for factor in way)):
                    self._picks.append(picks)
                    owners.append(v)
                    if len(owners) > MAX_TERMS:
                        raise ValueError(f"The formula has over {MAX_TERMS:,} terms.")
        self.owners = np.array(owners, np.intp)
        self.parts = [tuple(part(*pick) for pick in picks) for picks in self._picks]
        self.names = [":".join(map(str, parts)) for parts in self.parts]


def formula_columns(formula: str) -> list[str]:
    """The columns that a formula uses. There are none if it has a ".", which stands for all."""
    factors = _parse(formula, [_ALL], check=False)[0].values()
    used = list(dict.fromkeys(name for factor in factors for name in factor.inputs))
    return [] if _ALL in used else used


def _parse(
    formula: str, columns: list[str], check: bool = True
) -> tuple[dict[str, Expression], list[list[str]]]:
    """The factors by their text, and those of each variable."""
    if not isinstance(formula, str):
        raise ValueError(f"formula must be text, such as 'trt * age', not {formula!r}.")
    try:
        parsed = Formula(formula, _context={"__formulaic_variables_available__": columns})
    except SyntaxError:
        raise ValueError(
            f"Cannot read the formula {formula!r}. Check its brackets, and rename any column "
            "inside them that is a Python keyword, such as class."
        ) from None
    except FormulaicError as error:
        raise ValueError(
            f"Cannot read the formula {formula!r}: {str(error).splitlines()[0]}"
        ) from None
    if not isinstance(parsed, SimpleFormula):
        raise ValueError(
            f"The formula must be a right-hand side alone, such as 'trt * age', not {formula!r}. "
            "The outcome and any groups are given apart from it."
        )
    factors, products = {}, []
    for term in parsed:
        own = [factor for factor in term.factors if factor.eval_method.value != "literal"]
        if own and len(own) < len(term.factors):
            raise ValueError(f"The formula has a number in {term}; put arithmetic inside I(...).")
        products += [[factor.expr for factor in own]] if own else []
        for factor in own:
            factors[factor.expr] = Expression(
                factor.expr, is_name=factor.eval_method.value == "lookup"
            )
    unknown = {name for factor in factors.values() for name in factor.inputs} - set(columns)
    if check and unknown:
        raise ValueError(
            f"The formula names no column: {listing(sorted(unknown))}. There are "
            f"{listing(columns, 12)}. Put a name with spaces or signs between backticks."
        )
    if not any(factor.inputs for factor in factors.values()):
        raise ValueError(f"The formula {formula!r} has no variables.")
    return factors, products


def _codings(
    products: list[list[str]], levels: dict[str, list[str]]
) -> list[list[list[tuple[str, bool]]]]:
    """For each variable, the products of factors that span it beyond the variables before it.

    Each factor comes with whether it drops its reference level. The library finds this on a
    stand-in table, whose plain column names it only looks up.
    """
    if not levels:
        return [[[(text, False) for text in factors]] for factors in products]
    texts = list(dict.fromkeys(text for factors in products for text in factors))
    alias = {text: f"f{k}" for k, text in enumerate(texts)}
    table = pd.DataFrame(
        {alias[t]: pd.Categorical([0, 1]) if t in levels else [0, 1] for t in texts}
    )
    plain = ["1", *(":".join(alias[text] for text in factors) for factors in products)]
    spec = Formula(plain, _ordering="none").get_model_matrix(table, context={}).model_spec
    return [
        [
            [(texts[int(scoped.factor.expr[1:])], scoped.reduced) for scoped in way.factors]
            for way in variable.scoped_terms
        ]
        for variable in spec.structure[1:]
    ]
