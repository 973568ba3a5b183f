from pathlib import Path

import pytest

import hebbflow as hf

CORPUS = sorted((Path(__file__).parent / "corpus").glob("*.derivation"))
SOURCES = Path(hf.__file__).parent / "papers" / "derivations"

WRONG_AS_PRINTED = {
    "apex.lateral-limit": ["equation 12", "equation 12, for unit vectors"],
    "nlpca.average": ["the average is equation 1 with the note's D"],
    "kpca.reduced-set": ["equation 5.9"],
}


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.stem)
def test_standard_identities_are_proved(path):
    steps = hf.check(path).steps
    assert len(steps) >= 12
    assert [step.label for step in steps if step.verdict != "proved"] == []


@pytest.mark.parametrize("path", sorted(SOURCES.glob("*.derivation")), ids=lambda path: path.stem)
def test_the_sources_errors_are_found_and_the_rest_is_proved(path):
    steps = hf.check(path).steps
    wrong = [place for place, step in enumerate(steps) if step.verdict != "proved"]
    assert [steps[place].label for place in wrong] == WRONG_AS_PRINTED.get(path.stem, [])
    assert all(steps[place].verdict == "refuted" and steps[place + 1].is_correction for place in wrong)
