"""Reading text in the language into the expression tree. Python's parser reads it; nothing runs it."""

from hebbflow.symbolic.language.reader import Reader, read_condition, read_expression, typed
from hebbflow.symbolic.language.source import LanguageError, Source

__all__ = ["LanguageError", "Reader", "Source", "read_condition", "read_expression", "typed"]
