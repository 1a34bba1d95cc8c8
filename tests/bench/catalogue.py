"""A site whose documents come in any size. Nothing in abg was tuned on them."""

import json
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.stage import Stage

ITEMS = (100, 1000)
"""About 100 KB and 1 MB of HTML."""
ITEMS_A_PDF_PAGE = 10
TITLE = "Fasteners and fittings"
LAST_WORDS = "Every part is in stock"
VOCABULARY = """anodised bolt bracket brass clamp coarse collar countersunk flange for galvanised
hex hinge holds in knurled load marine metric nut of outdoor rated rivet shackle spacer stainless
steel swivel the thread timber to torque washer with without zinc"""
WORDS = VOCABULARY.split()


@dataclass(frozen=True)
class Catalogue:
    stage: Stage
    """One whose abg may reach this site too."""
    port: int

    def url(self, items: int, kind: str = "html") -> str:
        return f"http://127.0.0.1:{self.port}/{items}.{kind}"


@contextmanager
def serve(stage: Stage) -> Iterator[Catalogue]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        allowed = f"{stage.lab['settings']['ABG_ALLOW_PRIVATE']},127.0.0.1:{server.server_port}"
        try:
            yield Catalogue(stage.with_settings(ABG_ALLOW_PRIVATE=allowed), server.server_port)
        finally:
            server.shutdown()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        items, _, kind = self.path[1:].partition("?")[0].partition(".")
        if kind not in KINDS:
            return self.send_error(404)
        media_type, document = KINDS[kind]
        body = document(int(items))
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def descriptions(items: int) -> list[str]:
    dice = random.Random(items)
    sentences = (" ".join(dice.choices(WORDS, k=14)).capitalize() + "." for _ in range(4 * items))
    return [" ".join(next(sentences) for _ in range(4)) for _ in range(items)]


@cache
def html(items: int) -> bytes:
    def entry(n: int, description: str) -> str:
        rows = "".join(f"<tr><td>M{m}</td><td>{n + m} kg</td></tr>" for m in (4, 6, 8))
        return f"""<div class="entry"><h2><a href="parts/{n}">Part {n}</a></h2><p>{description}</p>
<table><thead><tr><th>Thread</th><th>Load</th></tr></thead><tbody>{rows}</tbody></table>
<ul><li>Finishes<ol><li>zinc</li><li><b>brass</b></li></ol></li>
<li>Code <code>P-{n}</code></li></ul>
<label>Quantity of part {n} <input type="number" value="1"></label>
<button onclick="basket.textContent = 'In the basket: ' + ++count">Order part {n}</button></div>"""

    menu = "".join(f'<a href="/range/{word}">{word}</a> ' for word in WORDS)
    entries = "".join(entry(*each) for each in enumerate(descriptions(items)))
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{TITLE}</title>
<script>let count = 0</script><nav>{menu}</nav><p id="basket" role="status"></p>
<main><h1>{TITLE}</h1>{entries}<p>{LAST_WORDS}, and leaves our yard on the day of your order.</p>
</main><footer>{menu}</footer></html>""".encode()


@cache
def records(items: int) -> bytes:
    parts = [{"part": n, "about": text} for n, text in enumerate(descriptions(2 * items))]
    return json.dumps({"parts": parts, "note": LAST_WORDS}).encode()


@cache
def pdf(items: int) -> bytes:
    lines = [line for text in descriptions(items) for line in text.split(". ")]
    lines[-1] = LAST_WORDS
    size = 4 * ITEMS_A_PDF_PAGE
    pages = [lines[start : start + size] for start in range(0, len(lines), size)]
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for n, page in enumerate(pages):
        text = f"BT /F1 9 Tf 16 TL 40 800 Td {' '.join(f'({line}) Tj T*' for line in page)} ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>"
            f"/Contents {5 + 2 * n} 0 R>>",
            f"<</Length {len(text)}>>stream\n{text}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode()


KINDS = {
    "html": ("text/html", html),
    "json": ("application/json", records),
    "pdf": ("application/pdf", pdf),
}
