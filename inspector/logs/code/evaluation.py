"""Follows the statements of a syntax tree, to find the arguments of its SDK calls.

No object of the code's ever exists, and nothing that it names is imported or called. A branch that may or may not be
taken is followed for the calls in it, and whatever it changes is a placeholder afterwards.
"""

import ast
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from inspector.api.placeholders import SPREAD, is_placeholder, placeholder_for
from inspector.base.errors import InputError
from inspector.base.jsontext import TOO_DEEP
from inspector.base.values import Json, Object
from inspector.logs.code import values
from inspector.logs.code.values import OMITTED, STEP, Budget, Unknowable

METHODS = ("create", "stream", "parse", "count_tokens", "countTokens", "tool_runner", "toolRunner")
BATCH = "batches.create"

_Container: TypeAlias = list[Json] | Object
_Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

_CONSTANTS = {"true": True, "false": False, "null": None, "__name__": "__main__"}
_OMISSIONS = ("undefined", "NOT_GIVEN", "not_given", "omit")
_DICT_MAKERS = ("dict", "Request", "MessageCreateParamsNonStreaming")  # as well as the SDK's `…Param`
_MODULES = ("textwrap", "inspect", "json", "JSON", "copy", "typing")
# These leave their arguments and their object as they are. Any other function may change them.
_READERS = frozenset(
    {"print", "pprint", "log", "dir", "debug", "info", "warning", "warn", "error", "len", "str", "repr", "dump"}
    | {"dumps", "stringify", "isinstance", "enumerate", "zip", "sorted", "reversed", "get", "items", "keys", "values"}
    | {"map", "filter", "find", "slice", "join", "format", "includes", "post", "list", "copy", "deepcopy"}
)
_QUOTED = 200  # characters of code, which is more than a placeholder shows
_DEEPEST_CALL = 8  # of the code's own functions within one another
_MOST_ROUNDS = 200  # of a loop that is followed round by round


class SdkCall(NamedTuple):
    method: str
    arguments: Object


class Outcome(NamedTuple):
    calls: list[SdkCall]
    values: list[Json]  # if there is no call: the lists and objects that the statements name or state, in order


class _Exit(Exception):
    """A `return`, `raise`, `break` or `continue`."""

    def __init__(self, statement: ast.stmt, value: Json = None) -> None:
        self.value = value
        self.is_break = isinstance(statement, ast.Break)
        self.leaves_function = isinstance(statement, ast.Return | ast.Raise)


class _Change(NamedTuple):
    container: _Container
    before: _Container


def evaluate(tree: ast.Module, code: str, source_of: Callable[[ast.AST], str]) -> Outcome:
    """The calls that the code makes. `source_of` gives the code of a node, for a placeholder to quote."""
    try:
        return _Evaluator(Budget(code), source_of).outcome(tree)
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _sdk_method(node: ast.AST) -> str:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="messages") | ast.Name(id="messages"), attr=name)):
            return name if name in METHODS else ""
        case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="batches"), attr="create")):
            return BATCH
    return ""


def _last_name(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def _refill(container: Any, contents: Any) -> None:
    if isinstance(container, list):
        container[:] = contents
    else:
        container.clear()
        container.update(contents)


def _blurred(before: Any, after: Any, unknown: str) -> _Container:
    """What is known of a list or an object that is either as it was before or as it is after."""
    if isinstance(before, dict):
        changed = [key for key in before | after if before.get(key, OMITTED) is not after.get(key, OMITTED)]
        return before | dict.fromkeys(changed, unknown)
    has_grown = len(after) >= len(before) and all(old is new for old, new in zip(before, after, strict=False))
    if not has_grown:
        return [unknown]
    return [*before, unknown] if len(after) > len(before) else before


class _Evaluator:
    def __init__(self, budget: Budget, source_of: Callable[[ast.AST], str]) -> None:
        self._budget = budget
        self._source_of = cache(lambda node: source_of(node)[:_QUOTED])
        self._scope: ChainMap[str, Json] = ChainMap()
        self._functions: dict[str, tuple[_Function, ChainMap[str, Json]]] = {}
        self._definitions: dict[_Function | ast.ClassDef, ChainMap[str, Json]] = {}
        self._outer_names: set[str] = set()  # declared `global` or `nonlocal`
        self._entered: set[_Function] = set()
        self._stack: list[_Function] = []
        self._journals: list[dict[int, _Change]] = []
        self._doubtful_exits: list[_Exit] = []  # from branches that may not have been taken
        self._calls: list[SdkCall] = []
        self._stated: list[Json] = []

    def outcome(self, tree: ast.Module) -> Outcome:
        with suppress(_Exit):
            self._run(tree.body)
        followed = set()
        while waiting := [node for node in self._definitions if node not in followed]:
            followed.update(waiting)
            for definition in reversed(waiting):  # callers tend to stand below what they call
                self._follow_uncalled(definition)
        if not self._calls:
            self._scope = ChainMap()
            for node in filter(_sdk_method, ast.walk(tree)):
                self._value(node)
        stated = [] if self._calls else [values.settled(value, self._budget) for value in self._stated]
        return Outcome(self._calls, stated)

    def _follow_uncalled(self, definition: _Function | ast.ClassDef) -> None:
        """Follows a function or a class that the code only defines, with placeholders for its arguments."""
        outer = self._definitions[definition]
        if not isinstance(definition, ast.ClassDef):
            if definition not in self._entered:
                with self._journal() as changes:
                    self._enter(definition, outer, [], {})
                self._undo(changes)
            return
        instance: Object = {}
        self._scope = outer.new_child(instance)
        methods = [node for node in definition.body if isinstance(node, _Function)]
        with suppress(_Exit):
            self._run([node for node in definition.body if not isinstance(node, _Function)])
        # The constructor goes first. Any method may have been called before one that sends.
        methods.sort(key=lambda node: (node.name != "__init__", any(map(_sdk_method, ast.walk(node)))))
        for method in methods:
            with self._journal() as changes:
                self._enter(method, outer, [instance], {})
            if method.name != "__init__":
                self._blur(changes, placeholder_for(f"what {method.name}() changes"))

    # What may or may not have happened

    @contextmanager
    def _journal(self) -> Iterator[dict[int, _Change]]:
        """Notes how each list, object and scope was before its first change."""
        self._journals.append({})
        try:
            yield self._journals[-1]
        finally:
            self._journals.pop()

    def _changing(self, container: Any) -> Any:
        for journal in self._journals:
            if id(container) not in journal:
                self._budget.look_at(container)
                journal[id(container)] = _Change(container, container.copy())
        return container

    def _undo(self, changes: dict[int, _Change]) -> list[_Change]:
        """Takes the changes back, and gives the changes that would redo them."""
        redo = [_Change(container, container.copy()) for container, _ in changes.values()]
        for container, before in changes.values():
            _refill(container, before)
        return redo

    def _blur(self, changes: dict[int, _Change], unknown: str) -> None:
        for container, before in changes.values():
            _refill(container, _blurred(before, container, unknown))

    def _perhaps(self, cause: ast.AST, *branches: Sequence[ast.AST]) -> None:
        """Follows branches of which any one or none is taken."""
        endings = []
        for branch in branches:
            goes_on = True
            with self._journal() as changes:
                try:
                    self._run(branch)
                except _Exit as exit:
                    self._doubtful_exits.append(exit)
                    goes_on = not exit.leaves_function or bool(self._stack)
            ending = self._undo(changes)
            endings += ending if goes_on else []
        unknown = placeholder_for(f"depends on {self._source_of(cause)}")
        for container, after in endings:
            _refill(container, _blurred(container, after, unknown))

    # Statements

    def _run(self, statements: Sequence[ast.AST]) -> None:
        for statement in statements:
            self._budget.spend(STEP)
            self._execute(statement)

    def _execute(self, node: ast.AST) -> None:
        match node:
            case ast.expr():
                self._value(node)
            case ast.Expr(value=expression):
                self._state(self._value(expression))
            case ast.Assign(targets=targets, value=expression):
                value = self._value(expression)
                self._state(value)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as expression):
                self._execute(ast.Assign([target], expression))
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete(targets=targets):
                for target in targets:
                    self._assign(target, OMITTED)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self._outer_names.update(names)
            case ast.FunctionDef(name=""):  # a callback, which may be called any number of times
                with self._journal() as changes:
                    self._enter(node, self._scope, [], {})
                self._blur(changes, placeholder_for("what a callback changes"))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._functions[node.name] = (node, self._scope)
                self._definitions[node] = self._scope
            case ast.ClassDef():
                self._definitions[node] = self._scope
            case ast.Return(value=expression):
                raise _Exit(node, expression and self._value(expression))
            case ast.Raise() | ast.Break() | ast.Continue():
                raise _Exit(node)
            case _:
                self._execute_compound(node)

    def _execute_compound(self, node: ast.AST) -> None:
        match node:
            case ast.If(test=test):
                is_true = self._truth(self._value(test))
                if is_true is None:
                    self._perhaps(test, node.body, node.orelse)
                else:
                    self._run(node.body if is_true else node.orelse)
            case ast.For() | ast.AsyncFor():
                self._loop(node.iter, node.target, node.body)
                self._perhaps(node.iter, node.orelse)
            case ast.While(test=test):
                self._loop(test, None, node.body)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self._value(item.context_expr)
                    if item.optional_vars:
                        self._assign(item.optional_vars, self._unknown(item.context_expr))
                self._run(node.body)
            case ast.Try() | ast.TryStar():
                self._run([*node.body, *node.orelse, *node.finalbody])  # as it goes when nothing fails
            case ast.Match(subject=subject):
                self._value(subject)
                self._perhaps(subject, *(case.body for case in node.cases))

    def _loop(self, head: ast.expr, target: ast.expr | None, body: list[ast.stmt]) -> None:
        """Follows each round over a known list. Of any other loop it follows the first, which makes a real request."""
        items = self._value(head)
        earlier_exits = len(self._doubtful_exits)
        if target is None or not self._can_go_through(items):
            if target:
                self._assign(target, self._unknown(target))
            self._perhaps(head, body)
        else:
            with self._journal() as changes:
                for item in list(items):
                    self._assign(target, item)
                    if not self._round(body):
                        break
            if len(self._doubtful_exits) > earlier_exits:
                self._blur(changes, placeholder_for(f"depends on {self._source_of(head)}"))
        exits = self._doubtful_exits[earlier_exits:]
        self._doubtful_exits[earlier_exits:] = [exit for exit in exits if exit.leaves_function][:1]

    def _can_go_through(self, items: Json) -> bool:
        return isinstance(items, list) and len(items) <= _MOST_ROUNDS and values.is_known(items)

    def _round(self, body: list[ast.stmt]) -> bool:
        """Follows one round of a loop, and gives whether the next is sure to come."""
        earlier_exits = len(self._doubtful_exits)
        try:
            self._run(body)
        except _Exit as exit:
            if exit.leaves_function:
                raise
            if exit.is_break:
                return False
        return len(self._doubtful_exits) == earlier_exits

    def _state(self, value: Json) -> None:
        if isinstance(value, list | dict) and not self._stack:
            self._stated.append(value)

    def _assign(self, target: ast.expr, value: Json) -> None:
        match target:
            case ast.Name(id=name):
                scopes = self._scope.maps if name in self._outer_names else []
                owner = next((scope for scope in scopes if name in scope), self._scope.maps[0])
                self._changing(owner)[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                fits = self._can_go_through(value) and len(value) == len(targets)
                for at, part in enumerate(targets):
                    self._assign(part, value[at] if fits else self._unknown(part))
            case ast.Starred(value=rest):
                self._assign(rest, self._unknown(rest))
            case ast.Attribute(value=holder, attr=key):
                self._put(target, self._value(holder), key, value)
            case ast.Subscript(value=holder, slice=index):
                key = self._value(index)
                self._put(target, self._to_change(holder, {} if values.is_known(key) else None), key, value)

    def _put(self, target: ast.expr, container: Json, key: Json, value: Json) -> None:
        if isinstance(container, dict) and isinstance(key, str) and values.is_known(key):
            self._changing(container)[key] = value
        elif self._has_item(container, key) and value is OMITTED:
            del self._changing(container)[key]
        elif self._has_item(container, key):
            self._changing(container)[key] = value
        else:
            self._spoil(container, target)

    def _has_item(self, items: Json, index: Json) -> bool:
        """Whether the index is sure to pick a known item. A placeholder on the way may stand for several."""
        if not isinstance(items, list) or not isinstance(index, int) or not -len(items) <= index < len(items):
            return False
        on_the_way = items[: index + 1] if index >= 0 else items[index:]
        return values.is_known(on_the_way)

    def _spoil(self, container: Json, cause: ast.expr) -> None:
        """Marks a list or an object that code which cannot be followed may have changed."""
        code = f"what {self._source_of(cause)} changes"
        if isinstance(container, list):
            self._changing(container).append(placeholder_for(code))
        elif isinstance(container, dict):
            self._changing(container)[SPREAD] = placeholder_for(code)

    def _to_change(self, node: ast.expr, empty: _Container | None) -> Json:
        """The value of a node that is about to be added to. An unknown name becomes a list or an object for that."""
        value = self._value(node)
        if empty is None or not is_placeholder(value) or not isinstance(node, ast.Name | ast.Attribute):
            return value
        code = self._source_of(node)
        begun = values.items_of(value, code) if isinstance(empty, list) else values.fields_of(value, code)
        self._assign(node, begun)
        self._state(begun)
        return begun

    def _augment(self, node: ast.AugAssign) -> None:
        added = self._value(node.value)
        old = self._to_change(node.target, [] if isinstance(added, list) else None)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            self._extend(old, values.items_of(added, self._source_of(node.value)))
        elif isinstance(old, dict):
            self._extend(old, values.fields_of(added, self._source_of(node.value)))
        else:
            try:
                self._assign(node.target, values.combined(node.op, old, added, self._budget))
            except Unknowable:
                self._assign(node.target, self._unknown(node.target))

    def _extend(self, container: Any, more: Any) -> None:
        self._budget.spend(STEP * len(more))
        if isinstance(container, list):
            self._changing(container).extend(more)
        else:
            self._changing(container).update(more)

    # Expressions

    def _unknown(self, node: ast.AST) -> str:
        return placeholder_for(self._source_of(node))

    def _value(self, node: Any) -> Json:
        try:
            value = self._known_value(node)
        except Unknowable:
            value = self._unknown(node)
        self._budget.look_at(value)
        return value

    def _truth(self, value: Json) -> bool | None:
        try:
            return values.truth(value)
        except Unknowable:
            return None

    def _known_value(self, node: ast.expr) -> Json:
        match node:
            case ast.Constant(value=str() | None as constant):
                return constant
            case ast.Constant(value=constant):
                return values.number(constant)
            case ast.Name(id=name) if name in self._scope:
                if not is_placeholder(self._scope[name]):  # otherwise the name says more than what it was given
                    return self._scope[name]
                raise Unknowable
            case ast.Name(id=name) if name in _CONSTANTS:
                return _CONSTANTS[name]
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in _OMISSIONS:
                return OMITTED
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._items(items)
            case ast.Dict(keys=keys, values=fields):
                return self._fields(list(zip(keys, fields, strict=True)))
            case ast.JoinedStr(values=parts):
                return values.joined([self._value(part) for part in parts], self._budget)
            case ast.FormattedValue(value=inner, conversion=conversion, format_spec=spec):
                with suppress(Unknowable):
                    if conversion in (-1, ord("s")):
                        return values.spelled(self._value(inner), self._value(spec) if spec else "")
                return self._unknown(inner)
            case ast.Await(value=inner):
                return self._value(inner)
            case ast.NamedExpr(target=target, value=inner):
                value = self._value(inner)
                self._assign(target, value)
                return value
            case ast.Call():
                return self._call(node)
            case ast.ListComp(generators=[loop]) | ast.GeneratorExp(generators=[loop]):
                return self._comprehension(node.elt, loop)
        return self._operation(node)

    def _operation(self, node: ast.expr) -> Json:
        match node:
            case ast.Attribute(value=holder, attr=key):
                return self._looked_up(self._value(holder), key)
            case ast.Subscript(value=holder, slice=index):
                return self._looked_up(self._value(holder), self._value(index))
            case ast.BinOp(left=left, op=sign, right=right):
                return values.combined(sign, self._value(left), self._value(right), self._budget)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -values.number(self._value(operand))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                if (is_true := self._truth(self._value(operand))) is not None:
                    return not is_true
            case ast.Compare(left=left, ops=[sign], comparators=[right]):
                return values.compared(sign, self._value(left), self._value(right))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                if (is_true := self._truth(self._value(test))) is not None:
                    return self._value(body if is_true else otherwise)
                self._perhaps(test, [body], [otherwise])
            case ast.BoolOp(op=sign, values=operands):
                return self._first_decisive(operands, decides=isinstance(sign, ast.Or))
            case ast.Lambda() | ast.ListComp() | ast.GeneratorExp() | ast.DictComp() | ast.SetComp():
                pass  # they have names of their own
            case _:
                self._perhaps(node, [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)])
        raise Unknowable

    def _first_decisive(self, operands: list[ast.expr], decides: bool) -> Json:
        for at, operand in enumerate(operands[:-1]):
            value = self._value(operand)
            is_true = self._truth(value)
            if is_true is None:
                self._perhaps(operand, operands[at + 1 :])
                raise Unknowable
            if is_true == decides:
                return value
        return self._value(operands[-1])

    def _looked_up(self, holder: Json, key: Json) -> Json:
        is_field = isinstance(holder, dict) and isinstance(key, str) and key in holder and SPREAD not in holder
        if is_field or self._has_item(holder, key):
            return holder[key]
        raise Unknowable

    def _items(self, nodes: list[ast.expr]) -> list[Json]:
        items: list[Json] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                more = values.items_of(self._value(node.value), self._source_of(node.value))
                self._budget.spend(STEP * len(more))
                items += more
            else:
                items.append(self._value(node))
        return items

    def _fields(self, pairs: Sequence[tuple[ast.expr | str | None, ast.expr]]) -> Object:
        """The object that the pairs make. A key of None stands for `**`."""
        fields: Object = {}
        for name, node in pairs:
            key = self._value(name) if isinstance(name, ast.expr) else name
            value = self._value(node)
            if name is None:
                more = values.fields_of(value, self._source_of(node))
                self._budget.spend(STEP * len(more))
                fields |= more
            elif type(key) in (str, int) and values.is_known(key):
                fields[str(key)] = value
            else:
                fields |= values.fields_of("", self._source_of(name))
        return fields

    def _comprehension(self, element: ast.expr, loop: ast.comprehension) -> list[Json]:
        items = self._value(loop.iter)
        is_known = self._can_go_through(items)
        outer, self._scope = self._scope, self._scope.new_child()
        try:
            made = []
            for item in list(items) if is_known else [self._unknown(loop.target)]:
                self._assign(loop.target, item)
                verdicts = [self._truth(self._value(condition)) for condition in loop.ifs]
                if not is_known or None in verdicts:
                    self._perhaps(loop.iter, [element])
                    raise Unknowable
                if all(verdicts):
                    made.append(self._value(element))
            return made
        finally:
            self._scope = outer

    # Calls

    def _call(self, node: ast.Call) -> Json:
        name = _last_name(node.func)
        holder = node.func.value if isinstance(node.func, ast.Attribute) else None
        given = self._items(node.args)
        named = self._fields([(keyword.arg, keyword.value) for keyword in node.keywords])
        if method := _sdk_method(node):
            self._note_call(node, method, given, named)
            raise Unknowable
        if holder is None and self._can_enter(name):
            is_spread = any(isinstance(argument, ast.Starred) for argument in node.args)
            function, outer = self._functions[name]
            result = self._enter(function, outer, [] if is_spread else given, named, is_complete=not is_spread)
            if is_placeholder(result) or function.decorator_list:
                raise Unknowable
            return result
        if (name in _DICT_MAKERS or name.endswith("Param")) and len(given) <= 1:
            base = values.fields_of(given[0], self._source_of(node.args[0])) if given else {}
            self._budget.spend(STEP * len(base))
            return base | named
        subjects = given
        if holder is not None and _last_name(holder) not in _MODULES:
            owner = self._to_change(holder, [] if name in ("append", "push", "extend") else None)
            if self._change_by_method(node, owner, given, named):
                raise Unknowable
            subjects = [owner, *given]
        elif not name:
            self._value(node.func)
        with suppress(Unknowable):
            return values.applied(name, subjects, named, self._budget)
        if name not in _READERS:
            for subject in (*subjects, *named.values()):
                self._spoil(subject, node)
        raise Unknowable

    def _can_enter(self, name: str) -> bool:
        """Whether the name is a function of the code's own, and this is no recursion."""
        if name not in self._functions or len(self._stack) >= _DEEPEST_CALL:
            return False
        function, _ = self._functions[name]
        return function not in self._stack

    def _change_by_method(self, node: ast.Call, owner: Json, given: list[Json], named: Object) -> bool:
        """Carries out a method that changes a list or an object. Gives False for any other."""
        match owner, _last_name(node.func), given:
            case list(), "append" | "push", _:
                self._extend(owner, given)
            case list(), "extend", [more]:
                self._extend(owner, values.items_of(more, self._source_of(node.args[0])))
            case list(), "unshift", _:
                self._budget.spend(STEP * len(given))
                self._changing(owner)[:0] = given
            case list(), "insert", [int(at), item] if at == 0 or self._has_item(owner, at):
                self._changing(owner).insert(at, item)
            case list(), "pop", [] if self._has_item(owner, -1):
                self._changing(owner).pop()
            case dict(), "pop", [str(key), *_] if values.is_known(key):
                self._changing(owner).pop(key, None)
            case list() | dict(), "clear", []:
                self._changing(owner).clear()
            case dict(), "update", [] | [_]:
                more = values.fields_of(given[0], self._source_of(node.args[0])) if given else {}
                self._extend(owner, more | named)
            case _:
                return False
        return True

    def _note_call(self, node: ast.Call, method: str, given: list[Json], named: Object) -> None:
        """Notes a call of the SDK. TypeScript's takes the body and then its options, as objects."""
        if given:
            named = values.fields_of(given[0], self._source_of(node.args[0])) | named
        if len(given) > 1 and isinstance(given[1], dict) and "headers" in given[1]:
            named = named | {"extra_headers": given[1]["headers"]}
        self._budget.spend(100 * STEP)  # a request takes far longer to analyse than to find
        self._calls.append(SdkCall(method, values.settled(named, self._budget)))

    def _enter(
        self,
        function: _Function,
        outer: ChainMap[str, Json],
        given: list[Json],
        named: Object,
        is_complete: bool = True,
    ) -> Json:
        """Follows one of the code's own functions, and gives what it returns."""
        self._budget.spend(10 * STEP)
        self._entered.add(function)
        caller, earlier_exits = self._scope, self._doubtful_exits
        self._scope = outer  # in which the defaults are worked out
        self._scope = outer.new_child(self._parameters(function.args, given, named, is_complete))
        self._doubtful_exits = []
        self._stack.append(function)
        result = None
        with self._journal() as changes:
            try:
                self._run(function.body)
            except _Exit as exit:
                result = exit.value
        if self._doubtful_exits:
            result = placeholder_for(f"depends on {function.name}()")
            self._blur(changes, result)
        self._stack.pop()
        self._scope, self._doubtful_exits = caller, earlier_exits
        return result

    def _parameters(self, declared: ast.arguments, given: list[Json], named: Object, is_complete: bool) -> Object:
        positional = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
        keywords = [parameter.arg for parameter in declared.kwonlyargs]
        self._budget.spend(STEP * (len(positional) + len(keywords)))
        bound: Object = {name: placeholder_for(name) for name in (*positional, *keywords)}
        if is_complete and values.is_known(named):
            defaults = zip(reversed(positional), reversed(declared.defaults), strict=False)
            optional = [*defaults, *zip(keywords, declared.kw_defaults, strict=True)]
            bound |= {name: self._value(default) for name, default in optional if default}
        others = {name: value for name, value in named.items() if name not in bound}
        bound |= dict(zip(positional, given, strict=False))
        bound |= {name: value for name, value in named.items() if name not in others}
        if declared.vararg:
            bound[declared.vararg.arg] = placeholder_for(declared.vararg.arg)
        if declared.kwarg:
            bound[declared.kwarg.arg] = others if given or named else placeholder_for(declared.kwarg.arg)
        return bound
