"""One colour per scheme throughout the book."""

from zlib import crc32

from hlu_utils.labels.schemes import is_built_in, scheme_named

# Okabe and Ito's palette for the paper's schemes, and Tol's darker tones for the others.
_PAPER = {
    "clean": "#000000",
    "human_noise": "#D55E00",
    "synthetic_noise": "#E69F00",
    "human_dilution": "#009E73",
    "random_dilution": "#56B4E9",
    "density_dilution": "#CC79A7",
    "nss_dilution": "#0072B2",
}
_OWN = ("#882255", "#999933", "#AA4499", "#663333")
_MODEL_LABELLED = {"semantic": "#332288", "hybrid": "#44AA99", "graded": "#117733"}
NEUTRAL = "#777777"


def colour_of(scheme: str) -> str:
    if not is_built_in(scheme):
        return _OWN[crc32(scheme.encode()) % len(_OWN)]
    scheme = scheme_named(scheme).parent or scheme
    return _PAPER.get(scheme) or _MODEL_LABELLED.get(scheme.partition("_")[0], NEUTRAL)
