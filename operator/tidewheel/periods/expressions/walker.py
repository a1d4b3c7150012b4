"""Walks the syntax tree once, refuses what is not allowed, and returns a function that gives the expression's value.

A chain such as `a.b | c + d + e` is as deep in the tree as it is long. It becomes a first value and a list of steps, so
the stack grows only with brackets, which the parser limits.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, cast

from jinja2 import nodes

from tidewheel.periods.expressions import filters
from tidewheel.periods.expressions.comparisons import COMPARISONS
from tidewheel.periods.expressions.complexity import check_complexity
from tidewheel.periods.expressions.evaluation import Evaluation
from tidewheel.periods.expressions.numbers import calculate, negate
from tidewheel.periods.expressions.parsing import LOOKUPS, MAY_BE_MISSING, PRODUCTS, inside_brackets, parse
from tidewheel.periods.expressions.scope import DATE_NAMES, ExpressionError, Reference, unknown
from tidewheel.periods.expressions.values import as_text, as_written, number, spelled, whole

Evaluator = Callable[[Evaluation], Any]
Step = Callable[[Evaluation, Any], Any]

_Brackets = nodes.Call  # See `parse`.
_PASS_LISTS_ON = (nodes.And, nodes.Or, nodes.Add)
_HAVE_INNER_NODE = (nodes.UnaryExpr, nodes.Filter, nodes.Test, *LOOKUPS)


def build(source: str, names: tuple[str, ...]) -> tuple[Evaluator, frozenset[Reference]]:
    walker = _Walker(source, names)
    tree, widths = parse(source)
    evaluator = walker.value(tree)
    check_complexity(tree, widths)
    return evaluator, frozenset(walker.references)


class _Walker:
    def __init__(self, source: str, names: tuple[str, ...]) -> None:
        self.source = source
        self.names = names
        self.references: set[Reference] = set()

    def value(self, node: nodes.Node, allow_missing: bool = False, keep_fractions: bool = False) -> Evaluator:
        chain: list[nodes.Node] = []
        while (operand := _first_operand(node)) is not None:
            chain.append(node)
            node = operand
        links = [link for link in reversed(chain) if not isinstance(link, _Brackets)]
        # For the first value and for each link: whether what takes its result reads 2.0 as 2.0.
        keeps = [keep_fractions]
        for link in reversed(links):
            keeps.insert(0, keeps[0] if isinstance(link, _PASS_LISTS_ON) else _spells(link))
        first = self.first_value(node, chain[-1] if chain else None, keeps[0])
        steps: list[Step] = []
        may_be_missing = isinstance(node, MAY_BE_MISSING)
        for link, keep in zip(links, keeps[1:], strict=True):
            step = self.step(link, keep)
            steps += [Evaluation.use, step] if may_be_missing and not _takes_missing(link) else [step]
            may_be_missing = isinstance(link, MAY_BE_MISSING)
        if may_be_missing and not allow_missing:
            steps.append(Evaluation.use)
        return _in_sequence(first, steps) if steps else first

    def first_value(self, node: nodes.Node, parent: nodes.Node | None, keep_fractions: bool) -> Evaluator:
        match node:
            case nodes.Const(value=constant):
                return lambda evaluation: constant
            case nodes.Name(name=name):
                self.refer_to(name, parent)
                return lambda evaluation: evaluation.name(name)
            case nodes.Tuple() if not isinstance(parent, _Brackets):
                raise ExpressionError("expected one value; write a list as [a, b]")
            case nodes.List() | nodes.Tuple():
                items = [self.item(item, keep_fractions) for item in node.items]
                return lambda evaluation: [item(evaluation) for item in items]
            case nodes.Dict():
                pairs = [(self.text(pair.key, as_text), self.item(pair.value, keep_fractions)) for pair in node.items]
                return lambda evaluation: {key(evaluation): value(evaluation) for key, value in pairs}
            case nodes.Concat():
                # A product without brackets keeps its fraction: `'' ~ 4 / 2` is 2.0, and `'' ~ (4 / 2)` is 2.
                parts = [self.text(part, spelled if isinstance(part, PRODUCTS) else as_text) for part in node.nodes]
                return lambda evaluation: "".join([part(evaluation) for part in parts])
            case nodes.Compare():
                return self.comparison(node)
            case nodes.CondExpr():
                return self.conditional(node, keep_fractions)
        raise _unsupported(node)

    def step(self, node: nodes.Node, keep_fractions: bool) -> Step:
        match node:
            case nodes.Getattr(attr=attribute):
                return lambda evaluation, holder: evaluation.look_up(holder, attribute)
            case nodes.Getitem(arg=nodes.Slice() as cut):
                bounds = [self.value(bound or nodes.Const(None)) for bound in (cut.start, cut.stop, cut.step)]
                return lambda evaluation, holder: evaluation.cut(holder, [bound(evaluation) for bound in bounds])
            case nodes.Getitem():
                key = self.value(node.arg)
                return lambda evaluation, holder: evaluation.look_up(holder, key(evaluation))
            case nodes.Filter():
                return self.filter(node)
            case nodes.Test():
                return self.test(node)
            case nodes.Not():
                return lambda evaluation, value: not value
            case nodes.Neg():
                return lambda evaluation, value: negate(value)
            case nodes.BinExpr():
                return self.binary(node, keep_fractions)
        raise _unsupported(node)

    def refer_to(self, name: str, parent: nodes.Node | None) -> None:
        if name not in self.names:
            error = unknown("name", name, self.names)
            if re.search(rf"\S\s*-\s*{re.escape(name)}\b", self.source):
                raise ExpressionError(f"{error} (a key with a dash is written like upstream['raw-orders'])")
            raise error
        self.references.add((name, None if name in DATE_NAMES else _literal_key(parent)))

    def item(self, node: nodes.Node, keep_fractions: bool) -> Evaluator:
        value = self.value(node, keep_fractions=keep_fractions)
        convert = as_written if keep_fractions else whole
        return lambda evaluation: convert(value(evaluation))

    def text(self, node: nodes.Node, convert: Callable[[Any], str]) -> Evaluator:
        value = self.value(node)
        return lambda evaluation: convert(value(evaluation))

    def binary(self, node: nodes.BinExpr, keep_fractions: bool) -> Step:
        symbol, right = node.operator, self.value(node.right, keep_fractions=keep_fractions)
        if isinstance(node, nodes.And):
            return lambda evaluation, left: left and right(evaluation)
        if isinstance(node, nodes.Or):
            return lambda evaluation, left: left or right(evaluation)
        if isinstance(node, PRODUCTS):
            as_left, as_right = (number if isinstance(side, PRODUCTS) else _factor for side in (node.left, node.right))
            return lambda evaluation, left: calculate(symbol, as_left(left), as_right(right(evaluation)))
        return lambda evaluation, left: calculate(symbol, left, right(evaluation))

    def comparison(self, node: nodes.Compare) -> Evaluator:
        """A middle operand is evaluated, and charged to the budget, for each of its two comparisons."""
        operands = [self.value(each, keep_fractions=True) for each in (node.expr, *(op.expr for op in node.ops))]
        pairs = [(COMPARISONS[each.op], *pair) for each, pair in zip(node.ops, pairwise(operands), strict=True)]
        return lambda evaluation: all(holds(left(evaluation), right(evaluation)) for holds, left, right in pairs)

    def conditional(self, node: nodes.Node, keep_fractions: bool) -> Evaluator:
        branches: list[tuple[Evaluator, Evaluator]] = []
        while isinstance(node, nodes.CondExpr):
            if isinstance(node.expr1, nodes.CondExpr):
                raise ExpressionError("expected `else`, found a second `if`")
            branches.append((self.value(node.expr1, keep_fractions=keep_fractions), self.value(node.test)))
            node = node.expr2 or nodes.Const("")
        otherwise = self.value(node, keep_fractions=keep_fractions)

        def evaluate(evaluation: Evaluation) -> Any:
            for result, test in branches:
                if test(evaluation):
                    return result(evaluation)
            return otherwise(evaluation)

        return evaluate

    def filter(self, node: nodes.Filter) -> Step:
        name = node.name
        named = {keyword.key: keyword.value for keyword in cast(list[nodes.Keyword], node.kwargs)}
        allow_missing = filters.find_filter(name, len(node.args), tuple(named)).takes_missing
        arguments = [self.value(argument, allow_missing) for argument in node.args]
        keywords = [(key, self.value(argument, allow_missing)) for key, argument in named.items()]
        return lambda evaluation, value: filters.apply_filter(
            evaluation,
            name,
            value,
            [whole(argument(evaluation)) for argument in arguments],
            {key: whole(argument(evaluation)) for key, argument in keywords},
        )

    def test(self, node: nodes.Test) -> Step:
        if node.name not in filters.TESTS:
            raise unknown("test", node.name, filters.TESTS)
        holds = filters.TESTS[node.name]
        if node.name not in filters.TESTS_WITH_ARGUMENT:
            return lambda evaluation, value: holds(value)
        if not node.args:
            raise ExpressionError(f"expected a value after {node.name}")
        argument = self.value(node.args[0], keep_fractions=True)
        return lambda evaluation, value: holds(value, argument(evaluation))


def _first_operand(node: nodes.Node) -> nodes.Node | None:
    if isinstance(node, nodes.BinExpr):
        return node.left
    if isinstance(node, _Brackets):
        return inside_brackets(node)
    return node.node if isinstance(node, _HAVE_INNER_NODE) else None


def _takes_missing(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Filter):
        return filters.FILTERS[node.name].takes_missing
    return node.name in filters.TESTS_OF_MISSING if isinstance(node, nodes.Test) else isinstance(node, LOOKUPS)


def _spells(node: nodes.Node) -> bool:
    """Whether it reads a list or map as text in which 2.0 stays 2.0."""
    return isinstance(node, nodes.Filter | nodes.Test) and node.name in filters.SPELLING


def _literal_key(lookup: nodes.Node | None) -> str | None:
    match lookup:
        case nodes.Getattr():
            return lookup.attr
        case nodes.Getitem(arg=nodes.Const(value=key)) if type(key) in (str, int):
            return str(key)
    return None


def _factor(value: Any) -> int | float:
    return number(whole(value))


def _in_sequence(first: Evaluator, steps: list[Step]) -> Evaluator:
    def evaluate(evaluation: Evaluation) -> Any:
        value = first(evaluation)
        for step in steps:
            value = step(evaluation, value)
        return value

    return evaluate


def _unsupported(node: nodes.Node) -> ExpressionError:
    return ExpressionError(f"Jinja's {type(node).__name__} is not supported")
