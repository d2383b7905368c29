"""The page, from whatever results there are."""

from pathlib import Path

import jinja2
import numpy as np

from benchmarks.reproduce import plots
from benchmarks.reproduce.claims import comparisons, verdict
from benchmarks.reproduce.experiments import Cell, Table, all_runs
from benchmarks.reproduce.runs import Result, stored


def write_page(plan: dict[str, Table], results: Path, page: Path, vectors: str) -> None:
    def done(cell: Cell) -> list[Result]:
        return list(filter(None, (stored(run, results) for run in cell.runs)))

    def shown(cell: Cell | None) -> str:
        if cell is None:
            return ""
        paper = f" ({cell.paper})" if cell.paper else ""
        if not (own := done(cell)):
            return f"not run{paper}"
        accuracy = 100 * np.concatenate([result.right for result in own]).mean()
        folds = f", {len(own)} of {len(cell.runs)} folds" if len(own) < len(cell.runs) else ""
        return f"{accuracy:.1f}{'†' * cell.shorter}{paper}{folds}"

    def table(name: str, corner: str = "") -> str:
        columns = list(next(iter(plan[name].values())))
        rows = [
            [key, *(shown(own.get(each)) for each in columns)] for key, own in plan[name].items()
        ]
        return _markdown([corner, *columns], rows)

    def picture(name: str, about: str) -> str:
        return f"![{about}](images/{name}.png)"

    def curves(name: str, about: str) -> str:
        cells = plan[name]["Accuracy"].items()
        if not (found := {title: own[0] for title, cell in cells if (own := done(cell))}):
            return ""
        plots.draw_curves(found, page.parent / "images" / f"{name}.png")
        return picture(name, about)

    def attention() -> str:
        if not (result := stored(plan["zhang"]["bgru_att_pool"]["MR"].runs[0], results)):
            return "Not run."
        plots.draw_attention(result.facts["attention"], page.parent / "images" / "attention.png")
        return picture("attention", "Four sentences, with each word shaded by its attention")

    def best_validation() -> str:
        """What one would report who scored on the rows that chose the epoch."""
        return ", ".join(
            f"{np.mean([max(each.curve('validation_accuracy')) for each in own]):.1%} on {key}"
            for key, cell in plan["zhang"]["bgru_att_pool"].items()
            if (own := done(cell))
        )

    runs = all_runs(plan)
    template = jinja2.Template(
        Path(__file__).with_name("page.md.jinja").read_text("utf-8"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    text = template.render(
        claims=_claims(plan, results),
        table=table,
        curves=curves,
        attention=attention,
        best_validation=best_validation(),
        vectors=vectors,
        runs=len(runs),
        finished=sum(stored(run, results) is not None for run in runs),
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(text, "utf-8")


def _claims(plan: dict[str, Table], results: Path) -> str:
    rows, last = [], None
    for each in comparisons(plan):
        ours = ""
        if difference := each.difference(results):
            low, high = (100 * end for end in difference.interval)
            ours = f"{100 * difference.accuracy:+.1f} ({low:+.1f} to {high:+.1f})"
            ours += f", {difference.rows:,} rows"
        claim, last = "" if each.claim == last else each.claim, each.claim
        rows.append(
            [claim, each.where, f"{each.claimed:+.1f}", ours, verdict(difference, each.claimed)]
        )
    return _markdown(["Claim", "On", "The paper's gain", "Ours (95% interval)", "Verdict"], rows)


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
