import functools

import pytest

import hebbflow as hf


@functools.cache
def _derived(rule, n=3, m=None, form="dct", learns=None, **params):
    learns = learns or (None if hf.rule(rule).learns else "principal components")
    return hf.conditions(rule, n, m, form=form, params=params, learns=learns, time_limit=600)


@pytest.fixture
def derived():
    """`hf.conditions`, worked out once for each question, with time to spare on a slow machine."""
    return _derived
