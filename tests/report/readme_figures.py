"""Checks that each ratio in a text is a settled finding of a run.

Every figure that ends in × is followed by a comment that cites its test:

    2.4×<!-- peers/fib pool java threads=1 -->
    8%<!-- tail-latency/runtimes guarded go metric=hog_cores -->

That is the comparison, the two arms in either order, and as much of the setting and the metric as
tells one test from the rest. A percentage is checked if it has a citation. It is the factor less 1.
"""

import re

FIGURE = re.compile(r"(at least )?(\d[\d,]*(?:\.\d+)?)(×|%(?=<!--))(?:<!--(.*?)-->)?")


def _cited(citation, tests):
    place, *words = citation.split() or [""]
    keys = dict(word.split("=", 1) for word in words[2:] if "=" in word)
    return [test for test in tests if f"{test['experiment']}/{test['comparison']}" == place
            and set(test["arms"]) == set(words[:2]) and "over_cell" not in test
            and keys.items() <= {**test["setting"], "metric": test["metric"]}.items()]


def _problem(at_least, digits, sign, citation, tests):
    if citation is None:
        return "cites no test"
    cited = _cited(citation, tests)
    if len(places := {(test["cell"], test["metric"]) for test in cited}) != 1:
        return f"cites {len(places)} tests, and must cite one"
    test = cited[0]
    # A test against a stated factor can be settled while the interval still includes 1.
    if all(each["outcome"] == "open" for each in cited) or test["has_zero"] or (
            test["low"] <= 1 <= test["high"]):
        return "is not a settled difference"
    factor, least = (test["ratio"], test["low"]) if test["ratio"] > 1 else (
        1 / test["ratio"], 1 / test["high"])
    if sign == "%":
        factor, least = 100 * (factor - 1), 100 * (least - 1)
    stated = float(digits.replace(",", ""))
    if at_least or test["is_bound"]:
        return "" if at_least and stated <= least else f"must read 'at least', up to {least:.3g}"
    decimals = len(digits.partition(".")[2])
    rounded = (round(factor, decimals), float(f"{factor:.2g}"), float(f"{factor:.3g}"))
    return "" if stated in rounded else f"was measured as {factor:.3g}{sign}"


def problems(text, findings):
    """A line for each figure that `findings`, the content of findings.json, does not bear out."""
    return [f"{figure[0]} {problem}" for figure in FIGURE.finditer(text)
            if (problem := _problem(*figure.groups(), findings["tests"]))]
