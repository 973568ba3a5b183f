"""The verdicts on the sources' applications follow from what is computed."""

from dataclasses import replace

from hebbflow.papers import hoffmann, peng_examples


def test_hoffmanns_formulas():
    example = hoffmann.Example.draw()
    claims = [claim(example) for claim in (hoffmann.projection, hoffmann.potential, hoffmann.reduced_set)]
    assert [[item.supports for item in claim.evidence] for claim in claims] == [[True] * 2] * 2 + [
        [False] * 2
    ]
    assert hoffmann.projection(replace(example, alphas=1.001 * example.alphas)).verdict == "fails"


def test_pengs_line(monkeypatch):
    assert peng_examples.line().verdict == "holds"
    monkeypatch.setattr(peng_examples, "ADAPTIVE", "1e-7")
    assert peng_examples.line().verdict == "fails"
