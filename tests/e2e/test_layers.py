"""The architecture's rules, checked on the sources' text."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

ENGINE_ORDER = [
    f"engine/{name}"
    for name in (
        "base",
        "config",
        "inventory",
        "domain",
        "contract",
        "kinds",
        "plan",
        "run",
        "workflows",
    )
]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)
OWN = re.compile(r"(cli|engine|providers|tests)/")
HEAVY = re.compile(r"boost/(asio|beast|process)|CLI/|yaml-cpp/|curl/|sqlite3")
COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
PRINTING = re.compile(
    r"\b(?:std::(?:cout|cerr|clog)\b|stdout\b|stderr\b"
    r"|(?:printf|puts|putchar|perror|(?:fmt|std)::print(?:ln)?)\s*\("
    r"|(?:write|dprintf)\s*\(\s*(?:STDOUT_FILENO|STDERR_FILENO|[12]\b))"
)


def module_of(path):
    return "cli" if path.startswith("cli/") else "/".join(path.split("/")[:2])


def may_include(module, other):
    if module == other:
        return True
    if module == "cli":
        return other in ENGINE_ORDER or other.startswith("providers/")
    if module == "providers/sim":
        return other == "engine/base"
    if module.startswith("providers/"):
        return other in ENGINE_ORDER or other == "providers/clients"
    return module in ENGINE_ORDER and other in ENGINE_ORDER[: ENGINE_ORDER.index(module)]


def includes_of(text):
    return [name for _, name in INCLUDE.findall(text)]


def heavy_headers_behind(header, sources):
    """The heavy libraries' headers that come with this one, directly or not."""
    seen, waiting = set(), [header]
    while waiting:
        name = waiting.pop()
        if name not in seen:
            seen.add(name)
            waiting += includes_of(sources.get(name, ""))
    return sorted(name for name in seen if HEAVY.match(name))


def violations(sources):
    """Every broken rule in a map of paths to texts."""
    for path, text in sources.items():
        module = module_of(path)
        if module.startswith("engine/") and module not in ENGINE_ORDER:
            yield f"{path} has no place in the engine's order"
        for bracket, name in INCLUDE.findall(text):
            if not OWN.match(name) and bracket == "<":
                continue
            if not OWN.match(name) or ".." in name:
                yield f"{path} must name {name} from the project's root"
            elif not may_include(module, module_of(name)):
                yield f"{path} may not include {name}"
            elif module_of(name) != module:
                for heavy in heavy_headers_behind(name, sources):
                    yield f"{path} gets {heavy} from {name}"
        if module != "cli" and PRINTING.search(COMMENT_OR_LITERAL.sub(" ", text)):
            yield f"{path} prints"


def test_the_sources_keep_to_their_layers():
    sources = {
        file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8")
        for top in ("cli", "engine", "providers")
        for file in (ROOT / top).rglob("*.[ch]pp")
    }
    assert {"cli", "engine/base", "providers/clients"} <= set(map(module_of, sources))
    assert list(violations(sources)) == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("engine/run/a.cpp", "providers/clients/http.hpp"),
        ("engine/plan/a.cpp", "engine/run/b.hpp"),
        ("engine/base/a.hpp", "engine/config/b.hpp"),
        ("providers/redfish/a.cpp", "cli/b.hpp"),
        ("providers/redfish/a.cpp", "providers/state/b.hpp"),
        ("providers/clients/a.cpp", "providers/redfish/b.hpp"),
        ("providers/sim/http/a.cpp", "providers/clients/http.hpp"),
        ("providers/sim/a.cpp", "engine/config/b.hpp"),
        ("cli/a.cpp", "tests/unit/b.hpp"),
    ],
)
def test_an_include_in_the_wrong_direction_is_found(path, header):
    for line in (f'#include "{header}"', f"#include <{header}>"):
        assert list(violations({path: line})) == [f"{path} may not include {header}"]


def test_a_relative_include_or_a_new_folder_cannot_slip_past():
    assert list(violations({"engine/base/a.cpp": '#include "../run/b.hpp"'})) == [
        "engine/base/a.cpp must name ../run/b.hpp from the project's root"
    ]
    assert list(violations({"engine/extra/a.cpp": ""})) == [
        "engine/extra/a.cpp has no place in the engine's order"
    ]


def test_a_heavy_header_is_allowed_until_it_leaves_its_folder():
    sources = {
        "providers/state/inner.hpp": "#include <sqlite3.h>",
        "providers/state/outer.hpp": '#include "providers/state/inner.hpp"',
    }
    assert list(violations(sources)) == []
    sources["cli/a.cpp"] = '#include "providers/state/outer.hpp"'
    assert list(violations(sources)) == ["cli/a.cpp gets sqlite3.h from providers/state/outer.hpp"]


@pytest.mark.parametrize(
    "code",
    ["std::cerr << x;", 'fmt::print("x");', 'fputs("x", stdout);', "::write(STDERR_FILENO, x, 1);"],
)
def test_printing_is_found_outside_the_command_line(code):
    assert list(violations({"engine/run/a.cpp": code})) == ["engine/run/a.cpp prints"]
    assert list(violations({"cli/a.cpp": code, "engine/run/a.cpp": f"// {code}"})) == []
