"""Under Wine, the findings fire on the wasteful examples and not on their clean twins."""

import test_findings
from windows.support import Case, only


@only("test_hidden_wait", "test_allocation_churn", "test_needless_copy", "test_tile_overlap",
      "test_no_saving_is_counted_twice")
class ExamplePairs(test_findings.ExamplePairs, Case):
    pass


@only("test_build_log_and_allocation")
class Failures(test_findings.Failures, Case):
    pass
