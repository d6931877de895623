"""A game's texts, from TextWorld's parse of its grammar and TextWorld's queries of its facts.

TextWorld's own `derive` gives the same, but parses each query anew and copies at each symbol.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from alfworld.agents.utils.misc import Demangler
from textworld import logic
from textworld.envs.pddl import textgen
from textworld.envs.pddl.logic import GameLogic
from textworld.generator.game import EntityInfo

from byheart.envs.alfworld.grounding import Grounding

Binding = dict[Any, Any]
"""From TextWorld's placeholders to its variables."""


class Narrator:
    def __init__(self, grammar: str, grounding: Grounding) -> None:
        self._logic, self._words, self._template_words = _parsed(grammar)
        self._grounding = grounding
        self._commands: dict[tuple[str, ...], str] = {}
        entities = {name for _, *names in grounding.facts for name in names}
        self._infos = {name: EntityInfo(name, grounding.types[name]) for name in entities}
        demangler = Demangler(game_infos=self._infos)
        for name, info in self._infos.items():
            info.name = demangler.demangle_alfred_name(name)
            info.definite, info.indefinite = "the", "a"
        rules = logic.GameLogic()
        for name, supertypes in dict(reversed(grounding.supertypes)).items():
            rules.types.add(logic.Type(name, supertypes))
        told = (self._fact(name, names) for name, *names in grounding.facts if name in self._words)
        self._state = logic.State(rules, told)

    def intro(self) -> str:
        return self._told(_symbols("#intro#"), {})

    def command(self, operator: str) -> str:
        """What a player types for one of the planner's operators."""
        action, *names = operator.split()
        named = zip(self._grounding.parameters[action], names, strict=False)
        words = self._template_words[action]
        key = (action, *(name for (parameter, _), name in named if parameter in words))
        if key not in self._commands:
            template = self._logic.actions[action].template
            self._commands[key] = self._told(_symbols(template), self._bound(operator))
        return self._commands[key]

    def feedback(self, operator: str) -> str:
        rule = self._logic.actions[operator.split()[0]].feedback_rule
        return self._told(_symbols(rule), self._bound(operator))

    def change(self, effect: str) -> None:
        """Take in an effect, which the planner writes as `NegatedAtom holds(agent1, mug)`."""
        sign, name, *names = re.findall(r"[^\s(),]+", effect)
        fact = self._fact(f"not_{name}" if sign == "NegatedAtom" else name, names)
        self._state.remove_fact(fact.negate())
        self._state.add_fact(fact)
        if any(words & {name, f"not_{name}"} for words in self._template_words.values()):
            self._commands.clear()

    def _fact(self, name: str, names: Iterable[str]) -> Any:
        return logic.Proposition(name, [logic.Variable(n, self._grounding.types[n]) for n in names])

    def _bound(self, operator: str) -> Binding:
        action, *names = operator.split()
        named = zip(self._grounding.parameters[action], names, strict=False)
        return {logic.Placeholder(p, kind): logic.Variable(name, kind) for (p, kind), name in named}

    def _told(self, symbols: Iterable[Any], binding: Binding) -> str:
        return "".join(self._text(symbol, binding) for symbol in symbols)

    def _text(self, symbol: Any, binding: Binding) -> str:
        if isinstance(symbol, textgen.NonterminalSymbol):
            rules = self._logic.grammar._rules[str(symbol)]
            rule = next(rule for rule in rules if self._matches(rule.condition, binding))
            return self._told(rule.rhs, binding)
        if isinstance(symbol, textgen.EvalSymbol):
            variables = {p.name: self._infos[variable.name] for p, variable in binding.items()}
            return self._told(symbol.derive({"variables": variables}), binding)
        if isinstance(symbol, textgen.ConditionalSymbol):
            return "".join(self._each(symbol, binding))
        if isinstance(symbol, textgen.ListSymbol):
            return self._told(textgen.display_list(self._each(symbol.symbol, binding), {}), binding)
        return str(symbol)

    def _each(self, symbol: Any, binding: Binding) -> list[str]:
        return [self._text(symbol.expression, b) for b in self._matches(symbol.given, binding)]

    def _matches(self, query: str | None, binding: Binding) -> list[Binding]:
        return list(self._state.all_assignments(_query(query), binding)) if query else [binding]


@lru_cache(maxsize=8)
def _parsed(grammar: str) -> tuple[Any, set[str], dict[str, set[str]]]:
    """With the words of the whole and of each command, outside which no fact is asked for."""
    parsed = GameLogic(domain="", grammar=grammar)
    templates = {name: _words(action.template) for name, action in parsed.actions.items()}
    return parsed, _words(grammar), templates


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


@lru_cache(maxsize=512)
def _symbols(text: str) -> Any:
    return textgen._parse_and_convert(text, rule_name="symbols")


@lru_cache(maxsize=512)
def _query(text: str) -> Any:
    return logic.Rule.parse_conjunctive_query(text)
