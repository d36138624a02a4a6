"""The columns that hold the labels, in each of the three forms."""

from operator import eq
from statistics import fmean

from hlu_utils.data.own import headers, likeness
from hlu_utils.data.own.columns import Column, listed
from hlu_utils.data.own.deal import COUNTS, LONG, WIDE, Deal, DoubtError, is_count, only
from hlu_utils.errors import InputError


def label_columns(deal: Deal, said: list[Column]) -> list[Column]:
    if len(said) > 1:
        if deal.annotator or deal.hints.form == "long":
            raise InputError("A long table has one column of labels. Give --label-column one.")
        _check_not_counts(deal, said)
        return said
    if deal.hints.form == "wide":
        return said or _wide_columns(deal, None)
    deal.annotator = deal.annotator or deal.take(
        deal.headed(headers.ANNOTATOR)
        or [c for c in deal.rest if headers.unqualified(c.header) in headers.USUAL_ANNOTATOR]
        or [c for c in deal.headed(headers.AUTHOR) if c.varies_within(deal.image)],
        "annotator",
        WIDE,
    )
    headed = [
        column
        for column in deal.headed(headers.LABEL)
        if not (column.has_word({"id"}) and column.holds_ids())
        and (deal.annotator or not column.is_total())
    ]
    if [c.key for c in headed] == ["answer"] and deal.headed({"accept"}):
        headed = deal.headed({"accept"})  # Prodigy's choice, which its answer only reviews
    label = said[0] if said else deal.take(headed, "label", WIDE)
    is_long = deal.annotator or deal.hints.form == "long"
    labels = [_long_column(deal, label)] if is_long else said or _wide_columns(deal, label)
    if len(labels) > 1:
        return labels
    (label,) = labels
    if not said and label.holds_ids():
        answers = deal.one_of_the_rest() or [only(label)]
        raise DoubtError(f"{label.header} looks like ids, not like classes", *answers)
    if not is_long and label.varies_within(deal.image):
        people = [
            {"annotator_column": c.header}
            for c in deal.rest
            if c is not label and c.has_repeats() and not is_count(c)
            if len(set(zip(deal.image.cells, c.values, strict=True))) == c.counts.total()
        ]
        raise DoubtError(
            f"{label.header} differs between rows of one image, and there is no column headed "
            "annotator. In the long form each row is a vote, even without a name",
            *([COUNTS] if any(map(is_count, deal.rest)) else []),
            *people,
            LONG,
        )
    return labels


def _long_column(deal: Deal, headed: Column | None) -> Column:
    answers = [column for column in deal.rest if headers.ANSWER.match(column.header)]
    unknown = [c for c in deal.unknown() if c in (answers or deal.rest) and not c.holds_ids()]
    unknown = [column for column in unknown if len(column.counts) > 1] or unknown
    if not headed and (len(unknown) != 1 or headers.declares_annotator(unknown[0].header)):
        are_bits = all(column.counts.keys() == {"0", "1"} for column in unknown)
        are_ticks = likeness.offset_each_other if are_bits else likeness.may_be_ticks
        if deal.annotator and len(unknown) > 1 and are_ticks(unknown):
            raise InputError(
                f"{listed(unknown)} look like a tick per class, which cannot be read beside a "
                "column of annotators. Write the ticked class's name into one column, headed label."
            )
        reason = "none is headed label (--label-column)"
        raise DoubtError(reason, *deal.one_of_the_rest(), WIDE, COUNTS)
    label, annotator = headed or unknown[0], deal.annotator
    if not headed:
        _check_no_rival(deal, label)
    if annotator and not (deal.hints.annotator_column or deal.hints.form):
        # Annotators and classes are both often 0, 1, 2, so the usual headers vouch for numbers.
        may_be_numbered = headed is not None and annotator.key in headers.USUAL_ANNOTATOR
        if not deal.image.has_repeats() and annotator.is_mostly(
            lambda name: name in label.counts and not (may_be_numbered and name.isdigit())
        ):
            reason = f"{annotator.header} holds classes where names were expected"
            raise DoubtError(reason, WIDE, LONG, COUNTS)
    if not deal.hints.label_column and not label.varies_within(deal.image):
        # It may describe the image, while the votes stand under a header that we do not know.
        alike = [c for c in deal.unknown() if fmean(map(eq, c.values, label.values)) > 0.6]
        others = alike if headed else filter(_may_be_worded_labels, deal.rest)
        if rivals := [c for c in others if c.may_be_classes() and c.varies_within(deal.image)]:
            reason = f"{label.header} never differs on an image, but {listed(rivals)} does"
            raise DoubtError(reason, *map(only, (*rivals, label)))
    return label


def _wide_columns(deal: Deal, label: Column | None) -> list[Column]:
    """The columns whose headers say that they hold labels, or else all, if they look alike."""
    unknown = deal.unknown()
    stated = [label] if label else [c for c in unknown if headers.declares_annotator(c.header)]
    labels, others = stated or unknown, [column for column in unknown if column not in stated]
    if not labels:
        if deal.truth:
            return [deal.truth]
        raise DoubtError("none is headed like labels", COUNTS, *deal.one_of_the_rest())
    classes = {value for column in stated for value in column.counts}
    if alike := [column for column in others if column.is_mostly(classes.__contains__)]:
        if deal.hints.form != "wide":
            reason = f"the values in {listed(alike)} are like those in {listed(stated)}"
            raise DoubtError(reason, WIDE, only(*stated), COUNTS)
        labels = stated + alike
    # One column such as worker_country is no more likely to hold the labels than its neighbour.
    noun = headers.header_words(labels[0].header)[-1] if len(stated) == len(labels) == 1 else ""
    is_vague = not label and len(noun) > 2 and noun.isalpha() and noun not in headers.LABEL
    if is_vague and any(c.may_be_classes() for c in others):
        raise DoubtError("none is headed label", *deal.one_of_the_rest())
    pair = labels + deal.headed({"clean", "correct", "true"})  # which may be a counted class
    is_pair = not stated and len(labels) == 1 and likeness.offset_each_other(pair)
    _check_not_counts(deal, pair if is_pair else labels)
    if not stated and len(labels) == 1:
        _check_no_rival(deal, labels[0])
    if len(labels) > 1 and (unlike := likeness.strangers(labels, are_declared=bool(stated))):
        alike = [column for column in labels if column not in unlike]
        numbered = [column for column in labels if column.has_word(headers.LABEL)]
        raise DoubtError(
            f"the values in {listed(unlike)} are unlike those in the other columns",
            *([only(*numbered)] if len(numbered) > 1 else []),
            *([only(*alike)] if len(alike) > 1 else []),
            *([] if deal.hints.form else deal.one_of_the_rest()),
            only(*labels),
        )
    return labels


def _check_no_rival(deal: Deal, guess: Column) -> None:
    """The only column left is a weak guess: a word such as 'is' may hide the labels."""
    is_noise = guess.agreement_within(deal.image) < likeness.LEAST_KAPPA
    is_addresses = guess.is_mostly(lambda value: "@" in value)
    rivals = [
        c
        for c in deal.rest
        if c is not guess and c.may_be_classes() and not c.has_word(headers.NEVER_A_CLASS)
        if headers.ANSWER.match(c.header) or not headers.ANSWER.match(guess.header)
        if is_addresses
        or (c.header.endswith("?") and not guess.header.endswith("?"))
        or (is_noise and c.agreement_within(deal.image) > 2 * likeness.LEAST_KAPPA)
    ]
    if rivals:
        reason = f"none is headed label, and {listed([*rivals, guess])} could each hold the labels"
        raise DoubtError(reason, *map(only, (*rivals, guess)))


def _check_not_counts(deal: Deal, columns: list[Column]) -> None:
    if not deal.hints.form and (likeness.may_be_counts(columns) or likeness.may_be_ticks(columns)):
        reason = f"{listed(columns)} look like counts or shares per class, not like labels"
        raise DoubtError(reason, COUNTS, WIDE)


def count_columns(deal: Deal, said: list[Column]) -> list[Column]:
    if len(said) > 1:
        return said
    numeric = [c for c in deal.rest if c.numbers is not None or any(map(str.isdigit, c.counts))]
    numeric = [c for c in numeric if not headers.ends_in(c.header, headers.NEVER_A_CLASS)]
    numeric = numeric or [column for column in deal.rest if column.ticks is not None]
    label = said or deal.headed(headers.LABEL - {"votes"})
    label = label or [column for column in deal.unknown() if column not in numeric]
    counts = [column for column in numeric if column not in label]
    if len(label) == len(counts) == 1 and (label[0] not in numeric or is_count(counts[0])):
        deal.count = counts[0]
        return label
    classes = [column for column in numeric if not column.is_total()]
    whole = [c for c in classes if c.numbers is None or not any(c.numbers % 1 > 0)]
    if said or len(whole) < 2:
        raise InputError(
            "--form counts needs whole numbers of votes: a column for each class, or one "
            "beside a column of labels. Multiply shares by the number of votes."
        )
    suspect = likeness.sums_among(whole) + likeness.outsized(whole)
    suspect += deal.headed(headers.LABEL | headers.ANNOTATOR)
    other_words = headers.VERDICT_WORDS | (headers.METADATA_WORDS - headers.COUNT_WORDS)
    plain = [c for c in whole if c not in suspect and not c.has_word(other_words)]
    if doubtful := [column for column in classes if column not in plain]:
        reason = f"{listed(doubtful)} may or may not count the votes for a class"
        choices = [plain, whole] if 1 < len(plain) < len(whole) else [whole]
        raise DoubtError(reason, *(only(*choice) for choice in choices))
    return classes


def _may_be_worded_labels(column: Column) -> bool:
    is_about_row = column.has_word(headers.STATUS) or column.key in headers.AUTHOR
    is_words = all(column.cells) and not any(map(str.isdigit, "".join(column.counts)))
    return is_words and not (is_about_row or column.void_values())
