"""Each lowering of torchvision's and timm's transforms, beside the original."""

import pytest

from originals import check, timm_calls, torchvision_calls


@pytest.mark.parametrize("case", torchvision_calls.CASES["v1"], ids=str)
def test_v1(case):
    check(case)


@pytest.mark.parametrize("case", torchvision_calls.CASES["v2"], ids=str)
def test_v2(case):
    check(case)


@pytest.mark.parametrize("case", timm_calls.CASES, ids=str)
def test_timm(case):
    check(case)
