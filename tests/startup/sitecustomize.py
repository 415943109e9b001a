"""Each Python process that a test starts runs this first, Ray's own too. Full collections would slow its imports."""

import gc

gc.set_threshold(*gc.get_threshold()[:2], 1000)
