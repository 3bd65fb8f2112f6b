"""Proofs, as text and as HTML."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

#: The supporting sentences, and the facts and steps below one step, that are shown.
_SHOWN = 8


def _shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _SHOWN else [*lines[:_SHOWN], f"… {len(lines) - _SHOWN} more"]


@dataclass(frozen=True, repr=False)
class Proof:
    """One step of a proof, or of the search for one. It prints as sentences and a tree, with clock times."""

    #: What holds or fails, as an atom or a condition with its values.
    text: str
    #: What the step's rule says, if it has a sentence.
    sentence: str | None
    axioms: list[str]
    facts: list[str]
    steps: list["Proof"]

    def walk(self) -> Iterator["Proof"]:
        """This step and all below it, depth first."""
        yield self
        for step in self.steps:
            yield from step.walk()

    @property
    def sentences(self) -> list[str]:
        """The claim in words, and then what supports it."""
        return list(dict.fromkeys(step.sentence for step in self.walk() if step.sentence))

    def _lines(self) -> list[str]:
        own = [f"axiom: {axiom}" for axiom in self.axioms] + _shortened([f"fact: {fact}" for fact in self.facts])
        return [self.text, *(f"  {line}" for line in own + [line for step in self.steps for line in step._lines()])]

    def _tree(self, is_open: bool = False) -> str:
        own = "".join(f"<div>{escape(line)}</div>" for line in self.axioms + _shortened(self.facts))
        inner = own + "".join(step._tree() for step in self.steps)
        if not inner:
            return f"<div>{escape(self.text)}</div>"
        opening = "<details open>" if is_open else "<details>"
        return f'{opening}<summary>{escape(self.text)}</summary><div style="margin-left:1.5em">{inner}</div></details>'

    def __repr__(self) -> str:
        return "\n".join([*_shortened(self.sentences), *self._lines()])

    def _repr_html_(self) -> str:
        sentences = [escape(sentence) for sentence in _shortened(self.sentences)]
        support = "".join(f"<li>{sentence}</li>" for sentence in sentences[1:])
        lead = f"<p><b>{sentences[0]}</b></p><ul>{support}</ul>" if sentences else ""
        return f'{lead}<div style="font-family:monospace">{self._tree(is_open=not sentences)}</div>'
