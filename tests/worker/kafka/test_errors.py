import pytest
from aiokafka import errors

from worker.kafka.errors import Interrupted, refusal
from worker.kafka.patches import apply_patches


@pytest.mark.parametrize(
    ("code", "passes", "blames_acls"),
    [(-1, True, False), (25, True, False), (47, True, False), (29, False, True), (87, False, False)],
    ids=["unknown", "put out of the group", "transaction timed out", "forbidden", "invalid record"],
)
def test_an_error_is_judged_by_its_cause_however_aiokafka_wraps_it(code, passes, blames_acls):
    apply_patches()
    wrapped = errors.KafkaError("Unexpected error during batch delivery")
    wrapped.__cause__ = errors.for_code(code)()
    for error in (wrapped, wrapped.__cause__):
        problem = refusal(error, "committing")
        assert (isinstance(problem, Interrupted), "ACLs" in str(problem)) == (passes, blames_acls)
