"""Each figure and direction that the text reports, recomputed from the published tables.

A passage is written here with its figures as expressions. It must stand in the text, and once all
are taken out, no number may be left. So a new result fails until someone rewrites the text.
"""

import re
import shutil
from functools import cache
from itertools import product

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hlu_utils import Study, published, shipped
from hlu_utils.book.chapters import chapter_paths
from hlu_utils.evaluation.claims import PREMISE, deciding, premise_verdict, standing
from hlu_utils.evaluation.statistics import t_interval
from hlu_utils.labels.schemes import PAPER_SCHEMES
from hlu_utils.study.profiles import load_parameters
from hlu_utils.study.records import read_record, record_path
from hlu_utils.study.results import per_seed, published_results

MARKUP = r"\]\([^)]*\)|[\[*]|</?span.*?>|(?m:^>|^:\w+:.*?$)|```.raw..*?```"
WORDS = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
NUMBER = re.compile(rf".{{0,30}}(?:\d|\b(?:{'|'.join(WORDS[3:])})\b).{{0,30}}")
NAMES = re.compile(r"CIFAR-10+N?|[Cc]hapters? \d( to \d)?|Table 1|\(\d{4}\)|95% interval")
# Facts from elsewhere, and constants of the method.
NOT_MEASURED = ["three people", "paper trains a wider network for 200 epochs", "its 200 epochs"]
NOT_MEASURED += ["report 97.4%", "clearly above 0.55", "at most 0.10 bits", "Chapters 1 to 8"]
NSS, NOISE, ONE = "nss_dilution", "human_noise", "one_annotator"
# The dilutions with the authors' clusters, the closest to their code last.
THEIRS = [f"{NSS}_clusters10", f"{NSS}_clusters100", "nss_release_soft", "nss_release"]
DILUTIONS = [NSS, *THEIRS]
RUNGS = ["narrow", "long", "wide"]


def reporting_text():
    cells = (cell for path in chapter_paths() for cell in nbformat.read(path, 4).cells)
    parts = [
        cell.source
        for cell in cells
        if cell.cell_type == "markdown" and "published" in cell.metadata.get("tags", [])
    ]
    parts += [(shipped.BOOK / name).read_text("utf-8") for name in ("index.md", "evidence.md")]
    readme = (shipped.ROOT / "README.md").read_text("utf-8")
    parts.append(readme[readme.index("<!-- findings") : readme.index("<!-- end of findings")])
    return " ".join(re.sub(MARKUP, "", "\n".join(parts), flags=re.S).split())


def is_clear(rows):
    return (rows.low * rows.high > 0) & (rows.low_seeds * rows.high_seeds > 0)


class Figures:
    """Accuracy is in points. By default: vanilla, on corruptions, at the deciding epoch."""

    def __init__(self):
        self.table = cache(published)
        rows = pd.concat(
            map(self.table, ("verdicts", "comparisons", "variants")), ignore_index=True
        )
        rows = rows.dropna(subset="effect")
        rows.loc[rows.metric == "accuracy", ["effect", "low", "high"]] *= 100
        self.rows = rows.assign(is_clear=is_clear)

    def each(self, scheme, baseline, metric="accuracy", on="corruption", method="vanilla"):
        sides = "scheme == @scheme and baseline == @baseline and method == @method"
        found = self.rows.query(f"{sides} and metric == @metric and test_set == @on")
        assert len(found)
        return found.drop_duplicates(["study", "checkpoint"])

    def one(self, study, *comparison, at=None, **more):
        found = self.each(*comparison, **more).query("study == @study")
        [row] = (found[found.checkpoint == at] if at else deciding(found)).itertuples()
        return row

    def gain(self, *comparison, **more):
        """An effect that is clearly above zero."""
        row = self.one(*comparison, **more)
        assert row.low > 0, row
        return row.effect

    def loss(self, *comparison, **more):
        row = self.one(*comparison, **more)
        assert row.high < 0, row
        return -row.effect

    def unclear(self, *comparison, **more):
        row = self.one(*comparison, **more)
        assert row.low < 0 < row.high, row
        return f"{row.effect:.1f} points ({row.low:.1f} to {row.high:.1f})"

    def score(self, selector, dataset="cifar10", reference=0):
        rows = self.table("premise").query("selector == @selector and dataset == @dataset")
        return rows.iloc[reference]

    def standings(self, claim):
        rows = deciding(self.table("verdicts")).query("claim == @claim and verdict != 'not run'")
        return rows.groupby("study", sort=False).verdict.agg(standing).to_dict()


def record_of(key):
    return read_record(record_path(shipped.PUBLISHED / "results", key))


def span(rows, digits):
    return f"{rows.effect.abs().min():.{digits}f} to {rows.effect.abs().max():.{digits}f}"


def closest(rows):
    """For each study, the dilution that is closest to the authors'. It comes last."""
    return deciding(rows).drop_duplicates("study", keep="last").set_index("study")


@cache
def ladder(epoch="best"):
    """The differences at each width and their slopes, as chapter 9's cell works them out."""
    cells = nbformat.read(chapter_paths()[-1], 4).cells
    [source] = (cell.source for cell in cells if cell.source.startswith("rungs, epoch ="))
    source = source.replace('"best"', repr(epoch))
    exec(
        source, ran := {"np": np, "published_results": published_results, "t_interval": t_interval}
    )
    return [pd.DataFrame(ran[name]).assign(is_clear=is_clear) for name in ("levels", "slopes")]


def front_page(f):
    studies = f.table("studies")
    n = WORDS[len(studies)]
    assert f.table("verdicts").claim.nunique() == 11
    yield "We drew eleven claims"
    held = [
        c
        for c in f.table("verdicts").claim.unique()
        if set(f.standings(c).values()) == {"supported"}
    ]
    assert len(held) < 11
    yield f"{WORDS[len(held)].capitalize()} always hold"
    never = [c for c in f.table("verdicts").claim if "supported" not in f.standings(c).values()]
    assert set(never) == {PREMISE}
    yield "only one never does"
    theirs = deciding(f.table("variants")).query("variant in @THEIRS")
    for claim, rows in theirs.groupby("claim"):
        found = f.standings(claim) | rows.groupby("study").verdict.agg(standing).to_dict()
        held += [claim] * (set(found.values()) == {"supported"})
    yield f"{WORDS[len(held)]} with the authors' settings"
    for shift in ("rotation", "corruption"):
        for metric, sign in {"accuracy": -1, "entropy": 1}.items():
            harm = f.each(NOISE, "clean", metric, shift)
            assert (harm.is_clear & (sign * harm.effect > 0)).all()
            assert harm.study.nunique() == len(studies)
    yield f"In all {n} of our studies, that made a network less accurate and less certain"
    kept, worst = (deciding(f.each(name, "clean")) for name in ("human_dilution", NOISE))
    assert (kept.effect < 0).all()
    doubts = (deciding(f.each(name, "clean", "entropy")) for name in ("human_dilution", NOISE))
    assert pd.Series.div(*(rows.set_index("study").effect for rows in doubts)).min() > 0.75
    yield f"{span(kept, 1)} points of accuracy on damaged images"
    yield f"where the worst case costs {span(worst, 1)}"

    tried = deciding(pd.concat(f.each(name, NOISE, "entropy") for name in DILUTIONS))
    surer = tried.query("is_clear and effect < 0")
    assert set(surer.study) - set(surer.study[surer.scheme == NSS]) == {"memorise", "cifar100"}
    assert surer.study.nunique() == len(studies)
    assert tried.query("scheme in @THEIRS").eval("is_clear and effect < 0").all()
    leads = closest(tried)
    assert leads.eval("is_clear and effect < 0").all()
    yield f"clearly lower in all {n} studies, by {span(leads, 1)} bits"
    yield f"in {WORDS[leads.scheme.isin(THEIRS).sum()]} of them with the authors' likely settings"
    f.unclear("memorise", NSS, NOISE, "entropy"), f.gain("cifar100", NSS, NOISE, "entropy")
    yield "leave one study unclear and lose on CIFAR-100"
    yield "dilution always made the network more certain"
    turned, damaged = (
        closest(pd.concat(f.each(name, NOISE, on=shift) for name in DILUTIONS)).drop("cifar100")
        for shift in ("rotation", "corruption")
    )
    assert (turned.effect > 0).all() and (damaged.effect[damaged.is_clear] > 0).all()
    yield f"In the {WORDS[len(turned)]} studies on CIFAR-10, it leads by {span(turned, 0)} points"
    yield f"on rotations, clearly in {WORDS[turned.is_clear.sum()]}"
    yield f"on damaged images clearly in {WORDS[damaged.is_clear.sum()]}."
    assert turned.index[turned.is_clear].tolist() == ["cpu", "long"]
    assert f.one("long", NSS, NOISE, on="rotation").is_clear
    yield f"in all {WORDS[len(turned)]} studies on CIFAR-10: clearly in the long one"
    pools = deciding(f.each(NSS, "random_dilution", "entropy", "rotation")).set_index("study")
    assert pools.index[pools.eval("is_clear and -0.2 < effect < 0")].size == len(studies) - 1
    yield "tends to beat a random one in entropy"
    assert pools.is_clear[["cpu", "long"]].all()
    yield "though on rotations both are"
    assert f.score("nss").low < 0.5 < f.score("nss").high
    yield "no better than chance"

    behind = deciding(pd.concat(f.each(name, "clean") for name in DILUTIONS))
    assert (behind.is_clear & (behind.effect < 0)).all()
    assert behind.study.nunique() == len(studies)
    yield f"{span(behind, 0)} points less accurate"
    yield f"dilution is {span(behind, 1)} points behind"
    lost = deciding(f.each("one_annotator_nss", ONE)).query("is_clear").effect
    yield "lost {:.1f} and {:.1f} points".format(*-lost)
    gains = f.each("graded_dilution", ONE).query("study != 'memorise' and is_clear")
    assert gains.study.tolist() == ["cpu", "pretrained", "cifar100"]
    [gain] = gains.effect.round().unique()
    yield f"gained about {gain:.0f} points"
    yield f"as they are by about {gain:.0f} points"

    assert "paper_scale" not in {*studies.study, *f.table("runs").study}
    assert {load_parameters(name, {}).width for name in studies.study} == {64 // 4}
    yield "a sixteenth of its weights"
    keys = f.table("runs").key.unique()
    hours = sum(sum(record_of(key)["seconds"].values()) for key in keys) / 3600
    yield f"{len(keys)} runs, in {hours:.0f} hours"
    short, long, memorise = (load_parameters(s, {}).epochs for s in ("cpu", "long", "memorise"))
    yield f"train for {short} and {long} epochs, and the memorising one for {memorise}"
    yield f"ResNet-18 on CIFAR-10 for {short} epochs"
    yield f"With {WORDS[long // short]} times the epochs"
    yield f"short study's {WORDS[studies.seeds[0]]} seeds"


def the_authors_settings(f):
    last = f.one("memorise", NSS, NOISE, at="last")
    assert last.is_clear
    copies = f.one("memorise", "nss_release", NOISE)
    assert copies.low > 0 > copies.low_seeds
    yield f"an unclear {copies.effect:.1f} points at the best epoch"
    yield f"it is {copies.effect:.1f}, and only the interval over the seeds alone holds zero"
    yield f"then {f.loss('memorise', 'nss_release', NOISE, 'entropy'):.2f} bits more certain"
    f.gain("memorise", "nss_release", NOISE, "entropy", at="last")
    yield "their settings do not change that"
    tests = product(("accuracy", "entropy"), ("rotation", "corruption"))
    turned, *others = (f.one("long", "nss_release", NSS, *tested) for tested in tests)
    assert turned.is_clear and not any(row.is_clear for row in others)
    yield f"a clear {turned.effect:.1f} points on ours under rotation, and make no other clear"
    f.unclear("long", "nss_release_soft", NSS, on="rotation")
    keys = f.table("runs").query("study == 'long'").groupby("scheme").key.first()
    more, fewer = (record_of(keys[name])["steps"] for name in ("nss_release", NSS))
    yield f"take {more / fewer - 1:.0%} more steps"
    epochs = f.table("curves").query("study == 'memorise' and is_best").groupby("scheme").epoch
    yield f"comes after {epochs.min()['nss_release'] // 10 * 10}"
    yield f"ours near {5 * round(epochs.mean()[NSS] / 5)}"
    yield f"human noise's by {epochs.max()[NOISE]}"
    judged = deciding(f.table("variants")).query("claim == 'NSS dilution raises accuracy'")
    judged = judged.query("variant in ['nss_release', 'nss_dilution_clusters10']")
    words = judged.groupby("study").verdict.agg(standing).to_dict()
    assert words == {"cpu": "supported", "memorise": "supported", "long": "mixed"}
    yield "it is supported in the short and memorising ones, and mixed in the long one"
    before = f.standings("NSS dilution raises accuracy")
    assert [before[study] == "supported" for study in ("cpu", "memorise", "long")] == [0, 0, 1]
    yield "The short and memorising studies support the claim on accuracy only with their settings"
    yield "and the long one only with ours"
    level = f.one("long", "nss_release", NOISE)
    assert max(level.high, 100 * level.high_seeds) < 1
    yield "rule out a useful gain on corruptions"
    late = f.one("memorise", "nss_release", NOISE, at="last")
    assert late.is_clear
    yield f"leads by a clear {late.effect:.1f}, but is the less certain"
    yield f"is unclear, at {f.unclear('memorise', NSS, NOISE)}"
    yield f"By the last epoch ours is {last.effect:.1f} points ahead"
    theirs = ("cifar100", f"{NSS}_clusters100", NOISE)
    f.gain("cifar100", NSS, NOISE, "entropy")
    yield f"with one cluster per class it is {f.loss(*theirs, 'entropy'):.2f} bits more certain"
    yield f"loses {f.loss(*theirs):.1f} points"
    yield f"where ours loses {f.loss('cifar100', NSS, NOISE):.1f}"
    for scheme, shift in product((NSS, theirs[1]), ("rotation", "corruption")):
        row = f.one("cifar100", scheme, NOISE, on=shift)
        assert row.is_clear and row.effect < 0
    yield "it clearly loses on both"
    variant = deciding(f.table("variants")).query("study != 'cpu' and metric == 'entropy'")
    assert set(variant.verdict) == {"supported"}
    yield "it is supported in those two as well"
    for name in ("cpu", "cifar100"):
        assert load_parameters(name, {}).clusters == 10 * Study(name).inputs.summary.n_classes
    yield "and light rows ten"
    yield "most of our runs have ten"
    assert f.one("cpu", f"{NSS}_clusters10", NOISE, on="rotation").is_clear
    yield "clearly ahead on rotations"
    f.unclear("cpu", f"{NSS}_clusters10", NOISE)
    ten = f.one("cpu", f"{NSS}_clusters10", NOISE).effect - f.one("cpu", NSS, NOISE).effect
    f.unclear("cpu", f"{NSS}_clusters10", NSS)
    surer = f.loss("cpu", f"{NSS}_clusters10", NSS, "entropy")
    assert f.one("cpu", f"{NSS}_clusters10", NSS, "entropy").is_clear
    yield f"With 10 clusters in place of our 100, dilution is a clear {surer:.2f} bits"
    yield f"an unclear {ten:.1f} points more"


def the_ladder(f):
    keys, tests = ["baseline", "metric", "test_set"], ("clean", "rotation", "corruption")
    levels, slopes = ladder()
    sides, slopes = levels.groupby(keys), slopes.set_index(keys)
    trends = np.sign(slopes.effect[slopes.is_clear]).to_dict()
    assert trends == {(NOISE, "entropy", t): -1 for t in tests} | {(NOISE, "accuracy", "clean"): 1}
    yield "grows clearly in certainty. In accuracy it does so on untouched images"
    yield "accuracy has no clear trend"
    lead = sides.get_group((NOISE, "entropy", "corruption"))
    assert lead.width.tolist() == [load_parameters(name, {}).width for name in RUNGS]
    yield "width {} to {}".format(*lead.width.iloc[[0, -1]])
    yield "it is {:.2f}, {:.2f} and {:.2f} bits".format(*-lead.effect)
    asked = ("nss_release_soft", "vanilla"), (NOISE, "vanilla"), "entropy", "corruption"
    wide, long = (published_results(name, "best").differences(*asked) for name in ("wide", "long"))
    assert not is_clear(t_interval(*map(np.subtract, wide, long)))
    yield "the second step alone is unclear"
    unshifted = 100 * sides.get_group((NOISE, "accuracy", "clean")).effect
    yield "grows, from {:.1f} to {:.1f} points".format(*unshifted.iloc[[0, -1]])
    runs = f.table("entropy").query("study in @RUNGS and checkpoint == 'best'")
    after = runs.groupby(["scheme", "study"]).entropy_clean_tempered.mean()
    assert (after["nss_release_soft"] > after[NOISE]).tolist() == [True] * 3
    yield "At every width, calibration reverses the lead in certainty"
    turned = sides.get_group((NOISE, "accuracy", "rotation"))
    assert turned.is_clear.tolist() == [True, True, False] and turned.low_seeds.min() > -0.001
    yield "leads by {:.1f}, {:.1f} and {:.1f} points, the widest just".format(*100 * turned.effect)
    assert sides.get_group((NOISE, "accuracy", "corruption")).eval("effect < 0 < high").all()
    yield "a little behind at every width, but never clearly"
    change = 2 * 100 * slopes.T[NOISE, "accuracy", "corruption"][["effect", "low", "high"]]
    yield "the change is {:.1f} points ({:.1f} to {:.1f})".format(*change)
    *_, widest = sides.get_group(("clean", "accuracy", "corruption")).itertuples()
    assert widest.is_clear
    yield f"at width {widest.width}, dilution is still a clear {-100 * widest.effect:.1f} points"
    runs = f.table("runs").query(
        "study in @RUNGS and scheme in ['clean', @NOISE, 'nss_release_soft']"
    )
    plain = runs[[not record_of(key)["hardware"]["bfloat16"] for key in runs.key]]
    assert {*zip(plain.study, plain.scheme, strict=True)} == {("long", "clean"), ("long", NOISE)}
    yield f"At width {lead.width.iloc[1]} alone, the baselines ran in float32 and not bfloat16"

    curves = published_results("wide").curves().query("scheme == @NOISE")
    learnt = curves.groupby("epoch").wrong_labels_learnt.mean()
    yield f"the widest network has learnt {learnt.iloc[-1]:.0%}"
    levels, slopes = (
        rows.query("metric == 'accuracy' and test_set != 'clean'") for rows in ladder("last")
    )
    assert (np.sign(slopes.effect) * slopes.is_clear).tolist() == [1, 0, -1, 0]
    ahead, behind = 100 * levels.query("width == 32 and test_set == 'rotation'").effect
    yield f"to {ahead:.1f} points, and so does its loss to clean labels, to {-behind:.1f}"


def the_forecast(f):
    rows = f.table("forecasts").query("study == 'cpu' and scheme != 'clean'").set_index("scheme")
    errors = rows.filter(like="forecast").sub(rows.observed, axis=0)
    tested = errors[rows.predicted_beforehand]
    *near, worst = tested.forecast.abs().sort_values().items()
    assert tested.forecast.abs().mean() > 0.1
    yield "narrowly fails"
    yield f"for {WORDS[len(tested)]} new schemes"
    yield f"it erred by {tested.forecast.abs().mean():.3f}"
    yield f"{WORDS[len(near)].capitalize()} schemes came within {near[-1][1]:.2f} bits"
    assert worst[0] == "bright_noise"
    yield f"It was {-tested.forecast[worst[0]]:.2f} too low"
    assert tested.abs().mean().idxmin() == errors.abs().mean().idxmin() == "forecast"
    yield "In the short study it still beats two simpler forecasts"
    later = f.table("forecasts").query("scheme == 'nss_release'")
    later = later.filter(like="forecast").sub(later.observed, axis=0)
    [excess] = later.forecast.round(1).unique()
    assert len(later) == 2 and (later.forecast >= later.forecast_line.abs()).all()
    yield f"it is {excess} bits too high, and no better than the line"
    assert (errors.forecast.filter(like="_network") > 0.2).all()
    assert (errors.forecast.filter(like="synthetic") < -0.1).all()
    yield f"misses the robust one by {errors.forecast['one_annotator_gce']:.1f} bits"


def labels_and_selectors(f):
    yield f"{f.score('nss').base_rate:.0%} of the images have a wrong vote"
    short = f.table("studies").iloc[0]
    yield (
        f"takes {short.human_noise_in_one_class:.0%} of people's wrong labels, "
        f"but {short.synthetic_noise_in_one_class:.0%} of the program's"
    )
    forms = ["nss", "nss_rgb", "nss_within_class", "nss_upscaled"]
    assert max(forms, key=lambda name: f.score(name).auroc) == "nss_upscaled"
    plain, enlarged, refitted, by_class = (
        f.score(name).auroc
        for name in ("nss", "nss_upscaled", "nss_features_fitted", "class_alone")
    )
    yield (
        f"errors is {plain:.2f}. Its best form, on enlarged images, reaches {enlarged:.2f}, and "
        f"refitting it reaches {refitted:.2f}. The class alone gives {by_class:.2f}."
    )
    plain, enlarged = (f.score(name, reference=1).auroc for name in ("nss", "nss_upscaled"))
    yield f"BRISQUE has {plain:.2f}, or {enlarged:.2f} when enlarged"
    [alike] = {f"{f.score(name).auroc:.2f}" for name in ("nss", "density", "random")}
    yield f"all three have an AUROC of {alike}"
    hits = f.table("assigners").set_index("assigner").wrong_votes_matched
    yield (
        f"k-means matches {hits.kmeans:.0%} of the wrong votes. A random class matches "
        f"{hits.random:.0%}, and the yardstick {hits.commonest_confusion:.0%}"
    )
    assert hits.commonest_confusion >= hits.semantic_encoder
    yield (
        f"AUROC of {f.score('semantic_encoder').auroc:.2f}, and its added label matches "
        f"{hits.semantic_encoder:.0%}"
    )
    assert all(f.score("nss", name).high < 0.5 for name in ("cifar100", "fashion_mnist"))
    large = f.score("nss", "labelme")
    assert premise_verdict(large.low, large.high) == "inconclusive"
    within = (f.score("nss", name).auroc_within_class for name in ("cifar100", "fashion_mnist"))
    yield "within classes it scores {:.2f} and {:.2f}".format(*within)
    yield f"reaches {large.auroc:.2f} ({large.low:.2f} to {large.high:.2f})"
    yield f"Within classes that falls to {large.auroc_within_class:.2f}"


def memorising(f):
    curves = f.table("curves").query("scheme == 'human_noise'")
    learnt = curves.groupby(["study", "epoch"]).wrong_labels_learnt.mean()
    assert round(learnt["cpu"].iloc[-1], 2) <= round(learnt["cpu"].iloc[0], 2)
    yield f"After {len(learnt['cpu'])} epochs its network repeats {learnt['cpu'].iloc[-1]:.0%}"
    at_the_end = learnt.groupby("study").last()
    assert at_the_end.index[at_the_end > 0.5].tolist() == ["memorise"]
    yield f"ends with {at_the_end['long']:.0%} of the annotators' wrong labels learnt"
    runs = curves.query("study == 'memorise'").set_index("seed")
    lost = (
        runs.true_validation_accuracy.groupby("seed").max()
        - runs[runs.is_best].true_validation_accuracy
    )
    yield f"costs human noise {100 * lost.mean():.1f} points"
    diluted = ("memorise", "one_annotator_nss", ONE)
    best = f.one(*diluted, at="best")
    yield f"by {-best.effect:.1f} points ({-best.high:.1f} to {-best.low:.1f}) on corruptions"
    best = f.one("memorise", "graded_dilution", ONE)
    assert best.low > 0 > best.low_seeds
    yield f"at its best epoch, {best.effect:.1f} points, but that is unclear over the seeds alone"


def short_study(f):
    yield (
        f"network {f.loss('cpu', NOISE, 'clean'):.1f} points of accuracy on corruptions, and adds "
        f"{f.gain('cpu', NOISE, 'clean', 'entropy'):.1f} bits of entropy. Dilution takes back "
        f"{f.loss('cpu', NSS, NOISE, 'entropy'):.1f} of those bits"
    )
    yield f"human noise by {f.unclear('cpu', NSS, NOISE)} on corruptions"
    yield f"and by {f.unclear('cpu', NSS, NOISE, on='rotation')} on rotations"
    runs = f.table("metrics").query("study == 'cpu' and method == 'vanilla'")
    shown = runs[runs.scheme.isin(list(PAPER_SCHEMES))]
    levels = (
        shown.groupby(["test_set", "level", "scheme"])[["accuracy", "entropy"]].mean().unstack()
    )
    turned = levels.accuracy.loc["rotation"]
    assert (turned.loc[60] < turned.loc[0] / 2).all()
    yield "lose over half of their accuracy by 60 degrees"
    assert levels.entropy.eval(f"clean < {NSS} < {NOISE}").all()
    yield "Dilution is more certain than human noise at every level"
    f.gain("cpu", NSS, "clean", "entropy")
    yield f"That is {f.loss('cpu', NSS, 'clean'):.1f} points more accurate"
    yield f"and {f.loss('cpu', NSS, 'clean', on='rotation'):.1f} on rotations"
    yield f"on corruptions by {f.loss('cpu', NSS, 'random_dilution', 'entropy'):.2f} bits"
    assert [f.one(s, NSS, "random_dilution", "entropy").is_clear for s in ("cpu", "long")] == [0, 1]
    yield f"it lowers it by {f.loss('long', NSS, 'random_dilution', 'entropy'):.2f}"
    yield f"a further {f.loss('cpu', 'density_dilution', NSS, 'entropy'):.2f} bits"
    yield f"and {f.loss('cpu', 'feature_density_dilution', NSS, 'entropy'):.2f} on features"
    random = "nss_random_labels"
    f.unclear("cpu", random, NOISE, "entropy")
    assert f.gain("cpu", random, NSS) > f.loss("cpu", NSS, "clean") / 2
    yield (
        f"are {f.gain('cpu', random, NSS):.1f} points more accurate on corruptions than the "
        f"k-means labels, and {f.gain('cpu', random, NSS, 'entropy'):.2f} bits less certain"
    )
    equal = ("cpu", "nss_equal_weight", NOISE)
    f.gain(*equal), f.loss(*equal, "entropy")
    equal = ("cpu", "nss_equal_weight", NSS)
    yield f"{f.gain(*equal):.1f} points more accurate than NSS dilution"
    yield f"and {f.loss(*equal, 'entropy'):.2f} bits more certain"
    yield (
        f"a pool of 10% is {f.gain('cpu', f'{NSS}_pool10', NSS):.1f} points more accurate on "
        f"corruptions than the paper's {load_parameters('cpu', {}).pool_fraction:.0%}, and one of "
        f"70% is {f.loss('cpu', f'{NSS}_pool70', NSS):.1f} points less so"
    )
    uses = NOISE, "human_dilution", "majority_vote", "vote_shares"
    yield (
        "costs {:.1f} points on corruptions, every distinct label {:.1f}, the majority {:.1f} and "
        "the shares of the votes {:.1f}"
    ).format(*(-f.one("cpu", use, "clean").effect for use in uses))
    doubt = f.table("entropy").query("study == 'long' and checkpoint == 'best'")
    doubt = doubt.groupby("scheme").entropy_corruption.mean()
    yield f"{doubt.human_dilution:.2f} bits against {doubt[NSS]:.2f} in the long study"
    f.unclear("cpu", "nss_copies", NSS)
    yield f"stays {f.loss('cpu', 'nss_copies', NOISE):.1f} points behind human noise"
    found = runs[runs.test_set == "clean"].groupby("scheme").error_auroc.mean()
    assert found[NSS] <= found[NOISE]
    yield f"an AUROC of {found[NSS]:.3f} against {found[NOISE]:.3f}"
    f.gain("cpu", "one_annotator_nss", ONE, "entropy")
    damaged, turned = (
        f.loss("cpu", "one_annotator_nss", ONE, on=shift) for shift in ("corruption", "rotation")
    )
    yield f"It costs {damaged:.1f} points on corruptions and {turned:.1f} on rotations"

    judged = f.table("verdicts").query("study == 'cpu' and verdict == 'supported'")
    raised = judged[judged.claim == "NSS dilution raises accuracy"]
    assert raised[["method", "test_set"]].to_numpy().tolist() == [["mc_dropout", "rotation"]]
    yield "only with MC Dropout on rotations"
    for scheme in (NOISE, "label_smoothing"):
        f.gain("cpu", scheme, "clean", "log_likelihood", on="rotation")
        f.loss("cpu", scheme, "clean", "log_likelihood")
    yield "improve log-likelihood on rotations and worsen it on corruptions"
    yield f"synthetic noise is {f.loss('cpu', 'synthetic_noise', NOISE):.1f} points less"
    yield f"is only {f.loss('cpu', 'human_noise_shuffled', NOISE):.1f} points less"
    full, weak = (
        f.loss("cpu", scheme, NOISE, "log_likelihood", method="duq")
        for scheme in ("human_noise_full_penalty", NOISE)
    )
    assert full > weak
    yield "makes DUQ's log-likelihood worse still"


def beyond_the_paper(f):
    semantic = ("cpu", "semantic_dilution", "nss_random_labels")
    f.unclear(*semantic)
    yield f"is {f.loss(*semantic, 'entropy'):.2f} bits more certain"
    yield f"the gain is {f.unclear('cpu', 'graded_dilution_network', ONE)}"
    alone, graded = (f.gain("cpu", way, ONE) for way in (f"{ONE}_distilled", "graded_dilution"))
    yield f"alone gain {alone:.1f} points, where grading gains {graded:.1f}"
    runs = f.table("metrics").query("test_set == 'corruption' and method == 'vanilla'")
    accuracy = runs.groupby(["study", "scheme"]).accuracy.mean()
    yield f"{accuracy['pretrained', ONE]:.1%} accurate on corruptions"
    yield f"against {accuracy['cpu', 'graded_dilution']:.1%}"
    f.unclear("pretrained", "graded_dilution", "one_annotator_gce")
    yield "it does as well as grading"
    short, blind = (f.gain(s, "graded_dilution", f"{ONE}_gce") for s in ("cpu", "cifar100"))
    yield f"by {short:.1f} points in the short study and {blind:.1f} on CIFAR-100"


def across_studies(f):
    yield f"of the two, by {f.gain('memorise', NSS, NOISE, 'entropy', at='last'):.2f} bits"
    accuracy, entropy = (f.each(NSS, NOISE, metric) for metric in ("accuracy", "entropy"))
    both = (accuracy.low > 0).to_numpy() & (entropy.high < 0).to_numpy()
    assert accuracy.study[both].tolist() == ["pretrained"]
    gains = (f.gain("pretrained", NSS, NOISE, method=method) for method in ("vanilla", "duq"))
    yield "with a gain of {:.1f} points, or {:.1f} with DUQ".format(*gains)
    f.gain("long", NSS, NOISE, on="rotation")
    f.unclear("long", NSS, NOISE)
    yield "the long study's gain in accuracy is on rotations alone"


def the_account(f):
    tested = f.table("account")
    assert set(tested.study) == {"cpu", "long"}
    assert set(tested.verdict) == {"supported"}
    yield "Both come true"
    short, long = ((study, "nss_shuffled", NSS) for study in ("cpu", "long"))
    for shuffled in (short, long):
        assert f.gain(*shuffled, "entropy") >= f.loss(shuffled[0], NSS, NOISE, "entropy")
    yield (
        f"rises by {f.gain(*long, 'entropy'):.2f} bits, which closes the whole gap, and accuracy "
        f"rises by {f.gain(*long):.1f} points"
    )
    yield f"agrees, with {f.gain(*short, 'entropy'):.2f} bits and {f.gain(*short):.1f} points"
    bins = f.table("reliability").query("study == 'long' and checkpoint == 'best'")
    bins = bins.query("scheme == @NSS and test_set == 'clean' and images > 0")
    right, sure = (np.average(bins[k], weights=bins.images) for k in ("accuracy", "confidence"))
    yield f"{right:.1%} accurate, at a mean confidence of {sure:.0%}"
    runs = f.table("entropy").query("study == 'long' and checkpoint == 'best'")
    after = runs.groupby("scheme").entropy_clean_tempered.mean()
    assert after[NSS] > after[NOISE]
    yield "calibration reverses its lead"
    yield f"dilution has {after[NSS]:.2f} bits there against human noise's {after[NOISE]:.2f}"
    after = (
        f.table("entropy").query("study == 'cpu'").groupby("scheme").entropy_clean_tempered.mean()
    )
    assert after[NSS] > after[NOISE]
    yield f"and {after[NSS]:.2f} against {after[NOISE]:.2f} in the short study"
    runs = f.table("entropy").query("study == 'memorise' and checkpoint == 'best'")
    after = runs.groupby("scheme").entropy_clean_tempered.mean()
    assert after[NSS] < after[NOISE]
    yield f"survive at the best epoch, with {after[NSS]:.2f} bits against {after[NOISE]:.2f}"
    yield f"with the authors' settings dilution has {after['nss_release']:.2f}"


def verdicts_in_words(f):
    """The standings by study, and the sentence of the page of evidence that reports them."""
    yes, no, unsure, mixed, nil = (
        "supported", "contradicted", "inconclusive", "mixed", "no useful effect"
    )  # fmt: skip
    reported = {
        "Human noise lowers accuracy": ([yes] * 5, "Supported in every study."),
        "Human noise raises entropy": ([yes] * 5, "Supported in every study."),
        "Log-likelihood and Brier score do not track human noise": (
            [yes, no, yes, yes, yes], "Supported in every study but the pretrained one"),
        "MC Dropout and DUQ do not repair human noise": ([yes] * 2, "Supported in both"),
        "Synthetic noise does not reproduce human noise": ([yes] * 2, "Supported in both"),
        PREMISE: ([nil] * 4 + [no], "No useful effect on CIFAR-10, and contradicted on CIFAR-100"),
        "NSS dilution lowers entropy": (
            [yes, yes, unsure, yes, no], "Supported in the short, pretrained and long studies"),
        "NSS dilution raises accuracy": (
            [mixed, yes, unsure, yes, no], "It depends on the study: supported in the pretrained"),
        "NSS dilution beats random dilution": (
            [mixed, mixed, unsure, yes, yes], "Mixed in the short and pretrained studies"),
        "Density dilution has lower entropy still": ([yes] * 3, "Supported in each"),
        "Human dilution generalises best": ([yes] * 4, "Supported in each"),
    }  # fmt: skip
    assert list(reported) == f.table("verdicts").claim.unique().tolist()
    for claim, (words, sentence) in reported.items():
        assert list(f.standings(claim).values()) == words, claim
        yield f"{claim} {sentence}"


def check(text):
    figures = Figures()
    parts = (front_page, labels_and_selectors, memorising, short_study, the_account)
    parts += (
        the_authors_settings,
        the_ladder,
        the_forecast,
        beyond_the_paper,
        across_studies,
        verdicts_in_words,
    )
    passages = [*(passage for part in parts for passage in part(figures)), *NOT_MEASURED]
    assert [passage for passage in passages if passage not in text] == []
    for passage in sorted(passages, key=len, reverse=True):
        text = text.replace(passage, " ")
    assert NUMBER.findall(NAMES.sub("", text)) == []


def test_the_text_quotes_the_published_tables():
    check(reporting_text())


def test_the_ladders_slopes_are_scipys_from_the_published_metrics():
    runs = published("metrics").query("study in @RUNGS and checkpoint == 'best'")
    means = pd.concat(
        per_seed(rows).assign(width=load_parameters(name, {}).width)
        for name, rows in runs.groupby("study")
    ).set_index(["test_set", "scheme", "seed", "width"])
    _, slopes = ladder()
    assert len(slopes) == 9
    for row in slopes.itertuples():
        scores = means[row.metric][row.test_set]
        gaps = (scores["nss_release_soft"] - scores[row.baseline]).unstack()
        fits = [stats.linregress(np.log2(gaps.columns), gap).slope for gap in gaps.to_numpy()]
        expected = np.mean(fits), *stats.ttest_1samp(fits, 0).confidence_interval()
        assert (row.effect, row.low_seeds, row.high_seeds) == pytest.approx(expected)


def test_a_figure_that_it_does_not_know_fails():
    with pytest.raises(AssertionError, match=r"4\.2 points"):
        check(f"{reporting_text()} Dilution gains 4.2 points.")


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("comparisons", lambda rows: rows.assign(effect=rows.effect * 1.02)),
        ("verdicts", lambda rows: rows.assign(verdict="supported")),
        ("premise", lambda rows: rows.assign(auroc=rows.auroc + 0.01)),
        ("studies", lambda rows: pd.concat([rows, rows[:1].assign(study="paper_scale")])),
    ],
)
def test_a_changed_result_fails(table, change, tmp_path, monkeypatch):
    for path in shipped.PUBLISHED.glob("*.csv"):
        shutil.copy(path, tmp_path)
    shutil.copytree(shipped.PUBLISHED / "results", tmp_path / "results")
    change(published(table)).to_csv(tmp_path / f"{table}.csv", index=False)
    monkeypatch.setattr(shipped, "PUBLISHED", tmp_path)
    with pytest.raises(AssertionError):
        check(reporting_text())
