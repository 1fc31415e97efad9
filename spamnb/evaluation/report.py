"""One HTML page that holds everything, and loads nothing."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from spamnb.corpus.corpus import Corpus
from spamnb.evaluation import plots, summary
from spamnb.evaluation.protocols import Trial
from spamnb.evaluation.telling_words import telling_words, word_tables
from spamnb.model.fitting import fit
from spamnb.model.location import create_private
from spamnb.model.settings import Settings
from spamnb.text import tally

_TOKENS_EACH_WAY = 15
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>spamnb evaluation</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin: 1.6em 0 .4em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em 1.2em .2em 0; text-align: left; border-bottom: 1px solid #ddd }
td:last-child { overflow-wrap: anywhere }
img { width: 100% }
.grid { display: grid; gap: 1em 2em; grid-template-columns: repeat(auto-fill, minmax(26em, 1fr)) }
</style>
<h1>spamnb evaluation</h1>
"""


def write_page(
    path: Path,
    corpus: Corpus,
    trials: Sequence[Trial],
    curves: Mapping[str, Sequence[tuple[int, float]]],
    notes: Sequence[str],
) -> None:
    """Write the figures with their plots. `curves` are learning curves, by the model's name."""
    figures = summary.figures(corpus, trials)
    first = [trial for trial in trials if trial.protocol == trials[0].protocol]
    pictures = [
        *(
            plots.trade_off([trial for trial in trials if trial.protocol == protocol])
            for protocol in dict.fromkeys(trial.protocol for trial in trials)
        ),
        plots.reliability(first),
        *([plots.learning_curves(curves)] if any(curves.values()) else []),
        *map(plots.histogram, first),
    ]
    tables = summary.detail_tables(figures["results"])
    if corpus.names:
        textbook = fit(corpus, Settings("bernoulli"))
        tables = word_tables(telling_words(textbook, corpus, _TOKENS_EACH_WAY)) + tables
    page = [
        _HEAD,
        *(f"<p><b>{escape(text)}</b></p>" for text in figures["conclusion"].values()),
        _table(tally(figures["messages"]), summary.main_table(figures["results"])),
        *(f"<p>{escape(text)}</p>" for text in (summary.LEGEND, *notes)),
        _table("Accuracy, precision, recall and F1", summary.scores_table(figures["results"])),
        f"<p>{summary.SCORES_LEGEND}</p>",
        '<div class="grid">',
        *map(_picture, pictures),
        "</div>",
        '<div class="grid">',
        *(_table(*table) for table in tables),
        "</div>",
        "</html>\n",
    ]
    with create_private(path) as file:
        file.write("\n".join(page).encode())


def _table(title: str, table: summary.Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = "\n".join([row(table[0], "th"), *(row(cells, "td") for cells in table[1:])])
    return f"<section><h2>{escape(title)}</h2><table>\n{rows}\n</table></section>"


def _picture(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    data = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(figure.axes[0].get_title())}" src="data:image/png;base64,{data}">'
