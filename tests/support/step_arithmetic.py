"""Works out a summary's steps again from their text, as a reader with a calculator would."""

import ast
import re
from typing import Any, Callable, Optional

NUMBER = r"-?(?:0x[0-9a-f]+|\d+)"
NAME = r"(?<![\w:@.])[A-Za-z_][\w:@.\[\]]*"
FUNCTIONS = {"min": min, "max": max, "abs": abs, "unsigned": lambda value: value % 2**64}
LAUNCH = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim",
          "gridDim": "grid_dim"}
PLACE = r"(?:(?:shared|local) memory at |constant bank \d+ at |\w+::\S+ at )?"
WRAP = rf"(.*?)(?: = ({NUMBER}), which)? wraps to ({NUMBER}) in 32 bits"
SIGN = rf"(.*) is ({NUMBER}) as (?:un)?signed"
ACCESS = rf"(?:loads|stores to|updates|jumps to) {PLACE}(.*?)(?: = ({NUMBER}))?"

Summary = dict[str, Any]


def quotient(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (-1 if (dividend < 0) != (divisor < 0) else 1)


def remainder(dividend: int, divisor: int) -> int:
    return dividend - divisor * quotient(dividend, divisor)


class DivisionAsInC(ast.NodeTransformer):
    """Python rounds a negative quotient down, and C towards zero."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = {ast.Div: "quotient", ast.Mod: "remainder"}.get(type(node.op))
        return ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], []) if name else node


def calculate(formula: str) -> int:
    functions: dict[str, object] = {**FUNCTIONS, "quotient": quotient, "remainder": remainder}
    text = ast.unparse(DivisionAsInC().visit(ast.parse(formula)))
    return int(eval(text, {"__builtins__": functions}))


def param_bytes(value: str) -> bytes:
    """The bytes of a parameter, from the hexadecimal words that a summary has without -G."""
    return b"".join(bytes.fromhex(word)[::-1] for word in re.findall(r"0x([0-9a-f]+)", value))


def param_word(summary: Summary, name: str) -> Optional[bytes]:
    found = re.fullmatch(r"param:(\d+)(?:@(\d+))?", name)
    param = summary["params"][int(found[1])] if found and summary["params"] else None
    if not found or not param or param["name"]:
        return None
    return param_bytes(param["value"])[int(found[2] or 0):][:8]


def param_type(summary: Summary, name: str) -> str:
    return str(summary["params"][int(re.findall(r"\d+", name)[0])]["type"])


def check_named(summary: Summary, name: str, value: int) -> None:
    """A value in brackets must be what the rest of the summary says."""
    triple, _, axis = name.partition(".")
    word = param_word(summary, name)
    if triple in LAUNCH and (triple != "threadIdx" or summary["thread_basis"] != "warp"):
        assert summary[LAUNCH[triple]]["xyz".index(axis)] == value, name
    elif word:
        has_sign = len(word) > 2 and "unsigned int" not in param_type(summary, name)
        assert value in [int.from_bytes(word[:size], "little", signed=has_sign) for size in (4, 8)]


def evaluate(summary: Summary, formula: str, pointer: Callable[[str], int]) -> Optional[int]:
    """None if the formula has an unknown value in it."""
    def named(found: re.Match[str]) -> str:
        check_named(summary, found[1], int(found[2]))
        return f"({found[2]})"

    def bare(found: re.Match[str]) -> str:
        word = param_word(summary, found[0])
        return found[0] if found[0] in FUNCTIONS else str(
            int.from_bytes(word, "little") if word else pointer(found[0]))

    formula = re.sub(r" \((from threadIdx|not traced)\)| passes", "", formula)
    formula = re.sub(rf"{NAME} \((\d+), another thread's\)", r"\1", formula)
    formula = re.sub(rf"({NAME}) \((-?\d+)\)", named, formula)
    if re.search(r"\?|(?<![\w.])[a-l](?![\w.])", formula):
        return None
    return calculate(re.sub(NAME, bare, formula).replace("×", "*"))


def is_equal(result: Optional[int], stated: str) -> bool:
    return result is None or (result - int(stated, 0)) % 2**64 == 0


def check_step(summary: Summary, step: Summary, pointer: Callable[[str], int]) -> None:
    text = re.sub(r" \(pass \d+\)$", "", step["text"])
    if found := re.fullmatch(WRAP, text):
        exact = evaluate(summary, found[1], pointer)
        assert is_equal(exact, found[2] or str(exact))
        assert exact is None or (exact != int(found[3]) and (exact - int(found[3])) % 2**32 == 0)
        assert step["value"] == found[3]
    elif found := re.fullmatch(SIGN, text):
        word, taken = evaluate(summary, found[1], pointer), int(found[2])
        assert word is not None and abs(word - taken) == 2**32 and step["value"] == found[2]
        assert (taken > 0) == text.endswith("unsigned")
    elif found := re.fullmatch(rf"loads {PLACE}(.*): (\S+|., which is not known)", text):
        address = evaluate(summary, found[1], pointer)
        for given in summary["cause"]["inputs"]:
            if int(given["address"], 16) == address and re.fullmatch(NUMBER, found[2]):
                assert (int(given["value"]) - int(step["value"], 0)) % 2**32 == 0
    elif found := re.fullmatch(r"(.*) = (\S+)", text):
        if step["value"] is not None:
            assert is_equal(evaluate(summary, found[1], pointer), found[2])
            assert is_equal(int(found[2], 0), step["value"])
    else:
        assert re.match(r"(computes \S+ from|chooses \S+ by) ", text)


def check_steps(summary: Summary, pointer: Callable[[str], int]) -> bool:
    """Whether the steps arrive at the address, or at true comparisons, with no value unknown.

    `pointer` gives the value of a pointer that has another name than param:N.
    """
    steps = summary["cause"]["steps"] if summary["cause"] else []
    if not steps:
        return False
    *earlier, last = steps
    for step in earlier:
        check_step(summary, step, pointer)
    text = re.sub(r" \(pass \d+\)$", "", last["text"])
    if found := re.fullmatch(r"the check fails (because|on) (.*)", text):
        facts = re.split(r",? and |(?<=[)\d]), (?![^(]*\))", found[2]) * (found[1] == "because")
        assert all(evaluate(summary, fact, pointer) for fact in facts)
        return bool(facts)
    found = re.fullmatch(ACCESS, text)
    assert found
    result = evaluate(summary, found[1], pointer)
    target = summary["address"] or last["value"]
    assert target is None or (last["value"] == target and is_equal(result, target))
    assert found[2] is None or is_equal(int(found[2], 0), target)
    return result is not None
