"""Parses TypeScript into Python's syntax tree, as far as that has the same meaning, so that one evaluator serves both.

Types are passed over. An operator that Python lacks becomes a set of its operands, whose value is never known.
"""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from inspector.base.errors import InputError
from inspector.base.jsontext import MAX_ITEMS, TOO_DEEP
from inspector.base.regex import Regex

T = TypeVar("T")

_TOKEN = Regex(
    r"""(?P<space>(?:\s|//[^\n]*|/\*.*?(?:\*/|\Z)|\A\#![^\n]*)++)
      | (?P<string>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
      | (?P<number>0[xX][\da-fA-F]+|(?:\d[\d_]*(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)
      | (?P<name>[\w$\#]+)
      | (?P<sign>\.\.\.|=>|[=!]==?|[<>]=|\?\.(?!\d)|\+\+|--|(?:&&|\|\||\?\?|\*\*|[-+*/%|&])=?|.)""",
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE_TEXT = Regex(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(?:`|\$\{)", re.DOTALL)
_PATTERN = Regex(r"/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/\w*")
_ESCAPE = Regex(r"\\(?:u\{(10[\da-f]{4}|[\da-f]{1,5})\}|u([\da-f]{4})|x([\da-f]{2})|(.))", re.DOTALL | re.I)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_MODIFIERS = (
    "export",
    "default",
    "declare",
    "abstract",
    "async",
    "public",
    "private",
    "protected",
    "static",
    "readonly",
)
_OPERATORS: dict[str, Any] = {
    "||": ast.Or,
    "&&": ast.And,
    "===": ast.Eq,
    "!==": ast.NotEq,
    "<": ast.Lt,
    ">": ast.Gt,
    "<=": ast.LtE,
    ">=": ast.GtE,
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
}
_LOOSEST_FIRST = ("?? ||", "&&", "| & ^", "=== !== == !=", "< > <= >= in instanceof", "+ -", "* / % **")
_BINDING = {sign: level for level, signs in enumerate(_LOOSEST_FIRST) for sign in signs.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "||=", "&&=", "??=", "|=", "&=", "**=")
_PREFIXES = ("typeof", "void", "new", "yield", "+", "~")
_LONGEST_TYPE_ARGUMENTS = 40  # tokens


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    opens_line: bool


class Parsed(NamedTuple):
    tree: ast.Module
    source_of: Callable[[ast.AST], str]


def parse_typescript(code: str) -> Parsed:
    try:
        parser = _Parser(code)
        return Parsed(parser.module(), parser.source_of)
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _error(code: str, position: int, cause: str) -> InputError:
    column = position - code.rfind("\n", 0, position)
    return InputError(f"cannot read this TypeScript: {cause}", line=code.count("\n", 0, position) + 1, column=column)


def _tokens(code: str) -> Iterator[_Token]:
    position = 0
    opens_line = True
    expects_value = True
    openers: list[str] = []  # of the braces that are open: "{", or "${" in a template
    while match := _TOKEN.match(code, position):
        kind, text = match.lastgroup or "", match[0]
        if text == "`" or (text == "}" and openers[-1:] == ["${"]):
            rest = _TEMPLATE_TEXT.match(code, position + 1)
            if rest is None:
                raise _error(code, position, "a template string is never closed")
            if text == "}":
                openers.pop()
            if not rest[0].endswith("`"):
                openers.append("${")
            kind, text = "template", text + rest[0]
        elif text == "/" and expects_value and (pattern := _PATTERN.match(code, position)):
            kind, text = "pattern", pattern[0]
        elif text in ("'", '"') or (text == "/" and expects_value):
            raise _error(code, position, f"this {text} is never closed")
        elif text == "{":
            openers.append(text)
        elif text == "}" and openers:
            openers.pop()
        if kind == "space":
            opens_line = "\n" in text
        else:
            yield _Token(kind, text, position, opens_line)
            opens_line = False
            expects_value = text == "return" or (kind == "sign" and text not in (")", "]", "}", "!", "++", "--"))
        position += len(text)


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if code := escape[1] or escape[2] or escape[3]:
            return chr(int(code, 16))
        return _LETTERS.get(escape[4], escape[4])

    halves = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")


def _number(text: str) -> ast.expr:
    try:
        value = float(int(text, 16)) if text[:2].lower() == "0x" else float(text)
    except (ValueError, OverflowError):
        return _opaque()
    return ast.Constant(int(value) if value.is_integer() else value)


def _opaque(*operands: ast.expr) -> ast.expr:
    return ast.Set(list(operands))


class _Parser:
    def __init__(self, code: str) -> None:
        self._code = code
        self._tokens: list[_Token] = []
        self._closers: dict[int, int] = {}  # where each bracket is closed
        opened: list[int] = []
        for at, token in enumerate(_tokens(code)):
            if at == MAX_ITEMS:
                raise InputError(f"TypeScript of more than {MAX_ITEMS:,} tokens, which is past the inspector's limit")
            self._tokens.append(token)
            if token.text in _BRACKETS:
                opened.append(at)
            elif opened and token.text == _BRACKETS[self._tokens[opened[-1]].text]:
                self._closers[opened.pop()] = at
        self._end = _Token("end", "", len(code), opens_line=True)
        self._at = 0
        self._spans: dict[ast.AST, tuple[int, int]] = {}
        self._hoisted: list[ast.stmt] = []  # the functions within the statement that is being parsed

    def source_of(self, node: ast.AST) -> str:
        start, stop = self._spans.get(node, (0, 0))
        return self._code[start : min(stop, start + 200)] or getattr(node, "id", "…")

    def module(self) -> ast.Module:
        body = []
        while self._peek().kind != "end":
            if not self._take("}"):  # a fragment may end with the close of a block that it did not open
                body += self._statement()
        return ast.Module(body, [])

    # Tokens

    def _peek(self, ahead: int = 0) -> _Token:
        return self._tokens[self._at + ahead] if self._at + ahead < len(self._tokens) else self._end

    def _next(self) -> _Token:
        token = self._peek()
        if token.kind == "end":
            raise self._unexpected()
        self._at += 1
        return token

    def _take(self, *texts: str) -> bool:
        is_there = self._peek().text in texts
        self._at += is_there
        return is_there

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise self._unexpected()

    def _unexpected(self) -> InputError:
        token = self._peek()
        return _error(self._code, token.start, f"unexpected {token.text[:20]}" if token.text else "it ends too soon")

    def _skip(self) -> None:
        """Passes over one token, or a bracket with all that it holds."""
        self._at = self._closers.get(self._at, self._at)
        self._next()

    def _skip_line(self) -> None:
        """Passes over a declaration, up to its semicolon or to a line that starts another."""
        self._next()
        while not self._take(";") and self._peek().kind != "end":
            follows_sign = self._peek(-1).text in ("=", "|", "&", "?", ":", "=>", ",", "<")
            if self._peek().opens_line and self._peek().kind == "name" and not follows_sign:
                return
            self._skip()

    def _spanning(self, node: Any, start: int) -> Any:
        last = self._tokens[self._at - 1]
        self._spans.setdefault(node, (start, last.start + len(last.text)))
        return node

    def _listed(self, closer: str, item: Callable[[], T]) -> list[T]:
        items = []
        while not self._take(closer):
            items.append(item())
            if self._peek().text != closer:
                self._expect(",")
        return items

    # Types

    def _skip_type(self) -> None:
        while True:
            while self._take("|", "&", "readonly", "typeof", "keyof"):
                pass
            is_parameters = self._peek().text == "("
            self._skip()
            while self._peek().text in ("<", "[") and not self._peek().opens_line:
                if not self._skip_type_arguments():
                    self._skip()
            if not self._take(".", "|", "&", "is") and not (is_parameters and self._take("=>")):
                return

    def _skip_type_arguments(self) -> bool:
        if self._peek().text != "<":
            return False
        start = self._at
        depth = 0
        for _ in range(_LONGEST_TYPE_ARGUMENTS):
            text = self._peek().text
            if text in ("", ";", ")", "&&", "||"):
                break
            depth += (text == "<") - (text == ">")
            self._skip()
            if depth == 0:
                return True
        self._at = start
        return False

    def _skip_annotation(self) -> None:
        self._take("?", "!")
        if self._take(":"):
            self._skip_type()

    # Statements

    def _statement(self) -> list[ast.stmt]:
        outer, self._hoisted = self._hoisted, []
        while self._peek().text in _MODIFIERS and self._peek(1).kind == "name" and self._peek(2).text != "=>":
            self._next()
        statements = self._declaration()
        if statements is None:
            statements = self._control()
        if statements is None:
            statements = self._simple()
            if not self._take(";") and not self._peek().opens_line and self._peek().text not in ("}", "else"):
                raise self._unexpected()
        statements, self._hoisted = [*self._hoisted, *statements], outer
        return statements

    def _block(self) -> list[ast.stmt]:
        if not self._take("{"):
            return self._statement()
        body = []
        while not self._take("}") and self._peek().kind != "end":
            body += self._statement()
        return body

    def _declaration(self) -> list[ast.stmt] | None:
        word = self._peek().text
        is_named = self._peek(1).kind == "name"
        if word == "import" and self._peek(1).text not in ("(", "."):
            while self._next().kind != "string":
                pass
            return []
        if word in ("export", "type") and self._peek(1).text in ("{", "*"):
            self._skip_line()
            return []
        if word in ("interface", "enum", "namespace", "class") and is_named:
            name = self._peek(1).text
            while self._peek().text != "{":
                self._skip()
            if word == "class":
                return [self._class(name)]
            self._skip()
            return []
        if word == "type" and is_named:
            self._skip_line()
            return []
        if self._take("function"):
            self._take("*")
            return [self._function(self._next().text)]
        return [] if self._take(";") else None

    def _class(self, name: str) -> ast.stmt:
        self._expect("{")
        members: list[ast.stmt] = []
        while not self._take("}"):
            while self._peek().text in (*_MODIFIERS, "get", "set", "*") and self._peek(1).text not in "(=:":
                self._next()
            member = self._next().text
            if self._peek().text in ("(", "<"):
                method = self._function("__init__" if member == "constructor" else member)
                method.args.args.insert(0, ast.arg("this"))
                members.append(method)
                continue
            self._skip_annotation()
            if self._take("="):
                members.append(ast.Assign([ast.Name(member)], self._expression()))
            self._take(";")
        node: Any = ast.ClassDef
        return node(name=name, body=members)  # type: ignore[no-any-return]

    def _control(self) -> list[ast.stmt] | None:
        if self._take("if"):
            test = self._primary()
            body = self._block()
            return [ast.If(test, body, self._block() if self._take("else") else [])]
        if self._take("while"):
            return [ast.While(self._primary(), self._block(), [])]
        if self._take("do"):
            body = self._block()
            self._expect("while")
            return [ast.While(self._primary(), body, [])]
        if self._take("for"):
            return self._for()
        if self._take("switch"):
            subject = self._primary()
            return [ast.While(subject, self._block(), [])]
        if self._peek().text == "case" or (self._peek().text, self._peek(1).text) == ("default", ":"):
            while not self._take(":"):
                self._skip()
            body = self._block() if self._peek().text == "{" else []
            while self._peek().text not in ("case", "default", "}", ""):
                body += self._statement()
            return [ast.If(_opaque(), body, [])]
        if self._take("try", "finally"):
            return self._block()
        if self._take("catch"):  # the code is read as it goes when nothing fails
            if self._peek().text == "(":
                self._skip()
            self._skip()
            return []
        return None

    def _for(self) -> list[ast.stmt]:
        self._take("await")
        start = self._peek().start
        closer = self._closers.get(self._at, self._at)
        self._expect("(")
        target: ast.expr = ast.Tuple([])
        if self._take("const", "let", "var"):
            target = self._binding()
        items = self._expression() if self._take("of") else _opaque()
        self._at = closer + 1
        return [ast.For(target, self._spanning(items, start), self._block(), [])]

    def _simple(self) -> list[ast.stmt]:
        if self._take("const", "let", "var"):
            statements = [self._declarator()]
            while self._take(","):
                statements.append(self._declarator())
            return statements
        if self._take("return"):
            is_bare = self._peek().opens_line or self._peek().text in (";", "}")
            return [ast.Return(None if is_bare else self._expression())]
        if self._take("throw"):
            return [ast.Raise(self._expression())]
        if self._take("break"):
            return [ast.Break()]
        if self._take("continue"):
            return [ast.Continue()]
        if self._take("delete"):
            return [ast.Delete([self._expression()])]
        return self._effect()

    def _effect(self) -> list[ast.stmt]:
        """An expression or an assignment. Values with commas between them, as copied out of a list, make a list."""
        start = self._peek().start
        left = self._expression()
        if self._peek().text == ",":
            items = [left]
            while self._take(",") and self._peek().kind != "end":
                items.append(self._expression())
            return [ast.Expr(ast.List(items))]
        if self._peek().text not in _ASSIGNMENTS:
            return [ast.Expr(left)]
        sign = self._next().text
        right = self._expression()
        if isinstance(left, ast.Name):
            self._hoisted.append(ast.Nonlocal([left.id]))
        if sign == "+=":
            return [ast.AugAssign(left, ast.Add(), right)]  # type: ignore[arg-type]
        return [ast.Assign([left], right if sign == "=" else self._spanning(_opaque(right), start))]

    def _declarator(self) -> ast.stmt:
        target = self._binding()
        self._skip_annotation()
        value = self._expression() if self._take("=") else ast.Name("undefined")
        function = self._hoisted[-1] if self._hoisted else None
        if isinstance(target, ast.Name) and isinstance(value, ast.Lambda) and isinstance(function, ast.FunctionDef):
            function.name = target.id
        if not isinstance(target, ast.Name):
            value = _opaque(value)
        return ast.Assign([target], value)

    def _binding(self) -> ast.expr:
        """A name, or a pattern as a tuple of all the names in it, none of which gets a known value."""
        start = self._at
        self._skip()
        names = [ast.Name(token.text) for token in self._tokens[start : self._at] if token.kind == "name"]
        if self._at == start + 1 and names:
            return names[0]
        return ast.Tuple([ast.Starred(name) for name in names])

    # Functions

    def _function(self, name: str) -> ast.FunctionDef:
        self._skip_type_arguments()
        parameters = self._listed(")", self._parameter) if self._take("(") else [(self._binding(), None)]
        self._skip_annotation()
        self._take("=>")
        body: list[ast.stmt] = [
            ast.Assign([target], _opaque()) for target, _ in parameters if not isinstance(target, ast.Name)
        ]
        if self._peek().text == "{":
            body += self._block()
        else:
            outer, self._hoisted = self._hoisted, []
            result = self._expression()
            ending: ast.stmt = ast.Return(result)
            if self._take(*_ASSIGNMENTS):
                ending = ast.Assign([result], _opaque(self._expression()))
            body, self._hoisted = [*body, *self._hoisted, ending], outer
        names = [ast.arg(getattr(target, "id", "")) for target, _ in parameters]
        defaults = [default or ast.Name(name.arg) for name, (_, default) in zip(names, parameters, strict=True)]
        declared = ast.arguments([], names, None, [], [], None, defaults)
        node: Any = ast.FunctionDef
        return node(name=name, args=declared, body=body, decorator_list=[])  # type: ignore[no-any-return]

    def _parameter(self) -> tuple[ast.expr, ast.expr | None]:
        while self._peek().text in _MODIFIERS and self._peek(1).kind == "name":
            self._next()
        target = ast.Tuple([ast.Starred(self._binding())]) if self._take("...") else self._binding()
        self._skip_annotation()
        return target, self._expression() if self._take("=") else None

    def _function_value(self) -> ast.expr:
        function = self._function("")
        self._hoisted.append(function)
        return ast.Lambda(function.args, _opaque())

    def _is_at_arrow(self) -> bool:
        if self._peek().text != "(":
            return self._peek().kind == "name" and self._peek(1).text == "=>"
        start = self._at
        try:
            self._skip()
            if self._take(":"):
                self._skip_type()
            return self._peek().text == "=>"
        finally:
            self._at = start

    # Expressions

    def _expression(self) -> ast.expr:
        start = self._peek().start
        node = self._binary(0)
        if self._take("?"):
            body = self._expression()
            self._expect(":")
            node = ast.IfExp(node, body, self._expression())
        return self._spanning(node, start)  # type: ignore[no-any-return]

    def _binary(self, loosest: int) -> ast.expr:
        start = self._peek().start
        node = self._unary()
        while True:
            self._spanning(node, start)
            if self._take("as", "satisfies"):
                self._skip_type()
                continue
            level = _BINDING.get(self._peek().text, -1)
            if level < loosest:
                return node
            sign = _OPERATORS.get(self._next().text)
            right = self._binary(level + 1)
            if sign is None:
                node = _opaque(node, right)
            elif issubclass(sign, ast.boolop):
                node = ast.BoolOp(sign(), [node, right])
            elif issubclass(sign, ast.cmpop):
                node = ast.Compare(node, [sign()], [right])
            else:
                node = ast.BinOp(node, sign(), right)

    def _unary(self) -> ast.expr:
        if self._take("await"):
            return self._unary()
        if self._take("-"):
            return ast.UnaryOp(ast.USub(), self._unary())
        if self._take("!"):
            return ast.UnaryOp(ast.Not(), self._unary())
        if self._take("++", "--"):
            return ast.NamedExpr(self._unary(), _opaque())  # type: ignore[arg-type]
        if self._take(*_PREFIXES):
            return _opaque(self._unary())
        return self._postfix()

    def _postfix(self) -> ast.expr:
        start = self._peek().start
        node = self._primary()
        while True:
            self._spanning(node, start)
            token = self._peek()
            if self._take("(") or self._take_type_arguments_of_call():
                node = ast.Call(node, self._listed(")", self._element), [])
            elif self._take("["):
                node = ast.Subscript(node, self._expression())
                self._expect("]")
            elif self._take(".", "?."):
                if self._peek().kind == "name":
                    node = ast.Attribute(node, self._next().text)
            elif token.opens_line:
                return node
            elif token.text.startswith("`"):
                node = ast.Call(ast.Name(""), [node, self._primary()], [])  # what a tag makes of it is not known
            elif self._take("++", "--"):
                node = ast.NamedExpr(node, _opaque())  # type: ignore[arg-type]
            elif not self._take("!"):
                return node

    def _take_type_arguments_of_call(self) -> bool:
        start = self._at
        if self._skip_type_arguments() and self._take("("):
            return True
        self._at = start
        return False

    def _primary(self) -> ast.expr:
        if self._peek().text == "async" and (self._peek(1).kind == "name" or self._peek(1).text == "("):
            self._next()
        if self._take("function"):
            self._at += self._peek().kind == "name"
            return self._function_value()
        if self._is_at_arrow():
            return self._function_value()
        if self._take("("):
            node = self._expression()
            if self._take(*_ASSIGNMENTS):
                node = ast.NamedExpr(node, _opaque(self._expression()))  # type: ignore[arg-type]
            self._expect(")")
            return node
        if self._take("["):
            return ast.List(self._listed("]", self._element))
        if self._take("{"):
            pairs = self._listed("}", self._field)
            return ast.Dict([key for key, _ in pairs], [value for _, value in pairs])
        return self._atom()

    def _atom(self) -> ast.expr:
        token = self._peek()
        if token.kind == "sign" or token.text.startswith("}"):
            raise self._unexpected()
        self._next()
        match token.kind:
            case "string":
                return ast.Constant(_unescaped(token.text[1:-1]))
            case "number":
                return _number(token.text)
            case "name":
                return ast.Name(token.text)
            case "template":
                return self._template(token.text)
        return _opaque()

    def _template(self, piece: str) -> ast.expr:
        parts: list[ast.expr] = []
        while not piece.endswith("`"):
            parts += [ast.Constant(_unescaped(piece[1:-2])), ast.FormattedValue(self._expression(), -1, None)]
            if self._peek().kind != "template":
                raise self._unexpected()
            piece = self._next().text
        return ast.JoinedStr([*parts, ast.Constant(_unescaped(piece[1:-1]))])

    def _element(self) -> ast.expr:
        if not self._take("..."):
            return self._expression()
        if self._peek().text in (",", "]", ")", "}"):  # the author has left something out
            return _opaque()
        return ast.Starred(self._expression())

    def _field(self) -> tuple[ast.expr | None, ast.expr]:
        start = self._peek().start
        if self._peek().text == "...":
            spread = self._element()
            return None, spread.value if isinstance(spread, ast.Starred) else spread
        if self._peek().text == "async" and self._peek(1).kind == "name":
            self._next()
        if self._take("["):
            key = self._expression()
            self._expect("]")
        else:
            key = self._atom()
        name = ast.Constant(key.id) if isinstance(key, ast.Name) and self._tokens[self._at - 1].text != "]" else key
        if self._peek().text == "(":
            return name, self._spanning(self._function_value(), start)
        if name is not key and self._peek().text in (",", "}"):
            return name, key
        self._expect(":")
        return name, self._expression()
