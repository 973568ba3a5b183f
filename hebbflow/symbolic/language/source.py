"""A text, its syntax tree, and errors that point into it."""

from __future__ import annotations

import ast
import contextlib
import re
import textwrap
from collections.abc import Iterator

from hebbflow.errors import HebbflowError
from hebbflow.files import TEXT_LIMIT

NESTING_LIMIT = 100
SHOWN = 120
"""Characters of a long line that an error shows."""

# What a word processor or a PDF puts in place of a plain sign, where it can mean nothing else.
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\ufeff": None, "\f": " "})

_SYNTAX_MENDS = (
    (r"[\u201c\u201d]", "write plain quotes"),
    ('"', "close the quotes"),
    (r"[\w)\]]['\u2019\u2032\u1d40]", "write a transpose as .T"),
    (r"\blambda\b", "lambda is a word of Python's: write lambda1, lambda_max, or a name such as lam"),
    (r"\.[*/^]", "*, / and ** work by element already"),
    (r"\\[a-zA-Z]", "write the expression plainly, without LaTeX"),
    (r"^\s*d\w+\s*/\s*dt\s*=", "write an update as dw = ..."),
    (r"[\w)\]] +[\w(]|\b\d+[A-Za-z(]", "write * or @ between factors"),
)


class LanguageError(HebbflowError):
    """A fault in a text, shown with its line and a caret."""


class Source:
    """A text in the language. `origin` names it in errors."""

    def __init__(self, text: str, origin: str = "") -> None:
        if not isinstance(text, str):
            raise HebbflowError(f"{origin or 'this'} must be text, not {type(text).__name__}")
        if len(text) > TEXT_LIMIT or len(text.encode(errors="replace")) > TEXT_LIMIT:
            raise HebbflowError(f"{origin or 'the text'} is past the limit of {TEXT_LIMIT // 1024} KB")
        self.text = textwrap.dedent(re.sub(r"\r\n?", "\n", text).translate(_PLAIN))
        self.origin = origin
        self.lines = self.text.split("\n")

    def statements(self) -> list[ast.stmt]:
        try:
            return ast.parse(self.text).body
        except SyntaxError as error:
            line = min(error.lineno or 1, len(self.lines))
            problem = error.msg.split(" (detected")[0].split(". ")[0]
            if "too many nested" in problem:
                problem = f"this is past the limit of {NESTING_LIMIT} levels of nesting"
            code = re.sub(r'""".*?"""|"[^"]+"', "", self.lines[line - 1]).partition("#")[0]
            mend = next((mend for pattern, mend in _SYNTAX_MENDS if re.search(pattern, code)), None)
            mend = "start every line in the same column" if isinstance(error, IndentationError) else mend
            raise self._error(line, max((error.offset or 1) - 1, 0), 1, problem, mend) from None
        except (RecursionError, MemoryError):
            raise HebbflowError(f"the text is past the limit of {NESTING_LIMIT} levels of nesting") from None
        except ValueError:
            raise HebbflowError(f"{self.origin or 'the text'} holds characters that are not text") from None

    def expression(self) -> ast.expr:
        """The text as one expression."""
        statements = self.statements()
        if not statements:
            raise HebbflowError(f"{self.origin or 'the expression'} is empty")
        if len(statements) == 1 and isinstance(statements[0], ast.Assign):
            raise self.error(statements[0], "this assigns a name", "leave out the name, or compare with ==")
        if len(statements) > 1 or not isinstance(statements[0], ast.Expr):
            raise self.error(statements[-1], "one expression is expected here")
        return statements[0].value

    def segment(self, node: ast.expr | ast.stmt) -> str:
        """The node as it was typed, up to the end of its first line."""
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return self.lines[node.lineno - 1].encode()[node.col_offset : end].decode()

    def error(self, node: ast.expr | ast.stmt, problem: str, mend: str | None = None) -> LanguageError:
        start = len(self.lines[node.lineno - 1].encode()[: node.col_offset].decode())
        return self._error(node.lineno, start, len(self.segment(node)), problem, mend)

    @contextlib.contextmanager
    def pointing_at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Give a caret to any error from the block that has none."""
        try:
            yield
        except LanguageError:
            raise
        except HebbflowError as error:
            raise self.error(node, str(error)) from None

    def _error(self, line: int, start: int, width: int, problem: str, mend: str | None) -> LanguageError:
        first = max(0, start - SHOWN // 2) if len(self.lines[line - 1]) > SHOWN else 0
        shown = "".join(c if c.isprintable() else " " for c in self.lines[line - 1][first : first + SHOWN])
        caret = " " * (start - first) + "^" * max(1, min(width, len(shown) - start + first))
        place = ", ".join(filter(None, [self.origin, f"line {line}" if len(self.lines) > 1 else ""]))
        lines = [f"{place}: {problem}" if place else problem, f"    {shown}", f"    {caret}"]
        return LanguageError("\n".join([*lines, f"To mend it: {mend}"] if mend else lines))
