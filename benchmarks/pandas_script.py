# mypy: disable-error-code="import-not-found, import-untyped"
"""What a user would write in place of `lowdist cluster IN -k K -o OUT`. Arguments: IN K OUT."""

import sys

import numpy as np
import pandas as pd
from quitefastmst import mst_euclid
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

if __name__ == "__main__":
    source, clusters, output = sys.argv[1:]
    table = pd.read_csv(source, engine="pyarrow")
    rows = len(table)
    kept = mst_euclid(table.to_numpy())[1][: rows - int(clusters)]
    forest = coo_array((np.ones(len(kept)), tuple(kept.T)), shape=(rows, rows))
    table["cluster"] = connected_components(forest, directed=False)[1]
    table.to_csv(output, index=False)
