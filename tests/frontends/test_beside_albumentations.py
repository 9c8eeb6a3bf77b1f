"""Each lowering of Albumentations' transforms, beside the original."""

import re

import pytest

from originals import albumentations_calls, check
from stoker.frontends.albumentations.arguments import ALBUMENTATIONS


@pytest.mark.parametrize("case", albumentations_calls.CASES, ids=str)
def test_lowering(case):
    check(case)


def test_every_lowering_has_a_case():
    called = {name for case in albumentations_calls.CASES for name in re.findall(r"(\w+)\(", case.call)}
    assert set(ALBUMENTATIONS.by_name) <= called
