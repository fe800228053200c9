from warplab.experiments.fuse import forms
from warplab.experiments.fuse.variants import VARIANTS
from warplab.experiments.specialize.experiment import _VARIANTS
from warplab.results.variants import COARSENED, GENERIC, PREFETCHING, SPECIALIZED


def test_figures_pick_rows_by_the_names_that_the_experiments_write():
    assert (GENERIC, SPECIALIZED) == (forms.GENERIC, forms.SPECIALIZED)
    assert [name for name, own in _VARIANTS.items() if own.coarsen] == [COARSENED]
    assert all(name.endswith(PREFETCHING) == (own.pace == "prefetching") for name, own in VARIANTS.items())
