"""A fitted model as a formula."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ordhinge._inputs import FeatureEncoder
from ordhinge.mars.pieces import SLOPED, Piece

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier

_SIGNS = {"equal": "==", "at most": "<=", "at least": ">="}
_NOTES = {
    "missing(": "# missing(x) is 1 where x is blank. Anything else that reads x is 0 there.",
    "unseen(": "# unseen(x) is 1 for a level of x that training did not have.",
}


@dataclass(frozen=True)
class Writer:
    """Numbers and pieces as text, in full or to some significant digits."""

    encoder: FeatureEncoder
    digits: int | None

    def number(self, value: float) -> str:
        return repr(float(value)) if self.digits is None else f"{value:.{self.digits}g}"

    def plus(self, value: float) -> str:
        return f"{'-' if value < 0 else '+'} {self.number(abs(value))}"

    def column(self, column: int) -> str:
        return _quoted(self.encoder.columns[column])

    def piece(self, piece: Piece) -> str:
        x, levels = self.column(piece.column), self.encoder.levels.get(piece.column)
        if piece.kind in ("missing", "present"):
            return f"missing({x})" if piece.kind == "missing" else f"(1 - missing({x}))"
        if levels:  # of two levels, a piece rises to the second or falls from the first
            code = piece.low if piece.kind not in SLOPED else piece.kind == "rise"
            return _quoted(f"{self.encoder.columns[piece.column]}={levels[int(code)]}")
        return self.of_number(piece, x)

    def of_number(self, piece: Piece, x: str) -> str:
        low, high = self.number(piece.low), self.number(piece.high)
        if piece.kind == "fall":
            return f"max({high} - {f'max({x}, {low})' if piece.low > -np.inf else x}, 0)"
        if piece.kind == "rise":
            held = f"min({x}, {high})" if piece.high < np.inf else x
            return f"max({held} {self.plus(-piece.low)}, 0)" if piece.low else f"max({held}, 0)"
        return f"({x} {_SIGNS[piece.kind]} {Writer(self.encoder, None).number(piece.low)})"


def formula(model: "NNMARSClassifier", digits: int | None, all_blanks: bool) -> str:
    curves, encoder, write = model.curves_, model.encoder_, Writer(model.encoder_, digits)
    all_blanks, learned = all_blanks and model._allows_blanks(), model.missing_effects_

    def stand_ins(column: int, blank: float, unseen: float) -> list[tuple[float, str]]:
        """The values that a blank and an unseen level take, as far as they are to be shown."""
        found = []
        if all_blanks or encoder.columns[column] in learned:
            found.append((blank, f"missing({write.column(column)})"))
        if all_blanks and column in encoder.levels:
            found.append((unseen, f"unseen({write.column(column)})"))
        return [(value, text) for value, text in found if value != 0]

    def factor(piece: Piece) -> str:
        if piece.kind in ("missing", "present"):
            return write.piece(piece)
        more = [
            f"{write.plus(v)} * {t}" for v, t in stand_ins(piece.column, piece.blank, piece.mean)
        ]
        return f"({' '.join([write.piece(piece), *more])})" if more else write.piece(piece)

    parts = []
    for column in range(encoder.n_columns):
        terms = range(*curves.starts[column : column + 2])
        for term in terms:
            x = _quoted(encoder.terms[term])
            for slope, piece in curves.pieces(term):
                is_level = (
                    column in encoder.levels and piece[1:3] == ("rise", 0) and piece.high >= 1
                )
                parts.append((slope, x if is_level else write.of_number(piece, x)))
        average = curves.averages[terms].sum()
        parts += stand_ins(column, average + curves.missing[column], average)
    for products in curves.pairs.values():
        parts += [(curves.weights[k], " * ".join(map(factor, curves.extras[k]))) for k in products]

    lines = [f"score = {write.number(model.intercept_)}"]
    lines += [f"    {write.plus(slope)} * {text}" for slope, text in parts if slope != 0]
    notes = [note for word, note in _NOTES.items() if any(word in line for line in lines)]
    if len(model.ordered_classes_) == 2:
        lines.append(f"P(y = {model.ordered_classes_[1]}) = 1 / (1 + exp(-score))")
    else:
        for label, cut in zip(model.ordered_classes_, model.thresholds_, strict=False):
            lines.append(f"P(y <= {label}) = 1 / (1 + exp(score {write.plus(-cut)}))")
    return "\n".join(lines + notes)


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
