"""Pictures that are the same but for their size, brightness, compression, a flip or a turn."""

import numpy as np
from scipy import sparse
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

SIDE = 12  # of the miniatures that are compared
# A copy is three times as close to a picture as the eighth closest of 400 others. No fixed
# distance will do: two shirts on a white ground differ less than a photograph and a brighter copy.
CLOSER, CLOSE_RANK, OTHERS = 3, 8, 400
_NEIGHBOURS, _KEY_REACH, _BLOCK = 5, 0.1, 4096


def first_copies(miniatures: np.ndarray) -> np.ndarray:
    """For each of these uint8 RGB pictures, the position of the first that is a copy of it."""
    n = len(miniatures)
    edges = np.vstack([*map(_edges, np.array_split(miniatures, 1 + n // _BLOCK))])
    rows = np.flatnonzero(edges.any(axis=(1, 2, 3)))  # a flat picture is nobody's copy
    if not len(rows):
        return np.arange(n)
    keys = np.vstack([_unturned(edges[part]) for part in np.array_split(rows, 1 + n // _BLOCK)])
    apart, near = KDTree(keys).query(keys, _NEIGHBOURS, eps=5)
    image, place = np.nonzero((apart < _KEY_REACH) & (near != np.arange(len(rows))[:, None]))
    pairs = rows[np.unique(np.sort([image, near[image, place]], axis=0), axis=1)]
    others = np.unique(edges[np.random.default_rng(0).permutation(rows)[:OTHERS]], axis=0)

    def are_copies(part: np.ndarray) -> np.ndarray:
        ours, theirs = edges[part].astype(np.float32)
        likeness = np.tensordot(ours, others.astype(np.float32), ((1, 2, 3), (1, 2, 3)))
        close = np.sqrt(2 - 2 * np.sort(likeness)[:, -min(CLOSE_RANK, len(others))].clip(max=1))
        turned = (np.rot90(x, k, (1, 2)) for x in (theirs, theirs[:, ::-1]) for k in range(4))
        return np.min([_lengths(ours - each) for each in turned], axis=0) <= close / CLOSER

    parts = np.array_split(pairs, 1 + pairs.shape[1] // _BLOCK, axis=1)
    pairs = pairs[:, np.concatenate([*map(are_copies, parts)])]
    links = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (n, n))
    group = sparse.csgraph.connected_components(links, directed=False)[1]
    return np.unique(group, return_index=True)[1][group]


def _edges(miniatures: np.ndarray) -> np.ndarray:
    """Of length 1, or 0 for a flat picture."""
    pixels = miniatures.astype(np.float32)
    edges = pixels - gaussian_filter(pixels, 0.6, axes=(1, 2))
    lengths = _lengths(edges)[:, None, None, None]
    return (edges / np.where(lengths > 1, lengths, np.inf)).astype(np.float16)


def _lengths(pictures: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nijc,nijc->n", pictures, pictures))


def _unturned(edges: np.ndarray) -> np.ndarray:
    """A few numbers that no flip or quarter turn changes, to find candidates quickly."""
    grey = edges.sum(axis=3, dtype=np.float32) / np.sqrt(3)
    waves = abs(dctn(grey, axes=(1, 2), norm="ortho")[:, :6, :6])
    return (waves + waves.mT)[:, *np.triu_indices(6)] / 2
