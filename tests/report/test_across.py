import pandas as pd

from hlu_utils.report import across


def test_a_claim_stands_on_all_its_studies_at_the_epoch_that_decides():
    verdicts = pd.DataFrame(
        [
            ("short", "last", "Always", "supported"),
            ("longer", "best", "Always", "supported"),
            ("longer", "last", "Always", "contradicted"),
            ("short", "last", "Sometimes", "contradicted"),
            ("longer", "best", "Sometimes", "supported"),
            ("short", "last", "Never", "contradicted"),
            ("longer", "best", "Never", "not run"),
        ],
        columns=["study", "checkpoint", "claim", "verdict"],
    ).assign(test_set="corruption")
    assert list(across.standings(verdicts)) == [
        "**Supported in every comparison:** Always.",
        "**Supported in some comparisons, and contradicted in others:** Sometimes.",
        "**Contradicted in every comparison:** Never.",
    ]


def test_an_unfinished_study_is_named():
    assert "`long` and `cifar100`." in across.untested(pd.DataFrame({"study": across.STUDIES[:3]}))
    assert "not finished" not in across.untested(pd.DataFrame({"study": across.STUDIES}))
