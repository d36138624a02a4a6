"""The guide's tables of the audit's accuracy. `python -m tools.audit_table` rewrites them."""

import re

import pandas as pd

from hlu_utils import shipped

PAGE = shipped.BOOK / "guide" / "audit.md"
_PLACE = re.compile(r"(?<=<!-- audit table -->\n).*?(?=<!-- end of audit table -->)", re.DOTALL)
_CASES = {
    "cifar10_three_votes": "CIFAR-10N, 3 votes",
    "cifar10_one_vote": "CIFAR-10N, 1 vote",
    "labelme": "LabelMe",
    "labelme_one_vote": "LabelMe, 1 vote",
    "cifar100_one_vote": "CIFAR-100N, 1 vote",
    "fashion_mnist_three_votes": "Fashion-MNIST-H, 3 votes",
}
# Each column's model, method and measure.
_UNCHECKED = {
    "Majority": ("none", "majority", "wrong"),
    "Model alone": ("encoder", "model_alone", "wrong"),
    "CROWDLAB": ("encoder", "crowdlab", "wrong"),
    "Ours": ("encoder", "hlu_audit", "wrong"),
    "Implied": ("encoder", "hlu_audit", "expected_wrong"),
}
_CHECKED = {
    "CROWDLAB": ("encoder", "crowdlab", "wrong"),
    "Ours": ("encoder", "hlu_audit", "wrong"),
    "Estimate": ("encoder", "hlu_audit", "estimate"),
    "From": ("encoder", "hlu_audit", "low"),
    "To": ("encoder", "hlu_audit", "high"),
}
_COVERED = {
    "With the encoder": ("encoder", "hlu_audit", "covered"),
    "With a useless model": ("noise", "hlu_audit", "covered"),
}


def _markdown(rows: pd.DataFrame, columns: dict[str, tuple[str, str, str]]) -> str:
    values = rows.set_index(["case", "model", "method"]).stack().dropna().to_dict()
    lines = [["Data", *columns], ["---"] * (1 + len(columns))]
    for case in (name for name in _CASES if name in set(rows.case)):
        found = (values.get((case, *key)) for key in columns.values())
        lines.append([_CASES[case], *("" if v is None else f"{100 * v:.1f}" for v in found)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def refreshed_page() -> str:
    rows = pd.read_csv(shipped.PUBLISHED / "audit.csv")
    before, after = rows[rows.checked == 0], rows[rows.checked > 0]
    tables = {
        "Percent of labels that are wrong, with no checks": _markdown(before, _UNCHECKED),
        "Percent of labels that are wrong, after checks": _markdown(after, _CHECKED),
        "Percent of draws in which the interval holds the truth": _markdown(after, _COVERED),
    }
    text = "".join(f"\n**{title}**\n\n{table}" for title, table in tables.items())
    return _PLACE.sub(lambda _: f"{text}\n", PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(refreshed_page(), encoding="utf-8")
