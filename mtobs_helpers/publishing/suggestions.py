"""Reword the `mtobs run` commands that a chapter's prose suggests, for a handout."""

import re
import shlex
from contextlib import suppress
from functools import cache

from .chapters import Chapter, Parameter, find_chapter, find_parameter

_BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<lines>.*?)^```$", re.MULTILINE | re.DOTALL)
_ON_A_LINE = re.compile(r"^ *mtobs run (?:.*\\\n)*.*\n", re.MULTILINE)
_IN_A_SENTENCE = re.compile(r"`(?P<command>mtobs\s+run\b[^`]*)`")


def without_commands(prose: str, chapter: Chapter) -> str:
    """Turn each `mtobs run` command in some Markdown into the same change to the parameters."""

    def block(match: re.Match[str]) -> str:
        runs = [_run_in_words(line, chapter) for line in _ON_A_LINE.findall(match["lines"])]
        rest = _ON_A_LINE.sub("", match["lines"])
        parts = [f"```{match['language']}\n{rest}```"] if rest.strip() else []
        parts += [f"> Edit the parameters cell for {run}, and run all the cells." for run in runs]
        return "\n\n".join(parts)

    prose = _BLOCK.sub(block, prose)
    return _IN_A_SENTENCE.sub(lambda match: _run_in_words(match["command"], chapter), prose)


def _arguments(command: str) -> list[str]:
    """Split a command as a shell would, and return what follows "mtobs"."""
    return shlex.split(command.replace("\\\n", " "), comments=True)[1:]


def _run_in_words(command: str, own: Chapter) -> str:
    """Describe a command in words, such as "a run with `pairs = 50`"."""
    arguments, chapter, words = _arguments(command), own, "a run"
    with suppress(IndexError, ValueError):  # it may name no chapter, or hold a placeholder
        chapter = find_chapter(arguments[1])
    if chapter.name != own.name:
        words += f" of the notebook {chapter.name}"
    settings = [
        _setting_in_words(chapter, name, text)
        for option, name, text in zip(arguments, arguments[1:], arguments[2:])
        if option in ("-p", "--parameter")
    ]
    return f"{words} with {' and '.join(settings)}" if settings else words


@cache
def _parameters(chapter: Chapter) -> dict[str, Parameter]:
    """Read a chapter's parameters once, however many commands name them."""
    return chapter.parameters


def _setting_in_words(chapter: Chapter, name: str, text: str) -> str:
    """Describe one parameter's value, or the values that it takes in turn."""
    try:
        values = find_parameter(_parameters(chapter), name).alternatives(text)
    except ValueError:
        return f"`{name} = {text}`"
    if len(values) == 1:
        return f"`{name} = {values[0]!r}`"
    return f"`{name}` at each of {', '.join(f'`{value!r}`' for value in values)} in turn"
