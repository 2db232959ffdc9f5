"""Find the `mtobs run` commands in a chapter's prose, by the patterns that handouts use."""

from mtobs_helpers.publishing.suggestions import _BLOCK, _IN_A_SENTENCE, _ON_A_LINE, _arguments


def suggested_commands(chapter):
    """Return the arguments of each command, from "run" on."""
    cells = [cell.source for cell in chapter.read().cells if cell.cell_type == "markdown"]
    prose = "\n".join(cells)
    commands = [line for _, block in _BLOCK.findall(prose) for line in _ON_A_LINE.findall(block)]
    commands += _IN_A_SENTENCE.findall(prose)
    return [arguments for arguments in map(_arguments, commands) if len(arguments) > 1]
