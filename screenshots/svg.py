"""Draws an emulated terminal as SVG. Lines and blocks are shapes, so they join in any font."""

from collections import defaultdict
from itertools import groupby
from typing import Iterator, Protocol, Sequence
from xml.sax.saxutils import escape

WIDTH, HEIGHT, BASELINE, MARGIN = 9, 18, 14, 12
BACKGROUND, FOREGROUND = "#14161b", "#d8dce3"
FONT = "'DejaVu Sans Mono',Menlo,Consolas,monospace"

RISING, WIDENING = "▁▂▃▄▅▆▇█", "▏▎▍▌▋▊▉"
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}
ARMS = ["lr", "ud", "rd", "ld", "ur", "ul", "udr", "udl", "lrd", "lru", "udlr"]
THIN = dict(zip("─│┌┐└┘├┤┬┴┼╭╮╰╯", ARMS + ARMS[2:6]))
THICK = dict(zip("━┃┏┓┗┛┣┫┳┻╋", ARMS))

Box = tuple[float, float, float, float]


class Cell(Protocol):
    data: str
    fg: str
    bold: bool
    reverse: bool


def colour(cell: Cell) -> str:
    return FOREGROUND if cell.fg == "default" else f"#{cell.fg}"


def boxes(glyph: str, count: int) -> Iterator[Box]:
    """The rectangles of `count` such glyphs in a row; none if the glyph is text."""
    width = WIDTH * count
    if glyph in SHADES:
        yield 0, 1, width, HEIGHT - 2
    elif glyph in RISING:
        height = HEIGHT * (RISING.index(glyph) + 1) / 8
        yield 0, HEIGHT - height, width, height
    elif glyph in WIDENING:
        for x in range(0, width, WIDTH):
            yield x, 0, WIDTH * (WIDENING.index(glyph) + 1) / 8, HEIGHT
    elif arms := THIN.get(glyph) or THICK.get(glyph):
        size = 1 if glyph in THIN else 3
        left, top = (WIDTH - size) // 2, (HEIGHT - size) // 2
        if arms == "lr":
            yield 0, top, width, size
            return
        for x in range(0, width, WIDTH):
            shapes = {"l": (x, top, left + size, size), "r": (x + left, top, WIDTH - left, size),
                      "u": (x + left, 0, size, top + size),
                      "d": (x + left, top, size, HEIGHT - top)}
            yield from (shapes[arm] for arm in arms)


class Picture:
    def __init__(self) -> None:
        self.grounds: dict[str, str] = defaultdict(str)
        self.shapes: dict[tuple[str, float], str] = defaultdict(str)
        self.texts: list[str] = []

    def add_run(self, column: int, row: int, cells: Sequence[Cell]) -> None:
        """Cells of one style."""
        first = cells[0]
        ink = BACKGROUND if first.reverse else colour(first)
        x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
        places, letters = [], ""
        if first.reverse:
            self.grounds[colour(first)] += outline((x, y, len(cells) * WIDTH, HEIGHT))
        for glyph, same in groupby(cell.data or " " for cell in cells):
            count = len(list(same))
            parts = list(boxes(glyph, count))
            for left, top, width, height in parts:
                box = (x + left, y + top, width, height)
                self.shapes[ink, SHADES.get(glyph, 1)] += outline(box)
            if not parts and glyph != " ":
                places += [x + i * WIDTH for i in range(count)]
                letters += glyph * count
            x += count * WIDTH
        if letters:
            weight = ' font-weight="bold"' if first.bold else ""
            self.texts.append(f'<text y="{y + BASELINE}" fill="{ink}"{weight}>'
                              f'{words(places, letters)}</text>')


def outline(box: Box) -> str:
    x, y, width, height = box
    return f"M{x:g} {y:g}h{width:g}v{height:g}h{-width:g}z"


def words(places: Sequence[int], letters: str) -> str:
    """Each word is placed by itself, so a font of another width cannot shift the columns."""
    spans = []
    for _, word in groupby(enumerate(places), lambda pair: pair[1] - pair[0] * WIDTH):
        indexes = [index for index, _ in word]
        text = escape(letters[indexes[0]:indexes[-1] + 1])
        spans.append(f'<tspan x="{places[indexes[0]]}">{text}</tspan>')
    return "".join(spans)


def render(title: str, rows: Sequence[Sequence[Cell]]) -> str:
    picture = Picture()
    for y, row in enumerate(rows):
        x = 0
        for _, run in groupby(row, lambda cell: (cell.fg, cell.bold, cell.reverse)):
            cells = list(run)
            picture.add_run(x, y, cells)
            x += len(cells)
    width, height = len(rows[0]) * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="15">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
        *(f'<path fill="{fill}" d="{path}"/>' for fill, path in picture.grounds.items()),
        *(f'<path fill="{fill}" opacity="{opacity}" d="{path}"/>'
          for (fill, opacity), path in picture.shapes.items()),
        *picture.texts,
        "</svg>\n",
    ])
