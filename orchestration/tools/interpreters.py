"""Where a command line stops being code and starts being data. Only data may come from a template."""

import re
from collections.abc import Sequence
from pathlib import PurePath

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"}
_PYTHONS = {"python", "pypy", "py"}
_INTERPRETERS = _SHELLS | _PYTHONS | {
    "node", "nodejs", "deno", "bun", "tsx", "ts-node", "ruby", "perl", "php", "lua", "rscript",
    "awk", "gawk", "mawk", "sed", "osascript", "tclsh",
}  # fmt: skip
# These start the program that their arguments name.
_LAUNCHERS = {
    "env", "nice", "nohup", "timeout", "time", "xargs", "sudo", "doas", "setsid", "stdbuf", "busybox",
    "npx", "bunx", "uvx", "uv", "pipx", "poetry", "-exec", "-execdir",
}  # fmt: skip
# These join all their arguments into a shell's code.
_ALL_CODE = {"ssh", "su", "watch", "cmd", "powershell", "pwsh", "eval"}
_LAUNCH_SETTING = re.compile(r"-.*|.*=.*|[\d.]+[smhd]?|run|tool|exec", re.DOTALL)
_LOADS_A_FILE = {"-r", "--require", "--import", "--loader", "--rcfile", "--init-file", "--env-file"}
# Variables that make a program load or run other code.
_LOADS_CODE = re.compile(
    r"PATH|PATHEXT|HOME|SHELL|COMSPEC|IFS|ENV|BASH_.*|SHELLOPTS|PS4|ZDOTDIR|LD_.*|DYLD_.*|GCONV_PATH"
    r"|PYTHON(PATH|HOME|STARTUP|INSPECT|WARNINGS|BREAKPOINT|USERBASE)|NODE_(OPTIONS|PATH)|NPM_CONFIG_.*"
    r"|PERL5?(OPT|LIB|DB)|RUBY(OPT|LIB)|JAVA_TOOL_OPTIONS|PAGER|EDITOR|VISUAL"
    r"|GIT_(CONFIG.*|SSH.*|EXEC_PATH|EXTERNAL_DIFF|ASKPASS|PAGER|EDITOR)",
    re.IGNORECASE,
)


def loads_code(variable: str) -> bool:
    return bool(_LOADS_CODE.fullmatch(variable))


def takes_data_after(words: Sequence[str]) -> bool:
    """Whether whatever follows these fixed words, as an argument or as input, is only data."""
    start = _program_place(words)
    if start is None or _name(words[start]) in _ALL_CODE or words[-1] in ("-exec", "-execdir"):
        return False
    return all(_code_place(words, place) is not None for place in _interpreter_places(words, start))


def code_words(words: Sequence[str]) -> list[str]:
    """The words that say what runs: the program, and what each interpreter is given."""
    start = _program_place(words)
    if start is None:
        return list(words[:1])
    places = [0, start, *(_code_place(words, place) for place in _interpreter_places(words, start))]
    return list(dict.fromkeys(words[place] for place in places if place is not None))


def _name(word: str) -> str:
    return PurePath(word).name.lower().removesuffix(".exe").rstrip("0123456789.")


def _program_place(words: Sequence[str]) -> int | None:
    for place, word in enumerate(words):
        if _name(word) not in _LAUNCHERS and not (place and _LAUNCH_SETTING.fullmatch(word)):
            return place
    return None


def _interpreter_places(words: Sequence[str], start: int) -> list[int]:
    """The program, if it interprets, and one that it is told to start: docker run image sh -c."""
    if _name(words[start]) in _INTERPRETERS:
        return [start]
    return [
        place
        for place in range(start + 1, len(words))
        if _name(words[place]) in _INTERPRETERS
        and (start > 0 or any(word.startswith("-") for word in words[place + 1 : place + 2]))
    ]


def _code_place(words: Sequence[str], interpreter: int) -> int | None:
    """The place of the script or code after which the interpreter reads no more options."""
    name = _name(words[interpreter])
    given_inline = False
    for place in range(interpreter + 1, len(words)):
        word, before = words[place], words[place - 1]
        if word == "--" and given_inline:
            return place
        if word in ("-", "-s", "/dev/stdin") or (name == "deno" and word in ("eval", "repl")):
            return None
        if word.startswith(("-", "+")) or word in ("run", "x", "exec") or before in _LOADS_A_FILE:
            continue
        if name in _SHELLS | _PYTHONS and re.fullmatch(r"-[A-Za-z]*[cm]", before):
            return place
        if name not in _SHELLS | _PYTHONS and re.fullmatch(r"-[A-Za-z]*[eEp]|--eval|--print", before):
            given_inline = True
        elif not before.startswith(("-", "+")) or re.search(r"\.[A-Za-z]+$", word):
            return place
    return None
