"""A bar for each row that has a peer and a target: how many times as fast abg is."""

from collections.abc import Iterable
from html import escape

from bench.table import Line, Row

WIDTH, LABELS, BARS, STEP, TOP = 860, 400, 400, 24, 40
STYLE = """\
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.bar { fill: #2f6fde }
.target { stroke: #1f2328; stroke-width: 2 }"""


def svg(lines: Iterable[Line]) -> str:
    bars = [
        (row, row.peer.ms / row.ms)
        for row in lines
        if isinstance(row, Row) and row.peer and row.targets()
    ]
    scale = BARS / max(ratio for _, ratio in bars)
    height = TOP + STEP * len(bars) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}">',
        f"<style>{STYLE}</style>",
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="{LABELS}" y="22">Times as fast as the best peer. A tick is the target.</text>',
    ]
    for at, (row, ratio) in enumerate(bars):
        y, length = TOP + STEP * at, round(ratio * scale)
        tick = LABELS + round((row.times_faster or 0) * scale)
        label = escape(row.work.replace("`", ""))
        parts += [
            f'<text x="{LABELS - 10}" y="{y + 13}" text-anchor="end">{label}</text>',
            f'<rect class="bar" x="{LABELS}" y="{y}" width="{length}" height="17"/>',
            f'<text x="{max(LABELS + length, tick) + 6}" y="{y + 13}">{ratio:.1f}x</text>',
        ]
        if row.times_faster:
            parts.append(f'<path class="target" d="M{tick} {y - 2}v21"/>')
    return "\n".join([*parts, "</svg>\n"])
