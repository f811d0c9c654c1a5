"""The figures of one comparison."""

import json
import statistics
from dataclasses import dataclass, field
from operator import truediv

Cell = tuple[str, int]
"""An operation and its bytes."""
NEAR_BARE = 1.15


@dataclass
class Table:
    title: str
    unit: str
    samples: dict[Cell, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, library: str, cell: Cell, figure: float) -> None:
        self.samples.setdefault(cell, {}).setdefault(library, []).append(figure)

    def medians(self, cell: Cell) -> dict[str, float]:
        return {name: statistics.median(figures) for name, figures in self.samples[cell].items()}

    def over_rcoll(self, cell: Cell) -> dict[str, float]:
        """Each other library's figure over rcoll's, as the median over the rounds.

        A machine's speed can jump between rounds. Two medians may then stem from different
        speeds, whereas the figures of one round mostly share theirs."""
        others = dict(self.samples[cell])
        ours = others.pop("rcoll", [0])
        return {
            name: statistics.median(map(truediv, figures, ours))
            for name, figures in others.items()
            if min(ours + figures) > 0
        }

    def ratios(self) -> dict[Cell, float]:
        """The best peer's figure over rcoll's, for each cell that has both."""
        ratios = {}
        for cell in self.samples:
            if peers := [ratio for name, ratio in self.over_rcoll(cell).items() if name != "bare"]:
                ratios[cell] = min(peers)
        return ratios

    def lost(self) -> list[Cell]:
        return [cell for cell, ratio in self.ratios().items() if ratio < 1]

    def over_bare(self) -> dict[Cell, float]:
        """rcoll's figure over the bare loop's."""
        rows = {cell: self.over_rcoll(cell) for cell in self.samples}
        return {cell: 1 / row["bare"] for cell, row in rows.items() if "bare" in row}

    def geomean(self) -> float:
        return statistics.geometric_mean(self.ratios().values())

    def summary(self) -> str:
        return f"geomean {self.geomean():.2f}x, worst {min(self.ratios().values()):.2f}x"

    def text(self) -> str:
        libraries = list(dict.fromkeys(name for row in self.samples.values() for name in row))
        ratios, over_bare = self.ratios(), self.over_bare()
        heads = "".join(f"{name:>12}" for name in libraries)
        lines = [self.title, f"{self.unit:<20}{'bytes':>11}{heads}"]
        for cell in self.samples:
            medians = {name: f"{figure:.2f}" for name, figure in self.medians(cell).items()}
            figures = "".join(f"{medians.get(name, '-'):>12}" for name in libraries)
            ratio = f"{ratios[cell]:>8.2f}x" if cell in ratios else ""
            excess = f"{over_bare[cell] - 1:>+7.0%} on bare" if cell in over_bare else ""
            lines.append(f"{cell[0]:<20}{cell[1]:>11}{figures}{ratio}{excess}")
        if ratios:
            lines.append(f"{len(ratios)} of {len(self.samples)} cells compared: {self.summary()}")
        if over_bare:
            close = sum(ratio <= NEAR_BARE for ratio in over_bare.values())
            lines.append(f"{close} of {len(over_bare)} take at most {NEAR_BARE} times a bare loop")
        return "\n".join(lines) + "\n"

    def to_json(self) -> str:
        return json.dumps([self.title, self.unit, list(self.samples.items())])

    @classmethod
    def from_json(cls, text: str) -> "Table":
        title, unit, rows = json.loads(text)
        return cls(title, unit, {(op, size): row for (op, size), row in rows})
