import functools

import pytest

import hebbflow as hf
from hebbflow.symbolic.conditions.deriving import derive
from hebbflow.symbolic.conditions.question import question


@functools.cache
def _derived(rule, n, m, form, params, learns):
    *_, result = derive(question(hf.rule(rule), n, m, form, dict(params), learns, 600))
    return result


@pytest.fixture
def derived():
    """`hf.conditions` without its child process, which would import SymPy again for each rule."""

    def run(rule, n=3, m=None, form="dct", learns=None, **params):
        learns = learns or (None if hf.rule(rule).learns else "principal components")
        return _derived(rule, n, m, form, tuple(params.items()), learns)

    return run
