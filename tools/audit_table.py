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
    "Dawid-Skene": ("none", "dawid_skene", "wrong"),
    "Model alone": ("encoder", "model_alone", "wrong"),
    "CROWDLAB": ("encoder", "crowdlab", "wrong"),
    "Ours": ("encoder", "hlu_audit", "wrong"),
    "Our confidences imply": ("encoder", "hlu_audit", "expected_wrong"),
    "Ours, no model": ("none", "hlu_audit", "wrong"),
}
_CHECKED = {
    "Checks": ("encoder", "hlu_audit", "checked"),
    "Draws": ("encoder", "hlu_audit", "draws"),
    "CROWDLAB": ("encoder", "crowdlab", "wrong"),
    "Ours": ("encoder", "hlu_audit", "wrong"),
    "Our estimate": ("encoder", "hlu_audit", "estimate"),
    "From": ("encoder", "hlu_audit", "low"),
    "To": ("encoder", "hlu_audit", "high"),
    "Interval holds": ("encoder", "hlu_audit", "covered"),
    "With a useless model": ("noise", "hlu_audit", "covered"),
}
_FORMS = {"checked": ".0f", "draws": ".0f", "covered": ".0%"}


def _markdown(rows: pd.DataFrame, columns: dict[str, tuple[str, str, str]]) -> str:
    values = rows.set_index(["case", "model", "method"]).stack().dropna().to_dict()
    lines = [["Data", *columns], ["---"] * (1 + len(columns))]
    for case in (name for name in _CASES if name in set(rows.case)):
        found = ((values.get((case, *key)), _FORMS.get(key[2], ".1%")) for key in columns.values())
        lines.append([_CASES[case], *("" if v is None else f"{v:{form}}" for v, form in found)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def refreshed_page() -> str:
    rows = pd.read_csv(shipped.PUBLISHED / "audit.csv")
    tables = (
        f"\n**Wrong labels, with no checks**\n\n{_markdown(rows[rows.checked == 0], _UNCHECKED)}"
        f"\n**Wrong labels, after checks**\n\n{_markdown(rows[rows.checked > 0], _CHECKED)}\n"
    )
    return _PLACE.sub(lambda _: tables, PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(refreshed_page(), encoding="utf-8")
