"""Limits on how deep an expression's operations nest, and on how much a chained comparison repeats.

A weight is a count of characters with a surcharge for each operation. The exact figures decide which Jobs are ready,
so tests hold them at their thresholds. Nothing here recurses, since a run of operators is as deep as it is long.
"""

from jinja2 import nodes

from tidewheel.periods.expressions.filters import FILTERS, TESTS_OF_MISSING
from tidewheel.periods.expressions.parsing import MAY_BE_MISSING, PRODUCTS, inside_brackets, is_negated_test, ungrouped
from tidewheel.periods.expressions.scope import ExpressionError

MAX_LEVELS = 74
MAX_REPEATED_WEIGHT = 4096

# The levels that an argument or a key lies below its filter, test or look-up.
_ARGUMENT = 0.5
_RUNS: dict[type, str] = {
    **dict.fromkeys((nodes.And, nodes.Or, nodes.Not, nodes.CondExpr), "logic"),
    **dict.fromkeys((nodes.Add, nodes.Sub, nodes.Concat, *PRODUCTS), "arithmetic"),
}
_ORDERINGS = {"lt": 13, "gt": 13, "lteq": 14, "gteq": 14}
_COMPARISONS = {**_ORDERINGS, "eq": 4, "ne": 4, "in": 4, "notin": 8}
_LIGHT_FILTERS = frozenset(
    {"abs", "capitalize", "count", "float", "int", "length", "lower", "reverse", "round", "sum", "title", "upper"}
)
# The weight of making sure that a name, a key or a filter's result is not missing.
_PRESENCE = 11


def check_complexity(tree: nodes.Node, widths: list[int]) -> None:
    visits: list[tuple[nodes.Node, nodes.Node | None, float]] = [(tree, None, 0)]
    for node, parent, level in visits:
        level += _starts_run(node, parent)
        if level + _ARGUMENT * isinstance(node, MAY_BE_MISSING) > MAX_LEVELS:
            raise ExpressionError(f"operations are nested more than {MAX_LEVELS} deep")
        if any(_too_heavy(middle, widths) for middle in _repeated(node)):
            raise ExpressionError("the chained comparison is too complex; join its parts with `and`")
        visits += [(operand, node, level + below) for operand, below in _operands(node)]


def _too_heavy(middle: nodes.Node, widths: list[int]) -> bool:
    weight = 0
    visits: list[tuple[nodes.Node, nodes.Node | None]] = [(middle, None)]
    for node, parent in visits:
        weight += _weight(node, widths) + 2 * _starts_run(node, parent) * (2 if _run(node) == "arithmetic" else 1)
        if weight > MAX_REPEATED_WEIGHT:
            return True
        visits += [(operand, node) for operand, _ in _operands(node)] + [(each, node) for each in _repeated(node)]
    return False


def _repeated(node: nodes.Node) -> list[nodes.Expr]:
    """`a < b < c` is `a < b and b < c`, so the work on `b` doubles with each chain that it is nested in."""
    return [middle.expr for middle in node.ops[:-1]] if isinstance(node, nodes.Compare) else []


def _run(node: nodes.Node | None) -> str | None:
    return None if is_negated_test(node) else _RUNS.get(type(node))


def _starts_run(node: nodes.Node, parent: nodes.Node | None) -> bool:
    """Operators of one kind with no brackets between them are one level, however many they are."""
    return type(node) in _RUNS and _run(node) not in (None, _run(parent))


def _operands(node: nodes.Node) -> list[tuple[nodes.Node, float]]:
    """Each with the number of levels that it lies below the node."""
    match node:
        case nodes.Const() | nodes.Name():
            return []
        case nodes.Call():
            return [(inside_brackets(node), 0)]
        case nodes.Getattr():
            return [(node.node, 0)]
        case nodes.Compare():
            return [(node.expr, 1), *((each.expr, 1 + _ARGUMENT * (each.op in _ORDERINGS)) for each in node.ops)]
        case nodes.Test():
            return [(node.node, 1), *((argument, 1 + _ARGUMENT) for argument in node.args)]
        case nodes.Filter() | nodes.Getitem():
            return [(each, 0 if each is node.node else _ARGUMENT) for each in node.iter_child_nodes()]
    below = 2 if isinstance(node, nodes.Neg) else int(isinstance(node, nodes.List | nodes.Tuple | nodes.Dict))
    return [(each, below) for each in node.iter_child_nodes()]


def _weight(node: nodes.Node, widths: list[int]) -> int:
    """Without that of its operands."""
    match node:
        case nodes.Const(value=bool() | None):
            return len(str(node.value))
        case nodes.Const():
            return widths[node.lineno]
        case nodes.Name():
            return 12 + len(node.name) + _PRESENCE
        case nodes.Getattr():
            return 13 + len(node.attr) + _PRESENCE - _unchecked(node.node)
        case nodes.Getitem():
            return 11 + _PRESENCE - _unchecked(node.node)
        case nodes.Slice():
            return 4 + 4 * (node.start is None) + 4 * (node.stop is None) + 2 * (node.step is not None)
        case nodes.Filter():
            count = len(node.args) + len(node.kwargs)
            call = 3 + 2 * max(count - 1, 0) if node.name in _LIGHT_FILTERS else 15 + 2 * count
            operands = [each.value if isinstance(each, nodes.Keyword) else each for each in node.iter_child_nodes()]
            return call + len(node.name) + _PRESENCE - FILTERS[node.name].takes_missing * _unchecked(*operands)
        case nodes.Keyword():
            return len(node.key) + 1
        case nodes.Test() if node.name in TESTS_OF_MISSING:
            return 19 + (node.name == "undefined") - _unchecked(node.node)
        case nodes.Test():
            return 6 + len(node.name) + 2 * len(node.args)
        case nodes.Not(node=nodes.Test(name=name)) if is_negated_test(node) and name in TESTS_OF_MISSING:
            return 1 if name == "defined" else -1
        case nodes.Not():
            return 4 if is_negated_test(node) else widths[node.lineno]
        case nodes.Neg():
            return 5
        case nodes.CondExpr():
            return 10 if node.expr2 else 12
        case nodes.BinExpr() if isinstance(node, PRODUCTS):
            return len(node.operator) + 2 + 8 * sum(not isinstance(each, PRODUCTS) for each in (node.left, node.right))
        case nodes.BinExpr():
            return len(node.operator) + 2
        case nodes.Concat():
            return sum(3 if isinstance(each, PRODUCTS) else 9 for each in node.nodes) - 3
        case nodes.Compare():
            return sum(_COMPARISONS[each.op] + 5 for each in node.ops) - 3
        case nodes.List() | nodes.Tuple():
            return max(2 * len(node.items), 2)
        case nodes.Dict():
            return max(10 * len(node.items) + 1, 3)
    return 0


def _unchecked(*operands: nodes.Node) -> int:
    """What is saved on operands that are allowed to be missing."""
    return _PRESENCE * sum(isinstance(ungrouped(operand), MAY_BE_MISSING) for operand in operands)
