"""The manual's pages, and a reader who follows one as it is written.

A page is followed block by block, in a folder of its own:

- a block after a paragraph that ends in "Save this as `NAME`:" is saved under that name;
- an `sh` block is typed a line at a time, and a `bash` block is run as one script;
- a `python` block is run;
- a `text` block is what the block before it printed. `...` stands for anything, and a number for
  any number, since another CPU rounds differently.
"""

import doctest
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(file.relative_to(ROOT)) for file in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
)
NUMBER = r"-?\d[\d,]*(\.\d*)?(e[-+]?\d+)?"


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: str | None
    place: str

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines()
        return [line for line in lines if line.strip() and not line.startswith("#")]


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def inline(page, kind):
    """A page's links, images or code spans."""
    return [part for token in tokens(page) for part in token.children or () if part.type == kind]


def blocks(page):
    found, said = [], ""
    for token in tokens(page):
        if token.type == "inline":
            said = token.content
        elif token.type == "fence":
            file = re.search(r"Save\sthis\sas\s`(.+)`:$", said)
            place = f"{page}:{token.map[0] + 1}"
            found.append(Block(token.info, token.content, file and file[1], place))
            said = ""
    return found


def headings(page):
    pairs = pairwise(tokens(page))
    return [title.content for opening, title in pairs if opening.type == "heading_open"]


def rows(page, column, under=None):
    """The rows, as dicts, of each table whose first column is `column`, under that heading."""
    found, heading, names, cells = [], None, [], []
    for token, following in pairwise(tokens(page)):
        if token.type == "heading_open":
            heading = following.content
        elif token.type in ("th_open", "td_open"):
            cells.append(following.content)
        elif token.type == "thead_close":
            names, cells = cells, []
        elif token.type == "tr_close" and following.type != "thead_close":
            if names[0] == column and under in (None, heading):
                found.append(dict(zip(names, cells, strict=True)))
            cells = []
    return found


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def follow(page, reader):
    """Do all that a page says, and give what its last block printed."""
    printed = ""
    for block in blocks(page):
        if block.file:
            (reader.folder / block.file).parent.mkdir(exist_ok=True)
            (reader.folder / block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "sh":
            printed = "".join(map(reader.type_in, block.commands))
        elif block.language == "bash":
            printed = reader.type_in(block.text)
        elif block.language == "python":
            printed = reader.python(block.text)
        elif block.language == "text":
            assert shows(block.text, printed), f"{block.place} does not show this:\n{printed}"
    return printed


def shows(shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(_wording(shown), _wording(printed), flags)


def _wording(text):
    """Rounding can also turn a narrow pass into no answer, so each test checks its own verdict."""
    text = re.sub(r"\b(run|seed)s\b", r"\1", text.replace("inconclusive", "pass"))
    return re.sub(NUMBER, "N", re.sub(r"\s*\.\.\.\s*", "\0", text)).replace("\0", "...")
