"""Maps from point sets and strings to vectors. Each says which side of its bound is certain."""

from lowdist.embed._embedding import Embedding
from lowdist.embed._maps import block_edit, edit_hamming, edit_l1, emd, hausdorff, hausdorff_grids

__all__ = [
    "Embedding",
    "block_edit",
    "edit_hamming",
    "edit_l1",
    "emd",
    "hausdorff",
    "hausdorff_grids",
]
